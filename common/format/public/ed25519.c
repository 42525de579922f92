// SPDX-License-Identifier: MIT
#include "common/format/public/ed25519.h"

#include <string.h>

#include <openssl/bn.h>
#include <openssl/evp.h>

#define LAST 31
#define SIGN_BIT 0x80

EVP_PKEY *ql_ed25519_from_seed(const struct ql_hash *seed, struct ql_ed25519_key *key)
{
	EVP_PKEY *secret = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed->bytes,
							sizeof(seed->bytes));
	size_t size = sizeof(key->bytes);

	if (secret && EVP_PKEY_get_raw_public_key(secret, key->bytes, &size) == 1)
		return secret;
	EVP_PKEY_free(secret);
	return NULL;
}

bool ql_ed25519_public_of(const struct ql_hash *seed, struct ql_ed25519_key *key)
{
	EVP_PKEY *secret = ql_ed25519_from_seed(seed, key);
	bool ok = secret != NULL;

	EVP_PKEY_free(secret);
	return ok;
}

bool ql_ed25519_sign(EVP_PKEY *secret, const struct ql_hash *message,
		     uint8_t signature[QL_SIGNATURE_BYTES])
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	size_t size = QL_SIGNATURE_BYTES;
	bool ok = context && EVP_DigestSignInit(context, NULL, NULL, NULL, secret) == 1 &&
		  EVP_DigestSign(context, signature, &size, message->bytes, QL_HASH_BYTES) == 1;

	EVP_MD_CTX_free(context);
	return ok;
}

static struct ql_ed25519_key y_of(const struct ql_ed25519_key *key)
{
	struct ql_ed25519_key y = *key;

	y.bytes[LAST] &= (uint8_t)~SIGN_BIT;
	return y;
}

static bool middle_is(const struct ql_ed25519_key *y, uint8_t value)
{
	for (size_t i = 1; i < LAST; i++)
		if (y->bytes[i] != value)
			return false;
	return true;
}

bool ql_ed25519_is_weak(const struct ql_ed25519_key *key)
{
	static const uint8_t of_order_8[2][sizeof(key->bytes)] = {
		{ 0x26, 0xe8, 0x95, 0x8f, 0xc2, 0xb2, 0x27, 0xb0, 0x45, 0xc3, 0xf4,
		  0x89, 0xf2, 0xef, 0x98, 0xf0, 0xd5, 0xdf, 0xac, 0x05, 0xd3, 0xc6,
		  0x33, 0x39, 0xb1, 0x38, 0x02, 0x88, 0x6d, 0x53, 0xfc, 0x05 },
		{ 0xc7, 0x17, 0x6a, 0x70, 0x3d, 0x4d, 0xd8, 0x4f, 0xba, 0x3c, 0x0b,
		  0x76, 0x0d, 0x10, 0x67, 0x0f, 0x2a, 0x20, 0x53, 0xfa, 0x2c, 0x39,
		  0xcc, 0xc6, 0x4e, 0xc7, 0xfd, 0x77, 0x92, 0xac, 0x03, 0x7a },
	};
	const struct ql_ed25519_key y = y_of(key);
	bool is_0_or_1 = middle_is(&y, 0) && !y.bytes[LAST] && y.bytes[0] <= 1;
	bool is_minus_1_or_more =
		middle_is(&y, 0xff) && y.bytes[LAST] == 0x7f && y.bytes[0] >= 0xec;

	return is_0_or_1 || is_minus_1_or_more || !memcmp(&y, of_order_8[0], sizeof(y)) ||
	       !memcmp(&y, of_order_8[1], sizeof(y));
}

/* x^2 = (y^2 - 1) / (1 - y^2 121665/121666): so 121666 (y^2 - 1)(121666 - 121665 y^2) is a square. */
bool ql_ed25519_is_on_curve(const struct ql_ed25519_key *key)
{
	const struct ql_ed25519_key bytes = y_of(key);
	BIGNUM *p = BN_new(), *u = BN_lebin2bn(bytes.bytes, sizeof(bytes.bytes), NULL);
	BIGNUM *v = BN_new();
	BN_CTX *context = BN_CTX_new();
	bool ok = p && u && v && context && BN_set_bit(p, 255) && BN_sub_word(p, 19) &&
		  BN_sqr(u, u, context) && BN_copy(v, u) && BN_mul_word(v, 121665) &&
		  BN_sub_word(v, 121666) && BN_sub_word(u, 1) && BN_mul_word(u, 121666) &&
		  BN_mod_mul(u, u, v, p, context) && BN_kronecker(u, p, context) == 1;

	BN_CTX_free(context);
	BN_free(v);
	BN_free(u);
	BN_free(p);
	return ok;
}

enum ql_answer ql_ed25519_verify(const struct ql_ed25519_key *key, const struct ql_hash *message,
				 const uint8_t signature[QL_SIGNATURE_BYTES])
{
	EVP_PKEY *loaded =
		EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->bytes, sizeof(key->bytes));
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	enum ql_answer answer = QL_NO_MEMORY;

	if (loaded && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, loaded) == 1)
		answer = !ql_ed25519_is_weak(key) &&
			 EVP_DigestVerify(context, signature, QL_SIGNATURE_BYTES, message->bytes,
					  QL_HASH_BYTES) == 1;
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(loaded);
	return answer;
}
