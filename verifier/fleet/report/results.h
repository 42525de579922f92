/* SPDX-License-Identifier: MIT */
/* What one audit found, or several together: the data behind every report. */
#ifndef QL_VERIFIER_FLEET_REPORT_RESULTS_H
#define QL_VERIFIER_FLEET_REPORT_RESULTS_H

#include "verifier/fleet/report/findings.h"

#define QL_RESULTS_OPENING "{\"type\":\"audit\""
#define QL_SHARDS_MAX 65536U

struct ql_results {
	json_t *audits; /* an array: one line for each run that went in */
	json_t *hosts; /* by name */
	json_t *findings; /* by id */
};

void ql_results_init(struct ql_results *results);
void ql_results_free(struct ql_results *results);

/* Worsens each host's verdict by its open findings. Call when all are in. */
void ql_results_settle(struct ql_results *results);

/* Of one audit. */
void ql_results_write(FILE *out, const struct ql_results *results);
/* Refuses a file that is cut short. */
bool ql_results_read(struct ql_results *results, const char *path, struct ql_error *error);

/* Draws into memory, then replaces the file atomically. */
typedef void ql_report_fn(FILE *out, const struct ql_results *results);
bool ql_results_save(const struct ql_results *results, ql_report_fn *report, const char *path,
		     struct ql_error *error);

#endif
