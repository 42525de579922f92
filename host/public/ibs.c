// SPDX-License-Identifier: MIT
/*
 * The identity-based signer: Galindo and Garcia's signatures on P-256, with a seal's position as
 * its identity. At the start of each block a master key gives a key for every seal in it, and is
 * erased before the first of them signs. Its public half is the body of a link in logcrypt's chain.
 */
#include <stdlib.h>
#include <string.h>

#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "host/public/p256.h"
#include "host/public/scheme.h"

#define Y_IS_EVEN 2 /* a compressed point's first byte */

struct ql_ibs_key {
	struct ql_scalar secret;
	uint8_t commitment[QL_IBS_POINT_BYTES];
};

static bool fail_in_openssl(struct ql_error *error)
{
	return ql_fail(error, "allow more memory, and check OpenSSL's configuration",
		       "cannot make a signature on P-256");
}

static uint32_t block_size(const struct ql_signing *signing)
{
	return signing->state.identity.block_size;
}

static void derive(enum ql_purpose purpose, const struct ql_site *site, uint32_t index,
		   const void *secret, size_t size, struct ql_scalar *number)
{
	struct ql_hash hash;

	ql_hash_at(purpose, site, index, secret, size, &hash);
	ql_scalar_load(number, hash.bytes);
	ql_wipe(&hash, sizeof(hash));
}

/* The first whose point has an even y, so that x alone names it. That tells nothing of the key. */
static bool make_master(struct ql_ibs_keys *keys, const struct ql_site *block,
			const struct ql_block *leaf, struct ql_scalar *master)
{
	uint8_t point[QL_IBS_POINT_BYTES] = { 0 };

	for (uint32_t attempt = 0; point[0] != Y_IS_EVEN; attempt++) {
		derive(QL_FOR_MASTER, block, attempt, leaf, sizeof(*leaf), master);
		if (!ql_p256_public_of(keys->curve, master, point, sizeof(point)))
			return false;
	}
	memcpy(&keys->master, point + 1, sizeof(keys->master));
	return true;
}

/* secret = r + master * c. With r, that would give the master away, so r goes with the leaf. */
static bool extract(const struct ql_ibs_keys *keys, const struct ql_site *site,
		    const struct ql_block *leaf, const struct ql_scalar *master,
		    struct ql_ibs_key *key)
{
	struct ql_scalar term;
	struct ql_hash hash;
	bool ok;

	derive(QL_FOR_EXTRACTION, site, 0, leaf, sizeof(*leaf), &key->secret);
	ok = ql_p256_public_of(keys->curve, &key->secret, key->commitment, sizeof(key->commitment));
	ql_ibs_identity_hash(site, &keys->master, key->commitment, &hash);
	ql_scalar_load(&term, hash.bytes);
	ql_scalar_multiply(&term, master);
	ql_scalar_add(&key->secret, &term);
	ql_wipe(&term, sizeof(term));
	return ok;
}

static bool start_block(struct ql_signing *signing, struct ql_error *error)
{
	struct ql_ibs_keys *keys = &signing->ibs;
	struct ql_site site = signing->site;
	const struct ql_site block =
		ql_site_at(site.log, site.stream, site.segment / block_size(signing));
	struct ql_link link = { .stream = block.stream, .segment = block.segment };
	struct ql_scalar master;
	struct ql_block leaf;
	bool ok = ql_cursor_take(signing->backend, &keys->masters, &leaf) &&
		  make_master(keys, &block, &leaf, &master);

	for (uint32_t i = 0; ok && i < block_size(signing); i++, site.segment++)
		ok = extract(keys, &site, &leaf, &master, &keys->block[i]);
	ql_wipe(&master, sizeof(master));
	ql_wipe(&leaf, sizeof(leaf));
	memcpy(link.log, site.log, sizeof(link.log));
	link.body = keys->master;
	return ok ? ql_logcrypt_vouch(signing, &link, error) : fail_in_openssl(error);
}

static bool open_stream(struct ql_signing *signing, struct ql_error *error)
{
	struct ql_ibs_keys *keys = &signing->ibs;

	keys->curve = ql_p256_new();
	keys->block = calloc(block_size(signing), sizeof(*keys->block));
	if (!keys->curve || !keys->block)
		return fail_in_openssl(error);
	ql_secrets_lock(keys->block, block_size(signing) * sizeof(*keys->block));
	return ql_logcrypt_signing.open(signing, error);
}

static bool can_afford(struct ql_signing *signing, uint64_t seals, struct ql_error *error)
{
	return ql_logcrypt_signing.can_afford(signing, seals, error);
}

static bool begin(struct ql_signing *signing, struct ql_error *error)
{
	return ql_logcrypt_signing.begin(signing, error) &&
	       (signing->site.segment % block_size(signing) || start_block(signing, error));
}

static void add(struct ql_signing *signing, const uint8_t *record, size_t length)
{
	ql_logcrypt_signing.add(signing, record, length);
}

/* signature = a + secret * d, where a follows from the key and the message, as in Ed25519. */
static bool seal(struct ql_signing *signing, struct ql_error *error)
{
	struct ql_ibs_keys *keys = &signing->ibs;
	struct ql_ibs_key *key = &keys->block[signing->site.segment % block_size(signing)];
	struct ql_public_seal *made = &signing->seal;
	uint8_t seed[2 * QL_HASH_BYTES];
	struct ql_scalar total, challenge;
	struct ql_hash hash;
	bool ok;

	made->is_by_identity = true;
	ql_merkle_finish(&signing->logcrypt.tree, &made->sum);
	ql_public_seal_hash(signing->site.log, made);
	ql_scalar_store(&key->secret, seed);
	memcpy(seed + QL_HASH_BYTES, &made->link.body, QL_HASH_BYTES);
	derive(QL_FOR_COMMITMENT, &signing->site, 0, seed, sizeof(seed), &total);
	memcpy(made->points.of_key, key->commitment, sizeof(key->commitment));
	ok = ql_p256_public_of(keys->curve, &total, made->points.of_signature, QL_IBS_POINT_BYTES);
	ql_ibs_challenge(&signing->site, &keys->master, made, &hash);
	ql_scalar_load(&challenge, hash.bytes);
	ql_scalar_multiply(&key->secret, &challenge);
	ql_scalar_add(&total, &key->secret);
	if (ok)
		ql_scalar_store(&total, made->link.signature);
	ql_wipe(key, sizeof(*key));
	ql_wipe(seed, sizeof(seed));
	ql_wipe(&total, sizeof(total));
	return ok || fail_in_openssl(error);
}

void ql_ibs_keys_free(struct ql_signing *signing)
{
	struct ql_ibs_keys *keys = &signing->ibs;

	if (keys->block)
		ql_wipe(keys->block, block_size(signing) * sizeof(*keys->block));
	free(keys->block);
	EC_GROUP_free(keys->curve);
}

const struct ql_signing_scheme ql_ibs_signing = {
	.open = open_stream,
	.can_afford = can_afford,
	.begin = begin,
	.add = add,
	.seal = seal,
};
