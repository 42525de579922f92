// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "common/format/keys.h"
#include "verifier/report/advice.h"
#include "verifier/report/describe.h"
#include "verifier/report/names.h"

#define MESSAGE_SIZE 2048

static const struct {
	const char *kind;
	enum ql_verdict class;
	const char *next_step;
} concerns[] = {
	[QL_SILENT] = { "silent", QL_INCOMPLETE,
			"Run `quicklog status` on the host. If it is gone for good, retire it with `quicklog audit retire`." },
	[QL_ABSENT] = { "absent", QL_INCOMPLETE,
			"Collect the host's logs. If it is gone for good, retire it with `quicklog audit retire`." },
	[QL_BEHIND] = { "behind", QL_INCOMPLETE,
			"Collect the host's logs again. If they lack those seals too, they were cut." },
	[QL_UNWITNESSED] = { "open-end", QL_INCOMPLETE,
			     "Check that the host's seals reach a --witness, or fetch its logs with `quicklog collect`." },
	[QL_PRUNED] = { "pruned", QL_INCOMPLETE,
			"Find out who removed the old logs, and restore them." },
	[QL_REVIVED] = { "revived", QL_INCOMPLETE,
			 "Find out who started the host, or a copy of it. It is audited again." },
	[QL_OVERFLOW] = { "overflow", QL_INCOMPLETE, "Run `quicklog verify` on the host's logs." },
	[QL_UNKNOWN] = { "unknown", QL_UNVERIFIABLE,
			 "If the host is yours, add the line that `quicklog enroll` printed to the hosts file." },
	[QL_UNLISTED] = { "unlisted", QL_UNVERIFIABLE,
			  "Put its line back, or retire it with `quicklog audit retire`." },
	[QL_NO_KEY] = { "no-key", QL_UNVERIFIABLE,
			"Add that --key, or merge these results with those of the machine that has it." },
	[QL_UNCHECKED] = { "unchecked", QL_UNVERIFIABLE, NULL },
	[QL_MISSING_SHARD] = { "missing-shard", QL_UNVERIFIABLE,
			       "Run that shard again, then merge again." },
	[QL_DOUBLED] = { "doubled", QL_UNVERIFIABLE,
			 "Give each shard's results once, and remove those of earlier runs." },
	[QL_STALE] = { "stale", QL_UNVERIFIABLE, "Run that shard again, then merge again." },
	[QL_UNAUDITED] = { "unaudited", QL_UNVERIFIABLE,
			   "Check that every shard and every key was run, and with this hosts file." },
};

/* In place of those of `verify`'s next steps that name its options. */
static const char *const next_steps[QL_CAUSE_COUNT] = {
	[QL_CAUSE_WITNESS_SEAL_ABSENT] =
		"Compare the archive with the host's own files. If they lack the seal too, and the host had no fault then, its log was cut.",
	[QL_CAUSE_NO_CLOSE] =
		"Confirm the crash from another source: a cut can be made to look like one. Then accept the finding.",
	[QL_CAUSE_SKIPPED_STREAMS] =
		"Compare with the host's boots as another system recorded them.",
	[QL_CAUSE_START_UNPROVEN] =
		"If the archive was begun after the host was enrolled, accept the finding.",
};

static char *id_of(char out[QL_DIGEST_TEXT_SIZE], const char *host, const char *cause,
		   const char *subject)
{
	struct ql_phrase phrase;

	ql_say(ql_phrase_reset(&phrase), "%s\n%s\n%s", host ? host : "", cause, subject);
	return ql_digest_text(out, ql_digest(phrase.text, phrase.length));
}

static json_t *assemble(const char *id, const char *host, const char *kind, enum ql_verdict class,
			const char *message, const char *next_step)
{
	json_t *finding =
		json_pack("{ss ss so ss ss so so}", "type", "finding", "id", id, "host",
			  ql_json_text(host), "kind", kind, "class", ql_verdict_name(class),
			  "message", ql_json_text(message), "next_step", ql_json_text(next_step));

	ql_finding_set_detail(finding, 0);
	return finding;
}

json_t *ql_concern_new(enum ql_concern concern, const char *host, const char *subject,
		       const char *format, ...)
{
	char id[QL_DIGEST_TEXT_SIZE], message[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	return assemble(id_of(id, host, concerns[concern].kind, subject), host,
			concerns[concern].kind, concerns[concern].class, message,
			concerns[concern].next_step);
}

json_t *ql_concern_of_error(const char *host, const struct ql_error *error)
{
	return ql_concern_new(QL_UNCHECKED, host, error->cause, "%s%s%s", error->cause,
			      error->hint[0] ? "; " : "", error->hint);
}

static void add_place(json_t *entry, const struct ql_result *result, const struct ql_place *place)
{
	struct ql_phrase phrase;

	if (place->input == QL_NONE)
		return;
	if (result->inputs[place->input].role == QL_ROLE_LOG)
		ql_say_place(ql_phrase_reset(&phrase), result, place);
	else
		ql_say_path(ql_phrase_reset(&phrase), result, place->input);
	json_object_set_new(entry, "where", json_string(phrase.text));
	json_object_set_new(entry, "first_time", ql_json_time(place->first_time));
	json_object_set_new(entry, "last_time", ql_json_time(place->last_time));
}

const char *ql_say_stream(struct ql_phrase *phrase, const uint8_t *id, uint64_t stream)
{
	ql_say_hex(phrase, id, QL_ID_BYTES);
	return ql_say(phrase, " %" PRIu64, stream);
}

static const char *say_seal(struct ql_phrase *phrase, const struct ql_position *position)
{
	ql_say_stream(phrase, position->id, position->stream);
	return ql_say(phrase, " %" PRIu64, position->segment);
}

char *ql_finding_id(char out[QL_DIGEST_TEXT_SIZE], const char *host, enum ql_cause cause,
		    const char *subject)
{
	if (cause == QL_CAUSE_RECEIPT_SEAL_ABSENT)
		cause = QL_CAUSE_WITNESS_SEAL_ABSENT;
	return id_of(out, host, ql_cause_names[cause], subject);
}

/* Nothing that depends on where reading began or ended goes in: no path, line or newest seal. */
static char *identify(char out[QL_DIGEST_TEXT_SIZE], const char *host,
		      const struct ql_finding *finding, const char *lacking)
{
	struct ql_phrase subject;

	ql_phrase_reset(&subject);
	if (finding->kind == QL_TRUNCATED)
		ql_say(&subject, "%s", lacking);
	else if (finding->cause == QL_CAUSE_TWO_ROOTS)
		ql_say_stream(&subject, finding->position.id, finding->position.stream);
	else if (finding->has_position)
		say_seal(&subject, &finding->position);
	else
		ql_say(&subject, "%" PRIu64, finding->place.first_time);
	return ql_finding_id(out, host, finding->cause, subject.text);
}

static uint64_t detail_of(const struct ql_finding *finding)
{
	struct ql_phrase phrase;

	ql_phrase_reset(&phrase);
	/* How many seals are absent depends on how much of the witnesses was read. */
	if (finding->kind != QL_TRUNCATED)
		ql_say(&phrase, "%" PRIu64 " %" PRIu64 " %" PRIu64, finding->expected,
		       finding->found, finding->records_left_out);
	for (size_t i = 0; i < finding->record_count; i++)
		ql_say(&phrase, " %d:%" PRIu32 ":%" PRIu32, finding->records[i].fate,
		       finding->records[i].index, finding->records[i].count);
	return ql_digest(phrase.text, phrase.length);
}

static void add_particulars(json_t *entry, const struct ql_result *result,
			    const struct ql_finding *finding, const struct ql_advice *advice)
{
	json_t *records = json_array(), *explanations = json_array();
	struct ql_phrase phrase;

	json_object_set_new(entry, "cause", json_string(ql_cause_names[finding->cause]));
	if (finding->has_position)
		json_object_set_new(entry, "seal",
				    json_pack("{sI sI}", "stream",
					      (json_int_t)finding->position.stream, "segment",
					      (json_int_t)finding->position.segment));
	add_place(entry, result, &finding->place);
	if (finding->kind != QL_TRUNCATED && *ql_describe_counts(ql_phrase_reset(&phrase), finding))
		json_object_set_new(entry, "counts", json_string(phrase.text));
	for (size_t i = 0; i < finding->record_count; i++)
		json_array_append_new(
			records, json_string(ql_describe_record(ql_phrase_reset(&phrase), result,
								&finding->records[i])));
	for (size_t i = 0; i < advice->count; i++)
		json_array_append_new(explanations, json_string(advice->explanations[i]->text));
	json_object_set_new(entry, "records", records);
	json_object_set_new(entry, "explanations", explanations);
}

json_t *ql_finding_new(const struct ql_result *result, const struct ql_finding *finding,
		       const char *lacking)
{
	const char *host = result->hosts[finding->host].name;
	struct ql_advice advice = ql_advise(result, finding);
	const char *next_step = next_steps[finding->cause];
	char id[QL_DIGEST_TEXT_SIZE];
	struct ql_phrase phrase;
	json_t *entry = assemble(identify(id, host, finding, lacking), host,
				 ql_kind_name(finding->kind), ql_kind_class(finding->kind),
				 ql_describe_finding(ql_phrase_reset(&phrase), result, finding),
				 next_step ? next_step : advice.next_step);

	ql_finding_set_detail(entry, detail_of(finding));
	add_particulars(entry, result, finding, &advice);
	return entry;
}

json_t *ql_problem_new(const struct ql_result *result, const struct ql_problem *problem,
		       enum ql_concern concern, const char *host)
{
	const char *cause = ql_problem_names[problem->kind];
	struct ql_phrase phrase;
	json_t *entry = ql_concern_new(concern, host, concern == QL_UNKNOWN ? "" : cause, "%s",
				       ql_describe_problem(ql_phrase_reset(&phrase), problem));

	json_object_set_new(entry, "cause", json_string(cause));
	json_object_set_new(entry, "next_step",
			    ql_json_text(ql_problem_next_step(result, problem)));
	/* The count alone could be that of other lines, which an earlier audit read. */
	ql_say(ql_phrase_reset(&phrase), "%" PRIu64 " %" PRIu64 " %" PRIu64, problem->count,
	       problem->place.first_time, problem->place.last_time);
	if (concern != QL_UNKNOWN)
		ql_finding_set_detail(entry, ql_digest(phrase.text, phrase.length));
	add_place(entry, result, &problem->place);
	return entry;
}

void ql_finding_set_detail(json_t *finding, uint64_t detail)
{
	char text[QL_DIGEST_TEXT_SIZE];

	json_object_set_new(finding, "detail", json_string(ql_digest_text(text, detail)));
}

uint64_t ql_finding_detail(const json_t *finding)
{
	return strtoull(ql_text_in(finding, "detail"), NULL, 16);
}

bool ql_finding_can_be_accepted(const json_t *finding)
{
	return !ql_text_is(finding, "kind", concerns[QL_UNCHECKED].kind) ||
	       json_is_true(json_object_get(finding, "lasting"));
}

bool ql_finding_is_open(const json_t *finding)
{
	return !json_is_object(json_object_get(finding, "accepted"));
}

void ql_findings_put(json_t *findings, json_t *finding)
{
	json_object_set_new(findings, ql_text_in(finding, "id"), finding);
}
