// SPDX-License-Identifier: GPL-2.0 OR MIT
/* KUnit tests of core/ as the kernel compiles it, on the chosen and the portable back end. */
#include "simd.h"

#include <kunit/test.h>

#include "core/record.h"
#include "core/secret.h"
#include "core/text.h"
#include "core/xmac.h"

#define LONGEST_MESSAGE 8614
#define STAMP "audit(1.000:1): "

/* The lines of the format's known answers, as strings. */
static const char *const vectors[] = {
#include "vectors.inc"
};

static const struct ql_block seed = { { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } };
static const struct ql_label label = { .name = "kunit", .stream = 7 };
static const struct ql_record record = { (const u8 *)STAMP "a record of three pieces", 40, 1300 };

static const bool vector_code[] = { true, false };

static void describe_backend(const bool *vector, char *description)
{
	strscpy(description, *vector ? "chosen" : "portable", KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(backend, vector_code, describe_backend);

/* Expectations may sleep, so they are checked after quicklog_simd_end(). */
static const struct ql_backend *begin(struct kunit *test)
{
	return *(const bool *)test->param_value ? quicklog_simd_begin() : &ql_backend_portable;
}

static u64 next_number(struct ql_scanner *line)
{
	u64 number = 0;

	ql_scan_string(line, " ");
	ql_scan_number(line, U64_MAX, &number);
	return number;
}

static size_t fill_message(u8 *message, u64 length)
{
	length = min_t(u64, length, LONGEST_MESSAGE);
	for (size_t i = 0; i < length; i++)
		message[i] = 7 * i + length;
	return length;
}

/* Reads a line's inputs, and returns how many blocks it computed from them. */
static size_t compute(const struct ql_backend *backend, struct ql_scanner *line, u8 *message,
		      struct ql_cursor *out)
{
	struct ql_block *blocks = out->levels;
	u16 type;

	if (ql_scan_string(line, "update")) {
		blocks[1] = seed;
		for (u64 steps = next_number(line); steps; steps--)
			backend->update(&blocks[1], &blocks[0]);
		return 2;
	}
	if (ql_scan_string(line, "xmac"))
		return ql_xmac(backend, &seed, message, fill_message(message, next_number(line)),
			       blocks);
	if (ql_scan_string(line, "leaf"))
		return ql_leaf(backend, &seed, next_number(line), blocks);
	if (ql_scan_string(line, "cursor"))
		return ql_cursor_seek(backend, &seed, next_number(line), out) ? QL_TREE_LEVELS : 0;
	if (!ql_scan_string(line, "tag"))
		return 0;
	type = next_number(line);
	return ql_tag(backend, &seed, type, message, fill_message(message, next_number(line)),
		      blocks);
}

static void known_answers(struct kunit *test)
{
	u8 *message = kunit_kmalloc(test, LONGEST_MESSAGE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, message);
	KUNIT_ASSERT_GT(test, ARRAY_SIZE(vectors), 0);
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		struct ql_scanner line = { vectors[i], vectors[i] + strlen(vectors[i]) };
		const struct ql_backend *backend = begin(test);
		char actual[QL_TREE_LEVELS * (1 + 2 * QL_BLOCK_BYTES) + 1];
		struct ql_cursor out;
		size_t blocks = compute(backend, &line, message, &out);
		char *end = actual;

		quicklog_simd_end(backend);
		for (size_t b = 0; b < blocks; b++)
			end = ql_put_hex(ql_put_string(end, " "), out.levels[b].bytes,
					 QL_BLOCK_BYTES);
		*end = '\0';
		KUNIT_EXPECT_STREQ_MSG(test, actual, line.at, "%s", vectors[i]);
	}
}

static int sign(struct kunit *test, struct ql_signer *signer, char *trailer)
{
	const struct ql_backend *backend = begin(test);
	int length = ql_signer_sign(backend, signer, &record, trailer);

	quicklog_simd_end(backend);
	return length;
}

/* Returns false if the signer made no seal. */
static bool seal(struct kunit *test, struct ql_signer *signer, enum ql_why why,
		 struct ql_seal *parsed)
{
	const struct ql_backend *backend = begin(test);
	char text[QL_SEAL_MAX] = STAMP;
	size_t length = ql_signer_seal(backend, signer, why, "", text, strlen(STAMP));

	quicklog_simd_end(backend);
	return length && ql_seal_parse(text, length, parsed) == QL_SEAL_WELL_FORMED;
}

static void start_open(struct kunit *test, struct ql_signer *signer, bool tags)
{
	struct ql_block root;

	ql_signer_start(&ql_backend_portable, signer, &seed, tags);
	KUNIT_ASSERT_TRUE(test, ql_signer_take_root(signer, &root));
	KUNIT_ASSERT_TRUE(test, ql_signer_open(signer, &label));
}

static void phases_come_in_order(struct kunit *test)
{
	struct ql_signer signer = {};
	struct ql_block root;
	struct ql_seal parsed;

	KUNIT_EXPECT_EQ(test, sign(test, &signer, NULL), -1);
	KUNIT_EXPECT_FALSE(test, ql_signer_take_root(&signer, &root));

	ql_signer_start(&ql_backend_portable, &signer, &seed, false);
	KUNIT_EXPECT_EQ(test, sign(test, &signer, NULL), 0);
	KUNIT_EXPECT_FALSE(test, ql_signer_open(&signer, &label));
	KUNIT_EXPECT_FALSE(test, seal(test, &signer, QL_WHY_ASK, &parsed));

	KUNIT_EXPECT_TRUE(test, ql_signer_take_root(&signer, &root));
	KUNIT_EXPECT_TRUE(test, ql_equal(&root, &seed, sizeof(seed)));
	KUNIT_EXPECT_NULL(test, memchr_inv(&signer.secrets.root, 0, sizeof(root)));
	KUNIT_EXPECT_FALSE(test, ql_signer_take_root(&signer, &root));
	KUNIT_EXPECT_FALSE(test, seal(test, &signer, QL_WHY_ASK, &parsed));

	KUNIT_EXPECT_TRUE(test, ql_signer_open(&signer, &label));
	KUNIT_EXPECT_FALSE(test, ql_signer_open(&signer, &label));
	KUNIT_ASSERT_TRUE(test, seal(test, &signer, QL_WHY_OPEN, &parsed));
	KUNIT_EXPECT_EQ(test, parsed.records, 1);
	KUNIT_EXPECT_EQ(test, parsed.label.stream, 7);

	KUNIT_ASSERT_TRUE(test, seal(test, &signer, QL_WHY_CLOSE, &parsed));
	KUNIT_EXPECT_EQ(test, parsed.segment, 1);
	KUNIT_EXPECT_NULL(test, memchr_inv(&signer, 0, sizeof(signer)));
}

static void sum_and_trailer_follow_the_chain(struct kunit *test)
{
	const struct ql_backend *portable = &ql_backend_portable;
	char trailer[QL_TRAILER_MAX + 1] = "", expected[QL_TRAILER_MAX + 1];
	struct ql_block chain, key, tag, sum = {};
	struct ql_signer signer = {};
	struct ql_seal parsed;

	start_open(test, &signer, true);
	ql_leaf(portable, &seed, 0, &chain);
	for (int i = 1; i <= 3; i++) {
		portable->update(&chain, &key);
		ql_tag(portable, &key, record.type, record.text, record.length, &tag);
		ql_block_xor(&sum, &tag);
		snprintf(expected, sizeof(expected), " qtag=0.%d.%8phN", i, tag.bytes);
		KUNIT_EXPECT_EQ(test, sign(test, &signer, trailer), strlen(expected));
		KUNIT_EXPECT_STREQ(test, trailer, expected);
	}
	KUNIT_ASSERT_TRUE(test, seal(test, &signer, QL_WHY_FULL, &parsed));
	KUNIT_EXPECT_TRUE(test, ql_equal(&parsed.sum, &sum, sizeof(sum)));
}

static void exhausted_segment_is_a_fault(struct kunit *test)
{
	struct ql_signer signer = {};
	struct ql_seal parsed;

	start_open(test, &signer, false);
	signer.records = QL_SEGMENT_MAX - 1;
	KUNIT_EXPECT_EQ(test, sign(test, &signer, NULL), 0);
	KUNIT_EXPECT_EQ(test, sign(test, &signer, NULL), -1);
	ql_signer_abandon_segment(&ql_backend_portable, &signer);
	KUNIT_ASSERT_TRUE(test, seal(test, &signer, QL_WHY_TICK, &parsed));
	KUNIT_EXPECT_EQ(test, parsed.segment, 1);
	KUNIT_EXPECT_EQ(test, parsed.records, 0);
	KUNIT_EXPECT_EQ(test, parsed.faults, 1);
}

static int require_signer(struct kunit *test)
{
	if (!quicklog_backend)
		kunit_skip(test, "no back end was chosen: audit is disabled");
	return 0;
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(known_answers, backend_gen_params),
	KUNIT_CASE_PARAM(phases_come_in_order, backend_gen_params),
	KUNIT_CASE_PARAM(sum_and_trailer_follow_the_chain, backend_gen_params),
	KUNIT_CASE_PARAM(exhausted_segment_is_a_fault, backend_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "quicklog",
	.init = require_signer,
	.test_cases = cases,
};

kunit_test_suite(suite);
