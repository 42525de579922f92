// SPDX-License-Identifier: MIT
#include "verifier/audit/coverage.h"

#include <limits.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/rotated_name.h"
#include "verifier/result/ledger.h"

static size_t host_of(const struct ql_sighting *seal)
{
	return seal->stream->enrolment->host;
}

static struct ql_named_file *file_of(const struct ql_judge *judge, size_t input)
{
	return &judge->files[input - judge->first_input];
}

void ql_coverage_unsigned_type(struct ql_judge *judge, struct ql_node *node,
			       const struct ql_record *line, const struct ql_origin *origin)
{
	ql_gate_cover(&judge->session->gate, 1);
	ql_repeats_add_unsigned(&judge->repeats, node, line, origin, false);
}

/* An excerpt may begin anywhere in a line. */
static bool is_cut_first_line(const struct ql_judge *judge, const struct ql_origin *origin)
{
	return judge->options->partial && origin->form == QL_FORM_GARBLED && origin->line == 1 &&
	       origin->input == judge->first_input;
}

/* The node's label and the enrichment stay out of the digest: anyone can change them anywhere. */
static inline void gather(struct ql_judge *judge, struct ql_gatherer *gatherer,
			  const struct ql_record *line, const struct ql_origin *origin)
{
	const uint32_t head[] = { htole32(line->type), htole32(line->length) };

	if (is_cut_first_line(judge, origin)) {
		ql_gate_cover(&judge->session->gate, 1);
		judge->starts_mid_line = true;
		return;
	}
	if (gatherer->hashes) {
		ql_gather_bytes(gatherer, head, sizeof(head));
		ql_gather_bytes(gatherer, line->text, line->length);
	}
	ql_gather_count(gatherer, 1, 1);
}

void ql_coverage_odd_line(struct ql_judge *judge, struct ql_node *node,
			  const struct ql_record *line, const struct ql_origin *origin,
			  bool is_forged)
{
	gather(judge, &node->unproven, line, origin);
	ql_extent_add(&node->unproven.so_far.lines, origin, ql_record_time(line));
	node->forged_lines += is_forged && !origin->torn;
}

/* Records wait for their seal and odd lines do not, so these may begin before the others. */
static void add_lines(struct ql_extent *all, const struct ql_extent *more)
{
	struct ql_place *place = &all->place;
	struct ql_extent first = *more;

	if (!all->count || !more->count || more->place.start_input > place->input ||
	    (more->place.start_input == place->input &&
	     more->place.start_line > place->last_line)) {
		ql_extent_join(all, more);
		return;
	}
	if (more->place.input < place->input ||
	    (more->place.input == place->input && more->place.last_line < place->last_line))
		ql_place_extend(&first.place, place);
	first.count += all->count;
	*all = first;
}

/* Inside a stream they are a break anyway, and a replayed segment would repeat every stamp. */
static void gather_pending(struct ql_judge *judge, struct ql_node *node,
			   enum ql_selection selection, uint64_t start, uint64_t end,
			   bool are_suspects)
{
	struct ql_walk *walk = &judge->walk;
	struct ql_extent lines = { 0 };

	ql_walk_start(walk, &judge->store, &node->pending, selection, start, end);
	while (ql_walk_next(walk)) {
		ql_walk_extent(walk, &lines);
		for (size_t i = 0; i < walk->count; i++) {
			gather(judge, &node->unproven, &walk->records[i], &walk->origins[i]);
			if (are_suspects)
				ql_repeats_add_unsigned(&judge->repeats, node, &walk->records[i],
							&walk->origins[i], true);
		}
	}
	add_lines(&node->unproven.so_far.lines, &lines);
}

void ql_coverage_drop(struct ql_judge *judge, struct ql_node *node, uint64_t count)
{
	gather_pending(judge, node, QL_SELECT_ALL, 0, count, node->seal.stream);
}

/* The files of those lines have records that nobody signed, unless a sound segment says more. */
static void note_files(struct ql_judge *judge, const struct ql_extent *lines, size_t host)
{
	size_t first = QL_MIN(lines->place.start_input, lines->place.input);

	for (size_t input = first; lines->count && input <= lines->place.input; input++)
		if (file_of(judge, input)->host == QL_NONE)
			file_of(judge, input)->host = host;
}

static void take(struct ql_judge *judge, struct ql_node *node, size_t host,
		 struct ql_interlude *into)
{
	const struct ql_break forged = { .kinds = QL_BREAK_FORGED, .count = node->forged_lines };

	if (node->forged_lines)
		ql_gate_break(&judge->session->gate, host, &forged);
	node->forged_lines = 0;
	note_files(judge, &node->unproven.so_far.lines, host);
	ql_gatherer_move(&node->unproven, into);
}

static void end_with_tail(struct ql_judge *judge, struct ql_node *node)
{
	struct ql_interlude tail = { 0 };

	take(judge, node, host_of(&node->seal), &tail);
	ql_session_tail(judge->session, host_of(&node->seal), &tail, false);
}

/* Where two hosts' logs follow each other in one node, how many of these lines end the first. */
static uint64_t count_others_tail(struct ql_judge *judge, const struct ql_node *node,
				  const struct ql_segment *segment, uint64_t lead)
{
	const size_t input = node->seal.place.input;
	struct ql_walk *walk = &judge->walk;
	uint64_t count = 0;

	if (!segment->is_sound && input == segment->seal.place.input)
		return 0;
	ql_walk_start(walk, &judge->store, &node->pending, QL_SELECT_ADMITTED, 0, lead);
	while (ql_walk_next(walk))
		for (size_t i = 0; i < walk->count; i++)
			count += walk->origins[i].input == input;
	return count;
}

void ql_coverage_pending(struct ql_judge *judge, struct ql_node *node,
			 const struct ql_segment *segment)
{
	const bool starts_stream = node->seal.stream != segment->seal.stream;
	uint64_t lead = ql_pending_count(&node->pending), others = 0;

	if (segment->is_sound)
		lead -= segment->claim->seal.records;
	if (node->pending.torn)
		gather_pending(judge, node, QL_SELECT_LEFT_OUT, 0, UINT64_MAX, starts_stream);
	if (node->seal.stream && host_of(&node->seal) != host_of(&segment->seal)) {
		others = count_others_tail(judge, node, segment, lead);
		gather_pending(judge, node, QL_SELECT_ADMITTED, 0, others, true);
		end_with_tail(judge, node);
	}
	gather_pending(judge, node, QL_SELECT_ADMITTED, others, lead, starts_stream);
}

void ql_coverage_signed(struct ql_judge *judge, const struct ql_node *node, size_t host,
			const struct ql_record *records, size_t count, size_t input)
{
	struct ql_named_file *file = file_of(judge, input);

	if (!file->is_signed)
		file->host = host;
	file->is_signed = true;
	ql_repeats_add_signed(&judge->repeats, node, records, count);
}

void ql_coverage_hand_over(struct ql_judge *judge, struct ql_node *node, struct ql_segment *segment)
{
	take(judge, node, host_of(&segment->seal), &segment->before);
}

void ql_coverage_end(struct ql_judge *judge, struct ql_node *node, bool is_left_out)
{
	const struct ql_interlude *rest = &node->unproven.so_far;
	struct ql_gate *gate = &judge->session->gate;
	const struct ql_sighting *latest;
	struct ql_finding finding;

	ql_coverage_drop(judge, node, node->pending.count);
	if (!node->seal.stream) {
		(is_left_out ? ql_gate_cover : ql_gate_stray)(gate, rest->unproven.size);
		return;
	}
	/* Lines under a name that the host has given up are not its live tail. */
	latest = &judge->continuity->histories[host_of(&node->seal)].latest;
	if (latest->node != node->name && rest->unproven.size) {
		finding = ql_finding_at(QL_UNSEALED, QL_CAUSE_UNSIGNED_RECORDS, &node->seal);
		finding.place = rest->lines.place;
		finding.found = rest->unproven.records;
		ql_session_report(judge->session, finding,
				  &(struct ql_break){ QL_BREAK_NAME, .count = finding.found });
	}
	end_with_tail(judge, node);
}

static bool is_in_same_folder(const char *a, const char *b)
{
	size_t length = (size_t)(basename(a) - a);

	return length == (size_t)(basename(b) - b) && memcmp(a, b, length) == 0;
}

static bool has_same_stem(const char *a, const char *b)
{
	size_t length = ql_rotation_of(a).stem_length;

	return length == ql_rotation_of(b).stem_length && memcmp(a, b, length) == 0;
}

/* So is each member of audit.log.1.zip. */
static bool is_named_audit(const char *path)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s", (int)QL_MAX(basename(path) - path - 1, 0), path);
	return strncmp(basename(path), "audit", strlen("audit")) == 0 ||
	       (ql_is_archive_name(folder) &&
		strncmp(basename(folder), "audit", strlen("audit")) == 0);
}

/* Pieces that the auditor has cut and named himself, such as xaa and xab, claim nothing. */
static bool is_twin(const char *a, const char *b)
{
	size_t length;

	return is_in_same_folder(a, b) &&
	       (is_named_audit(a) || is_named_audit(b) ||
		(has_same_stem(a, b) && ql_log_age(a, &length) && ql_log_age(b, &length)));
}

static void check_names(struct ql_judge *judge)
{
	const struct ql_input *inputs = judge->result->inputs;
	struct ql_named_file *files = judge->files;
	size_t count = 0;

	for (size_t i = 0; i < judge->file_count; i++) {
		struct ql_named_file file = files[i];
		const char *path = inputs[judge->first_input + i].path;
		size_t kin = count;

		if (file.host == QL_NONE)
			continue;
		file.input = judge->first_input + i;
		file.age = ql_log_age(path, &file.age_length);
		while (kin && !has_same_stem(path, inputs[files[kin - 1].input].path))
			kin--;
		file.family = kin ? files[kin - 1].family : i;
		files[count++] = file;
	}
	ql_file_names_check(judge->session, files, count, is_twin);
}

void ql_coverage_conclude(struct ql_judge *judge)
{
	ql_repeats_conclude(&judge->repeats);
	check_names(judge);
}
