/* SPDX-License-Identifier: MIT */
/*
 * Tells syslog and the operator's command of each new finding. A ledger in the state folder says who
 * has been told what. It is written only after the telling, so a kill can repeat an alert and never
 * lose one. A finding that ends before the ledger has it stays in its host's state until then.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_ALERTS_H
#define QL_VERIFIER_FLEET_AUDIT_ALERTS_H

#include <limits.h>
#include <stdio.h>

#include "verifier/fleet/report/results.h"

struct ql_alert;

/* All zero is closed. */
struct ql_alerts {
	char path[PATH_MAX];
	FILE *lock;
	bool has_had_command; /* then ended findings wait for it, also in runs without one */
	bool is_stale; /* the ledger on the disk */
	struct ql_alert *items;
	size_t count;
	struct ql_index by_id;
	struct ql_findings ended; /* before anyone was told; the audit adds them */
};

/* Waits until no other run is sending this part's alerts. Close it in either case. */
bool ql_alerts_open(struct ql_alerts *alerts, const char *state, const char *part,
		    struct ql_error *error);
void ql_alerts_close(struct ql_alerts *alerts);

bool ql_alerts_know(const struct ql_alerts *alerts, uint64_t id);

/*
 * results must be all of the part's. command is for sh, or NULL. It runs with no key in memory only
 * if the caller has erased them. False if some alert is still owed to it, or the ledger is not saved.
 */
bool ql_alerts_send(struct ql_alerts *alerts, const struct ql_results *results, const char *command,
		    struct ql_error *error);

#endif
