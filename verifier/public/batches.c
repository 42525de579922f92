// SPDX-License-Identifier: MIT
#include "verifier/public/batches.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"

#define CANDIDATES_MAX 32U
#define UNPLACED_MAX 256U
#define CUT_OFF_MAX 65536U /* batches that a copy may lack */
#define SEARCH_FREE (1LL << 28)
#define SEARCH_PER_BATCH 4
#define ALL UINT64_MAX

void ql_claim_of(const struct ql_public_seal *seal, const char *text, size_t length,
		 struct ql_claim *claim)
{
	*claim = (struct ql_claim){
		.seal = { .segment = seal->link.segment,
			  .records = seal->records,
			  .why = seal->why,
			  .dropped = seal->lost },
		.text = { .text = (const uint8_t *)text, .length = (uint32_t)length },
	};
	memcpy(claim->seal.nonce, seal->nonce, sizeof(seal->nonce));
}

bool ql_is_later(const struct ql_link *a, const struct ql_link *b)
{
	return a->stream != b->stream ? a->stream > b->stream : a->segment > b->segment;
}

void ql_batches_start(struct ql_batches *batches)
{
	batches->wanted = QL_NONE;
	batches->mark.line = 1;
	batches->search_left = SEARCH_FREE;
}

void ql_batches_free(struct ql_batches *batches)
{
	free(batches->unplaced);
}

static struct ql_text *current(const struct ql_batches *batches)
{
	return &batches->files->texts[batches->text];
}

/* What the session is told about one seal. */
struct outcome {
	struct ql_place place;
	enum ql_span_state state;
	bool has_damage;
	enum ql_kind kind;
	enum ql_cause cause;
	uint64_t expected, found;
	bool is_found; /* its batch was checked, and lies at the mark */
};

/* The mark, or where there is no log, the seal's own line. */
static struct ql_place place_of(const struct ql_batches *batches, const struct ql_heard *heard)
{
	if (batches->text == batches->files->text_count)
		return ql_place_at(&heard->origin, 0);
	return ql_text_place(current(batches), batches->mark, batches->mark, false);
}

static void submit(const struct ql_batches *batches, const struct ql_heard *heard,
		   struct outcome outcome)
{
	const struct ql_public_seal *seal = &heard->seal;
	struct ql_session *session = batches->desk->session;
	char text[QL_ENTRY_MAX];
	struct ql_claim claim;
	struct ql_segment segment = {
		.claim = &claim,
		.seal = { .stream = heard->stream,
			  .segment = seal->link.segment,
			  .closes = seal->why == QL_WHY_CLOSE },
		.is_sound = outcome.is_found || !seal->bytes,
		.size = outcome.is_found ? seal->bytes : 0,
		.whole = true,
		.state = outcome.state,
		.records = outcome.state == QL_SPAN_UNPROVEN ? 0 : seal->records,
		.damage_count = outcome.has_damage,
	};
	struct ql_finding *finding = &segment.damages[0].finding;

	/* A search that was cut short would accuse records that it never checked. */
	if (session->result->stopped_early)
		return;
	ql_claim_of(seal, text, (size_t)(ql_put_public_seal(text, seal) - text), &claim);
	outcome.place.first_time = outcome.place.last_time = seal->time;
	segment.place = segment.seal.place = outcome.place;
	*finding = ql_finding_at(outcome.kind, outcome.cause, &segment.seal);
	finding->expected = outcome.expected;
	finding->found = outcome.found;
	ql_gatherer_move(batches->desk->gatherer, &segment.before);
	ql_session_add(session, &segment);
	session->result->inputs[heard->origin.input].genuine_seals++;
}

static struct outcome damage_of(uint64_t expected, uint64_t found, struct ql_place place)
{
	struct outcome outcome = {
		place, QL_SPAN_DAMAGED, true, QL_ALTERED, QL_CAUSE_SUM, expected, found, false,
	};

	if (found != expected) {
		outcome.kind = found < expected ? QL_MISSING : QL_INSERTED;
		outcome.cause = found < expected ? QL_CAUSE_FEWER_RECORDS : QL_CAUSE_EXTRA_RECORDS;
	}
	return outcome;
}

static uint64_t unplaced_records(const struct ql_batches *batches)
{
	uint64_t records = 0;

	for (size_t i = 0; i < batches->unplaced_count; i++)
		records += batches->unplaced[i].seal.records;
	return records;
}

/* The bytes from the mark to end, or their first records, are what is left of those batches. */
static struct outcome pass_remains(struct ql_batches *batches, uint64_t end, uint64_t most)
{
	struct ql_extent remains = { .place = ql_place_at(&batches->unplaced[0].origin, 0) };

	if (batches->wanted != QL_NONE)
		remains = ql_text_pass(batches->desk, current(batches), &batches->mark, end, most);
	batches->desk->session->result->damaged += remains.count;
	batches->is_mid_line = false;
	return damage_of(unplaced_records(batches), remains.count, remains.place);
}

/* The first of them bears the finding, if there is one. */
static void submit_unplaced(struct ql_batches *batches, struct outcome outcome)
{
	for (size_t i = 0; i < batches->unplaced_count; i++) {
		submit(batches, &batches->unplaced[i], outcome);
		outcome.has_damage = false;
	}
	batches->unplaced_count = 0;
}

static void settle_unplaced(struct ql_batches *batches, uint64_t end, uint64_t most)
{
	if (batches->unplaced_count)
		submit_unplaced(batches, pass_remains(batches, end, most));
}

/* Whether the file ends before the first batch that was not found does. */
static bool is_cut_off(const struct ql_batches *batches)
{
	const struct ql_public_seal *first;
	uint64_t start;

	if (!batches->unplaced_count || batches->wanted == QL_NONE)
		return false;
	first = &batches->unplaced->seal;
	start = QL_MAX(batches->mark.offset, first->at + batches->shift);
	return start > current(batches)->file.end ||
	       current(batches)->file.end - start < first->bytes;
}

static void pass_to(struct ql_batches *batches, uint64_t offset)
{
	struct ql_extent passed =
		ql_text_pass(batches->desk, current(batches), &batches->mark, offset, ALL);

	batches->is_mid_line &= !passed.count;
	ql_extent_join(&batches->stray, &passed);
}

static void pass_to_text(struct ql_batches *batches, size_t text)
{
	for (; batches->text < text; batches->text++) {
		struct ql_input *inputs = batches->desk->session->result->inputs;

		pass_to(batches, ALL);
		inputs[current(batches)->input].lines = batches->mark.line - 1;
		ql_session_file_read(batches->desk->session, current(batches)->input,
				     current(batches)->file.end);
		ql_text_drop_index(current(batches));
		batches->mark = (struct ql_mark){ .line = 1 };
		batches->is_mid_line = false;
	}
}

static void report_stray(struct ql_batches *batches, enum ql_uncovered_reason reason)
{
	ql_session_uncovered(batches->desk->session, batches->newest.stream ? 0 : QL_NONE, reason,
			     &batches->stray);
	batches->stray.count = 0;
}

static void report_stray_before_batch(struct ql_batches *batches)
{
	if (!batches->has_batch)
		report_stray(batches, QL_UNCOVERED_BEFORE_START);
	else
		report_stray(batches, batches->lacks_seals ? QL_UNCOVERED_SEAL_ABSENT :
							     QL_UNCOVERED_BETWEEN_STREAMS);
}

static void enter_file(struct ql_batches *batches, uint64_t file)
{
	settle_unplaced(batches, ALL, ALL);
	/* The signer has left that file, so nothing more of it can be the live tail. */
	if (batches->wanted != QL_NONE && ql_public_files_text_of(batches->files, file) == QL_NONE)
		pass_to_text(batches, batches->wanted + 1);
	batches->shift = 0;
	batches->wanted = ql_public_files_text_of(batches->files, file);
	if (batches->wanted < batches->text)
		batches->wanted = QL_NONE;
	if (batches->wanted != QL_NONE)
		pass_to_text(batches, batches->wanted);
}

static void follow_sequence(struct ql_batches *batches, const struct ql_heard *heard)
{
	const struct ql_public_seal *before = &batches->newest.seal, *seal = &heard->seal;
	bool goes_on = heard->stream == batches->newest.stream;

	batches->lacks_seals |= seal->link.segment != (goes_on ? before->link.segment + 1 : 0);
	batches->is_unbroken &= goes_on && !batches->lacks_seals && seal->lost == before->lost;
	if (!batches->newest.stream || seal->file != before->file)
		enter_file(batches, seal->file);
	batches->newest = *heard;
}

/* The signer's word that the file before was emptied, or copied before it was complete. */
static bool tells_of_cut(const struct ql_batches *batches, const struct ql_heard *heard)
{
	const struct ql_public_seal *before = &batches->newest.seal, *seal = &heard->seal;

	if (seal->records || seal->file == before->file)
		return false;
	return heard->stream == batches->newest.stream ? seal->why == QL_WHY_FULL :
							 seal->why == QL_WHY_OPEN && seal->lost;
}

/* This seal bears the finding, so that no receipt from before the cut accepts it. */
static void add_cut(struct ql_batches *batches, const struct ql_heard *heard)
{
	const struct ql_public_seal *last = &batches->newest.seal;
	struct outcome loss = pass_remains(batches, ALL, ALL);

	loss.expected = last->at + last->bytes;
	loss.found = current(batches)->file.end;
	loss.has_damage = false;
	submit_unplaced(batches, loss);
	batches->is_unbroken = false;
	follow_sequence(batches, heard);
	loss.has_damage = true;
	loss.kind = QL_LOST;
	loss.cause = QL_CAUSE_ENDS_EARLY;
	submit(batches, heard, loss);
}

static void keep_unplaced(struct ql_batches *batches, const struct ql_heard *heard)
{
	struct ql_heard *all =
		ql_array_grow(batches->unplaced, batches->unplaced_count, sizeof(*all));

	if (!all) {
		ql_ledger_no_memory(batches->desk->session->result);
		return;
	}
	batches->unplaced = all;
	all[batches->unplaced_count++] = *heard;
	if (batches->unplaced_count >= (is_cut_off(batches) ? CUT_OFF_MAX : UNPLACED_MAX))
		settle_unplaced(batches, ALL, unplaced_records(batches));
}

/* A batch may end without an LF, which is then added when the next stream starts. */
static void pass_line_end(struct ql_batches *batches)
{
	if (!batches->is_mid_line || batches->mark.offset >= current(batches)->file.end ||
	    !ql_text_ends_line(batches->desk, current(batches), batches->mark.offset))
		return;
	batches->mark.offset++;
	batches->mark.line++;
	batches->is_mid_line = false;
	ql_gate_cover(&batches->desk->session->gate, 1);
}

/* No batch tells which file this is. It can only be the last before one that batches are in. */
static void pass_to_bare_start(struct ql_batches *batches, const struct ql_public_seal *seal)
{
	const struct ql_public_files *files = batches->files;
	size_t end = batches->text;

	while (end < files->text_count && !files->texts[end].has_volume)
		end++;
	if (end == batches->text || (!seal->at && end < files->text_count)) {
		pass_to_text(batches, end);
		return;
	}
	pass_to_text(batches, end - 1);
	pass_to(batches, seal->at);
}

/* What lies before a stream's start is unsigned. */
static void pass_to_stream(struct ql_batches *batches, const struct ql_public_seal *seal,
			   bool is_first)
{
	const uint64_t start = seal->at + batches->shift;

	if (batches->wanted != QL_NONE && start <= current(batches)->file.end) {
		if (start > batches->mark.offset)
			pass_line_end(batches);
		pass_to(batches, start);
	} else if (batches->wanted == QL_NONE && (is_first || seal->at)) {
		pass_to_bare_start(batches, seal);
	}
	report_stray_before_batch(batches);
}

static bool is_at(struct ql_batches *batches, const struct ql_public_seal *seal, uint64_t offset)
{
	const struct ql_desk *desk = batches->desk;
	enum ql_judgement judgement = ql_text_check(desk, current(batches), offset, seal);

	if (judgement == QL_CANNOT_JUDGE)
		ql_ledger_stop(desk->session->result, QL_PROBLEM_UNREADABLE,
			       &batches->desk->checker->error);
	return judgement == QL_GENUINE;
}

static bool try_entry(struct ql_batches *batches, const struct ql_public_seal *seal, size_t entry,
		      bool is_ahead, struct ql_mark *found)
{
	const struct ql_text *text = current(batches);

	if (entry >= text->indexed || text->index[entry].head != seal->head ||
	    (text->index[entry].offset >= batches->mark.offset) != is_ahead ||
	    batches->search_left <= 0)
		return false;
	*found = (struct ql_mark){ text->index[entry].offset, text->index[entry].line };
	batches->search_left -= ql_check_cost(batches->desk->checker, seal);
	return is_at(batches, seal, found->offset);
}

/* Tries the records that equal its first: those near its place, the next, then those passed. */
static bool search(struct ql_batches *batches, const struct ql_public_seal *seal,
		   struct ql_mark *found)
{
	struct ql_text *text = current(batches);
	const size_t near = ql_text_look_up(batches->desk, text, seal->head, found->offset);
	const size_t next = ql_text_look_up(batches->desk, text, seal->head, batches->mark.offset);

	batches->search_left += SEARCH_PER_BATCH * ql_check_cost(batches->desk->checker, seal);
	for (size_t i = 0; i < CANDIDATES_MAX; i++)
		if (try_entry(batches, seal, near + i, true, found) ||
		    try_entry(batches, seal, near - 1 - i, true, found))
			return true;
	if (try_entry(batches, seal, next, true, found))
		return true;
	for (size_t i = 0; i < CANDIDATES_MAX; i++)
		if (try_entry(batches, seal, next - 1 - i, false, found))
			return true;
	return false;
}

/* Sets the line only for a batch that lies before the mark. */
static bool locate(struct ql_batches *batches, const struct ql_public_seal *seal,
		   struct ql_mark *found)
{
	found->offset = seal->at + batches->shift;
	return batches->wanted != QL_NONE &&
	       ((found->offset >= batches->mark.offset && is_at(batches, seal, found->offset)) ||
		search(batches, seal, found));
}

/*
 * Whether the batch, which is in the buffer, has no other bytes joined to its first or last line.
 * Else "pay 10" could become "pay 1000". Only the pieces of an overlong line meet without an LF.
 */
static bool has_own_lines(const struct ql_batches *batches, const struct ql_public_seal *seal,
			  uint64_t offset)
{
	const struct ql_desk *desk = batches->desk;
	const uint8_t *last = memrchr(desk->buffer, '\n', seal->bytes);
	const size_t unended = seal->bytes - (last ? (size_t)(last + 1 - desk->buffer) : 0);
	const bool is_explained = batches->unplaced_count ||
				  (offset != seal->at + batches->shift && !batches->lacks_seals);
	const bool follows_batch = offset == batches->mark.offset && batches->is_mid_line;

	if (offset && !is_explained && !follows_batch &&
	    !ql_text_ends_line(desk, current(batches), offset - 1))
		return false;
	return unended % QL_PUBLIC_RECORD_MAX == 0 ||
	       ql_text_ends_line(desk, current(batches), offset + seal->bytes);
}

/* Moves over the batch, which is in the buffer. */
static struct ql_place step_over(struct ql_batches *batches, const struct ql_public_seal *seal,
				 struct ql_mark *mark)
{
	const uint8_t *at = batches->desk->buffer, *end = at + seal->bytes;
	const struct ql_mark from = *mark;

	for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		mark->line++;
	mark->offset += seal->bytes;
	return ql_text_place(current(batches), from, *mark, end[-1] == '\n');
}

static void add_moved(struct ql_batches *batches, const struct ql_heard *heard,
		      struct ql_mark found)
{
	const uint32_t records = heard->seal.records;
	struct outcome outcome =
		damage_of(records, records, step_over(batches, &heard->seal, &found));

	outcome.kind = QL_REORDERED;
	outcome.cause = QL_CAUSE_RECORD_ORDER;
	settle_unplaced(batches, ALL, unplaced_records(batches));
	submit(batches, heard, outcome);
	batches->shift = batches->mark.offset - (heard->seal.at + heard->seal.bytes);
}

/* Judges what lies between the mark and a batch at offset. Its own records are authentic. */
static struct outcome approach(struct ql_batches *batches, const struct ql_public_seal *seal,
			       uint64_t offset)
{
	const uint64_t expected = seal->at + batches->shift;
	const bool is_explained = batches->unplaced_count || batches->lacks_seals;
	struct outcome outcome = { .state = QL_SPAN_AUTHENTIC };

	settle_unplaced(batches, offset, ALL);
	pass_to(batches, offset);
	if (batches->stray.count &&
	    (batches->is_unbroken || (offset > expected && !is_explained))) {
		outcome = damage_of(seal->records, seal->records + batches->stray.count,
				    batches->stray.place);
		batches->desk->session->result->damaged += batches->stray.count;
		batches->stray.count = 0;
	} else if (offset != expected && !is_explained) {
		/* Unsigned bytes are gone, or have grown. */
		outcome = damage_of(seal->records, seal->records,
				    place_of(batches, &batches->newest));
	}
	report_stray_before_batch(batches);
	return outcome;
}

static bool add_found(struct ql_batches *batches, const struct ql_heard *heard, uint64_t offset,
		      struct ql_place *place)
{
	const struct ql_public_seal *seal = &heard->seal;
	const bool moves_on = offset != batches->mark.offset;
	struct outcome outcome = approach(batches, seal, offset);

	/* Passing over other bytes took the buffer, and the file may have changed since. */
	if (moves_on && !is_at(batches, seal, offset)) {
		submit(batches, heard,
		       damage_of(seal->records, seal->records, place_of(batches, heard)));
		return false;
	}
	*place = step_over(batches, seal, &batches->mark);
	outcome.is_found = current(batches)->has_batch = true;
	if (!outcome.has_damage)
		outcome.place = *place;
	batches->is_mid_line = batches->desk->buffer[seal->bytes - 1] != '\n';
	batches->shift = offset - seal->at;
	batches->has_batch = batches->is_unbroken = true;
	batches->lacks_seals = false;
	submit(batches, heard, outcome);
	ql_session_count(batches->desk->session, heard->stream,
			 batches->desk->session->result->verified, seal->records);
	return true;
}

/* What an excerpt has of the batch that it cut is uncovered, and its first line is no record. */
static void add_cut_short(struct ql_batches *batches, const struct ql_heard *heard)
{
	const struct ql_public_seal *seal = &heard->seal;
	struct ql_unproven *passed = &batches->desk->gatherer->so_far.unproven;

	pass_to(batches, seal->at + seal->bytes + batches->shift);
	passed->records -= passed->records > 0;
	report_stray_before_batch(batches);
	submit(batches, heard,
	       (struct outcome){ .place = place_of(batches, heard), .state = QL_SPAN_UNPROVEN });
}

bool ql_batches_precede_cut(const struct ql_batches *batches, const struct ql_public_seal *seal)
{
	const struct ql_public_files *files = batches->files;
	const size_t text = ql_public_files_text_of(files, seal->file);

	return !batches->newest.stream && files->cut_bytes &&
	       (text == QL_NONE || (!text && seal->at + seal->bytes <= files->cut_bytes));
}

bool ql_batches_add(struct ql_batches *batches, const struct ql_heard *heard,
		    struct ql_place *place)
{
	const struct ql_public_seal *seal = &heard->seal;
	const bool is_first = !batches->newest.stream;
	struct ql_mark found = { 0 };

	/* Continuity reports a seal that is repeated or out of order. */
	if (batches->newest.stream && !ql_is_later(&seal->link, &batches->newest.seal.link)) {
		settle_unplaced(batches, ALL, unplaced_records(batches));
		submit(batches, heard,
		       (struct outcome){ .place = ql_place_at(&heard->origin, 0),
					 .state = QL_SPAN_DAMAGED });
		return false;
	}
	if (tells_of_cut(batches, heard) && is_cut_off(batches)) {
		add_cut(batches, heard);
		return false;
	}
	follow_sequence(batches, heard);
	if (is_first)
		batches->shift -= batches->files->cut_bytes;
	if (is_first && !batches->wanted && seal->at < batches->files->cut_bytes) {
		add_cut_short(batches, heard);
	} else if (!seal->records && !batches->unplaced_count) {
		if (seal->why == QL_WHY_OPEN)
			pass_to_stream(batches, seal, is_first);
		submit(batches, heard, (struct outcome){ .place = place_of(batches, heard) });
	} else if (!seal->records || !locate(batches, seal, &found) ||
		   !has_own_lines(batches, seal, found.offset)) {
		keep_unplaced(batches, heard);
	} else if (found.offset < batches->mark.offset) {
		add_moved(batches, heard, found);
	} else {
		return add_found(batches, heard, found.offset, place);
	}
	return false;
}

/* Only the last seal's own file can have a tail. If no batch tells which that is, it is the last. */
static void pass_tail(struct ql_batches *batches)
{
	const size_t count = batches->files->text_count;
	const size_t own = batches->wanted == QL_NONE ? count - 1 : batches->wanted;
	const struct ql_unproven *gathered = &batches->desk->gatherer->so_far.unproven;
	struct ql_interlude tail = { 0 };
	bool is_apart = false;

	if (batches->text < count)
		pass_line_end(batches);
	while (batches->text < count) {
		const uint64_t before = gathered->size;

		pass_to_text(batches, batches->text + 1);
		is_apart |= gathered->size > before && batches->text - 1 != own;
	}
	ql_gatherer_move(batches->desk->gatherer, &tail);
	ql_session_tail(batches->desk->session, 0, &tail, is_apart);
}

void ql_batches_finish(struct ql_batches *batches)
{
	const bool is_closed = batches->newest.seal.why == QL_WHY_CLOSE;

	settle_unplaced(batches, ALL, is_closed ? ALL : unplaced_records(batches));
	pass_tail(batches);
	report_stray(batches,
		     batches->newest.stream ? QL_UNCOVERED_AFTER_END : QL_UNCOVERED_NO_SEALS);
}
