/* SPDX-License-Identifier: MIT */
/*
 * The auditor's keys, in the PEM files that `openssl genpkey` and `openssl pkey -pubout` write.
 * A byte-order mark, UTF-16, any line ending, indentation and text around the key are accepted.
 */
#ifndef QL_COMMON_FORMAT_KEY_FILE_H
#define QL_COMMON_FORMAT_KEY_FILE_H

#include "common/format/keys.h"

#define QL_KEY_FILE_MAX 16384
#define QL_PUBLIC_PEM_SIZE 128

/* Called at most once, and only for an encrypted key. Writes a string, or returns false. */
typedef bool ql_passphrase_fn(char *passphrase, size_t size, void *context, struct ql_error *error);

/* Asks on the controlling terminal, never on standard input. context is unused. */
ql_passphrase_fn ql_passphrase_from_terminal;

/* ask may be NULL: an encrypted key is then an error. */
bool ql_private_key_load(const char *path, ql_passphrase_fn *ask, void *context,
			 struct ql_key_pair *pair, struct ql_error *error);
bool ql_private_key_parse(const void *data, size_t size, ql_passphrase_fn *ask, void *context,
			  struct ql_key_pair *pair, struct ql_error *error);

/* These refuse a file that holds a private key. */
bool ql_public_key_load(const char *path, struct ql_public_key *key, struct ql_error *error);
bool ql_public_key_parse(const void *data, size_t size, struct ql_public_key *key,
			 struct ql_error *error);

/* The text of its file. Returns out. */
char *ql_public_key_format(char out[QL_PUBLIC_PEM_SIZE], const struct ql_public_key *key);

/* Creates both files or neither, the private one with mode 0600. Never overwrites. */
bool ql_key_pair_save(const struct ql_key_pair *pair, const char *private_path,
		      const char *public_path, struct ql_error *error);

#endif
