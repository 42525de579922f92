// SPDX-License-Identifier: MIT
/* A hole in words: first what its seals prove, and then what its records suggest. */
#include "verifier/report/incident.h"

#include <inttypes.h>

#include "common/base/array.h"
#include "common/format/record_type.h"
#include "verifier/report/describe.h"

#define RANGES_SHOWN 24U

static const char *say_clause(struct ql_phrase *phrase, size_t start, uint64_t count,
			      const char *noun, const char *one, const char *many)
{
	if (!count)
		return phrase->text;
	ql_say(phrase, "%s", phrase->length > start ? ", and " : "");
	ql_say_count(phrase, count, noun);
	return ql_say(phrase, " %s", count == 1 ? one : many);
}

const char *ql_describe_toll(struct ql_phrase *phrase, const struct ql_toll *toll)
{
	size_t start;

	if (toll->may_be_more && (toll->gone || toll->changed))
		ql_say(phrase, "At least ");
	start = phrase->length;
	say_clause(phrase, start, toll->gone, "signed record", "is gone", "are gone");
	say_clause(phrase, start, toll->changed, "signed record", "is changed", "are changed");
	say_clause(phrase, start, toll->added, "line", "was added", "were added");
	if (toll->gone && toll->seals_gone && !toll->changed && !toll->added) {
		ql_say(phrase, ", with ");
		return ql_say_count(phrase, toll->seals_gone, "seal");
	}
	if (toll->gone || !toll->may_be_more)
		return say_clause(phrase, start, toll->seals_gone, "seal", "is gone", "are gone");
	return say_clause(phrase, start, toll->seals_gone, "seal",
			  "is gone, perhaps with its records",
			  "are gone, perhaps with their records");
}

const char *ql_describe_between(struct ql_phrase *phrase, ql_time first, ql_time last)
{
	if (!first && !last)
		return phrase->text;
	if (first && last && first != last) {
		ql_say(phrase, ", from ");
		return ql_say_times(phrase, first, last);
	}
	ql_say(phrase, ", %s ", !last ? "after" : !first ? "up to" : "at");
	return ql_say_time(phrase, first ? first : last);
}

const char *ql_describe_ids(struct ql_phrase *phrase, uint32_t auid, uint32_t ses)
{
	return ql_say(phrase, "auid=%" PRIu32 " ses=%" PRIu32, auid, ses);
}

const char *ql_describe_event(struct ql_phrase *phrase, const struct ql_event *event)
{
	char name[QL_TYPE_NAME_SIZE];

	ql_say(phrase, "type=%s msg=", ql_record_type_name(name, event->type));
	ql_say_bytes(phrase, event->text, event->length);
	return ql_say(phrase, "%s", event->is_cut ? " ..." : "");
}

static const char *describe_absent(struct ql_phrase *phrase, const struct ql_hole *hole)
{
	const size_t shown = QL_MIN(hole->absent_count, RANGES_SHOWN);

	ql_say_count(phrase, hole->absent_serials, "serial number");
	ql_say(phrase, " %s absent", hole->absent_serials == 1 ? "is" : "are");
	ql_describe_between(phrase, hole->absent_after, hole->absent_before);
	for (size_t i = 0; i < shown; i++) {
		ql_say(phrase, "%s%" PRIu32, i ? ", " : ": ", hole->absent[i].first);
		if (hole->absent[i].last != hole->absent[i].first)
			ql_say(phrase, "-%" PRIu32, hole->absent[i].last);
	}
	ql_say(phrase, "%s.", shown < hole->absent_count ? ", and more: see --json" : "");
	return ql_say(phrase, "%s",
		      hole->has_unproven_lines ? " This goes by lines that are not authentic." :
						 "");
}

static void say_detail(struct ql_phrase *phrase, const char *word, const char *detail)
{
	if (!*detail)
		return;
	ql_say(phrase, " %s ", word);
	ql_say_untrusted(phrase, detail);
}

static const char *describe_login(struct ql_phrase *phrase, const struct ql_login *login)
{
	ql_say(phrase, "Session ");
	ql_describe_ids(phrase, login->auid, login->ses);
	ql_say(phrase, " was active");
	if (login->basis != QL_BASIS_AUTHENTIC)
		ql_say(phrase, ", by lines that are not authentic");
	if (!login->start_basis)
		return ql_say(phrase, ". Its login is not among the records read.");
	ql_say(phrase, ". It logged in at ");
	ql_say_time(phrase, login->start);
	say_detail(phrase, "as", login->account);
	say_detail(phrase, "from", login->address);
	say_detail(phrase, "on", login->terminal);
	say_detail(phrase, "through", login->program);
	return ql_say(phrase, "%s.",
		      login->start_basis < login->basis ? ", by a line that is not authentic" : "");
}

static void describe_hole(const struct ql_hole *hole, ql_field_fn *field, void *context)
{
	const char *label = "Inferred";
	struct ql_phrase phrase;

	if (*ql_describe_toll(ql_phrase_reset(&phrase), &hole->toll)) {
		ql_describe_between(&phrase, hole->first_time, hole->last_time);
		field(context, "Proven", ql_say(&phrase, "."));
	}
	if (hole->before.length)
		field(context, "Just before",
		      ql_describe_event(ql_phrase_reset(&phrase), &hole->before));
	if (hole->after.length)
		field(context, "Just after",
		      ql_describe_event(ql_phrase_reset(&phrase), &hole->after));
	if (hole->absent_serials) {
		field(context, label, describe_absent(ql_phrase_reset(&phrase), hole));
		label = "";
	}
	for (size_t i = 0; i < hole->login_count; i++, label = "")
		field(context, label, describe_login(ql_phrase_reset(&phrase), &hole->logins[i]));
	if (hole->has_more_logins)
		field(context, label, "More sessions were active, and are not listed.");
}

void ql_describe_hole_of(const struct ql_result *result, const struct ql_finding *finding,
			 ql_field_fn *field, void *context)
{
	const struct ql_hole *hole = ql_hole_of(result, finding);
	const enum ql_weight weight = ql_weight_of(finding);

	if (!hole || !hole->is_described || finding->waiver != QL_COUNTS)
		return;
	for (const struct ql_finding *other = result->findings;
	     other < result->findings + result->finding_count; other++) {
		if (other->hole == finding->hole &&
		    (ql_weight_of(other) < weight ||
		     (ql_weight_of(other) == weight && other < finding))) {
			field(context, "Hole",
			      "The same as that of an earlier finding, whose counts include this one.");
			return;
		}
	}
	describe_hole(hole, field, context);
}
