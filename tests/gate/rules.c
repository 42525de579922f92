// SPDX-License-Identifier: MIT
/* The gate's rules that lie outside the small model: tiling, tails, old receipts and limits. */
#include <stdlib.h>

#include "tests/gate/support.h"

#define LOG(...)                         \
	(&(struct log){ { __VA_ARGS__ }, \
			sizeof((struct seal[]){ __VA_ARGS__ }) / sizeof(struct seal) })
#define AUDIT(...) (&(struct audit){ __VA_ARGS__ })
#define AT(s, n) .stream = (s), .segment = (n)
#define ORIGIN           \
	{                \
		AT(0, 0) \
	}
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Which call of reallocarray() from now on fails; 0 for none. */
static unsigned int failing_call;
static struct ql_gate gate;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_reallocarray(void *array, size_t count, size_t size);
void *__wrap_reallocarray(void *array, size_t count, size_t size);

void *__wrap_reallocarray(void *array, size_t count, size_t size)
{
	return failing_call && !--failing_call ? NULL : __real_reallocarray(array, count, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void start(const struct log *log, const struct audit *audit)
{
	ql_gate_free(&gate);
	start_audit(&gate, log, audit);
}

static bool opens_now(void)
{
	ql_gate_conclude(&gate);
	return ql_gate_opens(&gate);
}

static bool opens_since(const struct log *log, struct receipt receipt)
{
	return opens(log, AUDIT(LIVE, .receipt = &receipt));
}

static bool opens_since_bare(const struct log *log)
{
	return opens_since(log, bare_receipt(&log->seals[log->count - 1]));
}

static enum ql_leave about_seal(struct seal seal)
{
	const struct ql_point point = point_of(&seal);

	return ql_gate_ask(&gate, 0, QL_ABOUT_SEAL, &point);
}

static void attest(struct seal seal, unsigned int by, bool is_in_log)
{
	const struct ql_checked checked = checked_of(&seal);

	ql_gate_attest(&gate, &checked, by, is_in_log);
}

static void add_tail(uint64_t records, bool is_apart)
{
	ql_gate_files(&gate, 1);
	ql_gate_file(&gate, records, 0);
	ql_gate_tail(&gate, 0, &(struct ql_unproven){ records, records, { 0 } }, is_apart);
}

TEST(test_a_gate_that_was_not_told_all_stays_shut)
{
	ql_gate_free(&gate);
	assert_false(opens_now());
	start(&(struct log){ 0 }, AUDIT(PARTIAL));
	assert_false(opens_now());
	start(LOG(ORIGIN), AUDIT(LIVE));
	assert_false(ql_gate_opens(&gate));
	assert_true(opens_now());
	assert_true(ql_gate_expect(&gate, 1));
	assert_true(ql_gate_log_opens(&gate, 0));
	assert_false(ql_gate_opens(&gate));
}

TEST(test_every_file_and_every_byte_is_accounted_for)
{
	start(LOG(ORIGIN), AUDIT(LIVE));
	ql_gate_files(&gate, 1);
	assert_false(opens_now());
	ql_gate_file(&gate, 3, 0);
	assert_false(opens_now());
	ql_gate_cover(&gate, 3);
	assert_true(opens_now());
	ql_gate_files(&gate, 1);
	ql_gate_file(&gate, 2, 0);
	ql_gate_stray(&gate, 2);
	assert_true(ql_gate_log_opens(&gate, 0));
	assert_false(opens_now());
	ql_gate_files(&gate, 1);
	ql_gate_file(&gate, 0, 1);
	assert_false(ql_gate_log_opens(&gate, 0));
}

TEST(test_a_tail_follows_a_running_signer_in_its_own_file)
{
	const struct log *closed = LOG({ AT(0, 0), .closes = true });
	const struct ql_checked next = checked_of(&(struct seal){ AT(0, 1) });

	start(LOG(ORIGIN), AUDIT(LIVE));
	add_tail(1000000, true);
	assert_true(opens_now());
	start(closed, AUDIT(LIVE));
	add_tail(AFTER_CLOSE, false);
	assert_true(opens_now());
	add_tail(1, false);
	assert_int_equal(ql_gate_ask(&gate, 0, QL_ABOUT_TAIL, NULL), QL_LEAVE_REFUSED);
	assert_false(opens_now());

	start(LOG(ORIGIN), AUDIT(LIVE, .has_seals_apart = true));
	add_tail(9, false);
	add_tail(0, true);
	assert_true(opens_now());
	add_tail(1, true);
	assert_false(opens_now());

	start(LOG(ORIGIN), AUDIT(LIVE));
	add_tail(1, false);
	assert_int_equal(ql_gate_segment(&gate, &next, &(struct ql_unproven){ 0 }),
			 QL_BREAK_UNSIGNED);
}

TEST(test_what_may_precede_the_first_seal)
{
	const struct log *cut = LOG({ AT(0, 1), .is_unsound = true, .unproven = RECORDS - 1 });
	const struct log *late = LOG({ AT(1, 0), .unproven = AFTER_CLOSE + 1 });
	const struct receipt at_late = { .seal = late->seals[0] },
			     at_cut = { .seal = cut->seals[0] };

	assert_true(opens(cut, AUDIT(PARTIAL)));
	assert_true(opens(cut, AUDIT(PARTIAL, .has_seals_apart = true)));
	assert_true(opens(cut, AUDIT(LIVE, .receipt = &at_cut)));
	assert_false(opens(cut, AUDIT(LIVE, .has_seals_apart = true, .receipt = &at_cut)));
	assert_true(opens(LOG({ AT(0, 1), .is_unsound = true }),
			  AUDIT(LIVE, .has_seals_apart = true, .receipt = &at_cut)));
	assert_true(opens(LOG({ AT(0, 1), .unproven = RECORDS - 1 }),
			  AUDIT(LIVE, .has_seals_apart = true, .receipt = &at_cut)));
	assert_true(opens(LOG({ AT(0, 0), .unproven = 1000000 }), AUDIT(LIVE)));
	assert_false(opens(LOG({ AT(0, 0), .is_unsound = true }), AUDIT(LIVE)));
	assert_true(opens_since(LOG({ AT(1, 0), .unproven = AFTER_CLOSE }), at_late));
	assert_false(opens_since(late, at_late));
	assert_true(opens_since_bare(late));
	assert_false(opens_since_bare(LOG({ AT(1, 1), .unproven = RECORDS })));
	assert_false(opens_since_bare(LOG({ AT(1, 0), .is_unsound = true, .unproven = RECORDS })));
	assert_true(opens_since(late, accept_all(late, AUDIT(PARTIAL))));
}

TEST(test_a_log_that_starts_behind_the_receipt)
{
	const struct receipt receipt = { .seal = { AT(0, 0) } };
	const struct audit apart = { LIVE, .has_seals_apart = true, .receipt = &receipt };

	assert_false(opens_since(LOG({ AT(0, 1), .unproven = 1 }), receipt));
	assert_true(opens(LOG({ AT(0, 1), .unproven = RECORDS - 1 }), &apart));
	assert_false(opens(LOG({ AT(0, 1), .unproven = RECORDS }), &apart));
	assert_false(opens_since(LOG({ AT(0, 1), .dropped = 1 }), receipt));
	assert_false(opens_since(LOG({ AT(0, 1), .is_unsound = true }), receipt));
	assert_true(
		opens(LOG({ AT(0, 1), .is_unsound = true }), AUDIT(PARTIAL, .receipt = &receipt)));
}

TEST(test_only_the_newest_of_several_receipts_and_witnesses_counts)
{
	const struct log *log = LOG({ AT(0, 1) }, { AT(0, 2) });
	const struct ql_checked older = checked_of(&log->seals[0]);
	const struct receipt receipt = bare_receipt(&log->seals[1]);
	const struct ql_checked crashed = checked_of(&(struct seal){ AT(1, 0) });

	start(log, AUDIT(LIVE, .receipt = &receipt));
	ql_gate_receipt(&gate, &older);
	attest(log->seals[0], QL_BY_RECEIPT, true);
	attest(log->seals[1], QL_BY_WITNESS, true);
	assert_int_equal(ql_gate_ask(&gate, 0, QL_ABOUT_START, NULL), QL_LEAVE_REFUSED);
	attest(log->seals[1], QL_BY_RECEIPT, true);
	attest((struct seal){ AT(0, 0) }, QL_BY_WITNESS, false);
	assert_int_equal(ql_gate_ask(&gate, 0, QL_ABOUT_START, NULL), QL_LEAVE_NOT_NEEDED);
	assert_int_equal(ql_gate_ask(&gate, 0, QL_ABOUT_END, NULL), QL_LEAVE_NOT_NEEDED);

	ql_gate_unlisted(&gate, 0, crashed.at);
	ql_gate_unlisted(&gate, 0, older.at);
	ql_gate_segment(&gate, &crashed, &(struct ql_unproven){ 0 });
	assert_int_equal(about_seal((struct seal){ AT(1, 0) }), QL_LEAVE_BY_RECEIPT);
}

TEST(test_other_proofs_of_the_ends)
{
	const struct receipt receipt = { .seal = { AT(1, 1) } };
	const struct log *logs[] = { LOG({ AT(1, 0) }, { AT(1, 1) }),
				     LOG({ AT(0, 1), .closes = true }, { AT(1, 0) }, { AT(1, 1) }),
				     LOG({ .enrolment = 1 }) };

	start(LOG(ORIGIN), AUDIT(0));
	assert_false(opens_now());
	ql_gate_attest_end(&gate, 0);
	assert_true(opens_now());
	attest((struct seal){ AT(0, 1) }, QL_BY_WITNESS | QL_MAY_LEAD, false);
	assert_true(opens_now());
	attest((struct seal){ AT(0, 0), .closes = true }, QL_BY_WITNESS | QL_MAY_LEAD, false);
	assert_false(opens_now());

	for (size_t i = 0; i < QL_COUNT(logs); i++) {
		const struct receipt own = { .seal = logs[i]->seals[0] };
		const struct audit audit = { LIVE, .receipt = i < 2 ? &receipt : &own };

		start(logs[i], &audit);
		end_audit(&gate, logs[i], &audit);
		assert_true(ql_gate_opens(&gate));
		ql_gate_need_whole_past(&gate, 0);
		assert_int_equal(ql_gate_opens(&gate), i == 2);
	}
}

TEST(test_a_bare_receipt_allows_what_a_crash_leaves)
{
	const struct ql_checked large = {
		.at = { 0, 0, 1 }, .root = 1, .records = 2000, .is_sound = true
	};
	const struct ql_checked next = checked_of(&(struct seal){ AT(1, 0) });
	const struct receipt receipt = bare_receipt(&(struct seal){ AT(1, 0) });

	assert_true(opens_since_bare(LOG(ORIGIN, { AT(1, 0), .unproven = QL_CRASH_RECORDS })));
	assert_false(opens_since_bare(LOG(ORIGIN, { AT(1, 0), .unproven = QL_CRASH_RECORDS + 1 })));
	assert_true(
		opens_since_bare(LOG({ AT(0, 0), .closes = true }, { AT(2, 0), .unproven = 9 })));
	assert_false(
		opens_since_bare(LOG({ AT(0, 0), .closes = true }, { AT(1, 0), .unproven = 9 })));
	assert_true(opens_since_bare(LOG({ AT(0, 0), .closes = true }, { .enrolment = 1 })));
	assert_true(opens_since_bare(LOG(ORIGIN, { AT(0, 1), .dropped = 1 })));
	assert_false(opens_since_bare(LOG(ORIGIN, { AT(0, 1), .unproven = 1 })));
	assert_false(opens_since_bare(LOG(ORIGIN, { AT(0, 2) })));
	assert_false(opens_since_bare(LOG(ORIGIN, { AT(1, 1) })));
	assert_false(opens_since_bare(LOG(ORIGIN, ORIGIN)));
	assert_false(opens_since(LOG(ORIGIN, { AT(1, 0) }, { AT(2, 0) }), receipt));

	start(LOG(ORIGIN), AUDIT(LIVE, .receipt = &receipt));
	ql_gate_segment(&gate, &large, &(struct ql_unproven){ 0 });
	ql_gate_segment(&gate, &next, &(struct ql_unproven){ .records = 2000 });
	assert_int_equal(about_seal(receipt.seal), QL_LEAVE_BY_RECEIPT);
}

#define SHORT .is_unsound = true, .unproven = RECORDS - 1

TEST(test_a_bare_receipt_allows_one_short_segment_for_each_fault)
{
	const struct log *staged = LOG(ORIGIN, { AT(0, 1), SHORT }, { AT(0, 2), .faults = 1 });
	const struct log *replayed = LOG(ORIGIN, { AT(0, 1), .faults = 1 }, { AT(1, 0), SHORT },
					 { AT(0, 1), .faults = 1 }, { AT(1, 1), SHORT });
	struct receipt receipt;

	assert_true(opens_since_bare(staged));
	assert_false(opens_since(staged, bare_receipt(&staged->seals[1])));
	assert_false(opens_since_bare(LOG(ORIGIN, { AT(0, 1), SHORT })));
	assert_true(
		opens_since_bare(LOG({ AT(0, 0), .faults = 1 }, { AT(0, 1), .faults = 1, SHORT })));
	assert_false(
		opens_since_bare(LOG({ AT(0, 1), .faults = 1 }, { AT(0, 2), .faults = 1, SHORT })));
	assert_false(
		opens_since_bare(LOG({ AT(0, 1), .faults = 2 }, { AT(0, 2), .faults = 1, SHORT })));
	assert_true(
		opens_since_bare(LOG({ AT(0, 1), .faults = 1 }, { AT(1, 0), .faults = 1, SHORT })));
	assert_false(opens_since_bare(
		LOG(ORIGIN, { AT(0, 1), SHORT }, { AT(0, 2), .faults = 1, SHORT })));
	assert_true(opens_since_bare(
		LOG(ORIGIN, { AT(0, 1), SHORT }, { AT(0, 2), .faults = 2, SHORT })));
	assert_false(opens_since_bare(
		LOG(ORIGIN, { AT(0, 1), .faults = 1, .is_unsound = true, .unproven = RECORDS })));
	assert_false(opens_since_bare(LOG(ORIGIN, { AT(0, 2), .faults = 1 })));

	receipt = bare_receipt(&replayed->seals[4]);
	start(replayed, AUDIT(LIVE, .receipt = &receipt));
	assert_int_equal(about_seal(replayed->seals[4]), QL_LEAVE_REFUSED);
}

TEST(test_a_bare_receipt_gets_a_list_for_what_was_read)
{
	const struct log *whole = LOG(ORIGIN, { AT(1, 0) }, { AT(1, 1) }, { AT(1, 2) });
	const struct receipt bare = bare_receipt(&whole->seals[2]);
	const struct audit audit = { LIVE, .receipt = &bare };
	struct receipt next = accept_all(whole, &audit);

	assert_false(next.has_unlisted);
	assert_true(opens_since(whole, next));
	next = accept_all(LOG({ AT(1, 0) }, { AT(1, 1) }, { AT(1, 2) }), &audit);
	assert_true(next.has_unlisted && next.unlisted.stream == 1 && !next.unlisted.segment);
	assert_true(opens_since(whole, next));
	next = accept_all(LOG({ AT(1, 2) }), &audit);
	assert_true(next.has_unlisted && next.unlisted.segment == 1);
	assert_false(accept_all(LOG({ AT(1, 2) }), AUDIT(LIVE)).has_unlisted);
}

TEST(test_a_listed_break_outlasts_the_rotation_of_its_start)
{
	const struct seal crash = { AT(1, 0), .unproven = 9, .text = 1 };
	const struct receipt receipt = accept_all(LOG(ORIGIN, crash), AUDIT(LIVE));
	const struct seal flood = { AT(1, 0), .dropped = 1 };
	struct receipt cloned = { crash,
				  { { QL_BREAK_TWO_ROOTS, .at = { 0, 1, 0 }, .count = 99 } },
				  .count = 1 };

	assert_true(opens_since(LOG(crash), receipt));
	assert_true(opens_since(LOG({ AT(1, 0), .unproven = 8, .text = 2 }), receipt));
	assert_false(opens_since(LOG({ AT(1, 0), .unproven = 9, .text = 2 }), receipt));
	assert_false(opens_since(LOG({ AT(1, 0), .unproven = 10, .text = 1 }), receipt));
	assert_false(opens_since(LOG({ AT(1, 0), .unproven = 8, .is_unsound = true }), receipt));
	assert_true(
		opens_since(LOG({ AT(1, 0), .dropped = 1, SHORT, .text = 1 }),
			    accept_all(LOG(ORIGIN, { AT(1, 0), .dropped = 1, .is_unsound = true }),
				       AUDIT(LIVE))));
	assert_true(opens_since(LOG({ AT(1, 0), .dropped = 1, .unproven = 1, .text = 1 }),
				accept_all(LOG({ AT(0, 0), .closes = true }, flood), AUDIT(LIVE))));
	assert_false(opens_since(LOG(crash), cloned));
	assert_false(opens_since(LOG({ AT(0, 0), .closes = true }, crash),
				 accept_all(LOG(crash), AUDIT(LIVE))));
	assert_false(opens_since(LOG({ AT(0, 0), .closes = true }, crash), receipt));
}

TEST(test_the_next_receipt_keeps_each_break_once_unless_it_was_mended)
{
	const struct log *log = LOG(ORIGIN, { AT(0, 2) }, { AT(1, 0) });
	const struct receipt receipt = accept_all(log, AUDIT(LIVE));
	const struct audit audit = { LIVE, .receipt = &receipt };

	assert_int_equal(receipt.count, 2);
	assert_int_equal(accept_all(log, &audit).count, 2);
	assert_int_equal(accept_all(LOG({ AT(1, 0) }), &audit).count, 2);
	assert_int_equal(
		accept_all(LOG(ORIGIN, { AT(0, 1) }, { AT(0, 2) }, { AT(1, 0) }), &audit).count, 1);
	/* Here the receipt's own seal is absent, which is a third break. */
	assert_int_equal(accept_all(LOG(ORIGIN, { AT(0, 2) }), &audit).count, 3);
}

static struct receipt accept_absent(const struct log *log, const struct log *absent)
{
	start(log, AUDIT(LIVE));
	for (size_t i = 0; i < absent->count; i++)
		attest(absent->seals[i], QL_BY_WITNESS, false);
	ql_gate_conclude(&gate);
	return receipt_from(&gate, log);
}

TEST(test_absent_seals_and_second_roots_are_accepted_as_they_were)
{
	const struct log *log = LOG(ORIGIN, { AT(1, 0) }, { AT(2, 0) });
	const struct log *clones =
		LOG({ AT(1, 0) }, { AT(1, 1), .root = 1 }, { AT(1, 2), .root = 2 });
	struct receipt receipt = accept_absent(log, LOG({ AT(1, 2) }, { AT(1, 3) }, { AT(2, 4) }));
	struct audit audit = { LIVE, .receipt = &receipt };

	assert_int_equal(receipt.count, 4);
	assert_int_equal(accept_all(log, &audit).count, 4);
	for (uint8_t segment = 1; segment < 5; segment++) {
		audit.witness = &(struct seal){ AT(1, segment) };
		assert_int_equal(opens(log, &audit), segment == 2 || segment == 3);
	}
	audit.witness = &(struct seal){ AT(0, 1) };
	assert_false(opens(log, &audit));
	assert_int_equal(accept_absent(log, LOG({ AT(1, 3) }, { AT(1, 2) })).count, 4);
	assert_int_equal(accept_absent(log, LOG({ AT(2, 3) })).count, 3);

	log = LOG({ AT(1, 3) });
	receipt = accept_absent(log, LOG(clones->seals[1]));
	audit.witness = &clones->seals[1];
	assert_true(opens(log, &audit));
	start(log, &audit);
	attest(clones->seals[2], QL_BY_WITNESS, false);
	end_audit(&gate, log, &audit);
	assert_false(ql_gate_opens(&gate));
	receipt.breaks[0].kinds = QL_BREAK_UNCLOSED;
	assert_false(opens(log, &audit));
}

TEST(test_two_logs_may_have_the_same_numbers)
{
	struct ql_checked other = checked_of(&(struct seal){ .root = 1, .is_unsound = true });

	start(LOG(ORIGIN), AUDIT(PARTIAL));
	assert_true(ql_gate_expect(&gate, 1));
	other.log = 1;
	ql_gate_segment(&gate, &other, &(struct ql_unproven){ 0 });
	assert_true(opens_now());
}

TEST(test_roots_are_counted_in_any_order)
{
	static const struct {
		uint64_t stream;
		uintptr_t root;
	} seen[] = { { 0, 7 }, { 1, 8 }, { 0, 9 }, { 0, 7 } };
	const struct log *log = LOG({ AT(2, 0) });
	struct receipt receipt;

	start(log, AUDIT(PARTIAL));
	for (size_t i = 0; i < QL_COUNT(seen); i++)
		ql_gate_attest(
			&gate,
			&(struct ql_checked){ .at.stream = seen[i].stream, .root = seen[i].root },
			QL_BY_WITNESS, false);
	assert_false(opens_now());
	receipt = receipt_from(&gate, log);
	assert_true(receipt.count == 1 && receipt.breaks[0].count == 1);
}

TEST(test_only_a_rise_of_the_dropped_counter_is_a_break)
{
	assert_true(
		opens(LOG({ AT(0, 1), .dropped = 1 }, { AT(0, 2), .dropped = 1 }), AUDIT(PARTIAL)));
}

TEST(test_no_receipt_is_not_a_receipt_of_zeros)
{
	start(&(struct log){ 0 }, AUDIT(LIVE));
	ql_gate_segment(&gate, &(struct ql_checked){ .at.segment = 1, .is_sound = true },
			&(struct ql_unproven){ 0 });
	assert_false(opens_now());
}

TEST(test_a_break_that_a_source_found)
{
	const struct ql_break label = { QL_BREAK_NAME, .count = 1, .digest = { 1 } };
	const struct ql_break others[] = { { QL_BREAK_NAME, .count = 2, .digest = { 1 } },
					   { QL_BREAK_NAME, .count = 1, .digest = { 2 } },
					   { QL_BREAK_EXCERPT, .count = 1, .digest = { 1 } },
					   { QL_BREAK_LEFTOVER, .count = 1 } };
	const struct log *log = LOG(ORIGIN, { AT(0, 1) });
	struct receipt receipt;

	start(log, AUDIT(PARTIAL));
	assert_int_equal(ql_gate_break(&gate, 0, &others[2]), QL_LEAVE_BY_POLICY);
	assert_true(opens_now());
	assert_int_equal(ql_gate_break(&gate, 0, &label), QL_LEAVE_REFUSED);
	assert_false(opens_now());
	receipt = receipt_from(&gate, log);
	assert_int_equal(accept_all(log, AUDIT(LIVE, .receipt = &receipt)).count, 1);

	start(LOG(ORIGIN), AUDIT(LIVE, .receipt = &receipt));
	assert_int_equal(ql_gate_break(&gate, 0, &label), QL_LEAVE_BY_RECEIPT);
	assert_int_equal(about_seal((struct seal)ORIGIN), QL_LEAVE_REFUSED);
	for (size_t i = 0; i < QL_COUNT(others); i++)
		assert_int_equal(ql_gate_break(&gate, 0, &others[i]), QL_LEAVE_REFUSED);

	receipt = bare_receipt(&log->seals[1]);
	start(log, AUDIT(LIVE, .receipt = &receipt));
	assert_int_equal(ql_gate_break(&gate, 0, &others[3]), QL_LEAVE_BY_RECEIPT);
	assert_int_equal(ql_gate_break(&gate, 0, &label), QL_LEAVE_REFUSED);
}

TEST(test_a_file_may_go_once_it_was_audited)
{
	const struct receipt receipt = { .seal = ORIGIN };

	start(LOG(ORIGIN), AUDIT(LIVE, .receipt = &receipt));
	assert_int_equal(ql_gate_gone(&gate, 0, true), QL_LEAVE_BY_RECEIPT);
	assert_true(opens_now());
	assert_int_equal(ql_gate_gone(&gate, 0, false), QL_LEAVE_REFUSED);
	assert_false(opens_now());
	start(LOG(ORIGIN), AUDIT(PARTIAL));
	assert_int_equal(ql_gate_gone(&gate, 0, true), QL_LEAVE_BY_POLICY);
}

TEST(test_the_answer_about_a_seal_is_that_of_the_latest_break)
{
	const struct log *log = LOG(ORIGIN, { AT(1, 0) }, { AT(1, 1) }, { AT(1, 2) });
	const struct receipt receipt = accept_all(log, AUDIT(LIVE));
	const struct audit audit = { LIVE, .receipt = &receipt };

	start(LOG(ORIGIN, { AT(1, 0) }, { AT(1, 1) }, { AT(1, 2) }, { AT(1, 3) }, { AT(2, 0) }),
	      &audit);
	assert_int_equal(about_seal((struct seal)ORIGIN), QL_LEAVE_REFUSED);
	assert_int_equal(about_seal((struct seal){ AT(1, 0) }), QL_LEAVE_BY_RECEIPT);
	assert_int_equal(about_seal((struct seal){ AT(1, 2) }), QL_LEAVE_BY_RECEIPT);
	assert_int_equal(about_seal((struct seal){ AT(1, 3) }), QL_LEAVE_REFUSED);
	assert_int_equal(about_seal((struct seal){ AT(2, 0) }), QL_LEAVE_REFUSED);
	start(LOG({ AT(1, 0), .unproven = 99 }, { AT(1, 1) }, { AT(1, 2) }),
	      AUDIT(PARTIAL, .receipt = &receipt));
	assert_int_equal(about_seal((struct seal){ AT(1, 0) }), QL_LEAVE_BY_POLICY);
	assert_int_equal(about_seal((struct seal){ AT(1, 1) }), QL_LEAVE_REFUSED);
}

TEST(test_what_cannot_be_remembered_keeps_the_gate_shut)
{
	const struct log *log = LOG(ORIGIN, { AT(1, 0) });
	const struct receipt receipt = accept_all(log, AUDIT(LIVE));
	const struct ql_break leftover = { .kinds = QL_BREAK_LEFTOVER };
	const struct receipt bare = bare_receipt(&log->seals[1]);
	unsigned int call = 0;
	bool is_open;

	do {
		failing_call = ++call;
		is_open = opens_since(log, receipt);
		assert_int_equal(is_open, failing_call > 0);
	} while (!is_open);
	failing_call = 0;
	assert_true(call > 4);

	start(LOG(ORIGIN, { AT(0, 1) }, { AT(0, 2) }), AUDIT(LIVE, .receipt = &bare));
	assert_int_equal(gate.root_count, 1);
	for (unsigned int i = 0; i < QL_BREAKS_MAX; i++)
		ql_gate_break(&gate, 0, &leftover);
	assert_true(opens_now());
	ql_gate_break(&gate, 0, &leftover);
	assert_false(opens_now());
}

static int free_gate(__attribute__((unused)) void **state)
{
	ql_gate_free(&gate);
	return 0;
}

int run_rule_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_gate_that_was_not_told_all_stays_shut),
		cmocka_unit_test(test_every_file_and_every_byte_is_accounted_for),
		cmocka_unit_test(test_a_tail_follows_a_running_signer_in_its_own_file),
		cmocka_unit_test(test_what_may_precede_the_first_seal),
		cmocka_unit_test(test_a_log_that_starts_behind_the_receipt),
		cmocka_unit_test(test_only_the_newest_of_several_receipts_and_witnesses_counts),
		cmocka_unit_test(test_other_proofs_of_the_ends),
		cmocka_unit_test(test_a_bare_receipt_allows_what_a_crash_leaves),
		cmocka_unit_test(test_a_bare_receipt_allows_one_short_segment_for_each_fault),
		cmocka_unit_test(test_a_bare_receipt_gets_a_list_for_what_was_read),
		cmocka_unit_test(test_a_listed_break_outlasts_the_rotation_of_its_start),
		cmocka_unit_test(test_the_next_receipt_keeps_each_break_once_unless_it_was_mended),
		cmocka_unit_test(test_absent_seals_and_second_roots_are_accepted_as_they_were),
		cmocka_unit_test(test_two_logs_may_have_the_same_numbers),
		cmocka_unit_test(test_roots_are_counted_in_any_order),
		cmocka_unit_test(test_only_a_rise_of_the_dropped_counter_is_a_break),
		cmocka_unit_test(test_no_receipt_is_not_a_receipt_of_zeros),
		cmocka_unit_test(test_a_break_that_a_source_found),
		cmocka_unit_test(test_a_file_may_go_once_it_was_audited),
		cmocka_unit_test(test_the_answer_about_a_seal_is_that_of_the_latest_break),
		cmocka_unit_test(test_what_cannot_be_remembered_keeps_the_gate_shut),
	};

	return cmocka_run_group_tests_name("rules", tests, NULL, free_gate);
}
