// SPDX-License-Identifier: MIT
#include "verifier/audit/repeats.h"

#include <libaudit.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/node.h"
#include "verifier/audit/words.h"
#include "verifier/result/ledger.h"

#define RING_EVENTS (2 * (uint64_t)QL_EVENTS_BACK)
#define MATCHES_MAX 1000U
#define FILTER_BITS 16
#define STAMP_AT (sizeof("audit(") - 1)
#define STAMP_WORDS 3
#define STAMP_END (STAMP_AT + STAMP_WORDS * sizeof(uint64_t))
#define MIXER 0x9e3779b97f4a7c15U

/* What a signed record says of its event. It is kept in the low bits of the event's number. */
enum part {
	SOME_OF_IT,
	END_OF_IT, /* a PROCTITLE: the kernel writes it last */
	ALL_OF_IT, /* a message from user space */
	PART_MASK,
	NOTHING_NEW, /* it always comes with a PROCTITLE */
};

struct ql_suspect {
	uint64_t event;
	uint64_t events_before;
	struct ql_stamp stamp;
	struct ql_origin origin;
	struct ql_node *node;
	bool is_record;
	bool is_ending;
	bool shares_stamp;
	bool is_repeat;
};

static inline enum part part_of(uint16_t type)
{
	const uint64_t usual =
		1U << (AUDIT_SYSCALL - AUDIT_SYSCALL) | 1U << (AUDIT_PATH - AUDIT_SYSCALL) |
		1U << (AUDIT_SOCKADDR - AUDIT_SYSCALL) | 1U << (AUDIT_CWD - AUDIT_SYSCALL) |
		1U << (AUDIT_EXECVE - AUDIT_SYSCALL);
	unsigned int number = type - (unsigned int)AUDIT_SYSCALL;

	if (number < 64 && usual >> number & 1)
		return NOTHING_NEW;
	if (type == AUDIT_PROCTITLE)
		return END_OF_IT;
	if (type == AUDIT_USER || (type >= AUDIT_FIRST_USER_MSG && type <= AUDIT_LAST_USER_MSG) ||
	    (type >= AUDIT_FIRST_USER_MSG2 && type <= AUDIT_LAST_USER_MSG2))
		return ALL_OF_IT;
	return SOME_OF_IT;
}

static inline uint64_t word_at(const uint8_t *text)
{
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return le64toh(word);
}

/* Keeps the bytes before the first ")". */
static inline uint64_t until_parenthesis(uint64_t word)
{
	const uint64_t ones = UINT64_MAX / 0xff, other = word ^ ones * ')';
	uint64_t found = (other - ones) & ~other & ones * 0x80;

	return word & (((found & -found) >> 7) - 1);
}

/* Of a stamp's first bytes, without parsing them: this runs for each signed event. */
static inline uint64_t event_in(const struct ql_node *node, const uint8_t *text)
{
	uint64_t event = (word_at(text + STAMP_AT) ^ (uintptr_t)node) * MIXER;

	event = ((event ^ event >> 32) + word_at(text + STAMP_AT + 8)) * MIXER;
	event = ((event ^ event >> 32) + until_parenthesis(word_at(text + STAMP_AT + 16))) * MIXER;
	return event & ~(uint64_t)PART_MASK;
}

/* As the kernel writes it, however the line spells it. */
static uint64_t event_at(const struct ql_node *node, const struct ql_stamp *stamp)
{
	char text[QL_STAMP_MAX + STAMP_END] = { 0 };

	snprintf(text, QL_STAMP_MAX, "audit(%llu.%03u:%u", (unsigned long long)(stamp->time / 1000),
		 (unsigned int)(stamp->time % 1000), (unsigned int)stamp->serial);
	return event_in(node, (const uint8_t *)text);
}

static inline uint64_t event_of_signed(const struct ql_node *node, const struct ql_record *record)
{
	struct ql_stamp stamp;

	/* With ten digits of seconds, the ")" can only be in the last word. */
	if (record->length >= STAMP_END && record->text[STAMP_AT + 10] == '.')
		return event_in(node, record->text);
	return ql_stamp_parse(record->text, record->length, &stamp) ? event_at(node, &stamp) : 0;
}

static int compare_suspects(const void *left, const void *right)
{
	const struct ql_suspect *a = left, *b = right;

	if (a->event != b->event)
		return a->event < b->event ? -1 : 1;
	return (a->events_before > b->events_before) - (a->events_before < b->events_before);
}

/*
 * Rotation, or a stream that opens, can split an event, so that its first records are honestly
 * unsigned. Nothing can honestly follow its end, be a second end, or join a user's message.
 */
static void weigh(struct ql_suspect *suspect, uint64_t number, enum part part)
{
	bool follows = suspect->events_before > number;

	suspect->is_repeat |=
		part == ALL_OF_IT ||
		(part == END_OF_IT && (follows || suspect->is_ending || !suspect->is_record));
	suspect->shares_stamp |= suspect->is_repeat || !suspect->is_record;
}

static void look_up(struct ql_repeats *repeats, uint64_t number, uint64_t entry)
{
	const uint64_t event = entry & ~(uint64_t)PART_MASK;
	size_t low = 0, high = repeats->suspect_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (repeats->suspects[middle].event < event)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < repeats->suspect_count && repeats->suspects[low].event == event; low++)
		weigh(&repeats->suspects[low], number, (enum part)(entry & PART_MASK));
}

static void compare(struct ql_repeats *repeats)
{
	uint64_t filter[(1U << FILTER_BITS) / 64] = { 0 };
	const uint64_t end = repeats->event_count;

	if (!repeats->suspect_count || !end)
		return;
	qsort(repeats->suspects, repeats->suspect_count, sizeof(*repeats->suspects),
	      compare_suspects);
	for (size_t i = 0; i < repeats->suspect_count; i++) {
		uint64_t bit = repeats->suspects[i].event >> (64 - FILTER_BITS);

		filter[bit / 64] |= 1ULL << bit % 64;
	}
	for (uint64_t number = end - QL_MIN(end, RING_EVENTS); number < end; number++) {
		uint64_t entry = repeats->events[number % RING_EVENTS];
		uint64_t bit = entry >> (64 - FILTER_BITS);

		if (filter[bit / 64] >> bit % 64 & 1)
			look_up(repeats, number, entry);
	}
}

void ql_repeats_add_signed(struct ql_repeats *repeats, const struct ql_node *node,
			   const struct ql_record *records, size_t count)
{
	uint64_t *events = repeats->events, next = repeats->event_count;

	if (!events && !(events = repeats->events = malloc(RING_EVENTS * sizeof(*events)))) {
		ql_ledger_no_memory(repeats->session->result);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const struct ql_record *record = &records[i];
		enum part part = part_of(record->type);

		if (part == NOTHING_NEW)
			continue;
		events[next++ % RING_EVENTS] = event_of_signed(node, record) | part;
		if (__builtin_expect(next % QL_EVENTS_BACK == 0, 0)) {
			repeats->event_count = next;
			compare(repeats);
		}
	}
	repeats->event_count = next;
}

static int compare_lines(const void *left, const void *right)
{
	const struct ql_suspect *a = left, *b = right;

	if (a->origin.input != b->origin.input)
		return a->origin.input < b->origin.input ? -1 : 1;
	return (a->origin.line > b->origin.line) - (a->origin.line < b->origin.line);
}

/* Neighbours make one finding. */
struct run {
	const struct ql_node *node;
	enum ql_leave leave;
	struct ql_extent lines;
};

static void end_run(struct ql_result *result, struct run *run)
{
	if (run->lines.count)
		ql_report(result,
			  (struct ql_finding){ .kind = QL_UNSEALED,
					       .cause = QL_CAUSE_REPEATED_STAMP,
					       .host = run->node->seal.stream->enrolment->host,
					       .node = run->node->name,
					       .place = run->lines.place,
					       .found = run->lines.count },
			  run->leave);
	run->lines.count = 0;
}

/* Repeats go to the gate one by one, since rotation takes them away one by one. */
static void report(struct ql_session *session, const struct ql_suspect *suspect, struct run *run)
{
	const uint64_t stamp[] = { htole64(suspect->stamp.time), htole64(suspect->stamp.serial) };
	const struct ql_break repeat = ql_break_of(QL_BREAK_REPEAT, 1, stamp, sizeof(stamp));
	enum ql_leave leave =
		ql_gate_break(&session->gate, suspect->node->seal.stream->enrolment->host, &repeat);

	if (run->node != suspect->node || run->leave != leave)
		end_run(session->result, run);
	run->node = suspect->node;
	run->leave = leave;
	ql_extent_add(&run->lines, &suspect->origin, suspect->stamp.time);
}

static void keep_match(struct ql_repeats *repeats, const struct ql_suspect *suspect)
{
	struct ql_suspect *matches = NULL;

	suspect->node->shared_stamps++;
	if (repeats->match_count < MATCHES_MAX)
		matches = ql_array_grow(repeats->matches, repeats->match_count, sizeof(*matches));
	if (!matches)
		return;
	repeats->matches = matches;
	matches[repeats->match_count++] = *suspect;
}

static void release(struct ql_repeats *repeats)
{
	struct run run = { 0 };
	size_t count = 0;

	compare(repeats);
	for (size_t i = 0; i < repeats->suspect_count; i++)
		if (repeats->suspects[i].shares_stamp && repeats->suspects[i].node->seal.stream)
			repeats->suspects[count++] = repeats->suspects[i];
	if (count)
		qsort(repeats->suspects, count, sizeof(*repeats->suspects), compare_lines);
	for (size_t i = 0; i < count; i++) {
		keep_match(repeats, &repeats->suspects[i]);
		if (repeats->suspects[i].is_repeat)
			report(repeats->session, &repeats->suspects[i], &run);
	}
	end_run(repeats->session->result, &run);
	repeats->suspect_count = 0;
}

void ql_repeats_add_unsigned(struct ql_repeats *repeats, struct ql_node *node,
			     const struct ql_record *line, const struct ql_origin *origin,
			     bool is_record)
{
	enum part part = part_of(line->type);
	struct ql_suspect suspect = { .events_before = repeats->event_count,
				      .origin = *origin,
				      .node = node,
				      .is_record = is_record,
				      .is_ending = part == END_OF_IT || part == ALL_OF_IT };
	struct ql_suspect *last;

	if (!ql_stamp_parse(line->text, line->length, &suspect.stamp))
		return;
	last = repeats->suspect_count ? &repeats->suspects[repeats->suspect_count - 1] : NULL;
	if (last && last->node == node && last->is_record == is_record &&
	    last->events_before == suspect.events_before &&
	    memcmp(&last->stamp, &suspect.stamp, sizeof(suspect.stamp)) == 0) {
		last->is_ending |= suspect.is_ending;
		return;
	}
	if (repeats->suspect_count == QL_SUSPECTS_MAX)
		release(repeats);
	if (!repeats->suspects)
		repeats->suspects = reallocarray(NULL, QL_SUSPECTS_MAX, sizeof(suspect));
	if (!repeats->suspects) {
		ql_ledger_no_memory(repeats->session->result);
		return;
	}
	suspect.event = event_at(node, &suspect.stamp);
	repeats->suspects[repeats->suspect_count++] = suspect;
}

static bool lies_in(const struct ql_origin *line, const struct ql_place *place)
{
	return (line->input > place->start_input ||
		(line->input == place->start_input && line->line >= place->start_line)) &&
	       (line->input < place->input ||
		(line->input == place->input && line->line <= place->last_line));
}

/* Of two ranges that hold a line, the one that was listed first lies inside the other. */
static void flag_range(struct ql_result *result, const struct ql_suspect *match)
{
	for (size_t i = 0; i < result->uncovered_range_count; i++) {
		struct ql_uncovered *range = &result->uncovered_ranges[i];

		if (range->node == match->node->name && lies_in(&match->origin, &range->place)) {
			range->shares_stamp = true;
			return;
		}
	}
}

void ql_repeats_conclude(struct ql_repeats *repeats)
{
	release(repeats);
	for (size_t i = 0; i < repeats->match_count; i++)
		flag_range(repeats->session->result, &repeats->matches[i]);
}

void ql_repeats_free(struct ql_repeats *repeats)
{
	free(repeats->events);
	free(repeats->suspects);
	free(repeats->matches);
}
