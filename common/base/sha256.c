// SPDX-License-Identifier: MIT
#include "common/base/sha256.h"

#include <openssl/evp.h>

bool ql_sha256_open(struct ql_sha256 *sha256, struct ql_error *error)
{
	sha256->algorithm = EVP_MD_fetch(NULL, "SHA256", NULL);
	sha256->context = EVP_MD_CTX_new();
	return (sha256->algorithm && sha256->context) ||
	       ql_fail(error, "check OpenSSL's configuration", "OpenSSL offers no SHA-256");
}

void ql_sha256_close(struct ql_sha256 *sha256)
{
	EVP_MD_CTX_free(sha256->context);
	EVP_MD_free(sha256->algorithm);
	*sha256 = (struct ql_sha256){ 0 };
}

bool ql_sha256_of(struct ql_sha256 *sha256, const void *data, size_t size,
		  uint8_t digest[QL_SHA256_BYTES])
{
	return EVP_DigestInit_ex2(sha256->context, sha256->algorithm, NULL) &&
	       EVP_DigestUpdate(sha256->context, data, size) &&
	       EVP_DigestFinal_ex(sha256->context, digest, NULL);
}
