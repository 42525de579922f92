/* SPDX-License-Identifier: MIT */
/*
 * One layer of compression, undone with an account of every stored byte. A byte is part of a
 * member, or zero padding, or counted as hidden. Hidden bytes yield no text, so no seal can vouch
 * for them, and yet zgrep, grep or ausearch may show them as lines of the log.
 */
#ifndef QL_VERIFIER_INPUT_UNPACKER_H
#define QL_VERIFIER_INPUT_UNPACKER_H

#include "verifier/input/codecs.h"
#include "verifier/input/stored.h"

struct ql_unpacker;

/* path is for messages, and stays the caller's. NULL if memory ran out. */
struct ql_unpacker *ql_unpacker_new(const struct ql_codec *codec, const char *path,
				    ql_fetch_fn *fetch, void *context);
void ql_unpacker_free(struct ql_unpacker *unpacker);

/* Returns some text, or -1, or 0 once every stored byte was fetched and accounted for. */
ssize_t ql_unpacker_read(struct ql_unpacker *unpacker, uint8_t *data, size_t capacity,
			 struct ql_error *error);
uint64_t ql_unpacker_hidden(const struct ql_unpacker *unpacker);

#endif
