/* SPDX-License-Identifier: MIT */
/*
 * Collects from many hosts at a time, each in a process of its own. Those processes read what a
 * host sends, which may be hostile, so call this before any auditor's key is loaded.
 */
#ifndef QL_VERIFIER_FLEET_COLLECT_ROUND_H
#define QL_VERIFIER_FLEET_COLLECT_ROUND_H

#include "verifier/fleet/collect/addresses.h"

#define QL_PARALLEL_MAX 256U

struct ql_round {
	const struct ql_address *const *hosts;
	size_t count;
	struct ql_collect_options options; /* what all have in common */
	size_t parallel; /* a host that has taken three seconds no longer counts among them */

	/* For a collection that could not leave its outcome in the host's folder. */
	void (*failed)(void *context, const char *host, const struct ql_error *error);
	ql_progress_fn *progress; /* in hosts */
	void *context;
};

bool ql_round_run(const struct ql_round *round, struct ql_error *error);

#endif
