// SPDX-License-Identifier: MIT
/* Every back end against XMAC on OpenSSL's AES. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/cpu.h"
#include "common/core/secret.h"
#include "common/core/xmac.h"
#include "tests/unit/core_support.h"

#define LONGEST 8614

struct fenced {
	uint8_t *start;
	size_t size;
};

/* Random bytes between two pages that may not be touched. */
static struct fenced map_fenced(size_t least)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size_t size = (least + page - 1) / page * page;
	uint8_t *map = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(map, MAP_FAILED);
	assert_int_equal(mprotect(map + page, size, PROT_READ | PROT_WRITE), 0);
	fill_seeded(map + page, size);
	return (struct fenced){ map + page, size };
}

static void check_message(const uint8_t *text, size_t length)
{
	struct ql_record record = { text, (uint32_t)length, (uint16_t)(length * 31) };
	struct ql_block state, chain, key, expected, actual, sum = { 0 };

	fill_seeded(&state, sizeof(state));
	chain = state;
	key = plain_next_key(&state);
	expected = plain_xmac(&key, text, length);
	assert_true(ql_xmac(tested, &key, text, length, &actual));
	assert_block_equal(actual, expected);

	expected = plain_tag(&key, record.type, text, length);
	tested->sign(&chain, &record, &sum, &actual);
	assert_block_equal(actual, expected);
	assert_block_equal(sum, expected);
	assert_block_equal(chain, state);
}

static void every_length_against_each_fence(void **state)
{
	struct fenced area = map_fenced(LONGEST);

	(void)state;
	for (size_t length = 1; length <= LONGEST; length++) {
		check_message(area.start, length);
		check_message(area.start + area.size - length, length);
	}
}

/* The lengths cover each way in which a message can fill the lanes, twice over. */
static void every_alignment(void **state)
{
	struct fenced area = map_fenced(1024);

	(void)state;
	for (size_t offset = 0; offset < 32; offset++) {
		for (size_t length = 1; length <= 800; length++)
			check_message(area.start + offset, length);
	}
}

static void assert_each_byte_counts(uint8_t *text, size_t length)
{
	struct ql_block key, plain, typed, changed;

	fill_seeded(&key, sizeof(key));
	assert_true(ql_xmac(tested, &key, text, length, &plain));
	assert_true(ql_tag(tested, &key, 1300, text, length, &typed));
	for (size_t at = 0; at < length; at++) {
		text[at] ^= (uint8_t)(1 << at % 8);
		ql_xmac(tested, &key, text, length, &changed);
		assert_memory_not_equal(&changed, &plain, sizeof(plain));
		ql_tag(tested, &key, 1300, text, length, &changed);
		assert_memory_not_equal(&changed, &typed, sizeof(typed));
		text[at] ^= (uint8_t)(1 << at % 8);
	}
}

static void flipping_any_byte_changes_the_tag(void **state)
{
	static uint8_t text[LONGEST];

	(void)state;
	fill_seeded(text, sizeof(text));
	for (size_t length = 1; length <= 320; length++)
		assert_each_byte_counts(text, length);
	assert_each_byte_counts(text, LONGEST);
}

static void padding_is_not_text(void **state)
{
	static const uint8_t zeros[64];
	struct ql_block key = { { 1 } }, shorter, longer;

	(void)state;
	for (size_t length = 0; length < sizeof(zeros); length++) {
		ql_tag(tested, &key, 1300, zeros, length, &shorter);
		ql_tag(tested, &key, 1300, zeros, length + 1, &longer);
		assert_memory_not_equal(&shorter, &longer, sizeof(longer));
	}
}

static void lengths_past_the_counter_are_refused(void **state)
{
	struct fenced area = map_fenced(QL_XMAC_MAX + 1);
	struct ql_record record = { area.start, QL_TAG_TEXT_MAX + 1, 1300 };
	struct ql_block key = { { 1 } }, tag, expected, sum;
	struct ql_run run = { &key, &sum, &record, 1, NULL };

	(void)state;
	assert_false(ql_xmac(tested, &key, area.start, 0, &tag));
	assert_false(ql_xmac(tested, &key, area.start, QL_XMAC_MAX + 1, &tag));
	assert_false(ql_tag(tested, &key, 1300, area.start, QL_TAG_TEXT_MAX + 1, &tag));
	assert_false(ql_sign_runs(tested, &run, 1));

	/* The most padding gives the highest counter. */
	check_message(area.start, QL_TAG_TEXT_MAX - 13);
	expected = plain_xmac(&key, area.start, QL_XMAC_MAX);
	assert_true(ql_xmac(tested, &key, area.start, QL_XMAC_MAX, &tag));
	assert_block_equal(tag, expected);
}

#define RUNS_MAX 6
#define RUN_RECORDS_MAX 12

struct trial_run {
	struct ql_record records[RUN_RECORDS_MAX];
	struct ql_block tags[RUN_RECORDS_MAX];
	struct ql_block state, sum, plain_state, plain_sum;
};

static struct ql_run draw_run(struct trial_run *trial, struct fenced area)
{
	uint16_t dice[2 + RUN_RECORDS_MAX];

	fill_seeded(dice, sizeof(dice));
	fill_seeded(&trial->state, sizeof(trial->state));
	fill_seeded(&trial->sum, sizeof(trial->sum));
	trial->plain_state = trial->state;
	trial->plain_sum = trial->sum;
	for (size_t i = 0; i < RUN_RECORDS_MAX; i++) {
		uint32_t length = dice[2 + i] % 600;
		const uint8_t *text = i % 2 ? area.start : area.start + area.size - length;

		trial->records[i] = (struct ql_record){ text, length, dice[2 + i] };
	}
	return (struct ql_run){ &trial->state, &trial->sum, trial->records,
				dice[0] % RUN_RECORDS_MAX, dice[1] % 2 ? trial->tags : NULL };
}

static void check_run(struct trial_run *trial, const struct ql_run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		const struct ql_record *record = &run->records[i];
		struct ql_block key = plain_next_key(&trial->plain_state);
		struct ql_block tag = plain_tag(&key, record->type, record->text, record->length);

		ql_block_xor(&trial->plain_sum, &tag);
		if (run->tags)
			assert_block_equal(run->tags[i], tag);
	}
	assert_block_equal(trial->state, trial->plain_state);
	assert_block_equal(trial->sum, trial->plain_sum);
}

static void runs_of_any_shape(void **state)
{
	struct fenced area = map_fenced(600);
	struct trial_run trials[RUNS_MAX];
	struct ql_run runs[RUNS_MAX];

	(void)state;
	for (size_t round = 0; round < 2000; round++) {
		size_t count = round % (RUNS_MAX + 1);

		for (size_t i = 0; i < count; i++)
			runs[i] = draw_run(&trials[i], area);
		assert_true(ql_sign_runs(tested, runs, count));
		for (size_t i = 0; i < count; i++)
			check_run(&trials[i], &runs[i]);
	}
}

static void control_bytes_are_found_at_any_place(void **state)
{
	struct fenced area = map_fenced(200);

	(void)state;
	for (size_t i = 0; i < area.size; i++)
		area.start[i] = (uint8_t)(' ' + i % 224);
	for (size_t length = 0; length < 200; length++) {
		uint8_t *text = length % 2 ? area.start : area.start + area.size - length;

		assert_false(tested->has_control_byte(text, length));
		for (size_t at = 0; at < length; at++) {
			uint8_t kept = text[at];

			text[at] = at % 32;
			assert_true(tested->has_control_byte(text, length));
			text[at] = kept;
		}
	}
}

static void sign_wrongly(struct ql_block *state, const struct ql_record *record,
			 struct ql_block *sum, struct ql_block *tag)
{
	tested->sign(state, record, sum, tag);
	sum->bytes[15] ^= record->length == 320;
}

static void only_a_right_backend_is_usable(void **state)
{
	struct ql_backend faulty = *tested;

	(void)state;
	faulty.sign = sign_wrongly;
	assert_true(ql_backend_is_usable(tested, ql_cpu_features()));
	assert_false(ql_backend_is_usable(&faulty, ql_cpu_features()));
	assert_ptr_equal(ql_backend_choose(0), &ql_backend_portable);
	assert_ptr_equal(ql_backend_choose(tested->needs), tested);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_against_each_fence),
		cmocka_unit_test(every_alignment),
		cmocka_unit_test(flipping_any_byte_changes_the_tag),
		cmocka_unit_test(padding_is_not_text),
		cmocka_unit_test(lengths_past_the_counter_are_refused),
		cmocka_unit_test(runs_of_any_shape),
		cmocka_unit_test(control_bytes_are_found_at_any_place),
		cmocka_unit_test(only_a_right_backend_is_usable),
	};

	return run_on_each_backend(tests, QL_COUNT(tests));
}
