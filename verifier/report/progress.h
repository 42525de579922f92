/* SPDX-License-Identifier: MIT */
/* A progress bar. It shows only on a terminal, and only once a run has proved long. */
#ifndef QL_VERIFIER_REPORT_PROGRESS_H
#define QL_VERIFIER_REPORT_PROGRESS_H

#include <stdio.h>

#include "verifier/result/result.h"

struct ql_progress {
	FILE *out; /* NULL if there is no terminal to draw on */
	double started, counted;
	bool drawn;
};

void ql_progress_start(struct ql_progress *progress, FILE *out);
/* Its context is the struct ql_progress. */
ql_progress_fn ql_progress_update;
/* For work that is counted in things, such as "hosts". It may be called for each. */
void ql_progress_count(struct ql_progress *progress, const char *activity, uint64_t done,
		       uint64_t total, const char *things);
/* Erases the bar. Call it before the report is written. */
void ql_progress_finish(struct ql_progress *progress);

#endif
