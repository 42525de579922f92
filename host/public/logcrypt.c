// SPDX-License-Identifier: MIT
/*
 * Logcrypt's signer. Each run is a stream, whose key is spent on the disk before the stream signs
 * anything. The keys of its seals exist only in memory, so a seal waits for no sync, and a crash
 * leaves no key that could sign again.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <openssl/evp.h>

#include "common/core/secret.h"
#include "host/public/scheme.h"

/* Follows the sector in NAME.signer, one for each stream. Public. */
struct stored_link {
	struct ql_hash body;
	struct ql_ed25519_key next, skip;
	uint8_t signature[QL_SIGNATURE_BYTES];
};

static bool fail_in_openssl(struct ql_error *error)
{
	return ql_fail(error, "allow more memory, and an OpenSSL provider that has Ed25519",
		       "cannot make an Ed25519 signature");
}

static EVP_PKEY *key_of_leaf(enum ql_purpose purpose, const struct ql_site *site,
			     struct ql_block *leaf, struct ql_ed25519_key *key)
{
	struct ql_hash seed;
	EVP_PKEY *secret;

	ql_hash_salted(purpose, site, 0, leaf, NULL, 0, &seed);
	secret = ql_ed25519_from_seed(&seed, key);
	ql_wipe(&seed, sizeof(seed));
	ql_wipe(leaf, sizeof(*leaf));
	return secret;
}

/* The public half of a key that the cursor has not passed. */
static bool foresee(const struct ql_backend *backend, const struct ql_cursor *cursor,
		    enum ql_purpose purpose, struct ql_site site, struct ql_ed25519_key *key)
{
	uint64_t index = purpose == QL_FOR_STREAM_KEY ? site.stream : site.segment;
	EVP_PKEY *secret = NULL;
	struct ql_block leaf;
	bool ok = ql_cursor_peek(backend, cursor, index, &leaf) &&
		  (secret = key_of_leaf(purpose, &site, &leaf, key));

	EVP_PKEY_free(secret);
	return ok;
}

static bool foresee_stream(const struct ql_backend *backend, const struct ql_signer_state *state,
			   uint64_t stream, struct ql_ed25519_key *key)
{
	return foresee(backend, &state->keys, QL_FOR_STREAM_KEY,
		       ql_site_at(state->identity.log, stream, 0), key);
}

bool ql_logcrypt_first_key(const struct ql_backend *backend, struct ql_signer_state *state)
{
	return foresee_stream(backend, state, 0, &state->identity.key);
}

static EVP_PKEY *take_seal_key(struct ql_signing *signing, struct ql_ed25519_key *key)
{
	struct ql_cursor *segments = &signing->logcrypt.segments;
	const struct ql_site site =
		ql_site_at(signing->site.log, signing->site.stream, segments->next);
	struct ql_block leaf;

	if (!ql_cursor_take(signing->backend, segments, &leaf))
		return NULL;
	return key_of_leaf(QL_FOR_SEAL_KEY, &site, &leaf, key);
}

/* Erases the key, whatever happens. */
static bool sign_link(const struct ql_signing *signing, EVP_PKEY *secret, struct ql_link *link)
{
	struct ql_hash message;
	bool ok;

	ql_link_message(signing->site.log, link, &message);
	ok = secret && ql_ed25519_sign(secret, &message, link->signature);
	EVP_PKEY_free(secret);
	return ok;
}

/* All of it follows from the cursor. So after a crash in open(), the same message is signed. */
static bool make_stream_link(struct ql_signing *signing, struct ql_link *link)
{
	const struct ql_backend *backend = signing->backend;
	struct ql_ed25519_key key;
	struct ql_block leaf, root, masters;
	struct ql_hash hash;
	bool ok = ql_cursor_take(backend, &signing->state.keys, &leaf);

	ql_hash_salted(QL_FOR_STREAM_ROOT, &signing->site, 0, &leaf, NULL, 0, &hash);
	memcpy(&root, &hash, sizeof(root));
	if (signing->state.identity.scheme == QL_IBS) {
		memcpy(&masters, hash.bytes + sizeof(root), sizeof(masters));
		ql_cursor_seek(backend, &masters, 0, &signing->ibs.masters);
		ql_wipe(&masters, sizeof(masters));
	}
	ok = ok && ql_cursor_seek(backend, &root, 0, &signing->logcrypt.segments) &&
	     (signing->logcrypt.key = take_seal_key(signing, &key)) &&
	     memcpy(&link->body, &key, sizeof(key)) &&
	     foresee_stream(backend, &signing->state, link->stream + 1, &link->next) &&
	     foresee_stream(backend, &signing->state, ql_skip_of(link->stream), &link->skip) &&
	     sign_link(signing, key_of_leaf(QL_FOR_STREAM_KEY, &signing->site, &leaf, &key), link);
	ql_wipe(&hash, sizeof(hash));
	ql_wipe(&root, sizeof(root));
	ql_wipe(&leaf, sizeof(leaf));
	return ok;
}

static off_t offset_of(uint64_t stream)
{
	return (off_t)(QL_SECTOR_BYTES + stream * sizeof(struct stored_link));
}

static bool store_link(const struct ql_secret_file *file, const struct ql_link *link,
		       struct ql_error *error)
{
	struct stored_link stored = { link->body, link->next, link->skip, { 0 } };

	memcpy(stored.signature, link->signature, sizeof(stored.signature));
	errno = ENOSPC;
	return (pwrite(file->fd, &stored, sizeof(stored), offset_of(link->stream)) ==
			sizeof(stored) &&
		!fdatasync(file->fd)) ||
	       ql_fail(error, "check the disk and its free space", "cannot write %s: %m",
		       file->path);
}

/* A damaged link would make every later seal look forged. */
static bool recall_link(struct ql_signing *signing, struct ql_link *link)
{
	struct ql_trail *trail = &signing->trail;
	const struct ql_ed25519_key *key =
		trail->count ? ql_vouched_key(&trail->links[trail->count - 1], link) :
			       &signing->state.identity.key;
	struct stored_link stored;
	struct ql_hash message;

	if (pread(signing->file.fd, &stored, sizeof(stored), offset_of(link->stream)) !=
	    sizeof(stored))
		return false;
	link->body = stored.body;
	link->next = stored.next;
	link->skip = stored.skip;
	memcpy(link->signature, stored.signature, sizeof(link->signature));
	ql_link_message(signing->site.log, link, &message);
	if (ql_ed25519_verify(key, &message, link->signature) != QL_YES)
		return false;
	ql_trail_extend(trail, link);
	return true;
}

static bool open_stream(struct ql_signing *signing, struct ql_error *error)
{
	const uint64_t stream = signing->site.stream;
	struct ql_link link = { .opens_stream = true };

	memcpy(link.log, signing->site.log, sizeof(link.log));
	for (; link.stream < stream; link.stream = ql_step_towards(link.stream, stream))
		if (!recall_link(signing, &link))
			return ql_fail(error, "make new keys for a new log",
				       "the key entries in %s are damaged", signing->file.path);
	if (!make_stream_link(signing, &link))
		return fail_in_openssl(error);
	ql_trail_extend(&signing->trail, &link);
	/* Before the state: once the key is gone, nothing else leads to the next stream. */
	return store_link(&signing->file, &link, error);
}

static bool can_afford(struct ql_signing *signing, uint64_t seals, struct ql_error *error)
{
	return signing->site.segment + seals < QL_TREE_LEAVES / 2 ||
	       ql_fail(error, "start the signer again", "the stream has used all of its keys");
}

static bool begin(struct ql_signing *signing, struct ql_error *error)
{
	ql_merkle_start(&signing->logcrypt.tree, &signing->site, &signing->seal.salt);
	return signing->site.segment || ql_state_save(&signing->file, &signing->state, error);
}

static void add(struct ql_signing *signing, const uint8_t *record, size_t length)
{
	ql_merkle_add(&signing->logcrypt.tree, record, length);
}

bool ql_logcrypt_vouch(struct ql_signing *signing, struct ql_link *link, struct ql_error *error)
{
	struct ql_logcrypt_keys *keys = &signing->logcrypt;
	const uint64_t skip = ql_skip_of(link->segment);
	EVP_PKEY *secret = keys->key;
	bool ok;

	keys->key = take_seal_key(signing, &link->next);
	link->skip = link->next;
	ok = keys->key && (skip == link->segment + 1 ||
			   foresee(signing->backend, &keys->segments, QL_FOR_SEAL_KEY,
				   ql_site_at(signing->site.log, link->stream, skip), &link->skip));
	if (!sign_link(signing, secret, link) || !ok)
		return fail_in_openssl(error);
	ql_trail_extend(&signing->trail, link);
	return true;
}

static bool seal(struct ql_signing *signing, struct ql_error *error)
{
	signing->seal.vouches = true;
	ql_merkle_finish(&signing->logcrypt.tree, &signing->seal.sum);
	ql_public_seal_hash(signing->site.log, &signing->seal);
	return ql_logcrypt_vouch(signing, &signing->seal.link, error);
}

const struct ql_signing_scheme ql_logcrypt_signing = {
	.open = open_stream,
	.can_afford = can_afford,
	.begin = begin,
	.add = add,
	.seal = seal,
};
