/* SPDX-License-Identifier: MIT */
/*
 * Findings, as the state and the results hold them. The id says which finding it is, and stays the
 * same from run to run. The detail says how far it goes: an acceptance holds for one detail.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_FINDINGS_H
#define QL_VERIFIER_FLEET_REPORT_FINDINGS_H

#include "verifier/fleet/report/values.h"
#include "verifier/report/phrase.h"

/* What only an audit can find. */
enum ql_concern {
	QL_SILENT,
	QL_ABSENT,
	QL_BEHIND,
	QL_UNWITNESSED,
	QL_PRUNED,
	QL_REVIVED,
	QL_OVERFLOW,
	QL_UNKNOWN,
	QL_UNLISTED,
	QL_NO_KEY,
	QL_UNCHECKED,
	QL_MISSING_SHARD,
	QL_DOUBLED,
	QL_STALE,
	QL_UNAUDITED,
};

/* host may be NULL. subject tells it from others of its kind. All texts may be untrusted. */
json_t *ql_concern_new(enum ql_concern concern, const char *host, const char *subject,
		       const char *format, ...) QL_PRINTF(4, 5);
json_t *ql_concern_of_error(const char *host, const struct ql_error *error);
/* lacking names what a truncated log lacks: the nonce, or the root whose seals are absent. */
json_t *ql_finding_new(const struct ql_result *result, const struct ql_finding *finding,
		       const char *lacking);
/* As a concern of that kind, in the verifier's words. */
json_t *ql_problem_new(const struct ql_result *result, const struct ql_problem *problem,
		       enum ql_concern concern, const char *host);

char *ql_finding_id(char out[QL_DIGEST_TEXT_SIZE], const char *host, enum ql_cause cause,
		    const char *subject);
/* As the subject of an id. */
const char *ql_say_stream(struct ql_phrase *phrase, const uint8_t *id, uint64_t stream);

void ql_finding_set_detail(json_t *finding, uint64_t detail);
uint64_t ql_finding_detail(const json_t *finding);
/* An acceptance would also hide whatever else went unchecked, so these cannot have one. */
bool ql_finding_can_be_accepted(const json_t *finding);
bool ql_finding_is_open(const json_t *finding);

/* Files it under its id, in place of any other. Takes it over. */
void ql_findings_put(json_t *findings, json_t *finding);

#endif
