/* SPDX-License-Identifier: MIT */
/* Ed25519 over a hash, with the checks on public keys that OpenSSL leaves out. */
#ifndef QL_COMMON_FORMAT_PUBLIC_ED25519_H
#define QL_COMMON_FORMAT_PUBLIC_ED25519_H

#include <openssl/types.h>

#include "common/format/public/hash.h"

#define QL_SIGNATURE_BYTES 64

struct ql_ed25519_key {
	uint8_t bytes[32];
};

/* NULL if OpenSSL fails. EVP_PKEY_free() erases the result. */
EVP_PKEY *ql_ed25519_from_seed(const struct ql_hash *seed, struct ql_ed25519_key *key);
bool ql_ed25519_public_of(const struct ql_hash *seed, struct ql_ed25519_key *key);
bool ql_ed25519_sign(EVP_PKEY *secret, const struct ql_hash *message,
		     uint8_t signature[QL_SIGNATURE_BYTES]);

/* Under a key of small order anyone can sign. One that is not canonical has a second name. */
bool ql_ed25519_is_weak(const struct ql_ed25519_key *key);
bool ql_ed25519_is_on_curve(const struct ql_ed25519_key *key);

enum ql_answer { QL_NO, QL_YES, QL_NO_MEMORY };

enum ql_answer ql_ed25519_verify(const struct ql_ed25519_key *key, const struct ql_hash *message,
				 const uint8_t signature[QL_SIGNATURE_BYTES]);

#endif
