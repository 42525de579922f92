/* SPDX-License-Identifier: MIT */
/* The totals and sentences that the reports share. */
#ifndef QL_VERIFIER_FLEET_REPORT_TALLY_H
#define QL_VERIFIER_FLEET_REPORT_TALLY_H

#include "verifier/fleet/report/results.h"
#include "verifier/report/phrase.h"

#define QL_VERDICT_COUNT 4

/* Worst first. */
extern const enum ql_verdict ql_verdicts_in_order[QL_VERDICT_COUNT];

struct ql_tally {
	struct ql_grounds grounds; /* its gate is open if every host's is */
	enum ql_verdict verdict;
	size_t hosts[QL_VERDICT_COUNT]; /* without those that are retired and intact */
	size_t retired;
	size_t first_audits;
	size_t open[QL_VERDICT_COUNT]; /* findings, by class */
	size_t open_in_all;
	size_t accepted;
	uint64_t records;
	uint64_t bytes;
	uint64_t uncovered, shared_stamps; /* lines */
	const char *most_uncovered; /* the host to look at first */
	ql_time started; /* of the oldest audit */
	ql_time full_check; /* the oldest of the hosts' last; 0 if none has had one */
	size_t without_full_check;
};

struct ql_tally ql_tally_of(const struct ql_results *results);

bool ql_host_is_at_rest(const struct ql_host_report *host);

/* Their positions: open and worst first, then by host. The caller frees them. */
size_t *ql_findings_in_order(const struct ql_findings *findings);
size_t *ql_hosts_in_order(const struct ql_results *results);

/* "2026-12-25 10:29 UTC", or "never". */
const char *ql_say_minute(struct ql_phrase *phrase, ql_time time);
const char *ql_say_hosts(struct ql_phrase *phrase, const struct ql_tally *tally);
const char *ql_say_findings(struct ql_phrase *phrase, const struct ql_tally *tally);
const char *ql_say_work(struct ql_phrase *phrase, const struct ql_results *results,
			const struct ql_tally *tally);
const char *ql_say_uncovered(struct ql_phrase *phrase, uint64_t count, uint64_t shared_stamps);
const char *ql_say_full_check(struct ql_phrase *phrase, const struct ql_tally *tally);

#endif
