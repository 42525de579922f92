/* SPDX-License-Identifier: MIT */
/* An encrypted log's records: lines of Base64, each of AES-128-GCM under a key of its own. */
#ifndef QL_COMMON_FORMAT_FILE_CIPHER_H
#define QL_COMMON_FORMAT_FILE_CIPHER_H

#include <openssl/types.h>

#include "common/core/backend.h"

#define QL_CIPHER_PLAIN_MAX 65536U
#define QL_CIPHER_TAG_BYTES 16U
#define QL_CIPHER_LINE_BYTES(plain) (((size_t)(plain) + QL_CIPHER_TAG_BYTES + 2) / 3 * 4 + 1)

struct ql_cipher {
	EVP_CIPHER *algorithm;
	EVP_CIPHER_CTX *context;
	bool is_keyed;
	char pairs[1 << 12][2]; /* the Base64 of each 12 bits */
	uint8_t sealed[QL_CIPHER_LINE_BYTES(QL_CIPHER_PLAIN_MAX)];
};

/* NULL if memory or the algorithm is lacking. */
struct ql_cipher *ql_cipher_new(void);
void ql_cipher_free(struct ql_cipher *cipher);

/* Both use the chain's next key. line takes QL_CIPHER_LINE_BYTES(plain->length) bytes. */
bool ql_cipher_encrypt(struct ql_cipher *cipher, const struct ql_backend *backend,
		       struct ql_block *chain, const struct ql_record *plain, uint8_t *line);
/* plain has room for QL_CIPHER_PLAIN_MAX bytes. */
bool ql_cipher_decrypt(struct ql_cipher *cipher, const struct ql_backend *backend,
		       struct ql_block *chain, const struct ql_record *line, uint8_t *plain,
		       uint32_t *length);

/* Erases the last key, and what OpenSSL made of it. Call it after each batch. */
void ql_cipher_forget(struct ql_cipher *cipher, const struct ql_backend *backend);

#endif
