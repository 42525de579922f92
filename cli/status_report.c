// SPDX-License-Identifier: MIT
#include "cli/status_report.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdarg.h>
#include <string.h>

#include "common/base/escape.h"
#include "host/file/log_state.h"

#define JSON_VERSION 1

static QL_PRINTF(2, 3) void row(const char *title, const char *format, ...)
{
	char text[sizeof(struct ql_error)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printf("%-11s", title);
	ql_escape_print_string(stdout, text);
	putchar('\n');
}

static void print_signer(const struct ql_signer_status *signer)
{
	row("signer", "%s%s%s", ql_signer_state_name(signer->state),
	    signer->provider[0] ? ", " : "", signer->provider);
	if (signer->state <= QL_SIGNER_DISABLED)
		return;
	row("back end", "%s (%" PRIu64 " records signed since boot, %" PRIu64 " by portable code)",
	    signer->backend, signer->signed_records, signer->signed_portable);
	if (signer->tags > 1)
		row("mode",
		    "a tag for every %" PRIu64 " records (tags=%" PRIu64 "), %" PRIu64
		    " records a segment",
		    signer->tags, signer->tags, signer->segment_size);
	else
		row("mode", "%s, %" PRIu64 " records a segment",
		    signer->tags ? "a tag on each record (tags=1)" :
				   "one tag for each segment (tags=0)",
		    signer->segment_size);
	if (signer->state != QL_SIGNER_OPEN)
		return;
	row("stream", "%" PRIu64 " of %s, segment %" PRIu64, signer->stream, signer->host,
	    signer->segment);
	row("last seal", "%" PRIu64 " s ago; %" PRIu64 " records since", signer->last_seal_age,
	    signer->records);
	row("losses", "%" PRIu64 " faults, %" PRIu64 " dropped", signer->faults, signer->dropped);
}

static void print_store(const struct ql_host_facts *facts)
{
	const struct ql_store_place *place = &facts->place;

	if (place->device[0])
		row("cursor", "in the TPM %s, NV indices 0x%08" PRIx32 " and 0x%08" PRIx32,
		    place->device, place->indices[0], place->indices[1]);
	else if (facts->store == QL_STORE_ENROLLED)
		row("cursor", facts->enrolment.is_in_tee ? "in the TEE" : "in a file");
	if (facts->vault.device[0])
		row("file logs",
		    "under a key in the TPM, NV indices 0x%08" PRIx32 " and 0x%08" PRIx32,
		    facts->vault.indices[0], facts->vault.indices[1]);
	else if (place->device[0])
		row("file logs", "their keys are in files. Enrol again to protect them too");
}

static void print_volume(const struct ql_log_volume *volume)
{
	static const struct {
		const char *name;
		uint64_t seconds;
	} units[] = { { "days", 86400 }, { "hours", 3600 }, { "minutes", 60 }, { "seconds", 1 } };
	size_t unit = 0;

	while (unit + 1 < QL_COUNT(units) && volume->reach < 2 * units[unit].seconds)
		unit++;
	if (volume->reach)
		row("kept",
		    "the log's files reach back %" PRIu64 " %s, at the present %" PRIu64
		    " kB an hour",
		    volume->reach / units[unit].seconds, units[unit].name,
		    volume->bytes_per_hour / 1000);
}

static void print_file_log(void *unused, struct ql_log_state *log)
{
	(void)unused;
	if (ql_log_state_was_born(log))
		row("file log", "%s, as %s", log->path, log->name);
}

void cli_status_print_text(const struct ql_host_facts *facts, const struct ql_diagnosis *diagnosis)
{
	char line[QL_HOSTS_LINE_SIZE];

	row("health", "%s", ql_health_name(diagnosis->health));
	if (!facts->signs_only_files)
		print_signer(&facts->signer);
	if (facts->auditd.is_recorder)
		row("log", "%s, written by `quicklog record`", facts->auditd.log_file);
	print_volume(&facts->volume);
	(void)ql_log_state_each(facts->state_folder, print_file_log, NULL);
	if (facts->has_export)
		row("exported", "stream %" PRIu64 ", segment %" PRIu64 ", %" PRIu64 " s ago",
		    facts->exported.label.stream, facts->exported.segment, facts->export_age);
	if (facts->store == QL_STORE_ENROLLED)
		row("enrolled", "%s", ql_hosts_line_format(line, &facts->enrolment.host));
	print_store(facts);
	for (size_t i = 0; i < diagnosis->count; i++) {
		const struct ql_problem *problem = &diagnosis->problems[i];

		putchar('\n');
		ql_error_print(stdout, ql_health_name(problem->level), &problem->text);
	}
}

static json_t *text_or_null(const char *text)
{
	char safe[QL_ESCAPED_SIZE(sizeof(struct ql_error))];

	return text[0] ? json_string(ql_escape(safe, sizeof(safe), text, strlen(text))) :
			 json_null();
}

static json_t *signer_json(const struct ql_signer_status *signer)
{
	const struct {
		const char *key;
		uint64_t value;
	} numbers[] = {
		{ "tags", signer->tags },
		{ "segment_size", signer->segment_size },
		{ "tick", signer->tick },
		{ "idle_tick", signer->idle_tick },
		{ "stream", signer->stream },
		{ "segment", signer->segment },
		{ "records", signer->records },
		{ "faults", signer->faults },
		{ "dropped", signer->dropped },
		{ "signed", signer->signed_records },
		{ "signed_portable", signer->signed_portable },
		{ "last_seal_age", signer->last_seal_age },
		{ "queued", signer->queued },
	};
	json_t *object =
		json_pack("{ss so so so}", "state", ql_signer_state_name(signer->state), "provider",
			  text_or_null(signer->provider), "backend", text_or_null(signer->backend),
			  "host", text_or_null(signer->host));

	for (size_t i = 0; i < QL_COUNT(numbers); i++)
		json_object_set_new(object, numbers[i].key,
				    numbers[i].value == QL_NO_NUMBER ?
					    json_null() :
					    json_integer((json_int_t)numbers[i].value));
	return object;
}

static json_t *enrolment_json(const struct ql_host_facts *facts)
{
	const struct ql_host *host = &facts->enrolment.host;
	char line[QL_HOSTS_LINE_SIZE], id[QL_ID_TEXT_SIZE], auditor_id[QL_ID_TEXT_SIZE];

	if (facts->store != QL_STORE_ENROLLED)
		return json_null();
	return json_pack("{ss ss ss ss sI}", "name", host->name, "id", ql_id_text(id, host->id),
			 "auditor_id", ql_id_text(auditor_id, host->auditor_id), "line",
			 ql_hosts_line_format(line, host), "next_stream",
			 (json_int_t)facts->enrolment.next_stream);
}

static json_t *indices_json(const struct ql_store_place *place)
{
	return place->device[0] ? json_pack("[oo]", json_sprintf("0x%08" PRIx32, place->indices[0]),
					    json_sprintf("0x%08" PRIx32, place->indices[1])) :
				  json_null();
}

static json_t *store_json(const struct ql_host_facts *facts)
{
	const struct ql_store_place *place = &facts->place;

	if (place->device[0])
		return json_pack("{ss so so so}", "kind", "tpm", "device",
				 text_or_null(place->device), "indices", indices_json(place),
				 "file_log_indices", indices_json(&facts->vault));
	return facts->store == QL_STORE_ENROLLED ?
		       json_pack("{ss}", "kind", facts->enrolment.is_in_tee ? "tee" : "file") :
		       json_null();
}

static json_t *export_json(const struct ql_host_facts *facts)
{
	if (!facts->has_export)
		return json_null();
	return json_pack("{sI sI sI}", "stream", (json_int_t)facts->exported.label.stream,
			 "segment", (json_int_t)facts->exported.segment, "age",
			 (json_int_t)facts->export_age);
}

static json_t *number_or_null(uint64_t number)
{
	return number ? json_integer((json_int_t)number) : json_null();
}

static json_t *log_json(const struct ql_host_facts *facts)
{
	if (facts->signer.state <= QL_SIGNER_DISABLED)
		return json_null();
	return json_pack("{ss so so so}", "writer", facts->auditd.is_recorder ? "record" : "auditd",
			 "bytes_per_hour", number_or_null(facts->volume.bytes_per_hour), "reach",
			 number_or_null(facts->volume.reach), "original",
			 text_or_null(facts->process.original));
}

static void add_file_log(void *list, struct ql_log_state *log)
{
	if (ql_log_state_was_born(log))
		json_array_append_new(list, json_pack("{so so}", "name", text_or_null(log->name),
						      "path", text_or_null(log->path)));
}

static json_t *file_logs_json(const struct ql_host_facts *facts)
{
	json_t *list = json_array();

	(void)ql_log_state_each(facts->state_folder, add_file_log, list);
	return list;
}

static json_t *problems_json(const struct ql_diagnosis *diagnosis)
{
	json_t *list = json_array();

	for (size_t i = 0; i < diagnosis->count; i++) {
		const struct ql_problem *problem = &diagnosis->problems[i];

		json_array_append_new(list, json_pack("{ss ss so so}", "id", problem->id, "level",
						      ql_health_name(problem->level), "cause",
						      text_or_null(problem->text.cause), "fix",
						      text_or_null(problem->text.hint)));
	}
	return list;
}

bool cli_status_print_json(const struct ql_host_facts *facts, const struct ql_diagnosis *diagnosis)
{
	json_t *report =
		json_pack("{si ss so so so so so so so}", "version", JSON_VERSION, "health",
			  ql_health_name(diagnosis->health), "signer", signer_json(&facts->signer),
			  "enrolment", enrolment_json(facts), "store", store_json(facts),
			  "exported", export_json(facts), "log", log_json(facts), "file_logs",
			  file_logs_json(facts), "problems", problems_json(diagnosis));

	if (!report)
		return false;
	json_dumpf(report, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(report);
	return true;
}
