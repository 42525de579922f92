// SPDX-License-Identifier: MIT
/*
 * BAFi's signer. Two signatures at one index give its keys away, so the file's cursor passes a
 * block before the block signs anything. No aggregate leaves memory before its block is complete.
 */
#include <inttypes.h>
#include <time.h>

#include "common/core/secret.h"
#include "host/public/refill.h"
#include "host/public/scheme.h"

#define REACH_MIN 4U /* blocks */
#define REACH_MAX 64U
#define BLOCKS_LOW 256U

void ql_bafi_next_keys(const struct ql_backend *backend, const struct ql_site *block, uint32_t slot,
		       struct ql_block *chain, struct ql_scalar *factor, struct ql_scalar *blinder)
{
	struct ql_block key;
	struct ql_hash hash;

	backend->update(chain, &key);
	if (factor) {
		ql_hash_salted(QL_FOR_FACTOR, block, slot, &key, NULL, 0, &hash);
		ql_scalar_load(factor, hash.bytes);
	}
	ql_hash_salted(QL_FOR_BLINDER, block, slot, &key, NULL, 0, &hash);
	ql_scalar_load(blinder, hash.bytes);
	ql_wipe(&hash, sizeof(hash));
	ql_wipe(&key, sizeof(key));
}

/* Adds the slot's signature to total. Without data the slot is padding, and signs the number 0. */
static void sign_slot(struct ql_signing *signing, uint32_t slot, const void *data, size_t size,
		      struct ql_scalar *total)
{
	const struct ql_site *site = &signing->site;
	const struct ql_site block = ql_site_at(site->log, site->stream + site->segment, 0);
	struct ql_scalar keys[2], number;
	struct ql_hash digest;

	ql_bafi_next_keys(signing->backend, &block, slot, &signing->bafi.chain,
			  data ? &keys[0] : NULL, &keys[1]);
	if (data) {
		ql_bafi_digest(site, slot, &signing->seal.salt, data, size, &digest);
		ql_scalar_load(&number, digest.bytes);
		/* Reduced at once: from a sum over the integers, division gives the factor away. */
		ql_scalar_multiply(&keys[0], &number);
		ql_scalar_add(total, &keys[0]);
	}
	ql_scalar_add(total, &keys[1]);
	ql_wipe(keys, sizeof(keys));
}

/* Stores the state as it will be once the blocks before reserved are spent. */
static bool save(struct ql_signing *signing, uint64_t reserved, struct ql_error *error)
{
	struct ql_signer_state ahead = signing->state;
	bool ok;

	ql_cursor_advance(signing->backend, &ahead.keys, reserved);
	ok = ql_state_save(&signing->file, &ahead, error);
	ql_wipe(&ahead, sizeof(ahead));
	signing->bafi.reserved = reserved;
	return ok;
}

/* A crash wastes what is reserved, so only a busy log reserves much. */
static bool reserve(struct ql_signing *signing, struct ql_error *error)
{
	struct ql_bafi_keys *keys = &signing->bafi;
	uint64_t next = signing->state.keys.next, affordable = (signing->state.end - next) / 4 + 1;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!keys->reach || (uint64_t)now.tv_sec > keys->reserved_at + 1)
		keys->reach = REACH_MIN;
	else if (keys->reach < REACH_MAX)
		keys->reach *= 4;
	keys->reserved_at = (uint64_t)now.tv_sec;
	return save(signing, next + (keys->reach < affordable ? keys->reach : affordable), error);
}

static uint64_t blocks_left(const struct ql_signing *signing)
{
	return signing->state.spare_end - signing->state.keys.next;
}

/* The first warning. Another comes each time that half of the rest is gone. */
static void plan_warning(struct ql_signing *signing)
{
	uint64_t quarter = blocks_left(signing) / 4;

	signing->bafi.warn_at = quarter > BLOCKS_LOW ? quarter : BLOCKS_LOW;
}

/* The file goes before its keys are used, so that it never holds a spent one. */
static bool take_refill(struct ql_signing *signing, bool complain, struct ql_error *error)
{
	struct ql_error problem;

	switch (ql_refill_read(signing->file.path, &signing->state, &problem)) {
	case QL_REFILL_TAKEN:
		plan_warning(signing);
		return save(signing, signing->bafi.reserved, error) &&
		       ql_refill_destroy(signing->file.path, error);
	case QL_REFILL_KNOWN:
		return ql_refill_destroy(signing->file.path, error);
	case QL_REFILL_BAD:
		if (complain)
			signing->warn(&problem);
		return true;
	default:
		return true;
	}
}

static bool can_afford(struct ql_signing *signing, uint64_t seals, struct ql_error *error)
{
	static const char hint[] =
		"run `quicklog public refill NAME` where the keys were made, and move NAME.refill beside NAME.signer";
	struct ql_bafi_keys *keys = &signing->bafi;
	struct ql_error warning;
	uint64_t left = blocks_left(signing);

	if (signing->state.spare_end == signing->state.end &&
	    !take_refill(signing, left <= keys->warn_at || left < seals, error))
		return false;
	left = blocks_left(signing);
	if (left < seals)
		return ql_fail(error, hint, "%s has run out of keys", signing->file.path);
	if (left <= keys->warn_at) {
		ql_error_set(&warning, hint, "%s has only %" PRIu64 " blocks of keys left",
			     signing->file.path, left);
		signing->warn(&warning);
		keys->warn_at = left / 2;
	}
	return true;
}

static bool open_stream(struct ql_signing *signing, struct ql_error *error)
{
	signing->bafi.reserved = signing->state.keys.next;
	plan_warning(signing);
	return take_refill(signing, blocks_left(signing) > BLOCKS_LOW, error) &&
	       can_afford(signing, 3, error);
}

static bool begin(struct ql_signing *signing, struct ql_error *error)
{
	struct ql_signer_state *state = &signing->state;

	if (state->keys.next == state->end) {
		ql_cursor_seek(signing->backend, &state->spare, state->end, &state->keys);
		ql_wipe(&state->spare, sizeof(state->spare));
		state->end = state->spare_end;
	}
	if (state->keys.next == signing->bafi.reserved && !reserve(signing, error))
		return false;
	signing->bafi.aggregate = (struct ql_scalar){ 0 };
	return ql_cursor_take(signing->backend, &state->keys, &signing->bafi.chain);
}

static void add(struct ql_signing *signing, const uint8_t *record, size_t length)
{
	sign_slot(signing, signing->seal.records, record, length, &signing->bafi.aggregate);
}

static bool seal(struct ql_signing *signing, struct ql_error *error)
{
	const uint32_t size = signing->state.identity.block_size;
	struct ql_link *link = &signing->seal.link;
	struct ql_scalar signature = { 0 };

	for (uint32_t slot = signing->seal.records; slot < size; slot++)
		sign_slot(signing, slot, NULL, 0, &signing->bafi.aggregate);
	ql_scalar_store(&signing->bafi.aggregate, signing->seal.sum.bytes);
	ql_public_seal_hash(signing->site.log, &signing->seal);
	sign_slot(signing, size, &link->body, sizeof(link->body), &signature);
	ql_scalar_store(&signature, link->signature);
	ql_wipe(&signing->bafi.chain, sizeof(signing->bafi.chain));
	/* After a close no block may be skipped, so those that were reserved in vain go back. */
	return signing->seal.why != QL_WHY_CLOSE || save(signing, signing->state.keys.next, error);
}

const struct ql_signing_scheme ql_bafi_signing = {
	.signs_at_once = true,
	.open = open_stream,
	.can_afford = can_afford,
	.begin = begin,
	.add = add,
	.seal = seal,
};
