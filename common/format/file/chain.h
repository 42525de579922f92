/* SPDX-License-Identifier: MIT */
/* Where a log's keys come from: the key tree, a keystream or a TEE. Signer and verifier share this. */
#ifndef QL_COMMON_FORMAT_FILE_CHAIN_H
#define QL_COMMON_FORMAT_FILE_CHAIN_H

#include "common/base/error.h"
#include "common/core/backend.h"
#include "common/core/seal.h"

struct ql_log_keys;
struct ql_log_seal;

/* What a supply that gives out no secret does in the signer's stead. */
struct ql_log_delegate {
	/* Signs one or more of the records. Returns how many, or 0. */
	size_t (*sign)(struct ql_log_keys *keys, const struct ql_record *records, size_t count,
		       struct ql_error *error);
	/* Writes their lines, which take `size` bytes. */
	bool (*encrypt)(struct ql_log_keys *keys, const struct ql_record *records, size_t count,
			uint8_t *lines, size_t size, struct ql_error *error);
	/* Returns the length of the whole seal, or 0. */
	size_t (*seal)(struct ql_log_keys *keys, const struct ql_log_seal *seal,
		       uint64_t milliseconds, char *text, struct ql_error *error);
};

/*
 * One stream's supply of pieces. A piece is 16 secret bytes that start a chain. Each segment
 * starts with a fresh piece, and takes the next after every `ratchet` records; its seal counts as
 * one more record. A verifier needs only ratchet and take.
 */
struct ql_log_keys {
	struct ql_label label; /* names the stream in its seals */
	uint32_t ratchet; /* 0: one piece serves a whole segment */
	/* Hands out the next piece and its number, and erases it. Numbers rise by one. */
	bool (*take)(struct ql_log_keys *keys, bool starts_segment, uint64_t *number,
		     struct ql_block *piece, struct ql_error *error);
	/* How many more pieces take() has. */
	uint64_t (*left)(struct ql_log_keys *keys);
	/* Each piece below this number has a seal on the disk. May be NULL. */
	void (*sealed)(struct ql_log_keys *keys, uint64_t piece);
	/* Erases and frees the supply. */
	void (*close)(struct ql_log_keys *keys);
	const struct ql_log_delegate *delegate; /* NULL if the pieces are the real ones */
};

/* The keys of one segment. All zero is a segment that has not taken its first piece. */
struct ql_log_chains {
	struct ql_block mac;
	struct ql_block cipher;
	struct ql_block sum;
	uint32_t left; /* records, or the seal, that the current piece may still sign */
	bool has_started;
	uint64_t first_piece;
};

/* Takes a piece if the current one is used up, so that chains->left is at least 1. */
bool ql_log_chains_fill(struct ql_log_chains *chains, const struct ql_backend *backend,
			struct ql_log_keys *keys, bool encrypted, struct ql_error *error);

/* Zeroed memory that stays out of swap and core dumps, and that a forked child sees as zeros. */
void *ql_log_secret_new(size_t size, struct ql_error *error);
void ql_log_secret_free(void *secret, size_t size);

#endif
