// SPDX-License-Identifier: MIT
/* docs/verify.schema.json describes this output. Fields may be added, but never changed. */
#include "verifier/report/report.h"

#include "verifier/report/describe.h"
#include "verifier/report/json_writer.h"
#include "verifier/report/names.h"

#define SCHEMA_VERSION 1

static json_t *record_json(struct ql_json *json, const struct ql_named_record *record)
{
	json_t *object = json_object();

	ql_json_set_text(json, object, "fate", ql_fate_names[record->fate]);
	if (record->index) {
		ql_json_set_number(json, object, "segment", record->segment);
		ql_json_set_number(json, object, "index", record->index);
	}
	ql_json_set_number(json, object, "count", record->count);
	if (record->input != QL_NONE) {
		ql_json_set_untrusted(json, object, "file",
				      json->result->inputs[record->input].path);
		ql_json_set_number(json, object, "line", record->line);
	}
	ql_json_set_time(json, object, "time", record->time);
	return object;
}

static void set_evidence(struct ql_json *json, json_t *object, const struct ql_finding *finding)
{
	struct ql_measure measure =
		ql_cause_words(json->result->vocabulary, finding->cause).measure;
	json_t *records = json_array();

	if (finding->has_position)
		ql_json_set(json, object, "seal", ql_json_position(json, &finding->position));
	if (finding->has_other)
		ql_json_set(json, object, "other_seal", ql_json_position(json, &finding->other));
	if (measure.has_expected)
		ql_json_set_number(json, object, "expected", finding->expected);
	if (measure.unit)
		ql_json_set_number(json, object, "found", finding->found);
	for (size_t i = 0; i < finding->record_count; i++)
		ql_json_append(json, records, record_json(json, &finding->records[i]));
	ql_json_set(json, object, "records", records);
	ql_json_set_number(json, object, "records_left_out", finding->records_left_out);
}

static void set_advice(struct ql_json *json, json_t *object, const struct ql_finding *finding)
{
	struct ql_advice advice = ql_advise(json->result, finding);
	json_t *explanations = json_array();

	for (size_t i = 0; i < advice.count; i++)
		ql_json_append(json, explanations,
			       json_pack("{ssss}", "id", advice.explanations[i]->id, "text",
					 advice.explanations[i]->text));
	ql_json_set(json, object, "explanations", explanations);
	ql_json_set_text(json, object, "next_step", advice.next_step);
}

static void set_folded(struct ql_json *json, json_t *object, const struct ql_finding *finding)
{
	json_t *causes = finding->other_causes ? json_array() : NULL;

	if (finding->is_folded)
		ql_json_set(json, object, "folded", json_true());
	if (finding->recurrences)
		ql_json_set_number(json, object, "recurrences", finding->recurrences);
	if (!finding->other_causes)
		return;
	for (enum ql_cause cause = 0; cause < QL_CAUSE_COUNT; cause++)
		if (finding->other_causes >> cause & 1)
			ql_json_append(
				json, causes,
				json_string(ql_cause_words(json->result->vocabulary, cause).name));
	ql_json_set(json, object, "other_causes", causes);
}

static void fill_finding(struct ql_json *json, json_t *object, size_t index)
{
	const struct ql_finding *finding = &json->result->findings[index];

	ql_json_set_text(json, object, "kind", ql_kind_name(finding->kind));
	ql_json_set_text(json, object, "class", ql_verdict_name(ql_kind_class(finding->kind)));
	ql_json_set_text(json, object, "cause",
			 ql_cause_words(json->result->vocabulary, finding->cause).name);
	ql_json_set_text(json, object, "accepted_by", ql_waiver_names[finding->waiver]);
	ql_json_set_text(json, object, "message",
			 ql_describe_finding(ql_json_phrase(json), json->result, finding));
	if (finding->host != QL_NONE) {
		ql_json_set_untrusted(json, object, "host",
				      json->result->hosts[finding->host].name);
		ql_json_set_untrusted(json, object, "log", json->result->hosts[finding->host].log);
	}
	ql_json_set_untrusted(json, object, "node", finding->node);
	ql_json_set_place(json, object, &finding->place);
	set_evidence(json, object, finding);
	set_folded(json, object, finding);
	ql_json_hole(json, object, finding);
	set_advice(json, object, finding);
}

static json_t *span_json(struct ql_json *json, const struct ql_span *span)
{
	json_t *object = json_object();

	ql_json_set_text(json, object, "state", ql_span_names[span->state]);
	ql_json_set_time(json, object, "first_time", span->first_time);
	ql_json_set_time(json, object, "last_time", span->last_time);
	ql_json_set_number(json, object, "records", span->records);
	return object;
}

static json_t *gap_json(struct ql_json *json, const struct ql_gap *gap)
{
	json_t *object = json_object();

	ql_json_set(json, object, "before", ql_json_position(json, &gap->before));
	ql_json_set(json, object, "after", ql_json_position(json, &gap->after));
	ql_json_set(json, object, "closed", json_boolean(gap->closed));
	ql_json_set_number(json, object, "records", gap->records);
	return object;
}

static void set_history(struct ql_json *json, json_t *object, const struct ql_host_result *host)
{
	json_t *timeline = json_array();
	json_t *gaps = json_array();

	for (size_t i = 0; i < host->span_count; i++)
		ql_json_append(json, timeline, span_json(json, &host->timeline[i]));
	for (size_t i = 0; i < host->gap_count; i++)
		ql_json_append(json, gaps, gap_json(json, &host->gaps[i]));
	ql_json_set(json, object, "timeline", timeline);
	ql_json_set(json, object, "gaps", gaps);
	ql_json_set_number(json, object, "gaps_left_out", host->gaps_left_out);
}

static void fill_host(struct ql_json *json, json_t *object, size_t index)
{
	const struct ql_host_result *host = &json->result->hosts[index];

	ql_json_set_untrusted(json, object, "name", host->name);
	ql_json_set_untrusted(json, object, "log", host->log);
	ql_json_set_text(json, object, "verdict", ql_verdict_name(ql_verdict_of(&host->grounds)));
	ql_json_set(json, object, "present", json_boolean(host->present));
	if (!host->present)
		return;
	ql_json_set_untrusted(json, object, "node", host->node);
	ql_json_set(json, object, "tags", json_boolean(host->tags));
	ql_json_set(json, object, "group_size", json_integer(host->tags));
	ql_json_set_text(json, object, "start_proof", ql_proof_names[host->start_proof]);
	ql_json_set_text(json, object, "end_proof", ql_proof_names[host->end_proof]);
	ql_json_set_time(json, object, "from", host->from);
	ql_json_set(json, object, "through", ql_json_position(json, &host->through));
	ql_json_set(json, object, "first_seal", ql_json_position(json, &host->first));
	ql_json_set(json, object, "last_seal", ql_json_position(json, &host->last));
	ql_json_set_number(json, object, "verified", host->verified);
	ql_json_set_number(json, object, "seals", host->seals);
	ql_json_set_number(json, object, "streams", host->streams);
	ql_json_set_number(json, object, "faults", host->faults);
	ql_json_set_number(json, object, "dropped", host->dropped);
	set_history(json, object, host);
	ql_json_watch(json, object, index);
}

static void fill_problem(struct ql_json *json, json_t *object, size_t index)
{
	const struct ql_problem *problem = &json->result->problems[index];

	ql_json_set_text(json, object, "kind", ql_problem_names[problem->kind]);
	ql_json_set_text(json, object, "message",
			 ql_describe_problem(ql_json_phrase(json), problem));
	ql_json_set_text(json, object, "next_step", ql_problem_next_step(json->result, problem));
	ql_json_set_untrusted(json, object, "node", problem->node);
	ql_json_set_untrusted(json, object, "theirs", problem->theirs);
	ql_json_set_untrusted(json, object, "ours", problem->ours);
	if (problem->count)
		ql_json_set_number(json, object, "count", problem->count);
	ql_json_set_place(json, object, &problem->place);
}

static void fill_uncovered(struct ql_json *json, json_t *object, size_t index)
{
	const struct ql_uncovered *range = &json->result->uncovered_ranges[index];

	ql_json_set_text(json, object, "reason", ql_uncovered_names[range->reason]);
	ql_json_set_untrusted(json, object, "node", range->node);
	ql_json_set_place(json, object, &range->place);
	ql_json_set_number(json, object, "records", range->records);
	ql_json_set(json, object, "shares_stamp", json_boolean(range->shares_stamp));
}

static void fill_input(struct ql_json *json, json_t *object, size_t index)
{
	const struct ql_input *input = &json->result->inputs[index];

	ql_json_set_untrusted(json, object, "file", input->path);
	ql_json_set_text(json, object, "role", ql_role_names[input->role]);
	ql_json_set_text(json, object, "compression", input->compression);
	ql_json_set_number(json, object, "bytes", input->bytes);
	if (input->hidden_bytes)
		ql_json_set_number(json, object, "hidden_bytes", input->hidden_bytes);
	ql_json_set_number(json, object, "lines", input->lines);
	ql_json_set_number(json, object, "genuine_seals", input->genuine_seals);
	ql_json_set_number(json, object, "ignored_seals", input->ignored_seals);
	if (input->lookalikes)
		ql_json_set_number(json, object, "lookalikes", input->lookalikes);
	if (input->later_seals)
		ql_json_set_number(json, object, "later_seals", input->later_seals);
	if (input->first_name)
		ql_json_set_untrusted(json, object, "first_name", input->first_name);
	if (input->mark)
		ql_json_set(json, object, input->mark, json_true());
	if (input->has_sha256)
		ql_json_set_text(
			json, object, "sha256",
			ql_say_hex(ql_json_phrase(json), input->sha256, sizeof(input->sha256)));
}

static json_t *finding_counts_json(struct ql_json *json)
{
	json_t *object = json_object();

	for (enum ql_kind kind = 0; kind < QL_KIND_COUNT; kind++) {
		const uint64_t count =
			json->result->kind_counts[kind] + json->result->folded_counts[kind];

		if (count)
			ql_json_set_number(json, object, ql_kind_name(kind), count);
	}
	return object;
}

static json_t *summary_json(struct ql_json *json)
{
	const struct ql_result *result = json->result;
	json_t *object = json_object();

	ql_json_set_text(json, object, "verdict", ql_verdict_name(ql_result_verdict(result)));
	ql_json_set_number(json, object, "schema_version", SCHEMA_VERSION);
	ql_json_set_text(json, object, "quicklog_version", QL_VERSION);
	ql_json_set_text(json, object, "backend", result->backend);
	if (ql_has_auditor_id(result))
		ql_json_set_text(json, object, "auditor_id",
				 ql_say_hex(ql_json_phrase(json), result->auditor_id, QL_ID_BYTES));
	ql_json_story(json, object);
	ql_json_set_number(json, object, "verified", result->verified);
	ql_json_set_number(json, object, "damaged", result->damaged);
	ql_json_set_number(json, object, "uncovered", result->uncovered);
	ql_json_set_number(json, object, "seals", result->seals);
	ql_json_set_number(json, object, "shared_stamps", result->shared_stamps);
	ql_json_set(json, object, "stopped_early", json_boolean(result->stopped_early));
	ql_json_set(json, object, QL_CAVEAT_AUSEARCH,
		    json_boolean(ql_result_has_caveat(result, QL_CAVEAT_AUSEARCH)));
	ql_json_set(json, object, "finding_counts", finding_counts_json(json));
	ql_json_set_number(json, object, "nodes_left_out", result->nodes_left_out);
	ql_json_set_number(json, object, "lines_left_out", result->lines_left_out);
	ql_json_set_number(json, object, "problems_left_out", result->problems_left_out);
	ql_json_set_number(json, object, "findings_left_out", result->findings_left_out);
	ql_json_set_number(json, object, "uncovered_ranges_left_out",
			   result->uncovered_ranges_left_out);
	return object;
}

/* The top level is written piece by piece: a tree of a whole fleet's result would be large. */
struct writer {
	FILE *out;
	const char *separator;
	struct ql_json json;
};

static void write_key(struct writer *writer, const char *key)
{
	fprintf(writer->out, "%s\n  \"%s\": ", writer->separator, key);
	writer->separator = ",";
}

static void write_value(struct writer *writer, const json_t *value)
{
	writer->json.failed |=
		json_dumpf(value, writer->out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) != 0;
}

static void write_list(struct writer *writer, const char *key, size_t count,
		       void (*fill)(struct ql_json *json, json_t *object, size_t index))
{
	write_key(writer, key);
	fputc('[', writer->out);
	for (size_t i = 0; i < count; i++) {
		json_t *object = json_object();

		fill(&writer->json, object, i);
		fputs(i ? ",\n    " : "\n    ", writer->out);
		write_value(writer, object);
		json_decref(object);
	}
	fputs(count ? "\n  ]" : "]", writer->out);
}

bool ql_report_json(FILE *out, const struct ql_result *result)
{
	struct writer writer = { .out = out, .json.result = result, .separator = "{" };
	json_t *summary = summary_json(&writer.json);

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
	return fflush(out) == 0 && !ferror(out) && !writer.json.failed;
}
