/* SPDX-License-Identifier: MIT */
/* Those who are in the archive, the witnesses or the state, but are not audited by this run. */
#ifndef QL_VERIFIER_FLEET_AUDIT_STRANGERS_H
#define QL_VERIFIER_FLEET_AUDIT_STRANGERS_H

#include "verifier/fleet/audit/run.h"

/* Remembers a finding, if who is in this shard. who is name:id, or a node. */
void ql_strangers_note(struct ql_audit_run *run, const char *who, struct ql_fleet_finding finding);
void ql_strangers_note_witnessed(struct ql_audit_run *run, const struct ql_label *label,
				 const char *path);
/* A node in which some host has sealed is no stranger for lack of seals. node may be NULL. */
void ql_strangers_know_node(struct ql_audit_run *run, const char *node);
bool ql_strangers_is_known_node(const struct ql_audit_run *run, const char *node);
/* Forgets those who are in the hosts file now. True if one of them is ours. */
bool ql_strangers_welcome(struct ql_audit_run *run);

/* Adds findings on them, on unknown folders, unlisted hosts, and hosts whose key is elsewhere. */
void ql_strangers_report(struct ql_audit_run *run);

#endif
