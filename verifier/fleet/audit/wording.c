// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/wording.h"

#include <inttypes.h>
#include <string.h>

#include "common/format/file/journal_entry.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/describe.h"
#include "verifier/report/names.h"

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

static void add_place(struct ql_fleet_finding *entry, const struct ql_result *result,
		      const struct ql_place *place)
{
	struct ql_phrase phrase;

	if (place->input == QL_NONE)
		return;
	if (result->inputs[place->input].role == QL_ROLE_LOG)
		ql_say_place(ql_phrase_reset(&phrase), result, place);
	else
		ql_say_path(ql_phrase_reset(&phrase), result, place->input);
	entry->where = ql_text(phrase.text);
	entry->first_time = place->first_time;
	entry->last_time = place->last_time;
}

static void say_stream(struct ql_phrase *phrase, const struct ql_position *seal)
{
	ql_say_hex(phrase, seal->id, QL_ID_BYTES);
	ql_say(phrase, " %" PRIu64, seal->stream);
}

static const char *say_root(struct ql_phrase *phrase, const struct ql_position *seal)
{
	say_stream(phrase, seal);
	return ql_say(phrase, " %016" PRIx64, seal->root);
}

uint64_t ql_cut_id(const char *host, const struct ql_position *absent)
{
	struct ql_phrase root;

	return ql_finding_id(host, ql_cause_words(NULL, QL_CAUSE_WITNESS_SEAL_ABSENT).name,
			     say_root(ql_phrase_reset(&root), absent));
}

/* NULL for the audit log. */
static const char *log_of(const struct ql_result *result, const struct ql_finding *finding)
{
	return result->host_count ?
		       result->hosts[finding->host == QL_NONE ? 0 : finding->host].log :
		       NULL;
}

/* Nothing that depends on where reading began or ended goes in: no path, line or newest seal. */
static uint64_t identify(const struct ql_result *result, const struct ql_finding *finding,
			 const char *host, const char *nonce)
{
	enum ql_cause cause = finding->cause == QL_CAUSE_RECEIPT_SEAL_ABSENT ?
				      QL_CAUSE_WITNESS_SEAL_ABSENT :
				      finding->cause;
	const char *log = log_of(result, finding);
	const struct ql_place *place = &finding->place;
	struct ql_phrase subject;

	ql_say(ql_phrase_reset(&subject), "%s%s", log ? log : "", log ? " " : "");
	if (finding->kind == QL_TRUNCATED && finding->has_other) {
		say_root(&subject, &finding->other);
	} else if (finding->kind == QL_TRUNCATED) {
		ql_say(&subject, "%s", nonce);
	} else if (finding->has_position) {
		say_stream(&subject, &finding->position);
		if (cause != QL_CAUSE_TWO_ROOTS)
			ql_say(&subject, " %" PRIu64, finding->position.segment);
	} else {
		ql_say(&subject, "%" PRIu64, place->first_time);
	}
	/* A sealed folder is always read whole, and only its name tells one file from another. */
	if (log && strncmp(log, QL_MOUNT_LOG_PREFIX, strlen(QL_MOUNT_LOG_PREFIX)) == 0 &&
	    finding->kind != QL_TRUNCATED && place->input != QL_NONE)
		ql_say(&subject, " %s", basename(result->inputs[place->input].path));
	return ql_finding_id(host, ql_cause_words(result->vocabulary, cause).name, subject.text);
}

static uint64_t detail_of(const struct ql_finding *finding)
{
	struct ql_phrase phrase;

	ql_phrase_reset(&phrase);
	/* How many seals are absent, or how long a lapse was, depends on how much was read. */
	if (finding->kind != QL_TRUNCATED && finding->kind != QL_UNPROTECTED)
		ql_say(&phrase, "%" PRIu64 " %" PRIu64 " %" PRIu64, finding->expected,
		       finding->found, finding->records_left_out);
	for (size_t i = 0; i < finding->record_count; i++)
		ql_say(&phrase, " %d:%" PRIu32 ":%" PRIu32, finding->records[i].fate,
		       finding->records[i].index, finding->records[i].count);
	return ql_digest(phrase.text, phrase.length);
}

static void add_particulars(struct ql_fleet_finding *entry, const struct ql_result *result,
			    const struct ql_finding *finding, const struct ql_advice *advice)
{
	struct ql_phrase phrase, list;

	add_place(entry, result, &finding->place);
	if (finding->kind != QL_TRUNCATED &&
	    *ql_describe_counts(ql_phrase_reset(&phrase), result, finding))
		entry->counts = ql_text(phrase.text);
	ql_phrase_reset(&list);
	for (size_t i = 0; i < finding->record_count; i++)
		ql_say_item(&list, ql_describe_record(ql_phrase_reset(&phrase), result,
						      &finding->records[i]));
	entry->records = ql_list(&list);
	ql_phrase_reset(&list);
	for (size_t i = 0; i < advice->count; i++)
		ql_say_item(&list, advice->explanations[i]->text);
	entry->explanations = ql_list(&list);
}

struct ql_fleet_finding ql_word_finding(const struct ql_result *result,
					const struct ql_finding *finding, const char *host,
					const char *nonce)
{
	struct ql_advice advice = ql_advise(result, finding);
	const char *next_step = next_steps[finding->cause];
	struct ql_phrase phrase;
	struct ql_fleet_finding entry = {
		.id = identify(result, finding, host, nonce),
		.detail = detail_of(finding),
		.host = ql_text(host),
		.log = ql_text(log_of(result, finding)),
		.kind = ql_text(ql_kind_name(finding->kind)),
		.cause = ql_text(ql_cause_words(result->vocabulary, finding->cause).name),
		.class = ql_kind_class(finding->kind),
		.message = ql_text(ql_describe_finding(ql_phrase_reset(&phrase), result, finding)),
		.next_step = ql_text(next_step ? next_step : advice.next_step),
		.has_seal = finding->has_position,
		.stream = finding->position.stream,
		.segment = finding->position.segment,
	};

	add_particulars(&entry, result, finding, &advice);
	return entry;
}

struct ql_fleet_finding ql_word_behind(const char *host, const char *oldest, ql_time since,
				       const char *newest)
{
	struct ql_phrase phrase;
	struct ql_fleet_finding finding =
		ql_concern_new(QL_BEHIND, host, oldest,
			       "The archive still lacks a seal that a witness has held since %s.",
			       ql_say_minute(ql_phrase_reset(&phrase), since));

	finding.detail = ql_digest(newest, strlen(newest));
	return finding;
}

struct ql_fleet_finding ql_word_open_end(const char *host, ql_time proven)
{
	struct ql_phrase phrase;

	if (!proven)
		return ql_concern_new(QL_UNWITNESSED, host, "",
				      "No witness or nonce has ever proven where its log ends.");
	ql_say_rfc3339(ql_phrase_reset(&phrase), proven);
	return ql_concern_new(QL_UNWITNESSED, host, phrase.text,
			      "No witness or nonce has proven where its log ends since %s.",
			      phrase.text);
}

struct ql_fleet_finding ql_word_problem(const struct ql_result *result,
					const struct ql_problem *problem, enum ql_concern concern,
					const char *host)
{
	const char *cause = ql_problem_names[problem->kind];
	struct ql_phrase phrase;
	struct ql_fleet_finding entry =
		ql_concern_new(concern, host, concern == QL_UNKNOWN ? "" : cause, "%s",
			       ql_describe_problem(ql_phrase_reset(&phrase), problem));

	entry.cause = ql_text(cause);
	entry.next_step = ql_text(ql_problem_next_step(result, problem));
	/* The count alone could be that of other lines, which an earlier audit read. */
	ql_say(ql_phrase_reset(&phrase), "%" PRIu64 " %" PRIu64 " %" PRIu64, problem->count,
	       problem->place.first_time, problem->place.last_time);
	if (concern != QL_UNKNOWN)
		entry.detail = ql_digest(phrase.text, phrase.length);
	add_place(&entry, result, &problem->place);
	return entry;
}
