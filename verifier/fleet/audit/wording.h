/* SPDX-License-Identifier: MIT */
/*
 * Turns what the verifier found into findings that can be kept. The sentences and the advice are
 * those of `verify`. The id and the detail are added here, and neither depends on where reading
 * began, so a daily audit, a full one and any shard name a finding alike.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_WORDING_H
#define QL_VERIFIER_FLEET_AUDIT_WORDING_H

#include "verifier/fleet/report/findings.h"

/* lacking names what a truncated log lacks: the nonce, or the root whose seals are absent. */
struct ql_fleet_finding ql_word_finding(const struct ql_result *result,
					const struct ql_finding *finding, const char *host,
					const char *lacking);
/* As a concern of that kind. */
struct ql_fleet_finding ql_word_problem(const struct ql_result *result,
					const struct ql_problem *problem, enum ql_concern concern,
					const char *host);

uint64_t ql_cause_id(const char *host, enum ql_cause cause, const char *subject);
/* As the subject of an id. */
const char *ql_say_stream(struct ql_phrase *phrase, const uint8_t *id, uint64_t stream);

#endif
