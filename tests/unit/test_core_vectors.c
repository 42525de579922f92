// SPDX-License-Identifier: MIT
/* Every back end gives every known answer. The host and stream lines are tested with host/. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/core/keytree.h"
#include "common/core/signer.h"
#include "common/core/text.h"
#include "common/core/xmac.h"
#include "tests/unit/core_support.h"

static const struct ql_block seed = { { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 } };

static uint64_t read_number(struct ql_scanner *line)
{
	uint64_t number = 0;

	assert_true(ql_scan_string(line, " ") && ql_scan_number(line, UINT64_MAX, &number));
	return number;
}

static void expect_block(struct ql_scanner *line, const struct ql_block *actual)
{
	struct ql_block expected;

	assert_true(ql_scan_string(line, " ") && ql_scan_hex(line, expected.bytes, QL_BLOCK_BYTES));
	assert_block_equal(expected, *actual);
}

static const uint8_t *message_of_length(size_t length)
{
	static uint8_t message[9000];

	assert_true(length <= sizeof(message));
	for (size_t i = 0; i < length; i++)
		message[i] = (uint8_t)(7 * i + length);
	return message;
}

static void check_lines(const char *kind, size_t expected_lines, void (*check)(struct ql_scanner *))
{
	FILE *file = fopen("tests/vectors.txt", "r");
	size_t lines = 0;
	char text[512];

	assert_non_null(file);
	while (fgets(text, sizeof(text), file)) {
		struct ql_scanner line = { text, text + strlen(text) };

		if (!ql_scan_string(&line, kind))
			continue;
		check(&line);
		assert_string_equal(line.at, "\n");
		lines++;
	}
	fclose(file);
	assert_int_equal(lines, expected_lines);
}

static void check_update(struct ql_scanner *line)
{
	struct ql_block state = seed, key;

	for (uint64_t steps = read_number(line); steps; steps--)
		tested->update(&state, &key);
	expect_block(line, &key);
	expect_block(line, &state);
}

static void check_xmac(struct ql_scanner *line)
{
	size_t length = read_number(line);
	struct ql_block tag;

	assert_true(ql_xmac(tested, &seed, message_of_length(length), length, &tag));
	expect_block(line, &tag);
}

static void check_tag(struct ql_scanner *line)
{
	uint16_t type = (uint16_t)read_number(line);
	size_t length = read_number(line);
	struct ql_block tag;

	assert_true(ql_tag(tested, &seed, type, message_of_length(length), length, &tag));
	expect_block(line, &tag);
}

static void check_leaf(struct ql_scanner *line)
{
	struct ql_block leaf;

	assert_true(ql_leaf(tested, &seed, read_number(line), &leaf));
	expect_block(line, &leaf);
}

/* By seeking, and by taking the leaf before it: the latter crosses each kind of carry. */
static void check_cursor(struct ql_scanner *line)
{
	uint64_t index = read_number(line);
	struct ql_cursor sought, stepped;
	struct ql_block leaf;

	assert_true(ql_cursor_seek(tested, &seed, index, &sought));
	for (size_t level = 0; level < QL_TREE_LEVELS; level++)
		expect_block(line, &sought.levels[level]);
	if (index == 0)
		return;
	assert_true(ql_cursor_seek(tested, &seed, index - 1, &stepped));
	assert_true(ql_cursor_take(tested, &stepped, &leaf));
	assert_memory_equal(&stepped, &sought, sizeof(sought));
}

static void check_trailer(struct ql_scanner *line)
{
	uint32_t tags = (uint32_t)read_number(line), index = (uint32_t)read_number(line);
	char trailer[QL_TRAILER_MAX + 1];
	struct ql_signer signer = { 0 };
	int length = 0;

	ql_signer_start(tested, &signer, &seed, tags);
	for (uint32_t i = 1; i <= index; i++)
		length = ql_signer_sign(tested, &signer,
					&(struct ql_record){ message_of_length(i), i, 1300 },
					trailer);
	assert_in_range(length, 1, QL_TRAILER_MAX);
	trailer[length] = '\0';
	assert_true(ql_scan_string(line, trailer));
}

static void known_answers(void **state)
{
	(void)state;
	check_lines("update", 4, check_update);
	check_lines("xmac", 69, check_xmac);
	check_lines("tag", 6, check_tag);
	check_lines("leaf", 9, check_leaf);
	check_lines("cursor", 6, check_cursor);
	check_lines("trailer", 8, check_trailer);
}

static void cursor_hands_out_the_leaves_in_order(void **state)
{
	struct ql_block taken, sought;
	struct ql_cursor cursor;

	(void)state;
	assert_true(ql_cursor_seek(tested, &seed, 65250, &cursor));
	for (uint64_t index = 65250; index < 65550; index++) {
		assert_true(ql_cursor_take(tested, &cursor, &taken));
		assert_true(ql_leaf(tested, &seed, index, &sought));
		assert_block_equal(taken, sought);
	}
}

static void tree_ends_after_its_last_leaf(void **state)
{
	static const struct ql_block erased[QL_TREE_LEVELS];
	struct ql_cursor cursor;
	struct ql_block leaf;

	(void)state;
	assert_false(ql_leaf(tested, &seed, QL_TREE_LEAVES, &leaf));
	assert_true(ql_cursor_seek(tested, &seed, QL_TREE_LEAVES - 1, &cursor));
	assert_true(ql_cursor_take(tested, &cursor, &leaf));
	assert_memory_equal(cursor.levels, erased, sizeof(erased));
	assert_false(ql_cursor_take(tested, &cursor, &leaf));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(known_answers),
		cmocka_unit_test(cursor_hands_out_the_leaves_in_order),
		cmocka_unit_test(tree_ends_after_its_last_leaf),
	};

	return run_on_each_backend(tests, QL_COUNT(tests));
}
