/* SPDX-License-Identifier: MIT */
/* The one thing that signers ask of OpenSSL's P-256: the public half of a secret number. */
#ifndef QL_HOST_PUBLIC_P256_H
#define QL_HOST_PUBLIC_P256_H

#include <openssl/ec.h>

#include "host/public/scalar.h"

/* NULL if OpenSSL fails. Free it with EC_GROUP_free(). */
EC_GROUP *ql_p256_new(void);

/* Encodes secret times the generator as in SEC 1, in the form that has size bytes: 33 or 65. */
bool ql_p256_public_of(const EC_GROUP *curve, const struct ql_scalar *secret, uint8_t *out,
		       size_t size);

#endif
