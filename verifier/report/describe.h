/* SPDX-License-Identifier: MIT */
/* The sentences that every report shares. Each call appends to a phrase, and returns its text. */
#ifndef QL_VERIFIER_REPORT_DESCRIBE_H
#define QL_VERIFIER_REPORT_DESCRIBE_H

#include "verifier/report/phrase.h"
#include "verifier/result/words.h"

/* summary.c: the whole result, and each host. */

/* False if the check ended before the key was read. */
bool ql_has_auditor_id(const struct ql_result *result);
/* "intact through <time>", "tampered", ... */
const char *ql_describe_verdict(struct ql_phrase *phrase, const struct ql_result *result);
const char *ql_describe_meaning(struct ql_phrase *phrase, const struct ql_result *result);
const char *ql_describe_totals(struct ql_phrase *phrase, const struct ql_result *result);
/* Calls back with each caveat about the check as a whole. */
void ql_describe_notes(const struct ql_result *result,
		       void (*note)(void *context, const char *text), void *context);
/* Its name, and its log's. */
const char *ql_describe_subject(struct ql_phrase *phrase, const struct ql_host_result *host);
const char *ql_describe_start(struct ql_phrase *phrase, const struct ql_host_result *host);
const char *ql_describe_end(struct ql_phrase *phrase, const struct ql_host_result *host);
const char *ql_describe_host_totals(struct ql_phrase *phrase, const struct ql_host_result *host);
const char *ql_describe_gap(struct ql_phrase *phrase, const struct ql_gap *gap);

/* describe.c: findings, problems and uncovered lines. */

/* Reports for people list findings in this order. */
enum ql_weight { QL_WEIGHT_TAMPERED, QL_WEIGHT_INCOMPLETE, QL_WEIGHT_WAIVED, QL_WEIGHT_COUNT };

/* QL_WEIGHT_COUNT for one that they leave out, since another stands for it. */
enum ql_weight ql_weight_of(const struct ql_finding *finding);

const char *ql_describe_finding(struct ql_phrase *phrase, const struct ql_result *result,
				const struct ql_finding *finding);
/* Its class, or why it does not count. */
const char *ql_describe_standing(struct ql_phrase *phrase, const struct ql_finding *finding);
/* Its host, node and seal. Appends nothing if it has none. */
const char *ql_describe_origin(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_finding *finding);
/* These two append nothing if the place does not say. */
const char *ql_describe_where(struct ql_phrase *phrase, const struct ql_result *result,
			      const struct ql_place *place);
const char *ql_describe_when(struct ql_phrase *phrase, const struct ql_place *place);
const char *ql_describe_counts(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_finding *finding);
const char *ql_describe_record(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_named_record *record);
const char *ql_describe_caveat(struct ql_phrase *phrase, const struct ql_result *result,
			       const struct ql_caveat *caveat);
const char *ql_describe_problem(struct ql_phrase *phrase, const struct ql_problem *problem);
const char *ql_describe_uncovered(struct ql_phrase *phrase, const struct ql_uncovered *range);

#endif
