/* SPDX-License-Identifier: MIT */
/* Enters things in the result, keeps its lists within their limits, and notes each objection. */
#ifndef QL_VERIFIER_RESULT_LEDGER_H
#define QL_VERIFIER_RESULT_LEDGER_H

#include "common/base/error.h"
#include "verifier/result/place.h"

/* False if there is no memory. The verdict is then unverifiable. */
bool ql_ledger_open(struct ql_result *result);

/* Returns the index, or QL_NONE after it has stopped the run. */
size_t ql_ledger_input(struct ql_result *result, const char *path, enum ql_role role);

/* Takes over the finding's text and records. */
void ql_ledger_finding(struct ql_result *result, const struct ql_finding *finding);
void ql_finding_free(struct ql_finding *finding);

/* Lists the lines, and leaves counting them to the caller. Returns the entry, if there is room. */
struct ql_uncovered *ql_ledger_uncovered(struct ql_result *result, enum ql_uncovered_reason reason,
					 const char *node, const struct ql_extent *lines);

/* Copies the caveat's text. */
void ql_ledger_caveat(struct ql_result *result, struct ql_caveat caveat);

/* Copies the problem's strings. */
void ql_ledger_problem(struct ql_result *result, const struct ql_problem *problem);
void ql_ledger_error(struct ql_result *result, enum ql_problem_kind kind,
		     const struct ql_error *error);

/* These enter a problem after which nothing more is read, unless there is one already. */
void ql_ledger_stop(struct ql_result *result, enum ql_problem_kind kind,
		    const struct ql_error *error);
void ql_ledger_limit(struct ql_result *result, const char *hint, const char *format, ...)
	QL_PRINTF(3, 4);
void ql_ledger_no_memory(struct ql_result *result);

/* Sorts the lists. */
void ql_ledger_close(struct ql_result *result);

#endif
