// SPDX-License-Identifier: MIT
/*
 * The real gate against a small world: 2 enrolments, 3 streams, 3 segments and 2 roots. The oracle
 * shares no rule with the gate. It plays every history that an honest signer can have there, and
 * keeps each stretch of each. A log is whole if it is one of those stretches.
 */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/gate/support.h"

#define ENROLMENTS 2
#define STREAMS 3
#define SEGMENTS 3
#define ROOTS 2
#define SEALS (ENROLMENTS * STREAMS * SEGMENTS * ROOTS * 2) /* each may close or not */
#define EXCERPTS_MAX 1024

typedef void visit_fn(const struct log *log, void *context);

static void *whole_stretches;
/* Which root is called 0 makes no difference, so edits start from stretches of that one. */
static struct log excerpts[EXCERPTS_MAX];
static size_t excerpt_count;
static uint64_t opened, shut;

static struct seal seal_number(unsigned int number)
{
	return (struct seal){ .closes = number % 2,
			      .root = number / 2 % ROOTS,
			      .segment = number / 2 / ROOTS % SEGMENTS,
			      .stream = number / 2 / ROOTS / SEGMENTS % STREAMS,
			      .enrolment = (uint8_t)(number / 2 / ROOTS / SEGMENTS / STREAMS) };
}

static void spell(const struct log *log, char text[SEALS_MAX + 1])
{
	for (size_t i = 0; i < log->count; i++) {
		const struct seal *seal = &log->seals[i];
		int place = (seal->enrolment * STREAMS + seal->stream) * SEGMENTS + seal->segment;

		text[i] = (char)('0' + (place * ROOTS + seal->root) * 2 + seal->closes);
	}
	text[log->count] = '\0';
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

static bool is_stretch(const struct log *log)
{
	char text[SEALS_MAX + 1];

	spell(log, text);
	return tfind(text, &whole_stretches, compare_texts);
}

static void keep_endings(const struct log *history)
{
	for (size_t first = 0; first < history->count; first++) {
		struct log stretch = { .count = history->count - first };
		char text[SEALS_MAX + 1];
		bool has_other_root = false;

		memcpy(stretch.seals, history->seals + first, stretch.count * sizeof(struct seal));
		if (is_stretch(&stretch))
			continue;
		spell(&stretch, text);
		assert_non_null(tsearch(strdup(text), &whole_stretches, compare_texts));
		for (size_t i = 0; i < stretch.count; i++)
			has_other_root |= stretch.seals[i].root;
		assert_true(excerpt_count < EXCERPTS_MAX);
		if (!has_other_root)
			excerpts[excerpt_count++] = stretch;
	}
}

/* The signer makes this seal, and then goes on in its stream or closes it. */
// NOLINTNEXTLINE(misc-no-recursion): a history has nine seals at most
static void play(struct log history, struct seal next)
{
	struct seal *made = &history.seals[history.count++];

	*made = next;
	keep_endings(&history);
	if (++next.segment < SEGMENTS)
		play(history, next);
	made->closes = true;
	keep_endings(&history);
	next.segment = 0;
	next.stream++;
	for (next.root = 0; next.stream < STREAMS && next.root < ROOTS; next.root++)
		play(history, next);
}

static int play_all(void **state)
{
	(void)state;
	for (uint8_t enrolment = 0; enrolment < ENROLMENTS; enrolment++)
		for (uint8_t root = 0; root < ROOTS; root++)
			play((struct log){ 0 }, (struct seal){ enrolment, .root = root });
	return 0;
}

static int forget_all(void **state)
{
	(void)state;
	tdestroy(whole_stretches, free);
	return 0;
}

/* Where docs/verdicts.md lets unsigned records lie. */
static bool is_clean(const struct log *log, size_t i)
{
	const struct seal *seal = &log->seals[i];

	if (i)
		return !seal->is_unsound && !seal->dropped &&
		       seal->unproven <= (log->seals[i - 1].closes ? AFTER_CLOSE : 0);
	if (seal->dropped && !seal->segment)
		return false;
	return seal->unproven < RECORDS || (!seal->is_unsound && !seal->segment);
}

static bool is_whole_excerpt(const struct log *log)
{
	for (size_t i = 0; i < log->count; i++)
		if (!is_clean(log, i))
			return false;
	return is_stretch(log);
}

static void expect(bool is_open, bool must_be, const struct log *log)
{
	char text[SEALS_MAX + 1];

	opened += is_open;
	shut += !is_open;
	if (is_open == must_be)
		return;
	spell(log, text);
	fail_msg("the gate %s for the seals %s", is_open ? "opens" : "stays shut", text);
}

static void tell_counts(void)
{
	print_message("%llu audits opened the gate, and %llu did not\n", (unsigned long long)opened,
		      (unsigned long long)shut);
	assert_true(opened && shut);
	opened = shut = 0;
}

static struct log spliced(struct log log, size_t at, size_t removed, const struct seal *added)
{
	size_t count = added ? 1 : 0;

	memmove(log.seals + at + count, log.seals + at + removed,
		(log.count - at - removed) * sizeof(struct seal));
	if (added)
		log.seals[at] = *added;
	log.count += count - removed;
	return log;
}

static void visit_copy(struct log log, visit_fn *visit, void *context)
{
	visit(&log, context);
}

static void each_change_of_records(const struct log *log, size_t at, visit_fn *visit, void *context)
{
	static const uint32_t counts[] = {
		0, 1, RECORDS - 1, RECORDS, AFTER_CLOSE, AFTER_CLOSE + 1
	};
	struct seal seal = log->seals[at];

	for (unsigned int i = 0; i < 8 * QL_COUNT(counts); i++) {
		seal.is_unsound = i & 1;
		seal.dropped = i >> 1 & 1;
		seal.unproven = counts[i / 8];
		seal.text = seal.unproven ? 1 + (i >> 2 & 1) : 0;
		visit_copy(spliced(*log, at, 1, &seal), visit, context);
	}
}

/* Any run of seals removed; any seal added, put in another's place or moved; any records changed. */
static void each_edit(const struct log *log, visit_fn *visit, void *context)
{
	for (size_t at = 0; at <= log->count; at++) {
		for (unsigned int number = 0; number < SEALS; number++) {
			const struct seal seal = seal_number(number);

			visit_copy(spliced(*log, at, 0, &seal), visit, context);
			if (at < log->count)
				visit_copy(spliced(*log, at, 1, &seal), visit, context);
		}
		for (size_t end = at + 1; end <= log->count; end++) {
			visit_copy(spliced(*log, at, end - at, NULL), visit, context);
			visit_copy(spliced(spliced(*log, at, 1, NULL), end - 1, 0, &log->seals[at]),
				   visit, context);
		}
		if (at < log->count)
			each_change_of_records(log, at, visit, context);
	}
}

static void check_excerpt(const struct log *log, void *context)
{
	(void)context;
	expect(opens(log, &(struct audit){ PARTIAL }), is_whole_excerpt(log), log);
}

static void test_every_edit_of_every_whole_log(void **state)
{
	(void)state;
	for (size_t i = 0; i < excerpt_count; i++)
		each_edit(&excerpts[i], check_excerpt, NULL);
	tell_counts();
}

static void test_every_log_of_three_seals(void **state)
{
	(void)state;
	for (unsigned int all = 0; all < SEALS * SEALS * SEALS; all++)
		check_excerpt(
			&(struct log){ { seal_number(all % SEALS), seal_number(all / SEALS % SEALS),
					 seal_number(all / SEALS / SEALS) },
				       3 },
			NULL);
	tell_counts();
}

static bool are_clones(const struct seal *a, const struct seal *b)
{
	return a && b && a->enrolment == b->enrolment && a->stream == b->stream &&
	       a->root != b->root;
}

static bool agrees_with(const struct log *log, const struct seal *attested)
{
	if (!attested)
		return true;
	for (size_t i = 0; i < log->count; i++)
		if (are_clones(&log->seals[i], attested))
			return false;
	return holds(log, attested) ||
	       memcmp(attested, &log->seals[0], offsetof(struct seal, root)) < 0;
}

static bool has_start(const struct log *log, const struct seal *receipt)
{
	const struct seal *first = &log->seals[0];
	struct log resumed;

	if (!first->enrolment && !first->stream && !first->segment)
		return true;
	if (!receipt)
		return false;
	resumed = spliced(*log, 0, 0, receipt);
	return holds(log, receipt) || is_stretch(&resumed);
}

static void check_evidence(struct log log, const struct receipt *receipt,
			   const struct seal *witness)
{
	const struct seal *seal = receipt ? &receipt->seal : NULL;
	const bool agrees =
		agrees_with(&log, seal) && agrees_with(&log, witness) && !are_clones(seal, witness);
	const bool starts = agrees && has_start(&log, seal);
	struct audit audit = { PARTIAL, .receipt = receipt, .witness = witness };

	expect(opens(&log, &audit), agrees, &log);
	audit.policy.allows_open_start = false;
	expect(opens(&log, &audit), starts, &log);
	audit.policy.allows_open_end = false;
	expect(opens(&log, &audit), starts && witness && holds(&log, witness), &log);
	if (!starts)
		return;
	audit.policy.needs_answer = audit.policy.allows_open_end = true;
	expect(opens(&log, &audit), false, &log);
	log.seals[log.count / 2].answers = true;
	expect(opens(&log, &audit), true, &log);
}

static void test_every_receipt_and_witness_beside_every_whole_log(void **state)
{
	(void)state;
	for (size_t i = 0; i < excerpt_count; i++) {
		for (unsigned int r = 0; r <= SEALS; r++) {
			const struct receipt receipt = { .seal = seal_number(r) };

			for (unsigned int w = 0; w <= SEALS; w++) {
				const struct seal witness = seal_number(w);

				check_evidence(excerpts[i], r < SEALS ? &receipt : NULL,
					       w < SEALS ? &witness : NULL);
			}
		}
	}
	tell_counts();
}

struct accepted {
	const struct log *log;
	struct receipt receipt;
};

/* Seal number i, with its records, behind the newest seal before it. */
static struct log step_to(const struct log *log, size_t i)
{
	struct log step = { { log->seals[0], log->seals[i] }, 2 };

	for (size_t j = 1; j < i; j++)
		if (memcmp(&log->seals[j], step.seals, offsetof(struct seal, root)) > 0)
			step.seals[0] = log->seals[j];
	return step;
}

static bool is_known_step(const struct log *step, const struct log *accepted)
{
	const struct seal *seal = &step->seals[1];
	struct log plain = *step;

	/* A counter that stays where it was is no news. */
	if (step->seals[0].dropped && step->seals[0].stream == seal->stream)
		plain.seals[1].dropped = 0;
	if (is_stretch(&plain) && is_clean(&plain, 1))
		return true;
	for (size_t i = 1; i < accepted->count; i++) {
		const struct log known = step_to(accepted, i);
		const struct seal *same = &known.seals[1];

		if (!memcmp(known.seals, step->seals, offsetof(struct seal, root)) &&
		    !memcmp(same, seal, offsetof(struct seal, root)) &&
		    same->is_unsound == seal->is_unsound && same->unproven == seal->unproven &&
		    same->text == seal->text)
			return true;
	}
	return false;
}

static void check_later_edit(const struct log *log, void *context)
{
	const struct accepted *accepted = context;
	const bool is_open = opens(log, &(struct audit){ PARTIAL, .receipt = &accepted->receipt });
	bool is_known = true;

	for (size_t i = 1; is_open && i < log->count; i++) {
		const struct log step = step_to(log, i);

		is_known &= is_known_step(&step, accepted->log);
	}
	expect(is_open, is_open && is_known, log);
}

static void check_acceptance(const struct log *log, void *context)
{
	struct accepted accepted = { .log = log };

	if (!log->count)
		return;
	accepted.receipt = accept_all(log, &(struct audit){ LIVE });
	expect(opens(log, &(struct audit){ LIVE, .receipt = &accepted.receipt }), true, log);
	if (context)
		each_edit(log, check_later_edit, &accepted);
}

static void test_a_receipt_opens_for_all_that_it_accepted(void **state)
{
	(void)state;
	for (size_t i = 0; i < excerpt_count; i++)
		each_edit(&excerpts[i], check_acceptance, NULL);
	assert_true(opened);
	opened = 0;
}

static void test_a_receipt_accepts_no_other_break(void **state)
{
	const struct log log = { { { .segment = 0 },
				   { .segment = 1, .closes = true },
				   { .stream = 1 },
				   { .stream = 1, .segment = 1, .closes = true },
				   { .stream = 2 } },
				 5 };

	each_edit(&log, check_acceptance, state);
	tell_counts();
}

int run_model_tests(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_edit_of_every_whole_log),
		cmocka_unit_test(test_every_log_of_three_seals),
		cmocka_unit_test(test_a_receipt_opens_for_all_that_it_accepted),
		cmocka_unit_test(test_a_receipt_accepts_no_other_break),
		cmocka_unit_test(test_every_receipt_and_witness_beside_every_whole_log),
	};

	return cmocka_run_group_tests_name("model", tests, play_all, forget_all);
}
