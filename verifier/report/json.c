// SPDX-License-Identifier: MIT
/* docs/verify.schema.json describes this output. Fields may be added, but never changed. */
#include "verifier/report/report.h"

#include <jansson.h>

#include "verifier/report/describe.h"
#include "verifier/report/names.h"

#define SCHEMA_VERSION 1

/* The top level is written piece by piece: a tree of a whole fleet's result would be large. */
struct writer {
	FILE *out;
	const struct ql_result *result;
	const char *separator;
	bool failed;
	struct ql_phrase phrase;
};

static struct ql_phrase *fresh(struct writer *writer)
{
	return ql_phrase_reset(&writer->phrase);
}

/* These two take over the value. jansson turns a failed allocation anywhere into their failure. */
static void set(struct writer *writer, json_t *object, const char *key, json_t *value)
{
	writer->failed |= json_object_set_new(object, key, value) != 0;
}

static void append(struct writer *writer, json_t *array, json_t *value)
{
	writer->failed |= json_array_append_new(array, value) != 0;
}

static void set_number(struct writer *writer, json_t *object, const char *key, uint64_t number)
{
	set(writer, object, key, json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number));
}

static void set_text(struct writer *writer, json_t *object, const char *key, const char *text)
{
	if (text)
		set(writer, object, key, json_string(text));
}

static void set_untrusted(struct writer *writer, json_t *object, const char *key, const char *text)
{
	if (text)
		set_text(writer, object, key, ql_say_untrusted(fresh(writer), text));
}

static void set_time(struct writer *writer, json_t *object, const char *key, ql_time time)
{
	if (time)
		set_text(writer, object, key, ql_say_rfc3339(fresh(writer), time));
}

static void set_place(struct writer *writer, json_t *object, const struct ql_place *place)
{
	if (place->input == QL_NONE)
		return;
	set_untrusted(writer, object, "file", writer->result->inputs[place->input].path);
	set_number(writer, object, "first_line", place->first_line);
	set_number(writer, object, "last_line", place->last_line);
	if (place->start_input != place->input && place->start_input != QL_NONE) {
		set_untrusted(writer, object, "start_file",
			      writer->result->inputs[place->start_input].path);
		set_number(writer, object, "start_line", place->start_line);
	}
	if (place->has_bytes) {
		set_number(writer, object, "first_byte", place->first_byte);
		set_number(writer, object, "end_byte", place->end_byte);
	}
	set_time(writer, object, "first_time", place->first_time);
	set_time(writer, object, "last_time", place->last_time);
}

static json_t *position_json(struct writer *writer, const struct ql_position *position)
{
	json_t *object = json_object();

	set_text(writer, object, "id", ql_say_hex(fresh(writer), position->id, QL_ID_BYTES));
	set_number(writer, object, "stream", position->stream);
	set_number(writer, object, "segment", position->segment);
	set_time(writer, object, "time", position->time);
	return object;
}

static json_t *record_json(struct writer *writer, const struct ql_named_record *record)
{
	json_t *object = json_object();

	set_text(writer, object, "fate", ql_fate_names[record->fate]);
	if (record->index)
		set_number(writer, object, "index", record->index);
	set_number(writer, object, "count", record->count);
	if (record->input != QL_NONE) {
		set_untrusted(writer, object, "file", writer->result->inputs[record->input].path);
		set_number(writer, object, "line", record->line);
	}
	set_time(writer, object, "time", record->time);
	return object;
}

static void set_evidence(struct writer *writer, json_t *object, const struct ql_finding *finding)
{
	struct ql_measure measure =
		ql_cause_words(writer->result->vocabulary, finding->cause).measure;
	json_t *records = json_array();

	if (finding->has_position)
		set(writer, object, "seal", position_json(writer, &finding->position));
	if (finding->has_other)
		set(writer, object, "other_seal", position_json(writer, &finding->other));
	if (measure.has_expected)
		set_number(writer, object, "expected", finding->expected);
	if (measure.unit)
		set_number(writer, object, "found", finding->found);
	for (size_t i = 0; i < finding->record_count; i++)
		append(writer, records, record_json(writer, &finding->records[i]));
	set(writer, object, "records", records);
	set_number(writer, object, "records_left_out", finding->records_left_out);
}

static void set_advice(struct writer *writer, json_t *object, const struct ql_finding *finding)
{
	struct ql_advice advice = ql_advise(writer->result, finding);
	json_t *explanations = json_array();

	for (size_t i = 0; i < advice.count; i++)
		append(writer, explanations,
		       json_pack("{ssss}", "id", advice.explanations[i]->id, "text",
				 advice.explanations[i]->text));
	set(writer, object, "explanations", explanations);
	set_text(writer, object, "next_step", advice.next_step);
}

static void fill_finding(struct writer *writer, json_t *object, size_t index)
{
	const struct ql_finding *finding = &writer->result->findings[index];

	set_text(writer, object, "kind", ql_kind_name(finding->kind));
	set_text(writer, object, "class", ql_verdict_name(ql_kind_class(finding->kind)));
	set_text(writer, object, "cause",
		 ql_cause_words(writer->result->vocabulary, finding->cause).name);
	set_text(writer, object, "accepted_by", ql_waiver_names[finding->waiver]);
	set_text(writer, object, "message",
		 ql_describe_finding(fresh(writer), writer->result, finding));
	if (finding->host != QL_NONE) {
		set_untrusted(writer, object, "host", writer->result->hosts[finding->host].name);
		set_untrusted(writer, object, "log", writer->result->hosts[finding->host].log);
	}
	set_untrusted(writer, object, "node", finding->node);
	set_place(writer, object, &finding->place);
	set_evidence(writer, object, finding);
	set_advice(writer, object, finding);
}

static json_t *span_json(struct writer *writer, const struct ql_span *span)
{
	json_t *object = json_object();

	set_text(writer, object, "state", ql_span_names[span->state]);
	set_time(writer, object, "first_time", span->first_time);
	set_time(writer, object, "last_time", span->last_time);
	set_number(writer, object, "records", span->records);
	return object;
}

static json_t *gap_json(struct writer *writer, const struct ql_gap *gap)
{
	json_t *object = json_object();

	set(writer, object, "before", position_json(writer, &gap->before));
	set(writer, object, "after", position_json(writer, &gap->after));
	set(writer, object, "closed", json_boolean(gap->closed));
	set_number(writer, object, "records", gap->records);
	return object;
}

static void set_history(struct writer *writer, json_t *object, const struct ql_host_result *host)
{
	json_t *timeline = json_array();
	json_t *gaps = json_array();

	for (size_t i = 0; i < host->span_count; i++)
		append(writer, timeline, span_json(writer, &host->timeline[i]));
	for (size_t i = 0; i < host->gap_count; i++)
		append(writer, gaps, gap_json(writer, &host->gaps[i]));
	set(writer, object, "timeline", timeline);
	set(writer, object, "gaps", gaps);
	set_number(writer, object, "gaps_left_out", host->gaps_left_out);
}

static void fill_host(struct writer *writer, json_t *object, size_t index)
{
	const struct ql_host_result *host = &writer->result->hosts[index];

	set_untrusted(writer, object, "name", host->name);
	set_untrusted(writer, object, "log", host->log);
	set_text(writer, object, "verdict", ql_verdict_name(ql_verdict_of(&host->grounds)));
	set(writer, object, "present", json_boolean(host->present));
	if (!host->present)
		return;
	set_untrusted(writer, object, "node", host->node);
	set(writer, object, "tags", json_boolean(host->tags));
	set(writer, object, "group_size", json_integer(host->tags));
	set_text(writer, object, "start_proof", ql_proof_names[host->start_proof]);
	set_text(writer, object, "end_proof", ql_proof_names[host->end_proof]);
	set_time(writer, object, "from", host->from);
	set(writer, object, "through", position_json(writer, &host->through));
	set(writer, object, "first_seal", position_json(writer, &host->first));
	set(writer, object, "last_seal", position_json(writer, &host->last));
	set_number(writer, object, "verified", host->verified);
	set_number(writer, object, "seals", host->seals);
	set_number(writer, object, "streams", host->streams);
	set_number(writer, object, "faults", host->faults);
	set_number(writer, object, "dropped", host->dropped);
	set_history(writer, object, host);
}

static void fill_problem(struct writer *writer, json_t *object, size_t index)
{
	const struct ql_problem *problem = &writer->result->problems[index];

	set_text(writer, object, "kind", ql_problem_names[problem->kind]);
	set_text(writer, object, "message", ql_describe_problem(fresh(writer), problem));
	set_text(writer, object, "next_step", ql_problem_next_step(writer->result, problem));
	set_untrusted(writer, object, "node", problem->node);
	set_untrusted(writer, object, "theirs", problem->theirs);
	set_untrusted(writer, object, "ours", problem->ours);
	if (problem->count)
		set_number(writer, object, "count", problem->count);
	set_place(writer, object, &problem->place);
}

static void fill_uncovered(struct writer *writer, json_t *object, size_t index)
{
	const struct ql_uncovered *range = &writer->result->uncovered_ranges[index];

	set_text(writer, object, "reason", ql_uncovered_names[range->reason]);
	set_untrusted(writer, object, "node", range->node);
	set_place(writer, object, &range->place);
	set_number(writer, object, "records", range->records);
	set(writer, object, "shares_stamp", json_boolean(range->shares_stamp));
}

static void fill_input(struct writer *writer, json_t *object, size_t index)
{
	const struct ql_input *input = &writer->result->inputs[index];

	set_untrusted(writer, object, "file", input->path);
	set_text(writer, object, "role", ql_role_names[input->role]);
	set_text(writer, object, "compression", input->compression);
	set_number(writer, object, "bytes", input->bytes);
	if (input->hidden_bytes)
		set_number(writer, object, "hidden_bytes", input->hidden_bytes);
	set_number(writer, object, "lines", input->lines);
	set_number(writer, object, "genuine_seals", input->genuine_seals);
	set_number(writer, object, "ignored_seals", input->ignored_seals);
	if (input->lookalikes)
		set_number(writer, object, "lookalikes", input->lookalikes);
	if (input->later_seals)
		set_number(writer, object, "later_seals", input->later_seals);
	if (input->first_name)
		set_untrusted(writer, object, "first_name", input->first_name);
	if (input->mark)
		set(writer, object, input->mark, json_true());
	if (input->has_sha256)
		set_text(writer, object, "sha256",
			 ql_say_hex(fresh(writer), input->sha256, sizeof(input->sha256)));
}

static json_t *finding_counts_json(struct writer *writer)
{
	json_t *object = json_object();

	for (enum ql_kind kind = 0; kind < QL_KIND_COUNT; kind++)
		if (writer->result->kind_counts[kind])
			set_number(writer, object, ql_kind_name(kind),
				   writer->result->kind_counts[kind]);
	return object;
}

static json_t *summary_json(struct writer *writer)
{
	const struct ql_result *result = writer->result;
	json_t *object = json_object();

	set_text(writer, object, "verdict", ql_verdict_name(ql_result_verdict(result)));
	set_number(writer, object, "schema_version", SCHEMA_VERSION);
	set_text(writer, object, "quicklog_version", QL_VERSION);
	set_text(writer, object, "backend", result->backend);
	if (ql_has_auditor_id(result))
		set_text(writer, object, "auditor_id",
			 ql_say_hex(fresh(writer), result->auditor_id, QL_ID_BYTES));
	set_number(writer, object, "verified", result->verified);
	set_number(writer, object, "damaged", result->damaged);
	set_number(writer, object, "uncovered", result->uncovered);
	set_number(writer, object, "seals", result->seals);
	set_number(writer, object, "shared_stamps", result->shared_stamps);
	set(writer, object, "stopped_early", json_boolean(result->stopped_early));
	set(writer, object, QL_CAVEAT_AUSEARCH,
	    json_boolean(ql_result_has_caveat(result, QL_CAVEAT_AUSEARCH)));
	set(writer, object, "finding_counts", finding_counts_json(writer));
	set_number(writer, object, "nodes_left_out", result->nodes_left_out);
	set_number(writer, object, "lines_left_out", result->lines_left_out);
	set_number(writer, object, "problems_left_out", result->problems_left_out);
	set_number(writer, object, "findings_left_out", result->findings_left_out);
	set_number(writer, object, "uncovered_ranges_left_out", result->uncovered_ranges_left_out);
	return object;
}

static void write_key(struct writer *writer, const char *key)
{
	fprintf(writer->out, "%s\n  \"%s\": ", writer->separator, key);
	writer->separator = ",";
}

static void write_value(struct writer *writer, const json_t *value)
{
	writer->failed |= json_dumpf(value, writer->out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) != 0;
}

static void write_list(struct writer *writer, const char *key, size_t count,
		       void (*fill)(struct writer *writer, json_t *object, size_t index))
{
	write_key(writer, key);
	fputc('[', writer->out);
	for (size_t i = 0; i < count; i++) {
		json_t *object = json_object();

		fill(writer, object, i);
		fputs(i ? ",\n    " : "\n    ", writer->out);
		write_value(writer, object);
		json_decref(object);
	}
	fputs(count ? "\n  ]" : "]", writer->out);
}

bool ql_report_json(FILE *out, const struct ql_result *result)
{
	struct writer writer = { .out = out, .result = result, .separator = "{" };
	json_t *summary = summary_json(&writer);

	for (void *member = json_object_iter(summary); member;
	     member = json_object_iter_next(summary, member)) {
		write_key(&writer, json_object_iter_key(member));
		write_value(&writer, json_object_iter_value(member));
	}
	json_decref(summary);
	write_list(&writer, "problems", result->problem_count, fill_problem);
	write_list(&writer, "hosts", result->host_count, fill_host);
	write_list(&writer, "findings", result->finding_count, fill_finding);
	write_list(&writer, "uncovered_ranges", result->uncovered_range_count, fill_uncovered);
	write_list(&writer, "inputs", result->input_count, fill_input);
	fputs("\n}\n", out);
	return fflush(out) == 0 && !ferror(out) && !writer.failed;
}
