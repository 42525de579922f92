// SPDX-License-Identifier: MIT
/* The line scanner must read a log the same wherever its pieces end. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "common/base/array.h"
#include "verifier/audit/splitter.h"

#define STAMP "audit(1798194575.763:26): "

struct listing {
	FILE *out;
	char *text;
	size_t size;
	unsigned int lines;
};

static bool list_batch(void *context, const struct ql_batch *batch)
{
	static const char letters[] = "-rgudsmf";
	struct listing *listing = context;

	for (uint32_t i = 0; i < batch->entry_count; i++) {
		const struct ql_entry *entry = &batch->entries[i];

		for (uint32_t j = 0; j < entry->count; j++) {
			const struct ql_record *record = &batch->records[entry->first + j];

			fprintf(listing->out, "%u%c%s%s:%u:%u ",
				listing->lines + entry->line + j + 1, letters[entry->kind],
				entry->torn ? "T" : "", entry->has_nul ? "N" : "", record->type,
				record->length);
		}
	}
	listing->lines += batch->lines;
	return true;
}

static void assert_read_as(const char *text, size_t size, size_t piece, const char *expected)
{
	struct listing listing = { 0 };
	struct ql_splitter splitter;

	listing.out = open_memstream(&listing.text, &listing.size);
	assert_true(ql_splitter_init(&splitter, list_batch, &listing));
	for (size_t at = 0; at < size; at += piece)
		ql_splitter_feed(&splitter, (const uint8_t *)text + at, QL_MIN(piece, size - at),
				 at + piece < size ? QL_MORE_FOLLOWS : QL_INPUT_ENDS);
	ql_splitter_free(&splitter);
	assert_int_equal(fclose(listing.out), 0);
	assert_string_equal(listing.text, expected);
	free(listing.text);
}

static void odd_lines_read_the_same_in_pieces_of_any_size(void **state)
{
	static const char log[] =
		"type=CWD msg=" STAMP "cwd=\"/\"\r\n"
		"type=CWD msg=" STAMP "cwd=\"/\"\x1d"
		"A\x1d"
		"B\n"
		"\n"
		"type=SOCKADDR msg=" STAMP "saddr=01002F0A0A6200\x1dpath=/\n\nb }\n"
		"type=SOCKADDR msg=" STAMP "saddr=01002F0A6200\x1dpath=/\nc }\n"
		"type=EOE msg=" STAMP "\n"
		"type=EOE msg=" STAMP "x\n"
		"type=CW\0\0\0type=DAEMON_START msg=" STAMP "\n"
		"type=NO_SUCH_TYPE msg=" STAMP "\n"
		"type=CWD msg=" STAMP "cw";

	(void)state;
	for (size_t piece = 1; piece < sizeof(log); piece++)
		assert_read_as(log, sizeof(log) - 1, piece,
			       "1r:1307:33 2r:1307:33 4r:1306:46 7r:1306:44 8g:0:3 10d:1320:27 "
			       "11gN:0:0 11d:1200:26 12u:0:26 13rT:1307:28 ");
}

static void assert_long_line(char filling, size_t length, const char *expected)
{
	static const char start[] = "type=CWD msg=", rest[] = "type=CWD msg=x\ntype=CWD msg=yz\n";
	static const size_t pieces[] = { 4099, QL_LINE_MAX, 1 << 20 };
	char *log = malloc(length + sizeof(rest));

	assert_non_null(log);
	memset(log, filling, length);
	memcpy(log, start, sizeof(start) - 1);
	memcpy(log + length, rest, sizeof(rest));
	for (size_t i = 0; i < QL_COUNT(pieces); i++)
		assert_read_as(log, length + sizeof(rest) - 1, pieces[i], expected);
	free(log);
}

static void the_line_limit_is_exact_and_spares_what_follows_nuls(void **state)
{
	const size_t longest = QL_LINE_MAX - strlen("type=CWD msg=x");

	(void)state;
	assert_long_line('a', longest, "1r:1307:32755 2r:1307:2 ");
	assert_long_line('a', longest + 1, "1g:0:0 2r:1307:2 ");
	assert_long_line('a', 500000, "1g:0:0 2r:1307:2 ");
	assert_long_line('\0', 500000, "1gN:0:0 1r:1307:1 2r:1307:2 ");
}

static void every_control_byte_is_found_at_every_length(void **state)
{
	static uint16_t offsets[QL_CONTROLS_ROOM];
	uint32_t seed = 1;
	uint8_t text[300] = { 0 };

	(void)state;
	for (size_t size = 0; size <= sizeof(text); size++) {
		size_t count, found = 0;

		for (size_t i = 0; i < size; i++) {
			seed = seed * 1103515245 + 12345;
			text[i] = (uint8_t)(seed >> 16) & (size % 2 ? 0xff : 0x1f);
		}
		count = ql_find_controls(text, size, offsets);
		for (size_t i = 0; i < size; i++)
			if (text[i] <= QL_CONTROL_LAST)
				assert_int_equal(offsets[found++], i);
		assert_int_equal(count, found);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(odd_lines_read_the_same_in_pieces_of_any_size),
		cmocka_unit_test(the_line_limit_is_exact_and_spares_what_follows_nuls),
		cmocka_unit_test(every_control_byte_is_found_at_every_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
