/* SPDX-License-Identifier: MIT */
/*
 * What one audit found, or several together: the data behind every report, and the file that
 * carries it from a worker to the merge. A host enters with what the gate said of its logs, and
 * from then on its verdict only gets worse.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_RESULTS_H
#define QL_VERIFIER_FLEET_REPORT_RESULTS_H

#include <stdio.h>

#include "verifier/fleet/report/lapses.h"

#define QL_SHARDS_MAX 65536U
#define QL_HOUR_MS 3600000ULL

/* One run of the audit. */
struct ql_audit_part {
	ql_time started;
	uint64_t shard, shards;
	const char *keys; /* a list of auditor ids */
	bool full;
	uint64_t log_bytes, witness_bytes;
};

/* Lines that this audit read, and that no seal covers. */
struct ql_uncovered_lines {
	uint64_t count;
	uint64_t shared_stamps;
	const char *places; /* a list of the first few */
};

struct ql_host_report {
	const char *name;
	struct ql_grounds grounds;
	bool is_first_audit;
	ql_time held_from, proven_through, heard, full_check;
	uint64_t records;
	struct ql_uncovered_lines uncovered;
	struct ql_lapse_list lapses;
	struct ql_decision retired;
};

/* All zero is empty. */
struct ql_results {
	struct ql_audit_part *parts;
	size_t part_count;
	struct ql_names names; /* of the hosts, in their order */
	struct ql_host_report *hosts;
	struct ql_findings findings;
};

/* Shuts the gate too, unless the verdict is intact: what is open has not been accepted. */
void ql_grounds_count(struct ql_grounds *grounds, enum ql_verdict verdict);
/* Those of a verdict that was reached elsewhere. */
struct ql_grounds ql_grounds_for(enum ql_verdict verdict);

void ql_results_free(struct ql_results *results);

void ql_results_add_part(struct ql_results *results, struct ql_audit_part part);
/* In place of any other of its name. Takes over its lapses. */
void ql_results_put_host(struct ql_results *results, struct ql_host_report host);
/* NULL if there is none, or name is NULL. */
struct ql_host_report *ql_results_host(const struct ql_results *results, const char *name);

/* Worsens each host's verdict by its open findings. Call when all are in. */
void ql_results_settle(struct ql_results *results);
/* Leaves out the other hosts, and their findings. */
void ql_results_narrow(struct ql_results *results, const struct ql_names *hosts);

/* Of one audit. */
void ql_results_write(FILE *out, const struct ql_results *results);
/* Refuses a file that is cut short. */
bool ql_results_read(struct ql_results *results, const char *path, struct ql_error *error);

/* Replaces the file atomically. */
typedef void ql_report_fn(FILE *out, const struct ql_results *results);
bool ql_results_save(const struct ql_results *results, ql_report_fn *report, const char *path,
		     struct ql_error *error);

#endif
