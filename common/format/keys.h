/* SPDX-License-Identifier: MIT */
/* X25519 keys and their ids. key_file.h reads and writes them; roots.h derives from them. */
#ifndef QL_COMMON_FORMAT_KEYS_H
#define QL_COMMON_FORMAT_KEYS_H

#include "common/base/error.h"
#include "common/core/seal.h"

#define QL_PRIVATE_KEY_BYTES 32
#define QL_SHARED_SECRET_BYTES 32
#define QL_ID_TEXT_SIZE (2 * QL_ID_BYTES + 1)

struct ql_public_key {
	uint8_t bytes[QL_PUBLIC_KEY_BYTES];
};

/* Erase with ql_wipe(). */
struct ql_key_pair {
	uint8_t secret[QL_PRIVATE_KEY_BYTES];
	struct ql_public_key public;
};

/*
 * Ask before a key is read or used. Without X25519, as under OpenSSL's FIPS provider, a good key
 * would look damaged and an honest seal forged.
 */
bool ql_x25519_is_available(struct ql_error *error);

/* Waits until the kernel's random number generator is ready. */
bool ql_key_generate(struct ql_key_pair *pair, struct ql_error *error);

/* False if the result is all zero, as it is for a public key of small order. */
bool ql_key_agree(const struct ql_key_pair *own, const struct ql_public_key *peer,
		  uint8_t shared[QL_SHARED_SECRET_BYTES]);

/* The first bytes of the key's SHA-256. */
void ql_key_id(const struct ql_public_key *key, uint8_t id[QL_ID_BYTES]);

/* Hex and a NUL. Returns out. */
char *ql_id_text(char out[QL_ID_TEXT_SIZE], const uint8_t id[QL_ID_BYTES]);

#endif
