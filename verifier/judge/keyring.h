/* SPDX-License-Identifier: MIT */
/*
 * The streams that a run has met, whichever source found them, and a limit on the work that
 * forgeries cause. A stream is entered once and never moves, so its address names its root.
 */
#ifndef QL_VERIFIER_JUDGE_KEYRING_H
#define QL_VERIFIER_JUDGE_KEYRING_H

#include <pthread.h>

#include "common/core/keytree.h"
#include "verifier/judge/gate.h"
#include "verifier/judge/hosts.h"
#include "verifier/judge/ranges.h"

#define QL_STREAMS_MAX 65536U /* and 64 more for each line of the hosts file */
/* In AES blocks, beyond what the records and genuine seals that were read account for. */
#define QL_WASTED_WORK_MAX (1LL << 27)
#define QL_REFUSALS_KEPT 256

struct ql_attested;

/* The fields up to root never change, so any thread may read them. */
struct ql_stream {
	const struct ql_enrolment *enrolment;
	uint64_t number;
	uint8_t ephemeral[QL_PUBLIC_KEY_BYTES];
	uint8_t wrapped_root[QL_WRAPPED_ROOT_BYTES];
	struct ql_block root;

	struct ql_cursor cursor;
	struct ql_stream *next; /* in the order of their discovery */
	bool has_genuine_seal;
	uint64_t faults; /* as its newest seal in the logs gave them */
	uint64_t dropped;
	struct ql_ranges sealed; /* the segments whose seals the logs hold */
	struct ql_ranges counted; /* the records that were found authentic */
	struct ql_attested *attested; /* its seals in witnesses and receipts */
	size_t attested_count;
	size_t attested_sorted;
};

struct ql_keyring {
	const struct ql_backend *backend;
	const struct ql_key_pair *auditors;
	uint8_t (*auditor_ids)[QL_ID_BYTES];
	size_t auditor_count;
	const struct ql_hosts *hosts;
	struct ql_result *result;
	pthread_mutex_t lock; /* over by_label, against ql_keyring_look_up() */
	void *by_label;
	void *by_number;
	struct ql_stream *streams, **streams_end;
	size_t stream_count;
	size_t range_count;
	struct ql_label *refused; /* for a few enrolments, the last label that did not unwrap */
	int64_t work_left;
};

bool ql_keyring_init(struct ql_keyring *keyring, const struct ql_backend *backend,
		     const struct ql_key_pair *auditors, size_t auditor_count,
		     const struct ql_hosts *hosts, struct ql_result *result);
void ql_keyring_free(struct ql_keyring *keyring);

/* The key that the host enrolled with, or NULL. */
const struct ql_key_pair *ql_keyring_auditor(const struct ql_keyring *keyring,
					     const struct ql_host *host);

/* Of wanted, only the fields up to root may be set. Any thread may make this call. */
struct ql_stream *ql_keyring_look_up(struct ql_keyring *keyring, const struct ql_stream *wanted);
/* For one that it does not have yet. NULL once the run has stopped. */
struct ql_stream *ql_keyring_adopt(struct ql_keyring *keyring, const struct ql_stream *wanted);

/* Call for each genuine seal. Once a stream, returns the first with its number if that is another. */
const struct ql_stream *ql_keyring_first_root(struct ql_keyring *keyring, struct ql_stream *stream);

/* These two stop the run at their limits. Negative work is a credit. */
void ql_keyring_charge(struct ql_keyring *keyring, int64_t work);
void ql_keyring_note(struct ql_keyring *keyring, struct ql_ranges *set, uint64_t start,
		     uint64_t end);

struct ql_point ql_point_of(const struct ql_stream *stream, uint64_t segment);
/* Older and newer: by line in the hosts file, then stream, then segment. */
int ql_compare_positions(const struct ql_stream *a, uint64_t a_segment, const struct ql_stream *b,
			 uint64_t b_segment);
struct ql_position ql_position_of(const struct ql_stream *stream, uint64_t segment, ql_time time);

#endif
