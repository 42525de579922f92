// SPDX-License-Identifier: MIT
/*
 * KennyLoggings, reimplemented from its description in the QuickLog paper: each
 * record gets a SipHash-2-4 tag, and each key is the BLAKE2b hash of the one
 * before. It pays for no FPU state, although libsodium's BLAKE2b uses vectors.
 */
#include <err.h>
#include <sodium.h>
#include <string.h>

#include "bench/micro/micro.h"
#include "common/core/secret.h"
#include "common/core/text.h"

#define NAME "KennyLoggings*"
#define LABEL " p="

static struct ql_block keys[RECORDS + 1];
static uint64_t tags[RECORDS];

static void next_key(struct ql_block *key)
{
	crypto_generichash_blake2b(key->bytes, QL_BLOCK_BYTES, key->bytes, QL_BLOCK_BYTES, NULL, 0);
}

static uint64_t tag_of(const struct ql_record *record, const struct ql_block *key)
{
	uint64_t tag;

	crypto_shorthash_siphash24((uint8_t *)&tag, record->text, record->length, key->bytes);
	return tag;
}

static void prepare(const struct contender *self, const struct workload *workload)
{
	(void)self;
	for (size_t i = 0; i < RECORDS; i++) {
		tags[i] = tag_of(&workload->records[i], &keys[i]);
		keys[i + 1] = keys[i];
		next_key(&keys[i + 1]);
	}
}

static bool verify(const struct contender *self, const struct workload *workload)
{
	struct ql_block key = keys[0];
	uint64_t difference = 0;

	(void)self;
	for (size_t i = 0; i < RECORDS; i++) {
		difference |= tags[i] ^ tag_of(&workload->records[i], &key);
		next_key(&key);
	}
	return difference == 0;
}

static uint64_t append_tag(const struct ql_record *record, const struct ql_block *key)
{
	uint64_t tag = tag_of(record, key);
	char *end = (char *)record->text + record->length;

	ql_put_hex(mempcpy(end, LABEL, strlen(LABEL)), (const uint8_t *)&tag, sizeof(tag));
	return tag;
}

/* The new key overwrites the old. */
static bool sign(const struct contender *self, const struct workload *workload)
{
	struct ql_block key = keys[0];
	uint64_t difference = 0;

	(void)self;
	for (size_t i = 0; i < RECORDS; i++) {
		difference |= tags[i] ^ append_tag(&workload->records[i], &key);
		next_key(&key);
	}
	return difference == 0;
}

/* As the paper measures it: another thread has made the keys, and each is erased after use. */
static bool sign_with_given_keys(const struct contender *self, const struct workload *workload)
{
	uint64_t difference = 0;

	(void)self;
	for (size_t i = 0; i < RECORDS; i++) {
		struct ql_block key = keys[i];

		difference |= tags[i] ^ append_tag(&workload->records[i], &key);
		ql_wipe(&key, sizeof(key));
	}
	return difference == 0;
}

void add_kennyloggings(void)
{
	/* This picks libsodium's fastest BLAKE2b for the CPU. */
	if (sodium_init() < 0)
		errx(1, "libsodium did not start");
	add_contender((struct contender){ .table = "verify", .prepare = prepare, .pass = verify },
		      NAME, "");
	add_contender((struct contender){ .table = "sign", .pass = sign }, NAME, "");
	add_contender((struct contender){ .table = "sign", .pass = sign_with_given_keys }, NAME,
		      "keys given");
}
