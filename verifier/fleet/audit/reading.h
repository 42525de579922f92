/* SPDX-License-Identifier: MIT */
/*
 * Takes what a verification reports into a job's reading, whatever the kind of log. No finding is
 * dropped: past a limit, the new ones still count, as one.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_READING_H
#define QL_VERIFIER_FLEET_AUDIT_READING_H

#include "verifier/fleet/audit/run.h"

/* These two add a lasting finding. */
void ql_reading_keep(struct ql_job *job, struct ql_fleet_finding finding);
/* entry is what ql_word_finding() made of it. */
void ql_reading_take(struct ql_job *job, const struct ql_finding *finding,
		     struct ql_fleet_finding entry);

/* Whether an earlier audit reported just this. */
bool ql_finding_is_known(const struct ql_job *job, const struct ql_fleet_finding *finding);
/* The worst finding that is not known, of that log or the audit log. NULL if there is none. */
const struct ql_fleet_finding *ql_reading_news(const struct ql_job *job, const char *log);

/* Adds the lines of one node, or of all if node is NULL, that the result lists as uncovered. */
void ql_uncovered_note(struct ql_uncovered_lines *lines, const struct ql_result *result,
		       const char *node, bool is_whole);

void ql_reading_free(struct ql_reading *reading);

#endif
