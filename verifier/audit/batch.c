// SPDX-License-Identifier: MIT
#include "verifier/audit/batch.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/enrichment.h"

#define SHORT_LINE_BYTES 64
#define SHORT_SEAL_BYTES 384
#define PREFIX_BYTES (QL_PREFIX_WORDS * sizeof(uint64_t))
#define SAFE_START_TRIES 256

/* One line, as the scan found it. */
struct raw_line {
	const uint8_t *start;
	const uint8_t *mark; /* of enrichment, or NULL */
	const uint8_t *nul; /* the last one, or NULL */
	const uint8_t *end; /* before CR and LF */
	bool torn;
};

struct ql_batch *ql_batch_new(size_t bytes)
{
	struct ql_batch *batch = calloc(1, sizeof(*batch));

	if (!batch)
		return NULL;
	batch->record_room = (uint32_t)(bytes / SHORT_LINE_BYTES + 2);
	batch->claim_room = (uint32_t)(bytes / SHORT_SEAL_BYTES + 1);
	batch->records = reallocarray(NULL, batch->record_room, sizeof(*batch->records));
	batch->entries = reallocarray(NULL, batch->record_room, sizeof(*batch->entries));
	batch->claims = reallocarray(NULL, batch->claim_room, sizeof(*batch->claims));
	if (batch->records && batch->entries && batch->claims)
		return batch;
	ql_batch_free(batch);
	return NULL;
}

void ql_batch_free(struct ql_batch *batch)
{
	if (!batch)
		return;
	free(batch->records);
	free(batch->entries);
	free(batch->claims);
	free(batch);
}

static inline uint64_t word_at(const uint8_t *text)
{
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return word;
}

static inline struct ql_prefix *prefix_slot(struct ql_batch *batch, const uint8_t *type_field)
{
	return &batch->prefixes[word_at(type_field + strlen("type=")) * 0x9e3779b97f4a7c15U >> 56];
}

static inline bool has_prefix(const struct ql_prefix *prefix, const uint8_t *type_field)
{
	uint64_t difference = 0;

	for (size_t i = 0; i < QL_PREFIX_WORDS; i++)
		difference |= (word_at(type_field + 8 * i) ^ prefix->words[i]) & prefix->mask[i];
	return !difference && prefix->length;
}

static void remember_prefix(struct ql_batch *batch, const struct ql_line *line)
{
	const uint8_t *type_field = line->name.bytes - strlen("type=");
	size_t length = (size_t)(line->record.text - type_field);
	struct ql_prefix *prefix;

	if (length > PREFIX_BYTES || !ql_type_is_ordinary(line->record.type))
		return;
	prefix = prefix_slot(batch, type_field);
	*prefix = (struct ql_prefix){ .length = (uint32_t)length, .type = line->record.type };
	memcpy(prefix->words, type_field, length);
	memset(prefix->mask, 0xff, length);
}

static bool is_same_node(const struct ql_slice *a, const struct ql_slice *b)
{
	return a->length == b->length && (!a->length || !memcmp(a->bytes, b->bytes, a->length));
}

static bool continues(const struct ql_entry *last, const struct ql_entry *entry)
{
	return (entry->kind == QL_LINE_RECORD || entry->kind == QL_LINE_GARBLED) &&
	       last->kind == entry->kind && last->line + last->count == entry->line &&
	       !entry->torn && last->has_nul == entry->has_nul &&
	       is_same_node(&last->node, &entry->node);
}

static void add_line(struct ql_batch *batch, const struct ql_line *line, bool torn, bool has_nul)
{
	struct ql_entry entry = {
		.node = line->node,
		.name = line->name,
		.first = batch->record_count,
		.count = 1,
		.line = batch->lines,
		.kind = (uint8_t)line->kind,
		.torn = torn,
		.has_nul = has_nul,
	};

	if (line->kind == QL_LINE_SKIPPED)
		return;
	batch->records[batch->record_count++] = line->record;
	if (line->kind == QL_LINE_SEAL) {
		entry.claim = &batch->claims[batch->claim_count++];
		entry.claim->text = line->record;
		entry.claim->proven_in = NULL;
	}
	if (batch->entry_count && continues(&batch->entries[batch->entry_count - 1], &entry))
		batch->entries[batch->entry_count - 1].count++;
	else
		batch->entries[batch->entry_count++] = entry;
}

static void parse_text(struct ql_batch *batch, const uint8_t *start, const uint8_t *mark,
		       const uint8_t *end, struct ql_line *line)
{
	size_t length = end - start > QL_LINE_MAX ? 0 : (size_t)((mark ? mark : end) - start);

	ql_line_parse(start, length, line, &batch->claims[batch->claim_count].seal);
	if ((line->node.length && memchr(line->node.bytes, '\0', line->node.length)) ||
	    ql_line_hides_record((struct ql_slice){ start, (size_t)(end - start) },
				 ql_line_can_be_signed(line->kind) ? length : 0))
		ql_line_parse(start, 0, line, NULL);
}

/*
 * A power cut leaves NULs where the last lines were, and the next boot writes on behind them.
 * What precedes stays a garbled record, so NULs put into a stream are still found.
 */
static bool parse_after_nuls(struct ql_batch *batch, const struct raw_line *raw,
			     struct ql_line *line)
{
	const struct ql_line hole = { .kind = QL_LINE_GARBLED, .record.text = raw->start };
	const uint8_t *start = raw->nul + 1;
	const uint8_t *mark = memchr(start, QL_ENRICHMENT_MARK, (size_t)(raw->end - start));

	parse_text(batch, start, mark, raw->end, line);
	if (line->kind == QL_LINE_GARBLED)
		return false;
	add_line(batch, &hole, false, true);
	add_line(batch, line, raw->torn, false);
	return true;
}

static __attribute__((noinline)) void parse_any_line(struct ql_batch *batch, struct raw_line raw)
{
	struct ql_line line;

	if (raw.start == raw.end || (raw.nul && parse_after_nuls(batch, &raw, &line)))
		return;
	parse_text(batch, raw.start, raw.mark, raw.end, &line);
	if (line.kind == QL_LINE_RECORD)
		remember_prefix(batch, &line);
	add_line(batch, &line, raw.torn, raw.nul);
}

static inline bool is_open_run(const struct ql_batch *batch, const struct ql_entry *run)
{
	return run->kind == QL_LINE_RECORD && run->line + run->count == batch->lines &&
	       !run->has_nul;
}

/* The usual line: a record of a type seen before, which adds to the run before it. */
static inline bool extend_run(struct ql_batch *batch, const struct raw_line *raw)
{
	const uint8_t *type_field = raw->start, *end = raw->mark ? raw->mark : raw->end;
	const struct ql_prefix *prefix;
	struct ql_entry *run;
	size_t node_field;

	if (!batch->entry_count || raw->nul || raw->end - raw->start > QL_AUDITD_RECORD_MAX)
		return false;
	run = &batch->entries[batch->entry_count - 1];
	node_field = run->node.length ? strlen("node= ") + run->node.length : 0;
	if (!is_open_run(batch, run) || (size_t)(end - type_field) < node_field + PREFIX_BYTES)
		return false;
	if (node_field && memcmp(type_field, run->node.bytes - strlen("node="), node_field) != 0)
		return false;
	type_field += node_field;
	prefix = prefix_slot(batch, type_field);
	if (!has_prefix(prefix, type_field))
		return false;
	batch->records[batch->record_count++] = (struct ql_record){
		.text = type_field + prefix->length,
		.length = (uint32_t)(end - type_field) - prefix->length,
		.type = prefix->type,
	};
	run->count++;
	return true;
}

/* Skips the lines of the last record's enrichment. NULL if that takes text that is yet to come. */
static __attribute__((noinline)) const uint8_t *
skip_continuation(struct ql_batch *batch, const struct raw_line *raw, const uint8_t *next,
		  const uint8_t *end, enum ql_sequel sequel)
{
	const uint8_t *start = raw->nul ? raw->nul + 1 : raw->start;
	struct ql_continuation found = ql_continuation_find(
		&batch->records[batch->record_count - 1], (size_t)(next - 1 - start),
		(struct ql_slice){ next, (size_t)(end - next) }, sequel == QL_INPUT_ENDS);

	if (found.is_undecided && sequel == QL_MORE_FOLLOWS)
		return NULL;
	if (found.lookalikes && !batch->lookalikes)
		batch->first_lookalike = batch->lines + 1 + found.first_lookalike;
	batch->lookalikes += found.lookalikes;
	batch->lines += found.lines;
	return next + found.size;
}

static void take_back(struct ql_batch *batch, uint32_t record_count)
{
	for (; batch->record_count > record_count; batch->record_count--)
		if (!--batch->entries[batch->entry_count - 1].count)
			batch->entry_count--;
}

static inline bool is_full(const struct ql_batch *batch)
{
	return batch->record_count + 2 > batch->record_room ||
	       batch->claim_count == batch->claim_room;
}

/* Returns where the next line starts, or NULL if this one must wait for the next batch. */
static inline const uint8_t *end_line(struct ql_batch *batch, struct raw_line *raw,
				      const uint8_t *feed, const uint8_t *end,
				      enum ql_sequel sequel)
{
	uint32_t before = batch->record_count;
	const uint8_t *next = feed + 1;

	if (is_full(batch))
		return NULL;
	raw->end = feed - (feed > raw->start && feed[-1] == '\r');
	if (!extend_run(batch, raw)) {
		parse_any_line(batch, *raw);
		if (batch->record_count == before)
			goto out;
	}
	if (raw->mark && ql_line_can_be_signed(batch->entries[batch->entry_count - 1].kind) &&
	    ql_may_continue(batch->records[batch->record_count - 1].type, raw->mark, feed))
		next = skip_continuation(batch, raw, next, end, sequel);
	if (!next) {
		take_back(batch, before);
		return NULL;
	}
out:
	batch->lines++;
	return next;
}

static bool end_input(struct ql_batch *batch, struct raw_line raw, const uint8_t *end)
{
	if (is_full(batch))
		return false;
	raw.end = end - (end[-1] == '\r');
	raw.torn = true;
	parse_any_line(batch, raw);
	batch->lines++;
	return true;
}

/*
 * extend_run() for as many lines as have no node and nothing odd, with its state in registers.
 * Starts at control byte number first, and returns the number of the first that it left.
 */
static inline size_t extend_plain_run(struct ql_batch *batch, struct raw_line *raw,
				      const uint8_t *window, size_t first, size_t count)
{
	struct ql_record *records = batch->records + batch->record_count, *record = records;
	const struct ql_record *last = batch->records + batch->record_room - 2;
	struct ql_entry *run = &batch->entries[batch->entry_count - 1];
	const uint16_t *control = batch->controls + first, *end = batch->controls + count;
	const uint8_t *start = raw->start;
	uint32_t added;

	if (!is_open_run(batch, run) || run->node.length)
		return first;
	while (control + 1 < end && record < last) {
		const uint8_t *text_end = window + control[0];
		bool is_enriched = *text_end == QL_ENRICHMENT_MARK;
		const uint8_t *feed = window + control[is_enriched];
		const struct ql_prefix *prefix;

		if (*feed != '\n' || text_end - start < (ptrdiff_t)PREFIX_BYTES ||
		    feed - start > QL_AUDITD_RECORD_MAX)
			break;
		prefix = prefix_slot(batch, start);
		if (!has_prefix(prefix, start) ||
		    (is_enriched && ql_may_continue(prefix->type, text_end, feed)))
			break;
		*record++ = (struct ql_record){ start + prefix->length,
						(uint32_t)(text_end - start) - prefix->length,
						prefix->type };
		start = feed + 1;
		control += 1 + is_enriched;
	}
	added = (uint32_t)(record - records);
	batch->record_count += added;
	batch->lines += added;
	run->count += added;
	raw->start = start;
	return (size_t)(control - batch->controls);
}

static size_t parse_lines(struct ql_batch *batch, const uint8_t *text, size_t size,
			  enum ql_sequel sequel)
{
	const uint8_t *end = text + size;
	struct raw_line raw = { .start = text };

	batch->record_count = batch->entry_count = batch->claim_count = batch->lines = 0;
	batch->lookalikes = 0;
	for (size_t window = 0; window < size; window += QL_CONTROLS_WINDOW) {
		size_t count = ql_find_controls(
			text + window, QL_MIN(size - window, QL_CONTROLS_WINDOW), batch->controls);

		for (size_t i = 0; i < count; i++) {
			const uint8_t *at = text + window + batch->controls[i], *next;

			if (at < raw.start)
				continue;
			if (*at == '\n') {
				next = end_line(batch, &raw, at, end, sequel);
				if (!next)
					return (size_t)(raw.start - text);
				raw = (struct raw_line){ .start = next };
				if (next == at + 1 && batch->entry_count)
					i = extend_plain_run(batch, &raw, text + window, i + 1,
							     count) -
					    1;
			} else if (*at == QL_ENRICHMENT_MARK) {
				raw.mark = raw.mark ? raw.mark : at;
			} else if (*at == '\0') {
				raw.nul = at;
			}
		}
	}
	if (sequel == QL_INPUT_ENDS && raw.start < end && end_input(batch, raw, end))
		return size;
	return (size_t)(raw.start - text);
}

size_t ql_batch_parse(struct ql_batch *batch, const uint8_t *text, size_t size,
		      enum ql_sequel sequel)
{
	batch->text = (struct ql_slice){ text, parse_lines(batch, text, size, sequel) };
	return batch->text.length;
}

size_t ql_batch_safe_start(const uint8_t *text, size_t size)
{
	const uint8_t *end = text + size, *feed = memchr(text, '\n', size);

	for (int tries = 0; feed && tries < SAFE_START_TRIES; tries++) {
		const uint8_t *start = feed + 1;

		feed = memchr(start, '\n', (size_t)(end - start));
		if (feed &&
		    ql_continues_nothing((struct ql_slice){ start, (size_t)(feed - start) }))
			return (size_t)(start - text);
	}
	return size;
}
