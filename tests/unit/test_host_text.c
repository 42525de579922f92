// SPDX-License-Identifier: MIT
/* Record types, and untrusted text. */
#include <string.h>

#include "common/base/escape.h"
#include "common/format/record_type.h"
#include "tests/unit/core_support.h"

static int type_of(const char *name)
{
	return ql_record_type_parse(name, strlen(name));
}

static void every_type_has_a_name_that_reads_back(void **state)
{
	char name[QL_TYPE_NAME_SIZE];

	(void)state;
	for (int type = 0; type <= UINT16_MAX; type++)
		assert_int_equal(type_of(ql_record_type_name(name, (uint16_t)type)), type);
	assert_int_equal(type_of("KERNEL_OTHER"), 1316);
	assert_int_equal(type_of("UNKNOWN[1300]"), 1300);
	assert_int_equal(type_of("LANDLOCK_ACCESS"), 1423);
}

static void only_exact_names_are_types(void **state)
{
	static const char *const malformed[] = {
		"",
		"syscall",
		"SYSCALL ",
		"UNKNOWN[65536]",
		"UNKNOWN[01300]",
		"UNKNOWN[-1]",
		"UNKNOWN[1300",
		"UNKNOWN[1300]x",
		"UNKNOWN[]",
	};

	(void)state;
	for (size_t i = 0; i < QL_COUNT(malformed); i++)
		assert_int_equal(type_of(malformed[i]), QL_TYPE_MALFORMED);
	assert_int_equal(type_of("SYSCAL"), QL_TYPE_UNKNOWN_NAME);
	assert_int_equal(type_of("1300"), QL_TYPE_UNKNOWN_NAME);
}

static void only_visible_text_passes(void **state)
{
	static const char *const cases[][2] = {
		{ "caf\xc3\xa9 \xf0\x9f\x94\x91", "caf\xc3\xa9 \xf0\x9f\x94\x91" },
		{ "\x1b[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f" },
		{ "\xc2\x9b", "\\xc2\\x9b" }, /* the one-character CSI */
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" }, /* a line separator */
		{ "\xc0\xaf", "\\xc0\\xaf" }, /* too long a form */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" }, /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* beyond Unicode */
		{ "\xe2\x82", "\\xe2\\x82" },
	};
	char out[64];

	(void)state;
	for (size_t i = 0; i < QL_COUNT(cases); i++)
		assert_string_equal(ql_escape(out, sizeof(out), cases[i][0], strlen(cases[i][0])),
				    cases[i][1]);
	assert_string_equal(ql_escape(out, 3, "a\xc3\xa9", 3), "a");
}

static void printing_gives_the_same_text(void **state)
{
	static char text[5000], expected[QL_ESCAPED_SIZE(sizeof(text))], printed[sizeof(expected)];
	FILE *out = fmemopen(printed, sizeof(printed), "w");

	(void)state;
	fill_seeded(text, sizeof(text));
	ql_escape_print(out, text, sizeof(text));
	fclose(out);
	assert_string_equal(printed, ql_escape(expected, sizeof(expected), text, sizeof(text)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_type_has_a_name_that_reads_back),
		cmocka_unit_test(only_exact_names_are_types),
		cmocka_unit_test(only_visible_text_passes),
		cmocka_unit_test(printing_gives_the_same_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
