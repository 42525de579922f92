// SPDX-License-Identifier: MIT
/*
 * Checks identity-based seals: b G = A + d (R + c Z). Z is the master key of the block that the
 * seal's position lies in, and c and d hash that position, so no other position's key will do.
 * Key entries are logcrypt's, and each of a segment's kind has a block's Z as its body.
 */
/* OpenSSL has nothing in the place of EC_POINTs_mul(), which shares its doublings. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <stdlib.h>
#include <string.h>

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/obj_mac.h>

#include "verifier/public/scheme.h"

enum term { KEY, MASTER, TERMS };

struct ibs_checker {
	struct ql_checker checker; /* first, so that one pointer is both */
	struct ql_checker *chain;
	EC_GROUP *curve;
	BN_CTX *context;
	BIGNUM *signature, *factors[TERMS];
	EC_POINT *total, *points[TERMS];
};

static bool load_point(struct ibs_checker *self, enum term term, const uint8_t *compressed)
{
	bool ok = EC_POINT_oct2point(self->curve, self->points[term], compressed,
				     QL_IBS_POINT_BYTES, self->context);

	ERR_clear_error();
	return ok;
}

/* Sets the total to b G - d R - d c Z. */
static bool solve(struct ibs_checker *self, const struct ql_hash *master,
		  const struct ql_public_seal *seal)
{
	const struct ql_site site =
		ql_site_at(self->checker.pub->identity.log, seal->link.stream, seal->link.segment);
	const BIGNUM *order = EC_GROUP_get0_order(self->curve);
	BIGNUM **factors = self->factors;
	struct ql_hash c, d;

	ql_ibs_identity_hash(&site, master, seal->points.of_key, &c);
	ql_ibs_challenge(&site, master, seal, &d);
	return BN_bin2bn(d.bytes, sizeof(d), factors[KEY]) &&
	       BN_mod_sub(factors[KEY], order, factors[KEY], order, self->context) &&
	       BN_bin2bn(c.bytes, sizeof(c), factors[MASTER]) &&
	       BN_mod_mul(factors[MASTER], factors[MASTER], factors[KEY], order, self->context) &&
	       EC_POINTs_mul(self->curve, self->total, self->signature, TERMS,
			     (const EC_POINT **)self->points, (const BIGNUM **)factors,
			     self->context);
}

static enum ql_judgement check_seal(struct ibs_checker *self, const struct ql_public_seal *seal)
{
	struct ql_checker *checker = &self->checker;
	const struct ql_hash *master =
		ql_logcrypt_body_at(self->chain, seal->link.stream,
				    seal->link.segment / checker->pub->identity.block_size);
	uint8_t point[QL_IBS_POINT_BYTES] = { POINT_CONVERSION_COMPRESSED };

	if (!master)
		return ql_forged(checker, "no genuine entry before it has its block's master key");
	memcpy(point + 1, master, sizeof(*master));
	if (!load_point(self, MASTER, point) || !load_point(self, KEY, seal->points.of_key))
		return ql_forged(checker, "its key is not on P-256");
	if (!BN_bin2bn(seal->link.signature, QL_HASH_BYTES, self->signature))
		return ql_out_of_memory(checker);
	if (BN_cmp(self->signature, EC_GROUP_get0_order(self->curve)) >= 0)
		return ql_forged(checker, "its signature is not below the order of P-256");
	if (!solve(self, master, seal))
		return ql_out_of_memory(checker);
	/* The point at infinity has a shorter encoding, and so equals no A. */
	return EC_POINT_point2oct(self->curve, self->total, POINT_CONVERSION_COMPRESSED, point,
				  sizeof(point), self->context) == sizeof(point) &&
			       !memcmp(point, seal->points.of_signature, sizeof(point)) ?
		       QL_GENUINE :
		       ql_forged(checker, "its signature is wrong");
}

static enum ql_judgement check_entry(struct ql_checker *checker, const struct ql_public_seal *entry)
{
	struct ibs_checker *self = (struct ibs_checker *)checker;
	enum ql_judgement judgement;

	if (entry->is_by_identity)
		return check_seal(self, entry);
	judgement = ql_logcrypt_checking.check_entry(self->chain, entry);
	checker->flaw = self->chain->flaw;
	checker->error = self->chain->error;
	return judgement;
}

static enum ql_judgement check_batch(struct ql_checker *checker, const struct ql_public_seal *seal,
				     const uint8_t *text)
{
	return ql_logcrypt_checking.check_batch(((struct ibs_checker *)checker)->chain, seal, text);
}

static void destroy(struct ql_checker *checker)
{
	struct ibs_checker *self = (struct ibs_checker *)checker;

	for (size_t i = 0; i < TERMS; i++) {
		EC_POINT_free(self->points[i]);
		BN_free(self->factors[i]);
	}
	EC_POINT_free(self->total);
	BN_free(self->signature);
	BN_CTX_free(self->context);
	EC_GROUP_free(self->curve);
	ql_checker_destroy(self->chain);
	free(self);
}

static struct ql_checker *create(const struct ql_pub *pub)
{
	struct ibs_checker *self = calloc(1, sizeof(*self));
	bool ok;

	if (!self)
		return NULL;
	ok = (self->chain = ql_checker_create_as(&ql_logcrypt_checking, pub)) &&
	     (self->curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)) &&
	     (self->context = BN_CTX_new()) && (self->signature = BN_new()) &&
	     (self->total = EC_POINT_new(self->curve));
	for (size_t i = 0; ok && i < TERMS; i++)
		ok = (self->points[i] = EC_POINT_new(self->curve)) && (self->factors[i] = BN_new());
	if (ok)
		return &self->checker;
	destroy(&self->checker);
	return NULL;
}

const struct ql_checking_scheme ql_ibs_checking = {
	.create = create,
	.destroy = destroy,
	.check_entry = check_entry,
	.check_batch = check_batch,
	.record_cost = 256,
};
