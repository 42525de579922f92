// SPDX-License-Identifier: MIT
#include "tests/unit/core_support.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/cpu.h"
#include "common/core/secret.h"

const struct ql_backend *tested;

int run_on_each_backend(const struct CMUnitTest *tests, size_t count)
{
	int failures = 0;

	for (const struct ql_backend *const *each = ql_backends; *each; each++) {
		tested = *each;
		if (tested->needs & ~ql_cpu_features()) {
			print_message("SKIPPED: this CPU cannot run the %s back end\n",
				      tested->name);
			continue;
		}
		print_message("Back end: %s\n", tested->name);
		failures += _cmocka_run_group_tests(tested->name, tests, count, NULL, NULL);
	}
	return failures;
}

static struct ql_block permute(struct ql_block block)
{
	static const uint8_t zero_key[16];
	static EVP_CIPHER_CTX *aes;
	int length;

	if (!aes) {
		aes = EVP_CIPHER_CTX_new();
		assert_true(EVP_EncryptInit(aes, EVP_aes_128_ecb(), zero_key, NULL));
	}
	assert_true(EVP_EncryptUpdate(aes, block.bytes, &length, block.bytes, QL_BLOCK_BYTES));
	return block;
}

struct ql_block plain_next_key(struct ql_block *state)
{
	struct ql_block next = permute(*state);
	struct ql_block key = *state;

	key.bytes[0] ^= 1;
	key = permute(key);
	ql_block_xor(&key, state);
	ql_block_xor(state, &next);
	return key;
}

struct ql_block plain_xmac(const struct ql_block *key, const uint8_t *message, size_t length)
{
	size_t pieces = (length + 13) / 14;
	struct ql_block tag = *key;

	for (size_t i = 1; i <= pieces; i++) {
		size_t padding = i == pieces ? 14 * pieces - length : 0;
		struct ql_block block = { { (uint8_t)(i + padding),
					    (uint8_t)((i + padding) >> 8) } };

		memcpy(block.bytes + 2, message + 14 * (i - 1), 14 - padding);
		ql_block_xor(&block, key);
		block = permute(block);
		ql_block_xor(&tag, &block);
	}
	return tag;
}

struct ql_block plain_tag(const struct ql_block *key, uint16_t type, const void *text,
			  size_t length)
{
	uint8_t *message = calloc(1, 14 + length);
	struct ql_block tag;

	if (!message)
		abort();
	message[0] = (uint8_t)type;
	message[1] = (uint8_t)(type >> 8);
	memcpy(message + 14, text, length);
	tag = plain_xmac(key, message, 14 + length);
	free(message);
	return tag;
}

void fill_seeded(void *bytes, size_t count)
{
	static uint64_t state = 1;

	for (size_t i = 0; i < count; i++) {
		state = state * 6364136223846793005ULL + 1442695040888963407ULL;
		((uint8_t *)bytes)[i] = (uint8_t)(state >> 56);
	}
}
