// SPDX-License-Identifier: MIT
#include "host/public/keygen.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/cpu.h"
#include "common/base/file.h"
#include "common/core/backend.h"
#include "common/core/secret.h"
#include "common/format/public/identity.h"
#include "common/format/public/keyed_hash.h"
#include "common/format/public/pub_file.h"
#include "host/public/p256.h"
#include "host/public/refill.h"
#include "host/public/scheme.h"

struct maker {
	const struct ql_backend *backend;
	EC_GROUP *curve;
	uint8_t *out;
};

static bool put_point(struct maker *maker, const struct ql_scalar *secret)
{
	uint8_t encoded[1 + QL_POINT_BYTES] = { 0 };
	bool ok = ql_p256_public_of(maker->curve, secret, encoded, sizeof(encoded));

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

/* Writes the public halves of BAFi's keys: ql_block_bytes() for each of the supply's blocks. */
static bool make_points(const struct ql_backend *backend, const struct ql_identity *identity,
			const struct ql_supply *supply, const struct ql_block *root, uint8_t *out)
{
	struct maker maker = { .backend = backend, .curve = ql_p256_new(), .out = out };
	struct ql_cursor cursor;
	struct ql_block chain;
	bool ok = maker.curve && ql_cursor_seek(backend, root, supply->first, &cursor);

	for (uint64_t number = supply->first; ok && number < supply->end; number++) {
		const struct ql_site block = ql_site_at(identity->log, number, 0);

		ok = ql_cursor_take(backend, &cursor, &chain) &&
		     put_block(&maker, &block, identity->block_size, &chain);
	}
	ql_wipe(&cursor, sizeof(cursor));
	ql_wipe(&chain, sizeof(chain));
	EC_GROUP_free(maker.curve);
	return ok;
}

#define HINT_STAGED "take \".new\" off the names of NAME.refill.new and NAME.pub.new"

enum file { PUB, SIGNER, AUTHORITY, HASH_KEY, REFILL, FILE_COUNT };

static const char *const kinds[FILE_COUNT] = { "pub", "signer", "authority", "hashkey", "refill" };

/* Lives on the locked stack, and is erased whole. */
struct workshop {
	const struct ql_backend *backend;
	struct ql_error *error;
	char paths[FILE_COUNT][PATH_MAX];
	struct ql_secret_file files[FILE_COUNT];
	struct ql_signer_state state;
	struct ql_hash_key hash_key;
	struct ql_block root;
	struct ql_hash authority; /* the seed of the key that signs the next supply */
	char *pub;
	size_t pub_size;
};

static bool set_up(struct workshop *shop, const char *stem, struct ql_error *error)
{
	*shop = (struct workshop){ .backend = ql_cpu_backend(), .error = error };
	for (size_t i = 0; i < FILE_COUNT; i++)
		if (snprintf(shop->paths[i], PATH_MAX, "%s.%s", stem, kinds[i]) >= PATH_MAX)
			return ql_fail(error, "choose a shorter one", "the name is too long");
	if (!shop->backend)
		return ql_fail(error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
	return (RAND_priv_bytes(shop->root.bytes, sizeof(shop->root)) == 1 &&
		RAND_priv_bytes(shop->hash_key.root.bytes, sizeof(shop->hash_key.root)) == 1 &&
		RAND_priv_bytes(shop->authority.bytes, sizeof(shop->authority)) == 1 &&
		RAND_bytes(shop->hash_key.log, sizeof(shop->hash_key.log)) == 1) ||
	       ql_fail(error, "check OpenSSL's configuration", "cannot get random bytes");
}

static bool clean_up(struct workshop *shop, bool ok)
{
	for (size_t i = 0; i < FILE_COUNT; i++)
		ql_secret_file_close(&shop->files[i]);
	free(shop->pub);
	ql_wipe(shop, sizeof(*shop));
	return ok;
}

static bool fail_in_openssl(const struct workshop *shop)
{
	return ql_fail(shop->error, "ask for fewer blocks, or allow more memory",
		       "cannot make the keys");
}

/* Signs with the authority's key, and puts a new one in its place. */
static bool sign_supply(struct workshop *shop, const uint8_t *log, struct ql_supply *supply)
{
	struct ql_ed25519_key key;
	EVP_PKEY *secret = ql_ed25519_from_seed(&shop->authority, &key);
	struct ql_hash message;
	bool ok = secret && RAND_priv_bytes(shop->authority.bytes, sizeof(shop->authority)) == 1 &&
		  ql_ed25519_public_of(&shop->authority, &supply->next);

	ql_supply_message(log, supply, &message);
	ok = ok && ql_ed25519_sign(secret, &message, supply->signature);
	EVP_PKEY_free(secret);
	return ok;
}

/* Makes the text of NAME.pub: before, and then the supply. */
static bool make_supply(struct workshop *shop, const struct ql_identity *identity,
			const void *before, size_t before_size, struct ql_supply *supply)
{
	const uint64_t size = (supply->end - supply->first) * ql_block_bytes(identity);
	char *points, *end;

	if (before_size + QL_ENTRY_MAX + size > QL_PUB_BYTES_MAX)
		return ql_fail(shop->error, "ask for fewer blocks, or start a new log",
			       "%s would be over 4 GiB", shop->paths[PUB]);
	shop->pub = malloc(before_size + QL_ENTRY_MAX + size);
	if (!shop->pub)
		return fail_in_openssl(shop);
	points = shop->pub + before_size + QL_ENTRY_MAX;
	if (!make_points(shop->backend, identity, supply, &shop->root, (uint8_t *)points))
		return fail_in_openssl(shop);
	ql_hash_plain(points, size, &supply->points);
	ql_hash_plain(&shop->root, sizeof(shop->root), &supply->root);
	if (!sign_supply(shop, identity->log, supply))
		return fail_in_openssl(shop);
	end = ql_put_supply(mempcpy(shop->pub, before, before_size), supply);
	memmove(end, points, size);
	shop->pub_size = (size_t)(end - shop->pub) + size;
	return true;
}

static bool make_first_keys(struct workshop *shop, struct ql_identity *identity, uint64_t blocks)
{
	struct ql_signer_state *state = &shop->state;
	struct ql_supply supply = { .end = blocks };
	char line[QL_ENTRY_MAX];

	memcpy(identity->log, shop->hash_key.log, sizeof(identity->log));
	state->identity = *identity;
	ql_cursor_seek(shop->backend, &shop->root, 0, &state->keys);
	if (identity->hashes_only)
		ql_cursor_seek(shop->backend, &shop->hash_key.root, 0, &state->hash_keys);
	if (identity->scheme != QL_BAFI) {
		shop->pub = malloc(QL_ENTRY_MAX);
		if (!shop->pub || !ql_logcrypt_first_key(shop->backend, state))
			return fail_in_openssl(shop);
		*identity = state->identity;
		shop->pub_size = (size_t)(ql_put_identity(shop->pub, identity) - shop->pub);
		return true;
	}
	if (!ql_ed25519_public_of(&shop->authority, &identity->key))
		return fail_in_openssl(shop);
	if (!make_supply(shop, identity, line, (size_t)(ql_put_identity(line, identity) - line),
			 &supply))
		return false;
	state->identity.key = supply.next;
	state->end = state->spare_end = blocks;
	return true;
}

static bool check_absent(const struct workshop *shop, enum file which)
{
	return access(shop->paths[which], F_OK) ||
	       ql_fail(shop->error,
		       which == REFILL ? "move that refill to the host first" :
					 "choose another name, or move that file away",
		       "%s exists, and is never overwritten", shop->paths[which]);
}

static bool create(struct workshop *shop, enum file which)
{
	return ql_secret_file_create(&shop->files[which], kinds[which], shop->paths[which],
				     shop->error);
}

static bool save_authority(const struct workshop *shop)
{
	return ql_secret_file_save(&shop->files[AUTHORITY], &shop->authority,
				   sizeof(shop->authority), shop->error);
}

static bool write_first_keys(struct workshop *shop, const struct ql_identity *identity)
{
	return create(shop, SIGNER) &&
	       ql_state_save(&shop->files[SIGNER], &shop->state, shop->error) &&
	       (identity->scheme != QL_BAFI || (create(shop, AUTHORITY) && save_authority(shop))) &&
	       (!identity->hashes_only ||
		(create(shop, HASH_KEY) &&
		 ql_secret_file_save(&shop->files[HASH_KEY], &shop->hash_key,
				     sizeof(shop->hash_key), shop->error))) &&
	       ql_file_create(shop->paths[PUB], shop->pub, shop->pub_size, 0666, shop->error);
}

bool ql_public_keygen(const char *stem, struct ql_identity *identity, uint64_t blocks,
		      struct ql_error *error)
{
	struct workshop shop;
	bool ok = set_up(&shop, stem, error) && check_absent(&shop, PUB) &&
		  check_absent(&shop, SIGNER) && make_first_keys(&shop, identity, blocks) &&
		  write_first_keys(&shop, identity);

	for (size_t i = 0; !ok && i < FILE_COUNT; i++)
		if (shop.files[i].path && shop.files[i].fd >= 0)
			unlink(shop.paths[i]);
	return clean_up(&shop, ok);
}

static bool load_authority(struct workshop *shop, const struct ql_pub *pub)
{
	struct ql_secret_file *file = &shop->files[AUTHORITY];
	struct ql_ed25519_key key;

	if (pub->identity.scheme != QL_BAFI)
		return ql_fail(shop->error, "it needs no refill",
			       "%s is no bafi key, and never runs out", shop->paths[PUB]);
	if (!ql_secret_file_open(file, kinds[AUTHORITY], shop->paths[AUTHORITY], true,
				 shop->error) ||
	    !ql_secret_file_load(file, &shop->authority, sizeof(shop->authority), shop->error))
		return false;
	return (ql_ed25519_public_of(&shop->authority, &key) &&
		!memcmp(&key, &pub->stocks[pub->stock_count - 1].supply.next, sizeof(key))) ||
	       ql_fail(shop->error,
		       "use the NAME.pub that the last refill left. If that was interrupted, " HINT_STAGED,
		       "%s does not go with %s", shop->paths[AUTHORITY], shop->paths[PUB]);
}

static bool publish(const struct workshop *shop, const char *staged, enum file which)
{
	return (!rename(staged, shop->paths[which]) && ql_sync_parent(staged)) ||
	       ql_fail(shop->error, HINT_STAGED, "cannot put %s in the place of %s: %m", staged,
		       shop->paths[which]);
}

/*
 * The authority moves on only when all that it signed is on the disk, and nothing gets its name
 * before that. Else a host could take keys that the next try leaves out of NAME.pub.
 */
static bool write_refill(struct workshop *shop, const struct ql_supply *supply)
{
	char pub[PATH_MAX + sizeof(".new")], refill[sizeof(pub)];

	snprintf(pub, sizeof(pub), "%s.new", shop->paths[PUB]);
	snprintf(refill, sizeof(refill), "%s.new", shop->paths[REFILL]);
	(void)unlink(refill);
	return ql_file_replace(pub, shop->pub, shop->pub_size, 0666, shop->error) &&
	       ql_refill_write(refill, supply, &shop->root, shop->error) && save_authority(shop) &&
	       publish(shop, refill, REFILL) && publish(shop, pub, PUB);
}

bool ql_public_refill(const char *stem, uint64_t blocks, struct ql_supply *supply,
		      struct ql_error *error)
{
	struct ql_pub pub = { 0 };
	struct workshop shop;
	bool ok = set_up(&shop, stem, error) && ql_pub_load(&pub, shop.paths[PUB], error) &&
		  load_authority(&shop, &pub) && check_absent(&shop, REFILL);

	if (ok) {
		supply->first = pub.stocks[pub.stock_count - 1].supply.end;
		supply->end = supply->first + blocks;
		ok = make_supply(&shop, &pub.identity, pub.bytes, pub.size, supply) &&
		     write_refill(&shop, supply);
	}
	ql_pub_free(&pub);
	return clean_up(&shop, ok);
}
