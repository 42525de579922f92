// SPDX-License-Identifier: MIT
#include "host/public/points.h"

#include <string.h>

#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#include "core/secret.h"
#include "host/public/scheme.h"

struct maker {
	const struct ql_backend *backend;
	EC_GROUP *curve;
	EC_POINT *point;
	BIGNUM *number;
	BN_CTX *context;
	uint8_t *out;
};

static bool put_point(struct maker *maker, const struct ql_scalar *secret)
{
	uint8_t bytes[QL_HASH_BYTES], encoded[1 + QL_POINT_BYTES] = { 0 };
	bool ok;

	ql_scalar_store(secret, bytes);
	ok = BN_bin2bn(bytes, sizeof(bytes), maker->number) &&
	     EC_POINT_mul(maker->curve, maker->point, maker->number, NULL, NULL, maker->context) &&
	     EC_POINT_point2oct(maker->curve, maker->point, POINT_CONVERSION_UNCOMPRESSED, encoded,
				sizeof(encoded), maker->context) == sizeof(encoded);
	ql_wipe(bytes, sizeof(bytes));
	maker->out = mempcpy(maker->out, encoded + 1, QL_POINT_BYTES);
	return ok;
}

/* Only the sum of the blinders is published, so no part of a block verifies by itself. */
static bool put_block(struct maker *maker, const struct ql_site *block, uint32_t size,
		      struct ql_block *chain)
{
	struct {
		struct ql_scalar factor, blinder, blinders;
	} keys = { 0 };
	bool ok = true;

	for (uint32_t slot = 0; ok && slot < size; slot++) {
		ql_bafi_next_keys(maker->backend, block, slot, chain, &keys.factor, &keys.blinder);
		ql_scalar_add(&keys.blinders, &keys.blinder);
		ok = put_point(maker, &keys.factor);
	}
	ql_bafi_next_keys(maker->backend, block, size, chain, &keys.factor, &keys.blinder);
	ok = ok && put_point(maker, &keys.blinders) && put_point(maker, &keys.factor) &&
	     put_point(maker, &keys.blinder);
	ql_wipe(&keys, sizeof(keys));
	return ok;
}

bool ql_points_make(const struct ql_backend *backend, const struct ql_identity *identity,
		    const struct ql_supply *supply, const struct ql_block *root, uint8_t *out)
{
	struct maker maker = {
		.backend = backend,
		.curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1),
		.number = BN_secure_new(),
		.context = BN_CTX_new(),
		.out = out,
	};
	struct ql_cursor cursor;
	struct ql_block chain;
	bool ok = maker.curve && maker.number && maker.context &&
		  (maker.point = EC_POINT_new(maker.curve)) &&
		  ql_cursor_seek(backend, root, supply->first, &cursor);

	if (ok)
		BN_set_flags(maker.number, BN_FLG_CONSTTIME);
	for (uint64_t number = supply->first; ok && number < supply->end; number++) {
		const struct ql_site block = ql_site_at(identity->log, number, 0);

		ok = ql_cursor_take(backend, &cursor, &chain) &&
		     put_block(&maker, &block, identity->block_size, &chain);
	}
	ql_wipe(&cursor, sizeof(cursor));
	ql_wipe(&chain, sizeof(chain));
	BN_CTX_free(maker.context);
	BN_clear_free(maker.number);
	EC_POINT_free(maker.point);
	EC_GROUP_free(maker.curve);
	return ok;
}
