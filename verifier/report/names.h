/* SPDX-License-Identifier: MIT */
/* The names of the result's values. They are part of the JSON report, so none may change. */
#ifndef QL_VERIFIER_REPORT_NAMES_H
#define QL_VERIFIER_REPORT_NAMES_H

#include "verifier/result/result.h"

extern const char *const ql_problem_names[QL_PROBLEM_KIND_COUNT];
extern const char *const ql_uncovered_names[QL_UNCOVERED_REASON_COUNT];
extern const char *const ql_fate_names[];
extern const char *const ql_role_names[];
extern const char *const ql_span_names[];
extern const char *const ql_lapse_names[];
/* NULL stands for no proof, for no waiver, and for a lapse that lasts. */
extern const char *const ql_lapse_end_names[];
extern const char *const ql_proof_names[];
extern const char *const ql_waiver_names[];

#endif
