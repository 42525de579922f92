// SPDX-License-Identifier: MIT
#include "verifier/audit/survey.h"

#include <string.h>

#include "verifier/audit/splitter.h"
#include "verifier/judge/gate.h"

#define PIECE_BYTES 65536

int ql_compare_landmarks(const struct ql_landmark *a, const struct ql_landmark *b)
{
	return ql_point_compare((struct ql_point){ a->enrolment->number, a->stream, a->segment },
				(struct ql_point){ b->enrolment->number, b->stream, b->segment });
}

const struct ql_landmark *ql_survey_first_of(const struct ql_survey *survey, size_t host)
{
	for (size_t i = 0; i < survey->host_count; i++)
		if (survey->firsts[i].enrolment->host == host)
			return &survey->firsts[i];
	return NULL;
}

static void note_seal(struct ql_survey *survey, const struct ql_entry *entry)
{
	const struct ql_seal *seal = &entry->claim->seal;
	struct ql_landmark landmark = { ql_hosts_find(survey->hosts, seal->label.name,
						      seal->label.id),
					seal->label.stream, seal->segment, seal->records };

	if (!landmark.enrolment || landmark.enrolment->host == QL_NONE)
		return;
	if (!survey->host_count) {
		survey->head = survey->tail;
		survey->lone_host = entry->node.length ? 0 : landmark.enrolment->host + 1;
	}
	if (survey->host_count < QL_HOSTS_NOTED &&
	    !ql_survey_first_of(survey, landmark.enrolment->host))
		survey->firsts[survey->host_count++] = landmark;
	survey->last = landmark;
	survey->tail = 0;
	survey->sealed_records += seal->records;
}

static void note_records(struct ql_survey *survey, const struct ql_record *records, size_t count)
{
	const struct ql_record *last = &records[count - 1];

	survey->tail += count;
	if (!survey->has_stamps)
		survey->has_stamps =
			ql_stamp_parse(records->text, records->length, &survey->first_stamp);
	ql_stamp_parse(last->text, last->length, &survey->last_stamp);
}

static bool note_batch(void *context, const struct ql_batch *batch)
{
	struct ql_survey *survey = context;

	for (uint32_t i = 0; i < batch->entry_count; i++) {
		const struct ql_entry *entry = &batch->entries[i];

		if (entry->kind == QL_LINE_SEAL)
			note_seal(survey, entry);
		else if (entry->kind == QL_LINE_RECORD || entry->kind == QL_LINE_UNKNOWN_TYPE)
			note_records(survey, &batch->records[entry->first], entry->count);
	}
	return survey->to_the_end || !survey->host_count;
}

void ql_survey_start(struct ql_survey *survey)
{
	struct ql_error error;
	struct ql_reader *reader = ql_reader_open(&survey->file, false, &error);
	struct ql_splitter splitter;
	uint8_t piece[PIECE_BYTES];
	size_t size = PIECE_BYTES;
	bool goes_on = ql_splitter_init(&splitter, note_batch, survey) && reader;

	memset(survey->firsts, 0, sizeof(*survey) - offsetof(struct ql_survey, firsts));
	while (goes_on && size == PIECE_BYTES)
		goes_on = ql_reader_read(reader, piece, PIECE_BYTES, &size, &error) &&
			  ql_splitter_feed(&splitter, piece, size,
					   size < PIECE_BYTES ? QL_INPUT_ENDS : QL_MORE_FOLLOWS);
	ql_splitter_free(&splitter);
	ql_reader_close(reader);
}

void ql_survey_finish(struct ql_survey *survey)
{
	if (survey->to_the_end)
		return;
	survey->to_the_end = true;
	ql_survey_start(survey);
}
