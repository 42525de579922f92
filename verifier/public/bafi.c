// SPDX-License-Identifier: MIT
/* Checks that signature * G = B + the sum of digest[j] * A[j]. */
/* OpenSSL has nothing in the place of EC_POINTs_mul(), which shares its doublings among all j. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#include "verifier/public/scheme.h"

struct bafi_checker {
	struct ql_checker checker; /* first, so that one pointer is both */
	EC_GROUP *curve;
	BN_CTX *context;
	BIGNUM *signature;
	EC_POINT *total, *blinder;
	EC_POINT *factors[QL_BLOCK_SIZE_MAX];
	BIGNUM *digests[QL_BLOCK_SIZE_MAX];
	struct ql_hash of_records[QL_BLOCK_SIZE_MAX];
};

/* One equation. */
struct claim {
	struct ql_site site;
	const uint8_t *points; /* of its block */
	size_t terms;
};

static bool load_point(struct bafi_checker *self, const struct claim *claim, uint32_t index,
		       EC_POINT *point)
{
	uint8_t encoded[1 + QL_POINT_BYTES] = { POINT_CONVERSION_UNCOMPRESSED };

	memcpy(encoded + 1, claim->points + (size_t)index * QL_POINT_BYTES, QL_POINT_BYTES);
	return EC_POINT_oct2point(self->curve, point, encoded, sizeof(encoded), self->context) ||
	       ql_fail(&self->checker.error, "do not trust whoever made this public key",
		       "point %" PRIu32 " of block %" PRIu64 " in the public key is not on P-256",
		       index, claim->site.stream + claim->site.segment);
}

static bool add_term(struct bafi_checker *self, struct claim *claim, uint32_t point,
		     const struct ql_hash *digest)
{
	size_t term = claim->terms++;

	if (BN_bin2bn(digest->bytes, sizeof(digest->bytes), self->digests[term]))
		return load_point(self, claim, point, self->factors[term]);
	ql_out_of_memory(&self->checker);
	return false;
}

static enum ql_judgement solve(struct bafi_checker *self, const struct claim *claim,
			       uint32_t blinder, const uint8_t signature[QL_HASH_BYTES])
{
	const BIGNUM *order = EC_GROUP_get0_order(self->curve);

	if (!load_point(self, claim, blinder, self->blinder))
		return QL_CANNOT_JUDGE;
	if (!BN_bin2bn(signature, QL_HASH_BYTES, self->signature))
		return ql_out_of_memory(&self->checker);
	if (BN_cmp(self->signature, order) >= 0)
		return ql_forged(&self->checker, "its signature is not below the order of P-256");
	if (!BN_sub(self->signature, order, self->signature) ||
	    !EC_POINTs_mul(self->curve, self->total, self->signature, claim->terms,
			   (const EC_POINT **)self->factors, (const BIGNUM **)self->digests,
			   self->context) ||
	    !EC_POINT_add(self->curve, self->total, self->total, self->blinder, self->context))
		return ql_out_of_memory(&self->checker);
	return EC_POINT_is_at_infinity(self->curve, self->total) ?
		       QL_GENUINE :
		       ql_forged(&self->checker, "its signature is wrong");
}

/* The position decides the block, so a later block's keys can sign for no earlier position. */
static struct claim claim_of(const struct ql_checker *checker, const struct ql_link *link)
{
	return (struct claim){
		.site = ql_site_at(checker->pub->identity.log, link->stream, link->segment),
		.points = ql_pub_block(checker->pub, link->stream + link->segment),
	};
}

/* Padding signs the number 0, and so has no term. */
enum ql_judgement ql_bafi_check_digests(struct ql_checker *checker,
					const struct ql_public_seal *seal,
					const struct ql_hash *digests)
{
	struct bafi_checker *self = (struct bafi_checker *)checker;
	struct claim claim = claim_of(checker, &seal->link);

	if (!claim.points || seal->records > checker->pub->identity.block_size)
		return QL_FORGED;
	for (uint32_t slot = 0; slot < seal->records; slot++)
		if (!add_term(self, &claim, slot, &digests[slot]))
			return QL_CANNOT_JUDGE;
	return solve(self, &claim, checker->pub->identity.block_size, seal->sum.bytes);
}

static enum ql_judgement check_batch(struct ql_checker *checker, const struct ql_public_seal *seal,
				     const uint8_t *text)
{
	struct ql_hash *digests = ((struct bafi_checker *)checker)->of_records;
	const struct claim claim = claim_of(checker, &seal->link);
	size_t at = 0;

	for (uint32_t slot = 0; slot < seal->records && slot < QL_BLOCK_SIZE_MAX; slot++) {
		size_t length = ql_record_length(text + at, seal->bytes - at);

		ql_bafi_digest(&claim.site, slot, &seal->salt, text + at, length, &digests[slot]);
		at += length;
	}
	return ql_bafi_check_digests(checker, seal, digests);
}

static enum ql_judgement check_entry(struct ql_checker *checker, const struct ql_public_seal *seal)
{
	struct bafi_checker *self = (struct bafi_checker *)checker;
	const uint32_t size = checker->pub->identity.block_size;
	struct claim claim = claim_of(checker, &seal->link);
	enum ql_judgement judgement;
	struct ql_hash digest;

	if (!claim.points)
		return QL_BEYOND_KEYS;
	if (seal->records > size)
		return ql_forged(checker, "it counts more records than a block holds");
	ql_bafi_digest(&claim.site, size, &seal->salt, &seal->link.body, sizeof(seal->link.body),
		       &digest);
	if (!add_term(self, &claim, size + 1, &digest))
		return QL_CANNOT_JUDGE;
	judgement = solve(self, &claim, size + 2, seal->link.signature);
	/* An intruder has the open block's seal key. Only the aggregate shows that it was empty. */
	if (judgement == QL_GENUINE && !seal->records)
		return check_batch(checker, seal, NULL);
	return judgement;
}

static void destroy(struct ql_checker *checker)
{
	struct bafi_checker *self = (struct bafi_checker *)checker;

	for (size_t i = 0; i < QL_BLOCK_SIZE_MAX && self->factors[i]; i++) {
		EC_POINT_free(self->factors[i]);
		BN_free(self->digests[i]);
	}
	EC_POINT_free(self->total);
	EC_POINT_free(self->blinder);
	BN_free(self->signature);
	BN_CTX_free(self->context);
	EC_GROUP_free(self->curve);
	free(self);
}

static struct ql_checker *create(const struct ql_pub *pub)
{
	struct bafi_checker *self = calloc(1, sizeof(*self));
	bool ok;

	if (!self)
		return NULL;
	ok = (self->curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)) &&
	     (self->context = BN_CTX_new()) && (self->signature = BN_new()) &&
	     (self->total = EC_POINT_new(self->curve)) &&
	     (self->blinder = EC_POINT_new(self->curve));
	for (size_t i = 0; ok && i < pub->identity.block_size; i++)
		ok = (self->factors[i] = EC_POINT_new(self->curve)) &&
		     (self->digests[i] = BN_new());
	if (ok)
		return &self->checker;
	destroy(&self->checker);
	return NULL;
}

const struct ql_checking_scheme ql_bafi_checking = {
	.create = create,
	.destroy = destroy,
	.check_entry = check_entry,
	.check_batch = check_batch,
	.record_cost = 32768,
};
