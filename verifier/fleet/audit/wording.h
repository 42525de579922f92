/* SPDX-License-Identifier: MIT */
/*
 * Turns what the verifier found into findings that can be kept. The sentences and the advice are
 * those of `verify`. The id and the detail are added here, and neither depends on where reading
 * began, so a daily audit, a full one and any shard name a finding alike.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_WORDING_H
#define QL_VERIFIER_FLEET_AUDIT_WORDING_H

#include "verifier/fleet/report/findings.h"

/* nonce is the one that the log had to answer, or empty. */
struct ql_fleet_finding ql_word_finding(const struct ql_result *result,
					const struct ql_finding *finding, const char *host,
					const char *nonce);
/* As a concern of that kind. */
struct ql_fleet_finding ql_word_problem(const struct ql_result *result,
					const struct ql_problem *problem, enum ql_concern concern,
					const char *host);

/* oldest and newest are the overdue seals that a witness holds and the archive lacks. */
struct ql_fleet_finding ql_word_behind(const char *host, const char *oldest, ql_time since,
				       const char *newest);
struct ql_fleet_finding ql_word_open_end(const char *host, ql_time proven);

/* The id of the finding that the audit log lacks seals of this one's root. */
uint64_t ql_cut_id(const char *host, const struct ql_position *absent);

#endif
