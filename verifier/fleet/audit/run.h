/* SPDX-License-Identifier: MIT */
/* What the parts of one audit share. */
#ifndef QL_VERIFIER_FLEET_AUDIT_RUN_H
#define QL_VERIFIER_FLEET_AUDIT_RUN_H

#include "verifier/fleet/audit/audit.h"
#include "verifier/fleet/audit/shard.h"
#include "verifier/fleet/audit/spool.h"
#include "verifier/fleet/audit/state.h"
#include "verifier/fleet/audit/store.h"

#define QL_SHARD_NAME_SIZE 48

struct ql_audit_run {
	const struct ql_audit_options *options;
	struct ql_results *results;
	struct ql_alerts *alerts;
	struct ql_roster roster;
	struct ql_state_folder store;
	struct ql_spool witnessed; /* new witness seals: two piles for each member */

	char shard_name[QL_SHARD_NAME_SIZE];
	struct ql_shard_state shard; /* its marks stand until every host has taken its seals */
	struct ql_marks new_marks;
	bool is_first; /* the shard had no file, or it was written without one of the hosts */

	bool lacks_witnesses; /* one could not be read */
	bool must_reread_witnesses; /* a host could not take its seals */
	uint64_t log_bytes, witness_bytes;
};

/* The newest witness seal of one stream, or the newest that has waited too long. */
struct ql_lead {
	const void *stream; /* tells streams apart within one pass */
	bool is_overdue;
	struct ql_rank rank;
	ql_time seen;
	struct ql_seal_text seal;
};

/* What the gate said of one log. All zero is shut. */
struct ql_gate_word {
	bool is_open;
	char *breaks; /* the lines that the next receipt lists, or NULL */
};

/* What one pass over the logs found for one host. */
struct ql_reading {
	bool is_whole; /* it began at the start of the logs */
	bool failed; /* it stopped early, or the receipt is of no use */
	bool is_present;
	struct ql_gate_word gate; /* if it is present */
	bool has_undiagnosed; /* news that only the gate has seen */
	bool has_start; /* by its enrolment or its receipt */
	bool has_end;
	bool has_answer;
	bool has_late_witness; /* of an earlier stream than the receipt's, and not accounted for */
	bool has_gap_between_files; /* a new one, where a file that was passed over could belong */
	bool has_due_witness; /* by --until, and newer than the receipt */
	struct ql_position first, last, through;
	struct ql_seal_text last_seal;
	struct ql_bookmark bookmark;
	uint64_t records;
	struct ql_uncovered_lines uncovered;
	struct ql_lapse_list lapses;
	bool has_open_lapse; /* whose start the next reading must see again */
	size_t holes_described;
	struct ql_stream_ends streams;
	struct ql_findings findings; /* lasting */
	size_t new_findings;
	struct ql_findings conditions; /* findings that hold only as long as they are found */
	struct ql_lead *leads;
	size_t lead_count;
};

/* How the reading of a host's file logs and sealed folders went. */
struct ql_other_logs {
	bool is_shut; /* the gate, for one of them */
	bool has_sealed; /* one has a newer seal than any before */
	struct ql_findings problems;
};

struct ql_job {
	const struct ql_member *member;
	struct ql_host_state state;
	char nonce[QL_NONCE_MAX + 1]; /* that must be answered; may be empty */
	ql_time asked; /* when it was drawn, by the collector's clock */
	bool was_collected; /* or that was tried, so it is meant to have an audit log */
	struct ql_findings notes; /* what the collector has reported */
	struct ql_reading reading;
	struct ql_other_logs other_logs;
};

static inline size_t ql_pile_of(const struct ql_audit_run *run, const struct ql_member *member,
				bool is_of_other_logs)
{
	return 2 * (size_t)(member - run->roster.members) + is_of_other_logs;
}

/* Whether --until says that the archive must hold a seal with this stamp. */
static inline bool ql_is_due(const struct ql_audit_run *run, ql_time stamp)
{
	return run->options->until && stamp <= run->options->until;
}

/*
 * When a seal with this stamp counts as made, by the auditor's clock. It is news, so that was
 * after the host's last audit, and not in the future, whatever the host's clock says.
 */
static inline ql_time ql_seen_at(const struct ql_audit_run *run, const struct ql_job *job,
				 ql_time stamp)
{
	ql_time time = stamp > job->state.checked ? stamp : job->state.checked;

	return time && time < run->options->now ? time : run->options->now;
}

static inline bool ql_is_overdue(const struct ql_audit_run *run, ql_time since)
{
	return since + run->options->grace < run->options->now;
}

#endif
