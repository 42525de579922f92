/* SPDX-License-Identifier: MIT */
/* Checks seals, segments and groups of records with XMAC. Nothing it computes leaves it but yes or no. */
#ifndef QL_VERIFIER_AUDIT_SCHEME_H
#define QL_VERIFIER_AUDIT_SCHEME_H

#include "common/core/record.h"
#include "verifier/judge/evidence.h"
#include "verifier/judge/wrapped_roots.h"

/* One segment, checked as its records come. */
struct ql_check {
	const struct ql_backend *backend;
	const struct ql_claim *claim;
	struct ql_block chain;
	struct ql_block sum;
	uint64_t group; /* the first bytes of the XOR of the tags since the last trailer */
	uint32_t records;
	bool failed;
	int64_t work; /* in AES blocks */
};

void ql_check_start(struct ql_check *check, const struct ql_backend *backend,
		    const struct ql_block *leaf, const struct ql_claim *claim);
/* At most the seal's n records in all. */
void ql_check_add(struct ql_check *check, const struct ql_record *records, size_t count);

enum ql_outcome { QL_SEAL_FORGED, QL_SEGMENT_UNSOUND, QL_SEGMENT_SOUND };

/* Judges the seal whatever records were added, and erases the keys. */
enum ql_outcome ql_check_finish(struct ql_check *check);

/* Whether the seal alone is genuine. Charges the keyring if it is not. */
struct ql_stream *ql_authenticate(struct ql_keyring *keyring, const struct ql_claim *claim,
				  enum ql_refusal *refusal);

#define QL_LANES 8

/* Checks whole segments side by side, in any thread, and sets proven_in. Start from all zero. */
struct ql_prover {
	const struct ql_stream *stream;
	struct ql_cursor cursor;
	size_t count;
	struct ql_claim *claims[QL_LANES];
	struct ql_stream *streams[QL_LANES];
	struct ql_check checks[QL_LANES];
	struct ql_run runs[QL_LANES];
};

/* records holds the seal's n. They and the claim must last until the flush. */
void ql_prover_add(struct ql_prover *prover, struct ql_keyring *keyring, struct ql_claim *claim,
		   const struct ql_record *records);
void ql_prover_flush(struct ql_prover *prover);

struct ql_trailer {
	uint64_t segment;
	uint32_t index; /* 1 to QL_SEGMENT_MAX */
	uint8_t tag[QL_TRAILER_TAG_BYTES];
	struct ql_record signed_part;
};

bool ql_trailer_parse(const struct ql_record *record, struct ql_trailer *trailer);

/* One segment's keys, for records that come in any order. Start from all zero. */
struct ql_key_table {
	const struct ql_stream *stream;
	uint64_t segment;
	struct ql_cursor cursor;
	struct ql_block chain;
	struct ql_block *keys;
	uint32_t count;
};

void ql_key_table_free(struct ql_key_table *table);

/* One group, checked apart from its segment. */
struct ql_group_check {
	const struct ql_backend *backend;
	const struct ql_block *keys;
	uint32_t index, last, tags;
	struct ql_block sum;
	bool failed;
};

/* For the count records that end with number last, in a stream with that value of tags. */
void ql_group_check_start(struct ql_group_check *check, struct ql_key_table *table,
			  struct ql_keyring *keyring, const struct ql_stream *stream,
			  uint64_t segment, uint32_t last, uint32_t count, uint32_t tags);
/* A record whose number calls for a trailer must end in one that parses. */
void ql_group_check_add(struct ql_group_check *check, const struct ql_record *record);
/* Whether all were added, and their tags add up to these QL_TRAILER_TAG_BYTES. Erases the sum. */
bool ql_group_check_finish(struct ql_group_check *check, const uint8_t *tag);

#endif
