/* SPDX-License-Identifier: MIT */
/* Settled results, written for people and for programs. Each is a ql_report_fn. */
#ifndef QL_VERIFIER_FLEET_REPORT_REPORTS_H
#define QL_VERIFIER_FLEET_REPORT_REPORTS_H

#include "verifier/fleet/report/results.h"
#include "verifier/report/saved.h"

/* At most 24 lines. */
void ql_report_summary(FILE *out, const struct ql_results *results);
/* One JSON object a line. */
void ql_report_findings(FILE *out, const struct ql_results *results);
/* For the text-file collector of Prometheus' node exporter. */
void ql_report_metrics(FILE *out, const struct ql_results *results);
void ql_report_page(FILE *out, const struct ql_results *results);

#endif
