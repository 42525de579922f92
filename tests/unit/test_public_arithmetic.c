// SPDX-License-Identifier: MIT
/* The arithmetic under the public schemes, against OpenSSL and against slow, plain definitions. */
#include <string.h>

#include <openssl/bn.h>

#include "host/public/scheme.h"
#include "tests/unit/core_support.h"

#define ORDER "FFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551"

/* The first few lie around 0, the order and 2^256. The rest have runs of 00 and ff. */
static void make_number(uint32_t which, const BIGNUM *order, uint8_t bytes[QL_HASH_BYTES])
{
	struct ql_hash hash;

	ql_hash_plain(&which, sizeof(which), &hash);
	for (size_t i = 0; i < QL_HASH_BYTES; i++)
		bytes[i] = hash.bytes[i / 4] % 3 ? hash.bytes[i] : 0xff * (hash.bytes[i / 4] & 1);
	if (which < 3)
		BN_bn2binpad(order, bytes, QL_HASH_BYTES);
	else if (which < 9)
		memset(bytes, which < 6 ? 0 : 0xff, QL_HASH_BYTES);
	if (which < 9)
		bytes[QL_HASH_BYTES - 1] += which % 3 - 1;
}

static void assert_scalar_is(const struct ql_scalar *scalar, const BIGNUM *number)
{
	uint8_t ours[QL_HASH_BYTES], theirs[QL_HASH_BYTES];

	ql_scalar_store(scalar, ours);
	BN_bn2binpad(number, theirs, sizeof(theirs));
	assert_memory_equal(ours, theirs, sizeof(ours));
}

static void scalars_agree_with_openssl(void **state)
{
	BIGNUM *order = NULL, *numbers[2] = { BN_new(), BN_new() }, *result = BN_new();
	BN_CTX *context = BN_CTX_new();

	(void)state;
	BN_hex2bn(&order, ORDER);
	for (uint32_t pair = 0; pair < 100 * 100; pair++) {
		struct ql_scalar scalars[2], sum;
		uint8_t bytes[QL_HASH_BYTES];

		for (size_t i = 0; i < 2; i++) {
			make_number(i ? pair / 100 : pair % 100, order, bytes);
			BN_bin2bn(bytes, sizeof(bytes), numbers[i]);
			assert_int_equal(ql_scalar_load(&scalars[i], bytes),
					 BN_cmp(numbers[i], order) < 0);
		}
		sum = scalars[0];
		ql_scalar_add(&sum, &scalars[1]);
		BN_mod_add(result, numbers[0], numbers[1], order, context);
		assert_scalar_is(&sum, result);
		ql_scalar_multiply(&scalars[0], &scalars[1]);
		BN_mod_mul(result, numbers[0], numbers[1], order, context);
		assert_scalar_is(&scalars[0], result);
	}
	BN_free(numbers[0]);
	BN_free(numbers[1]);
	BN_free(result);
	BN_free(order);
	BN_CTX_free(context);
}

static void a_cursor_that_jumps_equals_one_from_the_root(void **state)
{
	static const uint64_t stops[] = { 0,	   1,	       255,	   256,
					  257,	   1000,       65535,	   65536,
					  0x1ff00, 0x12345678, 1ULL << 39, QL_TREE_LEAVES - 1 };
	const struct ql_backend *backend = &ql_backend_portable;
	const struct ql_block root = { { 7 } };
	struct ql_cursor jumped, sought;

	(void)state;
	for (size_t from = 0; from < QL_COUNT(stops); from++)
		for (size_t to = from; to < QL_COUNT(stops); to++) {
			ql_cursor_seek(backend, &root, stops[from], &jumped);
			ql_cursor_advance(backend, &jumped, stops[to]);
			ql_cursor_seek(backend, &root, stops[to], &sought);
			assert_memory_equal(&jumped, &sought, sizeof(sought));
		}
}

static void each_leaf_of_each_tree_has_a_path_that_fits_no_other(void **state)
{
	const struct ql_site site = { 0 };
	const struct ql_block salt = { { 1 } };
	struct ql_hash root, climbed;
	struct ql_merkle tree;

	(void)state;
	for (uint8_t leaves = 1; leaves < 40; leaves++)
		for (uint8_t index = 0; index < leaves; index++) {
			struct ql_merkle_path path = { .index = index };

			ql_merkle_start(&tree, &site, &salt);
			tree.paths = &path;
			tree.path_count = 1;
			for (uint8_t record = 0; record < leaves; record++)
				ql_merkle_add(&tree, &record, 1);
			ql_merkle_finish(&tree, &root);
			assert_true(ql_merkle_climb(&site, leaves, &path, &index, 1, &climbed));
			assert_memory_equal(&climbed, &root, sizeof(root));
			path.index ^= 1;
			assert_false(ql_merkle_climb(&site, leaves, &path, &index, 1, &climbed) &&
				     !memcmp(&climbed, &root, sizeof(root)));
		}
}

static size_t steps_to(uint64_t target)
{
	size_t steps = 0;

	for (uint64_t index = 0; index != target; index = ql_step_towards(index, target))
		steps++;
	return steps;
}

static void the_trail_stays_short_for_a_million_batches(void **state)
{
	static struct ql_trail trail;
	size_t longest = 0;

	(void)state;
	ql_trail_extend(&trail, &(struct ql_link){ .opens_stream = true });
	for (uint64_t segment = 0; segment < 1000000; segment++) {
		ql_trail_extend(&trail, &(struct ql_link){ .segment = segment });
		longest = trail.count > longest ? trail.count : longest;
		if (segment % 997 == 0)
			assert_int_equal(trail.count, 2 + steps_to(segment));
	}
	assert_int_equal(longest, 40);
	assert_true(2 * (steps_to((1ULL << 39) + 38) + 1) < QL_TRAIL_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scalars_agree_with_openssl),
		cmocka_unit_test(a_cursor_that_jumps_equals_one_from_the_root),
		cmocka_unit_test(each_leaf_of_each_tree_has_a_path_that_fits_no_other),
		cmocka_unit_test(the_trail_stays_short_for_a_million_batches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
