// SPDX-License-Identifier: MIT
#include "host/public/p256.h"

#include <openssl/obj_mac.h>

#include "common/core/secret.h"

EC_GROUP *ql_p256_new(void)
{
	return EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
}

/* Nothing of OpenSSL's outlives the call: a context that was kept would keep copies of the secret. */
bool ql_p256_public_of(const EC_GROUP *curve, const struct ql_scalar *secret, uint8_t *out,
		       size_t size)
{
	const point_conversion_form_t form = size == 1 + QL_HASH_BYTES ?
						     POINT_CONVERSION_COMPRESSED :
						     POINT_CONVERSION_UNCOMPRESSED;
	EC_POINT *point = EC_POINT_new(curve);
	BN_CTX *context = BN_CTX_new();
	BIGNUM *number = BN_secure_new();
	uint8_t bytes[QL_HASH_BYTES];
	bool ok = point && context && number;

	if (ok)
		BN_set_flags(number, BN_FLG_CONSTTIME);
	ql_scalar_store(secret, bytes);
	ok = ok && BN_bin2bn(bytes, sizeof(bytes), number) &&
	     EC_POINT_mul(curve, point, number, NULL, NULL, context) &&
	     EC_POINT_point2oct(curve, point, form, out, size, context) == size;
	ql_wipe(bytes, sizeof(bytes));
	BN_clear_free(number);
	BN_CTX_free(context);
	EC_POINT_clear_free(point);
	return ok;
}
