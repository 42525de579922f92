/* SPDX-License-Identifier: MIT */
/* Verifies logs. Never exits, prints nothing, and writes no file. */
#ifndef QL_VERIFIER_VERIFY_H
#define QL_VERIFIER_VERIFY_H

#include "verifier/judge/options.h"

/* Whatever goes wrong is in the result. Free it with ql_result_free(). */
void ql_verify(const struct ql_verify_options *options, struct ql_result *result);

/* From a name such as "audit" or "json:result._raw", which must outlive the options. */
bool ql_format_parse(const char *name, struct ql_verify_options *options, struct ql_error *error);

/* The result of a run that could not start. */
void ql_verify_refuse(struct ql_result *result, enum ql_problem_kind kind,
		      const struct ql_error *error);

#endif
