/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A stream's signer. The caller provides locking, randomness, time and buffers.
 * Between calls it holds no key that has signed anything, and no tag but in the sum.
 */
#ifndef QL_CORE_SIGNER_H
#define QL_CORE_SIGNER_H

#include "keytree.h"
#include "record.h"
#include "seal.h"
#include "xmac.h"

enum ql_phase {
	QL_PHASE_IDLE, /* no stream: nothing is signed */
	QL_PHASE_UNOPENED, /* signing; the root waits to be taken */
	QL_PHASE_OPENING, /* signing; the root is erased, and the label is awaited */
	QL_PHASE_OPEN, /* signing and sealing */
};

struct ql_signer_secrets {
	struct ql_block chain;
	struct ql_block sum;
	/*
	 * The XOR of the segment's trailers so far, which is how the sum began at the last of them.
	 * The next trailer is the difference. A running XOR of the group would serve as well, but
	 * would show whoever reads memory the whole tag of a group's first record. This shows
	 * nothing that the log does not.
	 */
	uint8_t published[QL_TRAILER_TAG_BYTES];
	struct ql_cursor cursor;
	struct ql_block root;
};

_Static_assert(sizeof(struct ql_signer_secrets) < 256, "the secret state must stay small");

/* All zero is an idle signer. */
struct ql_signer {
	struct ql_signer_secrets secrets;
	enum ql_phase phase;
	uint32_t tags; /* the records in a group, or 0 for no trailers */
	uint32_t records; /* in the current segment */
	uint32_t group_end; /* the number of the next record that gets a trailer, or 0 */
	uint64_t segment;
	uint64_t faults;
	uint64_t sealed_faults; /* as the last seal gave them */
	uint64_t dropped;
	struct ql_label label;
};

/*
 * The calls that take a back end leave key material in its registers and in
 * dead stack frames: see wipe_registers() and ql_wipe_traces().
 */

/*
 * Starts an unopened stream in an idle signer. tags is at most QL_GROUP_MAX.
 * The caller erases its copy of root.
 */
void ql_signer_start(const struct ql_backend *backend, struct ql_signer *signer,
		     const struct ql_block *root, uint32_t tags);

/* Erases the stream unsealed. Faults that no seal has reported pass to the next stream. */
void ql_signer_discard(struct ql_signer *signer);

/* Moves the root out of an unopened stream. False in any other phase. */
bool ql_signer_take_root(struct ql_signer *signer, struct ql_block *root);

/* Opens a stream whose root was taken. False in any other phase. An open seal must follow. */
bool ql_signer_open(struct ql_signer *signer, const struct ql_label *label);

/* Whether the segment holds QL_SEGMENT_MAX records, and must be sealed or abandoned. */
static inline bool ql_signer_is_exhausted(const struct ql_signer *signer)
{
	return signer->records == QL_SEGMENT_MAX;
}

/* Erases the segment's keys unsealed, counts a fault, and starts the next segment. */
void ql_signer_abandon_segment(const struct ql_backend *backend, struct ql_signer *signer);

/* A part of ql_signer_sign(), which is inline because it runs for every record. */
size_t ql_signer_end_group(struct ql_signer *signer, char *trailer);

/*
 * Signs a rewritten record. If it ends a group, writes its trailer (at most
 * QL_TRAILER_MAX bytes) and returns the trailer's length; otherwise returns 0.
 * Signs nothing, and returns -1, if the signer is idle or exhausted or the
 * record is longer than QL_TAG_TEXT_MAX.
 */
static inline int ql_signer_sign(const struct ql_backend *backend, struct ql_signer *signer,
				 const struct ql_record *record, char *trailer)
{
	if (signer->phase == QL_PHASE_IDLE || ql_signer_is_exhausted(signer) ||
	    record->length > QL_TAG_TEXT_MAX)
		return -1;
	backend->sign(&signer->secrets.chain, record, &signer->secrets.sum, NULL);
	if (++signer->records != signer->group_end)
		return 0;
	return (int)ql_signer_end_group(signer, trailer);
}

/*
 * Ends the segment, and for QL_WHY_CLOSE the stream. text has room for
 * QL_SEAL_MAX bytes and already holds the stamp. nonce is valid or empty.
 * Returns the seal's length, or 0 if the stream is not open.
 */
size_t ql_signer_seal(const struct ql_backend *backend, struct ql_signer *signer, enum ql_why why,
		      const char *nonce, char *text, size_t stamp_length);

#endif
