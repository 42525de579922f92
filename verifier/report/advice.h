/* SPDX-License-Identifier: MIT */
/* What could have caused a finding on an honest host, and what to do next. */
#ifndef QL_VERIFIER_REPORT_ADVICE_H
#define QL_VERIFIER_REPORT_ADVICE_H

#include "verifier/result/result.h"

#define QL_EXPLANATIONS_MAX 8

struct ql_explanation {
	const char *id; /* as the JSON report gives it */
	const char *text;
};

/* All zero beyond count, so two can be compared as bytes. */
struct ql_advice {
	const struct ql_explanation *explanations[QL_EXPLANATIONS_MAX];
	size_t count;
	const char *next_step;
};

struct ql_advice ql_advise(const struct ql_result *result, const struct ql_finding *finding);

/* May be NULL. */
const char *ql_problem_next_step(const struct ql_result *result, const struct ql_problem *problem);

#endif
