/* SPDX-License-Identifier: MIT */
/* Audits many hosts' logs against what earlier audits left in a state folder. */
#ifndef QL_VERIFIER_FLEET_AUDIT_AUDIT_H
#define QL_VERIFIER_FLEET_AUDIT_AUDIT_H

#include "verifier/fleet/audit/alerts.h"
#include "verifier/fleet/audit/roster.h"
#include "verifier/fleet/report/results.h"

struct ql_audit_options {
	const struct ql_key_pair *keys;
	size_t key_count;
	const char *hosts_path;
	const char *state;
	const char *archive;
	bool is_combined; /* else the archive has a folder for each host */
	const char *const *witness_paths; /* files or folders */
	size_t witness_count;
	struct ql_shard shard;
	bool full;
	bool waits; /* for another audit of these hosts, rather than fail */
	ql_time now;
	ql_time grace; /* how long a host may be silent, or its archive behind */
	ql_time max_gap; /* how long a running host may go unwatched */
	ql_time keep; /* how far back the archive must reach; 0 for no check */
	ql_time until; /* the archive should hold the seals stamped up to then; 0 if unknown */
	unsigned int jobs;
	ql_progress_fn *progress; /* in hosts that have folders */
	void *progress_context;
};

/*
 * Adds to results, and settles them. False if the run could not start, or could not save its state.
 * It opens alerts, which must be all zero. The caller sends them once it has erased the keys, and
 * closes them in either case.
 */
bool ql_audit(const struct ql_audit_options *options, struct ql_results *results,
	      struct ql_alerts *alerts, struct ql_error *error);

#endif
