// SPDX-License-Identifier: MIT
#include "verifier/audit/absence.h"

#include <stdlib.h>
#include <string.h>

#include "verifier/audit/groups.h"

#define TEARS_MAX 4 /* between two seals: a disk that is nearly full may fill more than once */

/* The lines since the last trailer, which stood at this place in the stream. */
struct stretch {
	uint64_t segment;
	uint32_t index;
	uint64_t lines;
	bool has_tear;
	bool has_unproven;
};

struct inquiry {
	const struct ql_seal *seal;
	bool is_in_stream; /* earlier lines may be those of another stream */
	struct stretch stretch;
	uint32_t own_trailers;
	uint64_t tears;
	bool is_refuted;
};

static bool holds(const uint8_t *text, size_t length, const char *word)
{
	return memmem(text, length, word, strlen(word));
}

bool ql_is_spliced(const struct ql_record *record)
{
	return record->length && holds(record->text, record->length, " msg=audit(") &&
	       holds(record->text + 1, record->length - 1, "type=");
}

/* Where as many lines are there as were signed, none is absent, and so all must be right. */
static bool fits(const struct stretch *stretch, uint32_t signed_lines, bool can_be_checked)
{
	return stretch->lines < signed_lines ||
	       (stretch->lines == signed_lines &&
		(stretch->has_tear || !stretch->has_unproven || !can_be_checked));
}

static void pass_trailer(struct inquiry *inquiry, const struct ql_trailer *trailer)
{
	const struct stretch *stretch = &inquiry->stretch;

	if (trailer->segment < stretch->segment || trailer->segment > inquiry->seal->segment)
		inquiry->is_refuted = true;
	if (trailer->segment == stretch->segment)
		inquiry->is_refuted |= trailer->index <= stretch->index ||
				       !fits(stretch, trailer->index - stretch->index, true);
	inquiry->own_trailers += trailer->segment == inquiry->seal->segment;
	inquiry->stretch = (struct stretch){ trailer->segment, trailer->index, 0, false, false };
}

static void pass_line(struct inquiry *inquiry, const struct ql_record *record,
		      const struct ql_origin *origin, const struct ql_membership *member,
		      const struct ql_stream *stream)
{
	const bool is_proven = member && member->kinship;
	const bool is_torn = !is_proven && ql_is_spliced(record);
	struct ql_trailer trailer;

	if (!inquiry->is_in_stream && is_proven && member->stream == stream) {
		inquiry->is_in_stream = true;
		inquiry->stretch.segment = member->segment;
		inquiry->stretch.index = member->index - 1;
	}
	if (!inquiry->is_in_stream)
		return;
	inquiry->tears += is_torn;
	inquiry->stretch.lines++;
	inquiry->stretch.has_tear |= is_torn;
	inquiry->stretch.has_unproven |= !is_proven;
	if (is_torn)
		return;
	inquiry->is_refuted |=
		origin->form == QL_FORM_GARBLED || (inquiry->seal->tags == 1 && !is_proven);
	if (inquiry->seal->tags && ql_trailer_parse(record, &trailer))
		pass_trailer(inquiry, &trailer);
}

/* The records behind the last trailer can be checked only against all the others. */
static bool end_fits(const struct inquiry *inquiry)
{
	const struct ql_seal *seal = inquiry->seal;
	const struct stretch *stretch = &inquiry->stretch;

	if (!inquiry->is_in_stream || stretch->segment != seal->segment)
		return true;
	return stretch->index <= seal->records &&
	       fits(stretch, seal->records - stretch->index,
		    !stretch->index || inquiry->own_trailers == seal->records / seal->tags);
}

bool ql_absence_explains(const struct ql_case *open_case)
{
	const struct ql_sighting *before = &open_case->node->seal,
				 *next = &open_case->segment->seal;
	const struct ql_seal *seal = &open_case->segment->claim->seal;
	struct ql_judge *judge = open_case->judge;
	struct ql_membership *members = ql_groups_find(&(struct ql_group_search){
		.judge = judge,
		.node = open_case->node,
		.selection = QL_SELECT_ADMITTED,
		.end = open_case->end,
		.next = next,
		.own = seal,
		.seeks_unsealed = !open_case->follows_directly,
	});
	struct inquiry inquiry = {
		.seal = seal,
		.is_in_stream = open_case->follows_directly || before->stream == next->stream,
		.stretch.segment =
			open_case->follows_directly ? seal->segment : before->segment + 1,
	};
	struct ql_walk *walk = &judge->walk;

	ql_walk_start(walk, &judge->store, &open_case->node->pending, QL_SELECT_ADMITTED, 0,
		      open_case->end);
	for (uint64_t seen = 0; !inquiry.is_refuted && ql_walk_next(walk); seen += walk->count)
		for (size_t i = 0; i < walk->count; i++)
			pass_line(&inquiry, &walk->records[i], &walk->origins[i],
				  members ? &members[seen + i] : NULL, next->stream);
	free(members);
	if (open_case->follows_directly && open_case->shed + open_case->end > seal->records)
		return false;
	return !inquiry.is_refuted && inquiry.tears <= TEARS_MAX && end_fits(&inquiry);
}

void ql_absence_find_statements(struct ql_segment *segment, const struct ql_record *records,
				size_t count)
{
	struct ql_discard_statement statement;

	/* A statement speaks only of its own stream, so that a later boot cannot excuse an earlier one. */
	for (size_t i = 0; i < count && segment->statement_count < QL_STATEMENTS_MAX; i++)
		if (records[i].type == QL_STATEMENT_TYPE &&
		    ql_discard_statement_parse((const char *)records[i].text, records[i].length,
					       &statement) &&
		    statement.stream == segment->seal.stream->number)
			segment->statements[segment->statement_count++] = statement;
}
