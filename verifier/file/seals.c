// SPDX-License-Identifier: MIT
#include "verifier/file/seals.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/secret.h"
#include "verifier/result/ledger.h"

#define DESCRIPTION_SIZE 256
#define TEXT_BYTES_MAX (QL_LOG_SEAL_MAX + 16)

struct line {
	char text[TEXT_BYTES_MAX + 1];
	size_t length;
	enum ql_seal_syntax syntax;
	struct ql_log_seal seal;
};

static bool parse_line(const struct ql_text_line *text, struct line *line)
{
	line->length = text->length;
	memcpy(line->text, text->text, line->length);
	while (line->length && strchr(" \t\r", line->text[line->length - 1]))
		line->length--;
	line->text[line->length] = '\0';
	line->syntax = ql_log_seal_parse(line->text, line->length, &line->seal);
	return line->syntax == QL_SEAL_WELL_FORMED;
}

static bool survey_line(void *subjects, const struct ql_text_line *text,
			const struct ql_origin *origin)
{
	enum ql_refusal refusal;
	struct line line;

	(void)origin;
	if (parse_line(text, &line) && !ql_subjects_find(subjects, &line.seal))
		ql_subjects_authenticate(subjects, &line.seal, line.text, line.length, &refusal);
	return true;
}

void ql_seals_survey(struct ql_subjects *subjects, const struct ql_member *sidecar)
{
	ql_session_read_seals(subjects->session, &sidecar->file, QL_NONE, false, TEXT_BYTES_MAX,
			      survey_line, subjects);
}

static void keep(struct ql_log_entries *entries, struct ql_result *result, struct ql_stream *stream,
		 const struct line *line, const struct ql_origin *origin)
{
	struct ql_log_entry *items = ql_array_grow(entries->items, entries->count, sizeof(*items));
	char *text = items ? strdup(line->text) : NULL;

	if (items)
		entries->items = items;
	if (!text) {
		ql_ledger_no_memory(result);
		return;
	}
	items[entries->count++] = (struct ql_log_entry){
		.stream = stream,
		.text = text,
		.segment = line->seal.base.segment,
		.range = line->seal.range,
		.records = line->seal.base.records,
		.closes = line->seal.base.why == QL_WHY_CLOSE,
		.origin = *origin,
	};
	result->inputs[origin->input].genuine_seals++;
}

/* A crash tears only a stream's last line. torn holds those since the last genuine seal. */
static void settle_torn(struct ql_seals *seals, struct ql_extent *torn,
			const struct ql_stream *next)
{
	const struct ql_log_entries *entries = &seals->entries;
	bool is_inside = entries->count && entries->items[entries->count - 1].stream == next;

	ql_extent_join(is_inside ? &seals->interleaved : &seals->malformed, torn);
	torn->count = 0;
}

static struct ql_stream *sort_line(struct ql_seals *seals, struct ql_subjects *subjects,
				   const struct line *line, const struct ql_origin *origin,
				   struct ql_extent *torn)
{
	struct ql_stream *stream;
	enum ql_refusal refusal;

	if (line->syntax != QL_SEAL_WELL_FORMED) {
		if (line->length)
			ql_extent_add(line->syntax == QL_SEAL_UNKNOWN_VERSION ? &seals->future :
										torn,
				      origin, 0);
		return NULL;
	}
	stream =
		ql_subjects_authenticate(subjects, &line->seal, line->text, line->length, &refusal);
	if (stream)
		return stream;
	if (!seals->forged.count) {
		seals->refusal = refusal;
		seals->claimed = line->seal.base.label;
	}
	ql_extent_add(&seals->forged, origin, 0);
	return NULL;
}

struct reading {
	struct ql_seals *seals;
	struct ql_subjects *subjects;
	size_t *room;
	struct ql_extent torn;
};

static bool take_line(void *context, const struct ql_text_line *text,
		      const struct ql_origin *origin)
{
	struct reading *reading = context;
	struct ql_result *result = reading->subjects->session->result;
	struct ql_stream *stream;
	struct line line;

	parse_line(text, &line);
	stream = sort_line(reading->seals, reading->subjects, &line, origin, &reading->torn);
	if (!stream)
		return true;
	if (!*reading->room) {
		ql_ledger_limit(result, "rotate them, and verify in parts, chained by receipts",
				"the sidecars hold more than %u seals", QL_ENTRIES_MAX);
		return false;
	}
	--*reading->room;
	settle_torn(reading->seals, &reading->torn, stream);
	keep(&reading->seals->entries, result, stream, &line, origin);
	return true;
}

void ql_seals_read(struct ql_seals *seals, struct ql_subjects *subjects,
		   const struct ql_member *sidecar, size_t *room)
{
	struct ql_session *session = subjects->session;
	const size_t input = ql_ledger_input(session->result, sidecar->file.path, QL_ROLE_LOG);
	struct reading reading = { seals, subjects, room, { 0 } };

	if (input != QL_NONE)
		ql_session_read_seals(session, &sidecar->file, input, true, TEXT_BYTES_MAX,
				      take_line, &reading);
	settle_torn(seals, &reading.torn, NULL);
}

static void report_forged(struct ql_result *result, const struct ql_log_entry *genuine,
			  enum ql_cause cause, const struct ql_extent *lines, const char *text)
{
	if (lines->count)
		ql_ledger_finding(result, &(struct ql_finding){
						  .kind = QL_FORGED_SEAL,
						  .cause = cause,
						  .host = genuine->stream->enrolment->host,
						  .place = lines->place,
						  .found = lines->count,
						  .text = text ? strdup(text) : NULL,
					  });
}

static void explain_refusal(const struct ql_seals *seals, struct ql_session *session, char *claimed)
{
	struct ql_problem problem = { .kind = QL_PROBLEM_NO_GENUINE_SEAL,
				      .count = seals->forged.count,
				      .place = seals->forged.place };
	const struct ql_label *label = &seals->claimed;
	char theirs[QL_ID_TEXT_SIZE], ours[DESCRIPTION_SIZE];

	if (seals->refusal == QL_REFUSED_HOST) {
		ql_hosts_describe(&session->hosts, label->name, ours, sizeof(ours));
		problem.kind = QL_PROBLEM_HOST_NOT_ENROLLED;
		problem.theirs = claimed;
		problem.ours = ours;
	} else if (seals->refusal == QL_REFUSED_KEY) {
		problem.kind = QL_PROBLEM_WRONG_KEY;
		problem.text = claimed;
		problem.theirs = ql_id_text(
			theirs,
			ql_hosts_find(&session->hosts, label->name, label->id)->line.auditor_id);
		problem.ours = ql_id_text(ours, session->result->auditor_id);
	}
	ql_ledger_problem(session->result, &problem);
}

bool ql_seals_report(const struct ql_seals *seals, struct ql_session *session,
		     const struct ql_log_entry *genuine)
{
	static const enum ql_cause causes[] = { [QL_REFUSED_HOST] = QL_CAUSE_UNKNOWN_HOST,
						[QL_REFUSED_ROOT] = QL_CAUSE_BAD_ROOT,
						[QL_REFUSED_MAC] = QL_CAUSE_BAD_MAC };
	const struct ql_break forged = {
		.kinds = QL_BREAK_FORGED,
		.count = seals->forged.count + seals->interleaved.count + seals->future.count,
	};
	struct ql_result *result = session->result;
	char claimed[QL_HOST_TEXT_SIZE];

	ql_host_text(claimed, seals->claimed.name, seals->claimed.id);
	ql_ledger_uncovered(result, QL_UNCOVERED_MALFORMED_SEAL, NULL, &seals->malformed);
	if (seals->future.count)
		ql_ledger_problem(result, &(struct ql_problem){ .kind = QL_PROBLEM_UNKNOWN_VERSION,
								.count = seals->future.count,
								.place = seals->future.place });
	if (genuine && forged.count)
		ql_gate_break(&session->gate, genuine->stream->enrolment->host, &forged);
	if (genuine)
		report_forged(result, genuine, QL_CAUSE_MALFORMED_SEAL, &seals->interleaved, NULL);
	if (genuine && seals->refusal != QL_REFUSED_KEY)
		report_forged(result, genuine, causes[seals->refusal], &seals->forged, claimed);
	else if (seals->forged.count)
		explain_refusal(seals, session, claimed);
	return seals->future.count || seals->forged.count;
}

void ql_log_entry_parse(const struct ql_log_entry *entry, struct ql_log_seal *seal)
{
	ql_log_seal_parse(entry->text, strlen(entry->text), seal);
}

bool ql_log_entry_is_sound(struct ql_subjects *subjects, const struct ql_log_entry *entry,
			   const uint8_t *bytes)
{
	struct ql_segment_keys room;
	struct ql_log_check check;
	struct ql_log_seal seal;
	bool is_sound;

	ql_log_entry_parse(entry, &seal);
	check = ql_subjects_check(subjects, entry->stream, &seal, &room);
	is_sound = ql_log_check_segment(&check, bytes);
	ql_wipe(&room, sizeof(room));
	return is_sound;
}

void ql_log_entries_free(struct ql_log_entries *entries)
{
	for (size_t i = 0; i < entries->count; i++)
		free(entries->items[i].text);
	free(entries->items);
	*entries = (struct ql_log_entries){ 0 };
}
