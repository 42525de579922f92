// SPDX-License-Identifier: MIT
/* The signer against the format's plain definitions, and what it leaves on the stack. */
#include <stdio.h>
#include <string.h>

#include "common/core/record.h"
#include "common/core/secret.h"
#include "common/core/signer.h"
#include "common/core/text.h"
#include "tests/unit/core_support.h"

#define STAMP "audit(1.000:1): "

static const struct ql_block root = { { 9, 8, 7 } };
static const uint32_t group_sizes[] = { 0, 1, 2, 5, 32 };
static uint8_t text[600];

static struct ql_signer open_signer(uint32_t tags)
{
	static const struct ql_label label = { .name = "host" };
	struct ql_signer signer = { 0 };
	struct ql_block taken;

	fill_seeded(text, sizeof(text));
	ql_signer_start(tested, &signer, &root, tags);
	assert_true(ql_signer_take_root(&signer, &taken));
	assert_true(ql_signer_open(&signer, &label));
	return signer;
}

static struct ql_seal seal_with_key(struct ql_signer *signer, enum ql_why why,
				    const struct ql_block *key)
{
	char line[QL_SEAL_MAX] = STAMP;
	size_t length = ql_signer_seal(tested, signer, why, "", line, strlen(STAMP));
	struct ql_block mac;
	struct ql_seal seal;

	assert_int_equal(ql_seal_parse(line, length, &seal), QL_SEAL_WELL_FORMED);
	if (key) {
		mac = plain_tag(key, QL_SEAL_TYPE, line, length - QL_SEAL_MAC_FIELD_BYTES);
		assert_block_equal(seal.mac, mac);
	}
	return seal;
}

static void check_segment(struct ql_signer *signer, uint64_t segment, uint32_t count)
{
	struct ql_block chain, key, sum = { 0 }, group = { 0 };
	struct ql_seal seal;

	assert_true(ql_leaf(tested, &root, segment, &chain));
	for (uint32_t i = 1; i <= count; i++) {
		struct ql_record record = { text, 50 * i % sizeof(text), 1300 };
		char trailer[QL_TRAILER_MAX + 1] = "", expected[64] = "";
		struct ql_block tag;

		key = plain_next_key(&chain);
		tag = plain_tag(&key, record.type, text, record.length);
		ql_block_xor(&sum, &tag);
		ql_block_xor(&group, &tag);
		if (signer->tags && i % signer->tags == 0) {
			ql_put_hex(expected + sprintf(expected, " qtag=%d.%u.", (int)segment, i),
				   group.bytes, 8);
			group = (struct ql_block){ 0 };
		}
		assert_int_equal(ql_signer_sign(tested, signer, &record, trailer),
				 strlen(expected));
		assert_string_equal(trailer, expected);
	}
	key = plain_next_key(&chain);
	seal = seal_with_key(signer, QL_WHY_FULL, &key);
	assert_int_equal(seal.segment, segment);
	assert_int_equal(seal.records, count);
	assert_int_equal(seal.tags, signer->tags);
	assert_block_equal(seal.sum, sum);
}

static void segments_follow_the_format(void **state)
{
	(void)state;
	for (size_t i = 0; i < QL_COUNT(group_sizes); i++) {
		struct ql_signer signer = open_signer(group_sizes[i]);

		for (uint64_t segment = 0; segment < 260; segment++)
			check_segment(&signer, segment, segment % 12);
		check_segment(&signer, 260, 70);
	}
}

static void an_abandoned_segment_leaves_nothing_in_the_next_group(void **state)
{
	struct ql_signer signer = open_signer(5);
	struct ql_record record = { text, 100, 1300 };
	char trailer[QL_TRAILER_MAX];

	(void)state;
	for (int i = 0; i < 7; i++)
		ql_signer_sign(tested, &signer, &record, trailer);
	ql_signer_abandon_segment(tested, &signer);
	check_segment(&signer, 1, 11);
}

/* All that groups add to the secrets can be read in the log, and a seal erases even that. */
static void groups_add_no_secret(void **state)
{
	struct ql_signer plain = open_signer(0), grouped = open_signer(5);
	struct ql_record record = { text, 100, 1300 };
	uint8_t in_log[QL_TRAILER_TAG_BYTES] = { 0 }, tag[sizeof(in_log)];
	char trailer[QL_TRAILER_MAX];

	(void)state;
	for (int i = 0; i < 23; i++) {
		int length = ql_signer_sign(tested, &grouped, &record, trailer);
		struct ql_signer_secrets expected;

		if (length) {
			struct ql_scanner digits = { trailer + length - 2 * sizeof(tag),
						     trailer + length };

			assert_true(ql_scan_hex(&digits, tag, sizeof(tag)));
			for (size_t at = 0; at < sizeof(tag); at++)
				in_log[at] ^= tag[at];
		}
		ql_signer_sign(tested, &plain, &record, trailer);
		expected = plain.secrets;
		memcpy(expected.published, in_log, sizeof(in_log));
		assert_memory_equal(&grouped.secrets, &expected, sizeof(expected));
	}
	seal_with_key(&plain, QL_WHY_TICK, NULL);
	seal_with_key(&grouped, QL_WHY_TICK, NULL);
	assert_memory_equal(&grouped.secrets, &plain.secrets, sizeof(plain.secrets));
}

static void unreported_faults_outlive_their_stream(void **state)
{
	struct ql_signer signer = open_signer(false);

	(void)state;
	signer.faults = 2;
	signer.dropped = 5;
	seal_with_key(&signer, QL_WHY_TICK, NULL);
	signer.faults++;
	ql_signer_discard(&signer);
	assert_int_equal(signer.faults, 1);
	assert_int_equal(signer.dropped, 0);
}

static void a_stream_ends_with_its_last_leaf(void **state)
{
	static const struct ql_signer_secrets erased;
	struct ql_signer signer = open_signer(false);

	(void)state;
	assert_true(ql_cursor_seek(tested, &root, QL_TREE_LEAVES - 1, &signer.secrets.cursor));
	seal_with_key(&signer, QL_WHY_TICK, NULL);
	assert_int_equal(seal_with_key(&signer, QL_WHY_TICK, NULL).segment, QL_TREE_LEAVES - 1);
	assert_int_equal(signer.phase, QL_PHASE_IDLE);
	assert_memory_equal(&signer.secrets, &erased, sizeof(erased));
}

#ifndef __SANITIZE_ADDRESS__
#define DEAD_STACK_BYTES 4096

static struct ql_signer watched;
static uint8_t dead_stack[DEAD_STACK_BYTES];

static __attribute__((noinline)) void leak_below_the_wipe(void)
{
	struct ql_block frame[DEAD_STACK_BYTES / 2 / QL_BLOCK_BYTES];

	frame[0] = watched.secrets.chain;
	__asm__ volatile("" : : "r"(frame) : "memory");
}

/* Signs as the kernel does, and copies the stack below this frame without calling anything. */
static __attribute__((noinline)) void sign_and_copy_stack(uint32_t length, bool leak)
{
	const volatile uint8_t *below = (uint8_t *)__builtin_frame_address(0) - DEAD_STACK_BYTES;
	static struct ql_record record;
	static char trailer[QL_TRAILER_MAX];

	record = (struct ql_record){ text, length, 1300 };
	if (leak)
		leak_below_the_wipe();
	ql_signer_sign(tested, &watched, &record, trailer);
	tested->wipe_registers();
	if (tested == &ql_backend_portable)
		ql_wipe_traces();
	else
		ql_wipe_traces_shallow();
	for (size_t i = 0; i < DEAD_STACK_BYTES; i++)
		dead_stack[i] = below[i];
}

static bool leaves_a_trace(uint32_t length, bool leak)
{
	static struct ql_block spent[3], chain;

	spent[0] = chain = watched.secrets.chain;
	ql_wipe_traces();
	sign_and_copy_stack(length, leak);
	spent[1] = plain_next_key(&chain);
	spent[2] = plain_tag(&spent[1], 1300, text, length);
	for (size_t half = 0; half < 2 * QL_COUNT(spent); half++) {
		if (memmem(dead_stack, sizeof(dead_stack), (uint8_t *)spent + 8 * half, 8))
			return true;
	}
	return false;
}

static void no_spent_key_stays_on_the_stack(void **state)
{
	(void)state;
	for (size_t i = 0; i < QL_COUNT(group_sizes); i++) {
		watched = open_signer(group_sizes[i]);
		for (uint32_t length = 0; length < sizeof(text); length++)
			assert_false(leaves_a_trace(length, false));
	}
	assert_true(leaves_a_trace(100, true));
}

/* Whatever form a key takes on the stack, such as bit planes, another key would differ. */
static void the_stack_does_not_depend_on_the_key(void **state)
{
	static uint8_t first[DEAD_STACK_BYTES];
	static volatile int round; /* in a register, it would be saved on the stack */

	(void)state;
	watched = open_signer(false);
	/* The first round only fills in what the library's own first calls leave. */
	for (round = 0; round < 3; round++) {
		memcpy(first, dead_stack, sizeof(first));
		sign_and_copy_stack(300, false);
	}
	assert_memory_equal(first, dead_stack, sizeof(first));
}
#else
#define no_spent_key_stays_on_the_stack needs_plain_frames
#define the_stack_does_not_depend_on_the_key needs_plain_frames

static void needs_plain_frames(void **state)
{
	(void)state;
	print_message("SKIPPED: AddressSanitizer moves stack frames; the plain build runs this\n");
	skip();
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(segments_follow_the_format),
		cmocka_unit_test(an_abandoned_segment_leaves_nothing_in_the_next_group),
		cmocka_unit_test(groups_add_no_secret),
		cmocka_unit_test(unreported_faults_outlive_their_stream),
		cmocka_unit_test(a_stream_ends_with_its_last_leaf),
		cmocka_unit_test(no_spent_key_stays_on_the_stack),
		cmocka_unit_test(the_stack_does_not_depend_on_the_key),
	};

	return run_on_each_backend(tests, QL_COUNT(tests));
}
