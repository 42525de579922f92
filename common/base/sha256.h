/* SPDX-License-Identifier: MIT */
/* SHA-256 of many short messages. OpenSSL's one-shot call looks the algorithm up each time. */
#ifndef QL_COMMON_BASE_SHA256_H
#define QL_COMMON_BASE_SHA256_H

#include <stdint.h>

#include <openssl/types.h>

#include "common/base/error.h"

#define QL_SHA256_BYTES 32

/* For one thread at a time. */
struct ql_sha256 {
	EVP_MD *algorithm;
	EVP_MD_CTX *context;
};

bool ql_sha256_open(struct ql_sha256 *sha256, struct ql_error *error);
/* Also for one that is all zero, or failed to open. */
void ql_sha256_close(struct ql_sha256 *sha256);

/* False if there is no memory. */
bool ql_sha256_of(struct ql_sha256 *sha256, const void *data, size_t size,
		  uint8_t digest[QL_SHA256_BYTES]);

#endif
