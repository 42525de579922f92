// SPDX-License-Identifier: MIT
/* The rewriting of records, and the text of labels and seals. */
#include <stdio.h>
#include <string.h>

#include "common/core/keytree.h"
#include "common/core/record.h"
#include "common/core/seal.h"
#include "common/core/text.h"
#include "tests/unit/core_support.h"

#define HEX16 "00112233445566778899aabbccddeeff"
#define LABEL "host=web01:8799b245 stream=7 eph=" HEX16 HEX16 " root=" HEX16 "0123456789abcdef"
#define FIELDS                        \
	"op=quicklog-seal v=1 " LABEL \
	" tags=0 seg=12 n=1024 why=ask faults=3 dropped=4 nonce=" HEX16 " sum=" HEX16
#define SEAL "audit(1798194575.759:21): " FIELDS " mac=" HEX16

static void signed_types_are_those_that_auditd_writes(void **state)
{
	static const unsigned int yes[] = { 1005, 1006, 1100, 1199, 1300,
					    1316, 1899, 2000, 2100, 2999 };
	static const unsigned int no[] = { 0,	 1004, 1007, 1099, 1200, 1299, 1320,
					   1329, 1900, 1999, 2001, 2099, 3000, 65536 + 1300 };

	(void)state;
	for (size_t i = 0; i < QL_COUNT(yes); i++)
		assert_true(ql_type_is_signed(yes[i]));
	for (size_t i = 0; i < QL_COUNT(no); i++)
		assert_false(ql_type_is_signed(no[i]));
}

static void separators_become_spaces_and_trailing_spaces_go(void **state)
{
	uint8_t text[] = "a\0b\nc\rd\x1d"
			 "e\tf\x1c\xff \n ";

	(void)state;
	assert_int_equal(ql_record_rewrite(tested, text, sizeof(text) - 1), 13);
	assert_memory_equal(text, "a b c d e\tf\x1c\xff", 13);
	assert_int_equal(ql_record_rewrite(tested, (uint8_t[]){ ' ', '\n' }, 2), 0);
}

static void long_records_are_cut_and_marked(void **state)
{
	static const char mark[] = "x quicklog_cut=8601";
	static uint8_t text[QL_RECORD_MAX + 1];
	size_t length;

	(void)state;
	memset(text, 'x', sizeof(text));
	assert_int_equal(ql_record_rewrite(tested, text, QL_RECORD_MAX), QL_RECORD_MAX);
	length = ql_record_rewrite(tested, text, sizeof(text));
	assert_int_equal(length, 8566 + strlen(mark) - 1);
	assert_memory_equal(text + length - strlen(mark), mark, strlen(mark));
}

static void longest_texts_fit_their_limits(void **state)
{
	struct ql_seal seal = { .label.stream = QL_TREE_LEAVES - 1,
				.segment = QL_TREE_LEAVES - 1,
				.records = QL_SEGMENT_MAX,
				.tags = QL_GROUP_MAX,
				.why = QL_WHY_CLOSE,
				.faults = UINT64_MAX,
				.dropped = UINT64_MAX };
	char text[2 * QL_SEAL_MAX];

	(void)state;
	memset(seal.label.name, 'n', QL_NAME_MAX);
	memset(seal.nonce, '0', QL_NONCE_MAX);
	assert_in_range(ql_label_format(text, &seal.label), 1, QL_LABEL_MAX);
	assert_in_range(ql_seal_format_fields(text, &seal), 1,
			QL_SEAL_MAX - QL_STAMP_MAX - QL_SEAL_MAC_FIELD_BYTES);
	assert_int_equal(ql_seal_format_mac(text, &seal.mac), QL_SEAL_MAC_FIELD_BYTES);
	assert_int_equal(ql_trailer_format(text, seal.segment, seal.records, seal.sum.bytes),
			 QL_TRAILER_MAX);
}

static void numbers_are_written_as_printf_does(void **state)
{
	char ours[32], theirs[32];

	(void)state;
	for (int shift = 0; shift < 64; shift++) {
		for (uint64_t near = 0; near < 1100; near++) {
			uint64_t number = near + (UINT64_MAX >> shift) - 550;

			*ql_put_number(ours, number) = '\0';
			snprintf(theirs, sizeof(theirs), "%llu", (unsigned long long)number);
			assert_string_equal(ours, theirs);
		}
	}
}

static void bytes_are_written_as_printf_does(void **state)
{
	uint8_t bytes[256];
	char ours[2 * sizeof(bytes) + 1], theirs[sizeof(ours)];

	(void)state;
	for (size_t i = 0; i < sizeof(bytes); i++) {
		bytes[i] = (uint8_t)(i * 37);
		snprintf(theirs + 2 * i, 3, "%02x", bytes[i]);
	}
	for (size_t count = 0; count <= sizeof(bytes); count++) {
		assert_ptr_equal(ql_put_hex(ours, bytes, count), ours + 2 * count);
		assert_memory_equal(ours, theirs, 2 * count);
	}
}

static void a_seal_reads_back_as_it_was_written(void **state)
{
	char text[QL_SEAL_MAX];
	struct ql_seal seal;

	(void)state;
	assert_int_equal(ql_seal_parse(SEAL, strlen(SEAL), &seal), QL_SEAL_WELL_FORMED);
	assert_string_equal(seal.label.name, "web01");
	assert_int_equal(seal.faults, 3);
	assert_int_equal(seal.dropped, 4);
	text[ql_seal_format_fields(text, &seal)] = '\0';
	assert_string_equal(text, FIELDS);
}

static enum ql_seal_syntax parse_with(const char *old, const char *new)
{
	const char *whole = SEAL;
	const char *place = strstr(whole, old);
	char text[2 * QL_SEAL_MAX];
	struct ql_seal seal;

	assert_non_null(place);
	snprintf(text, sizeof(text), "%.*s%s%s", (int)(place - whole), whole, new,
		 place + strlen(old));
	return ql_seal_parse(text, strlen(text), &seal);
}

static void only_exact_seals_are_well_formed(void **state)
{
	static const char *const malformed[][2] = {
		{ "web01", "" },
		{ "web01", "web 1" },
		{ "web01", HEX16 HEX16 "x" },
		{ "b245", "B245" },
		{ "stream=7", "stream=07" },
		{ "stream=7", "stream=1099511627776" },
		{ "tags=0", "tags=2" },
		{ "seg=12", "seg=-12" },
		{ "n=1024", "n=65537" },
		{ "why=ask", "why=asked" },
		{ "why=ask", "why=full" },
		{ "faults=3", "faults=18446744073709551616" },
		{ "nonce=" HEX16, "nonce=0123" },
		{ " sum=", "  sum=" },
		{ " mac=", " mac=00" },
		{ "v=1", "v=1type" },
	};
	struct ql_seal seal;

	(void)state;
	for (size_t i = 0; i < QL_COUNT(malformed); i++)
		assert_int_equal(parse_with(malformed[i][0], malformed[i][1]), QL_SEAL_MALFORMED);
	for (size_t length = 0; length < strlen(SEAL); length++)
		assert_int_not_equal(ql_seal_parse(SEAL, length, &seal), QL_SEAL_WELL_FORMED);
	assert_int_equal(parse_with("v=1", "v=3"), QL_SEAL_UNKNOWN_VERSION);
	assert_int_equal(parse_with("op=", "x op="), QL_SEAL_NOT_A_SEAL);
}

static void groups_take_version_2(void **state)
{
	char text[QL_SEAL_MAX] = "audit(1.000:1): ";
	size_t stamp = strlen(text), length;
	struct ql_seal seal, read;

	(void)state;
	assert_int_equal(ql_seal_parse(SEAL, strlen(SEAL), &seal), QL_SEAL_WELL_FORMED);
	for (seal.tags = 0; seal.tags <= QL_GROUP_MAX; seal.tags++) {
		length = stamp + ql_seal_format_fields(text + stamp, &seal);
		length += ql_seal_format_mac(text + length, &seal.mac);
		assert_non_null(memmem(text, length, seal.tags > 1 ? " v=2 " : " v=1 ", 5));
		assert_int_equal(ql_seal_parse(text, length, &read), QL_SEAL_WELL_FORMED);
		assert_int_equal(read.tags, seal.tags);
	}
	/* A power cut tears seals, and that must not ask for a newer verifier. */
	for (size_t torn = stamp + strlen(QL_SEAL_PREFIX); torn < length; torn++)
		assert_int_equal(ql_seal_parse(text, torn, &read), QL_SEAL_MALFORMED);
	assert_int_equal(parse_with("v=1", "v=2"), QL_SEAL_UNKNOWN_VERSION);
	assert_int_equal(parse_with("v=1 " LABEL " tags=0", "v=2 " LABEL " tags=1025"),
			 QL_SEAL_UNKNOWN_VERSION);
}

static void a_label_is_parsed_whole(void **state)
{
	struct ql_label label;

	(void)state;
	assert_true(ql_label_parse(LABEL, strlen(LABEL), &label));
	assert_int_equal(label.stream, 7);
	assert_false(ql_label_parse(LABEL " tags=1", strlen(LABEL " tags=1"), &label));
	assert_false(ql_label_parse(LABEL, strlen(LABEL) - 1, &label));
}

int main(void)
{
	const struct CMUnitTest rewriting[] = {
		cmocka_unit_test(separators_become_spaces_and_trailing_spaces_go),
		cmocka_unit_test(long_records_are_cut_and_marked),
	};
	const struct CMUnitTest texts[] = {
		cmocka_unit_test(signed_types_are_those_that_auditd_writes),
		cmocka_unit_test(longest_texts_fit_their_limits),
		cmocka_unit_test(numbers_are_written_as_printf_does),
		cmocka_unit_test(bytes_are_written_as_printf_does),
		cmocka_unit_test(a_seal_reads_back_as_it_was_written),
		cmocka_unit_test(only_exact_seals_are_well_formed),
		cmocka_unit_test(groups_take_version_2),
		cmocka_unit_test(a_label_is_parsed_whole),
	};

	return run_on_each_backend(rewriting, QL_COUNT(rewriting)) +
	       cmocka_run_group_tests(texts, NULL, NULL);
}
