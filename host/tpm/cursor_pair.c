// SPDX-License-Identifier: MIT
#include "host/tpm/cursor_pair.h"

#include <endian.h>
#include <string.h>

#include <openssl/rand.h>
#include <openssl/sha.h>

#include "common/core/secret.h"
#include "host/tpm/nv_index.h"

#define FIRST_HANDLE 0x01a51c00U
#define LAST_HANDLE 0x01a51cffU

#define HINT_LOST \
	"run `quicklog enroll --force --tpm AUDITOR.pub`, and add the new line to the hosts file"

/* Little-endian. */
struct record {
	uint64_t next;
	struct ql_block levels[QL_TREE_LEVELS];
	uint64_t alone;
	uint8_t checksum[SHA256_DIGEST_LENGTH];
};

_Static_assert(sizeof(struct record) == TPM_INDEX_BYTES, "a record fills an index");

struct slot {
	struct tpm_index index;
	bool is_valid;
	bool is_alone;
	struct ql_cursor cursor;
};

struct pair {
	struct tpm_chip *chip;
	struct slot slots[QL_TPM_INDICES];
	struct slot *current; /* holds the next leaf */
	struct slot *spare;
	bool is_in_step; /* the spare holds the cursor after the current one */
};

static bool is_ours(const struct slot *slot)
{
	return slot->index.state >= TPM_INDEX_UNWRITTEN;
}

static bool compute_checksum(const struct pair *pair, const struct record *record, uint8_t *sum)
{
	return SHA256((const uint8_t *)record, offsetof(struct record, checksum), sum) ||
	       ql_fail(pair->chip->error,
		       "check that OpenSSL's configuration loads the default provider",
		       "cannot compute the cursor's checksum");
}

static bool load(const struct pair *pair, struct slot *slot)
{
	uint8_t sum[SHA256_DIGEST_LENGTH];
	struct record record = { 0 };
	bool ok = tpm_index_read(&slot->index, &record) && compute_checksum(pair, &record, sum);

	slot->is_valid = ok && ql_equal(sum, record.checksum, sizeof(sum));
	slot->is_alone = record.alone != 0;
	slot->cursor.next = le64toh(record.next);
	memcpy(slot->cursor.levels, record.levels, sizeof(record.levels));
	ql_wipe(&record, sizeof(record));
	return ok;
}

static bool load_both(struct pair *pair)
{
	return load(pair, &pair->slots[0]) && load(pair, &pair->slots[1]);
}

static bool save(const struct pair *pair, const struct slot *slot, const struct ql_cursor *cursor,
		 bool alone)
{
	struct record record = { .next = htole64(cursor->next), .alone = htole64(alone) };
	bool ok;

	memcpy(record.levels, cursor->levels, sizeof(record.levels));
	ok = compute_checksum(pair, &record, record.checksum) &&
	     tpm_index_write(&slot->index, &record);
	ql_wipe(&record, sizeof(record));
	return ok;
}

/* Past the last leaf the cursor stays as it is, which is empty. */
static void skip_leaf(struct ql_cursor *cursor)
{
	struct ql_block unused;

	(void)ql_cursor_take(&ql_backend_portable, cursor, &unused);
	ql_wipe(&unused, sizeof(unused));
}

static bool explain_loss(const struct pair *pair)
{
	const struct tpm_index *a = &pair->slots[0].index, *b = &pair->slots[1].index;
	const char *cause = "are damaged or were erased";

	if (a->state == TPM_INDEX_ABSENT && b->state == TPM_INDEX_ABSENT)
		cause = "are gone: the TPM was cleared or replaced, or this disk is older than the enrolment";
	else if (a->state == TPM_INDEX_FOREIGN || b->state == TPM_INDEX_FOREIGN)
		cause = "belong to someone else: the TPM was cleared or replaced, or this disk is older than the enrolment";
	return ql_fail(pair->chip->error, HINT_LOST,
		       "the TPM %s does not hold the cursor. Its NV indices 0x%08x and 0x%08x %s",
		       pair->chip->device, a->handle, b->handle, cause);
}

/* Only a pair that is in step vouches that its lower number is unused. The highest always is. */
static bool find_current(struct pair *pair)
{
	struct slot *low = &pair->slots[0], *high = &pair->slots[1];

	if (!load_both(pair))
		return false;
	if (!high->is_valid || (low->is_valid && low->cursor.next > high->cursor.next)) {
		low = &pair->slots[1];
		high = &pair->slots[0];
	}
	if (!high->is_valid)
		return explain_loss(pair);
	pair->is_in_step = low->is_valid && !low->is_alone && !high->is_alone &&
			   low->cursor.next + 1 == high->cursor.next;
	pair->current = pair->is_in_step ? low : high;
	pair->spare = pair->is_in_step ? high : low;
	return true;
}

static bool inspect(struct pair *pair, struct ql_tpm_exchange *exchange)
{
	if (!find_current(pair))
		return false;
	exchange->stream = pair->current->cursor.next;
	exchange->has_spare = is_ours(pair->spare);
	return true;
}

static bool peek(struct pair *pair, struct ql_tpm_exchange *exchange)
{
	if (!find_current(pair))
		return false;
	exchange->cursor = pair->current->cursor;
	return true;
}

/* The write to the current slot comes last: it is the one that spends the number. */
static bool take(struct pair *pair, struct ql_tpm_exchange *exchange)
{
	static const struct ql_tpm_password none;
	struct ql_cursor *cursor;

	if (!inspect(pair, exchange))
		return false;
	cursor = &pair->current->cursor;
	if (!ql_cursor_take(&ql_backend_portable, cursor, &exchange->leaf))
		return ql_fail(pair->chip->error, HINT_LOST,
			       "the cursor in the TPM has no stream left");
	/* This works unless the owner has a password, and the stream does not depend on it. */
	if (pair->spare->index.state == TPM_INDEX_ABSENT)
		(void)tpm_index_define(&pair->spare->index, &none);
	if (!is_ours(pair->spare))
		return save(pair, pair->current, cursor, true);
	if (!pair->is_in_step && !save(pair, pair->spare, cursor, false))
		return false;
	skip_leaf(cursor);
	return save(pair, pair->current, cursor, false);
}

static bool fill(struct pair *pair, struct ql_cursor *cursor)
{
	if (!load_both(pair))
		return false;
	if (!is_ours(&pair->slots[0]) || !is_ours(&pair->slots[1]))
		return explain_loss(pair);
	if (!save(pair, &pair->slots[0], cursor, false))
		return false;
	skip_leaf(cursor);
	return save(pair, &pair->slots[1], cursor, false);
}

/* Blanking needs no password of the owner's, so the cursor goes even if the indices must stay. */
static bool erase(struct pair *pair, const struct ql_tpm_password *owner)
{
	static const struct record blank;

	if (!load_both(pair))
		return false;
	for (const struct slot *slot = pair->slots; slot < pair->slots + QL_TPM_INDICES; slot++)
		if (slot->index.state == TPM_INDEX_WRITTEN &&
		    !tpm_index_write(&slot->index, &blank))
			return false;
	for (const struct slot *slot = pair->slots; slot < pair->slots + QL_TPM_INDICES; slot++)
		if (is_ours(slot) && !tpm_index_undefine(&slot->index, owner))
			return false;
	return true;
}

static bool define_from(struct tpm_index *index, TPM2_HANDLE first,
			const struct ql_tpm_password *owner)
{
	for (index->handle = first; index->handle <= LAST_HANDLE; index->handle++) {
		if (!tpm_index_define(index, owner))
			return false;
		if (index->state != TPM_INDEX_FOREIGN)
			return true;
	}
	return tpm_chip_check(index->chip, TPM2_RC_NV_SPACE, "make an NV index in");
}

static bool define(struct pair *pair, struct ql_tpm_exchange *exchange)
{
	struct tpm_index *a = &pair->slots[0].index, *b = &pair->slots[1].index;
	struct ql_error cause;

	if (!define_from(a, FIRST_HANDLE, &exchange->owner))
		return false;
	if (!define_from(b, a->handle + 1, &exchange->owner)) {
		cause = *pair->chip->error;
		(void)tpm_index_undefine(a, &exchange->owner);
		*pair->chip->error = cause;
		return false;
	}
	exchange->reference.indices[0] = htole32(a->handle);
	exchange->reference.indices[1] = htole32(b->handle);
	return true;
}

static bool operate(struct pair *pair, struct ql_tpm_exchange *exchange)
{
	switch (exchange->operation) {
	case QL_TPM_DEFINE:
		return define(pair, exchange);
	case QL_TPM_FILL:
		return fill(pair, &exchange->cursor);
	case QL_TPM_INSPECT:
		return inspect(pair, exchange);
	case QL_TPM_PEEK:
		return peek(pair, exchange);
	case QL_TPM_TAKE:
		return take(pair, exchange);
	case QL_TPM_ERASE:
		return erase(pair, &exchange->owner);
	}
	return ql_fail(pair->chip->error, NULL, QL_TPM_HELPER " was given an unknown request");
}

bool tpm_cursor_pair_serve(struct tpm_chip *chip, struct ql_tpm_exchange *exchange)
{
	struct ql_tpm_reference *reference = &exchange->reference;
	struct pair pair = { .chip = chip };
	bool ok;

	if (exchange->operation == QL_TPM_DEFINE &&
	    RAND_priv_bytes(reference->authorization, sizeof(reference->authorization)) != 1)
		return ql_fail(chip->error, NULL, "cannot draw random bytes");
	for (size_t i = 0; i < QL_TPM_INDICES; i++) {
		struct tpm_index *index = &pair.slots[i].index;

		index->chip = chip;
		index->handle = le32toh(reference->indices[i]);
		index->authorization.size = sizeof(reference->authorization);
		memcpy(index->authorization.buffer, reference->authorization,
		       sizeof(reference->authorization));
	}
	ok = operate(&pair, exchange);
	if (!ok)
		ql_wipe(&exchange->leaf, sizeof(exchange->leaf));
	ql_wipe(&pair, sizeof(pair));
	return ok;
}
