/* SPDX-License-Identifier: MIT */
/* Turns records into seals, under any scheme. Of all files it touches only NAME.signer. */
#ifndef QL_HOST_PUBLIC_SIGNER_H
#define QL_HOST_PUBLIC_SIGNER_H

#include "common/format/public/keyed_hash.h"
#include "host/public/scheme.h"

#define QL_DELAY_DEFAULT_MS 1U

struct ql_public_signer {
	struct ql_signing signing;
	const struct ql_signing_scheme *scheme;
	bool has_batch;
	struct ql_cursor hash_keys; /* a leaf for each segment */
	struct ql_block hash_chain;
	bool is_in_fragments; /* the caller sets it while the records are only parts of a line */

	/* Where the next batch lies. The caller may change these between batches. */
	uint64_t file, at, lost;

	uint64_t sealed_file;
	bool was_first; /* of its stream or its file */
	/* The last seal's line, behind the key entries that it brings. */
	char text[QL_TRAIL_TEXT_MAX];
	size_t text_size;
};

/* Locks the file, and uses no key yet. */
struct ql_public_signer *ql_public_signer_load(const char *path, ql_warning_fn *warn,
					       struct ql_error *error);
void ql_public_signer_free(struct ql_public_signer *signer);

/* Starts a stream, and makes its first seal. */
bool ql_public_signer_open(struct ql_public_signer *signer, struct ql_error *error);
/* Whether there are keys for a batch, and then a close. If not, all that is left is to close. */
bool ql_public_signer_has_keys(struct ql_public_signer *signer, struct ql_error *error);

/*
 * Adds a record to a batch that is not full. With hash_line, that receives the record's keyed
 * hash, which is signed in its place.
 */
bool ql_public_signer_add(struct ql_public_signer *signer, const uint8_t *record, size_t length,
			  uint8_t hash_line[QL_HASH_LINE_BYTES], struct ql_error *error);
/* Where in its file the next record will lie. */
uint64_t ql_public_signer_end(const struct ql_public_signer *signer);
bool ql_public_signer_is_full(const struct ql_public_signer *signer);
/* Ends the batch, which may be empty. nonce may be NULL. */
bool ql_public_signer_seal(struct ql_public_signer *signer, enum ql_why why, const char *nonce,
			   struct ql_error *error);

/* Erases what the calls above left on the stack. Sealing does so by itself. */
void ql_public_signer_wipe_traces(const struct ql_public_signer *signer);

#endif
