// SPDX-License-Identifier: MIT
/*
 * The story: how much is gone or changed and when, who was there, up to when the log is whole, and
 * whether the host was watched. It is drawn from the findings that count, and adds no claim to them.
 */
#include "verifier/report/incident.h"

#include "common/base/array.h"
#include "verifier/report/describe.h"

#define SESSIONS_NAMED 4U

struct story {
	const struct ql_result *result;
	void (*line)(void *context, const char *text);
	void *context;
	struct ql_phrase phrase;
};

static struct ql_phrase *fresh(struct story *story)
{
	return ql_phrase_reset(&story->phrase);
}

static void end_line(struct story *story)
{
	story->line(story->context, ql_say(&story->phrase, "."));
}

static bool is_told(const struct ql_hole *hole)
{
	const struct ql_toll *toll = &hole->toll;

	return hole->counts && hole->site != QL_HOLE_AT_START &&
	       (toll->gone || toll->changed || toll->added || toll->seals_gone);
}

static ql_time earlier(ql_time a, ql_time b)
{
	return a && (a < b || !b) ? a : b;
}

static void tell_toll(struct story *story)
{
	const struct ql_result *result = story->result;
	const struct ql_toll toll = ql_result_toll(result), *unlisted = &result->toll_left_out;
	const bool has_unlisted =
		unlisted->gone || unlisted->changed || unlisted->added || unlisted->seals_gone;
	ql_time first = 0, last = 0;
	bool is_open_before = false, is_open_after = has_unlisted;
	uint64_t places = 0;

	if (ql_result_verdict(result) == QL_INTACT || !*ql_describe_toll(fresh(story), &toll))
		return;
	for (size_t i = 0; i < result->hole_count; i++) {
		const struct ql_hole *hole = result->holes[i];

		if (!is_told(hole))
			continue;
		places++;
		first = earlier(first, hole->first_time);
		last = QL_MAX(last, hole->last_time);
		is_open_before |= !hole->first_time;
		is_open_after |= !hole->last_time;
	}
	if (places > 1) {
		ql_say(&story->phrase, ", in %s", has_unlisted ? "over " : "");
		ql_say_count(&story->phrase, places, "place");
	}
	ql_describe_between(&story->phrase, is_open_before ? 0 : first, is_open_after ? 0 : last);
	end_line(story);
}

/* Where no hole counts the records: in other kinds of log, and of a cut that no seal measures. */
static void tell_other_losses(struct story *story)
{
	const struct ql_result *result = story->result;
	uint64_t attested = 0, dropped = 0;

	for (size_t i = 0; i < result->finding_count; i++) {
		const struct ql_finding *finding = &result->findings[i];

		if (finding->waiver != QL_COUNTS)
			continue;
		attested += result->hole_count ? 0 : finding->attested_records;
		dropped +=
			finding->cause == QL_CAUSE_DROPPED ? finding->found - finding->expected : 0;
		if (finding->cause != QL_CAUSE_NO_ANSWER)
			continue;
		ql_say(fresh(story), "The log's end is cut off, and nothing counts what followed ");
		ql_say_time(&story->phrase, finding->place.last_time);
		end_line(story);
	}
	if (attested) {
		ql_say(fresh(story), "The log lacks the seals of ");
		ql_say_count(&story->phrase, attested, "signed record");
		end_line(story);
	}
	if (dropped && ql_has_stamped_records(result->vocabulary)) {
		ql_say_count(fresh(story), dropped, "record");
		ql_say(&story->phrase, " never reached the signer");
		end_line(story);
	}
}

static void tell_starts(struct story *story)
{
	const struct ql_result *result = story->result;
	const struct ql_hole *latest = NULL;
	uint64_t gone = 0;

	for (size_t i = 0; i < result->hole_count; i++) {
		const struct ql_hole *hole = result->holes[i];

		if (!hole->counts || hole->site != QL_HOLE_AT_START || !hole->toll.gone)
			continue;
		gone += hole->toll.gone;
		latest = latest && latest->last_time > hole->last_time ? latest : hole;
	}
	if (!latest)
		return;
	ql_say(fresh(story), "The log lacks at least ");
	ql_say_count(&story->phrase, gone, "signed record");
	ql_say(&story->phrase, " from before its start");
	ql_describe_between(&story->phrase, 0, latest->last_time);
	if (latest->signs & QL_SIGN_YOUNG_LOG)
		ql_say(&story->phrase,
		       ". Those are recent, so unless the host has older files, its log was wiped");
	end_line(story);
}

/* Where tags or seals are gone, these are often closer to the truth than what is proven. */
static void tell_serials(struct story *story)
{
	const struct ql_result *result = story->result;
	ql_time first = 0, last = 0;
	bool is_unproven = false;
	uint64_t absent = 0;

	for (size_t i = 0; i < result->hole_count; i++) {
		const struct ql_hole *hole = result->holes[i];

		if (!is_told(hole) || !hole->absent_serials)
			continue;
		absent += hole->absent_serials;
		first = earlier(first, hole->absent_after);
		last = QL_MAX(last, hole->absent_before);
		is_unproven |= hole->has_unproven_lines;
	}
	if (!absent)
		return;
	ql_say(fresh(story),
	       "Inferred%s: ", is_unproven ? ", partly from lines that are not authentic" : "");
	ql_say_count(&story->phrase, absent, "serial number");
	ql_say(&story->phrase, " %s absent", absent == 1 ? "is" : "are");
	ql_describe_between(&story->phrase, first, last);
	end_line(story);
}

struct named {
	size_t host;
	const struct ql_login *login;
};

static void name_login(struct named *names, size_t *count, size_t host,
		       const struct ql_login *login)
{
	size_t i = 0;

	while (i < *count && (names[i].host != host || names[i].login->ses != login->ses ||
			      names[i].login->auid != login->auid))
		i++;
	if (i < *count && names[i].login->basis < login->basis)
		names[i].login = login;
	if (i == *count && i <= SESSIONS_NAMED)
		names[(*count)++] = (struct named){ host, login };
}

static void tell_sessions(struct story *story)
{
	const struct ql_result *result = story->result;
	struct named names[SESSIONS_NAMED + 1];
	size_t count = 0;

	for (size_t i = 0; i < result->hole_count; i++) {
		const struct ql_hole *hole = result->holes[i];

		for (size_t j = 0; is_told(hole) && j < hole->login_count; j++)
			name_login(names, &count, hole->host, &hole->logins[j]);
	}
	if (!count)
		return;
	ql_say(fresh(story), "Inferred to be logged in then: ");
	for (size_t i = 0; i < QL_MIN(count, SESSIONS_NAMED); i++) {
		ql_say(&story->phrase, "%s", i ? ", " : "");
		ql_describe_ids(&story->phrase, names[i].login->auid, names[i].login->ses);
		if (result->host_count > 1) {
			ql_say(&story->phrase, " on ");
			ql_describe_subject(&story->phrase, &result->hosts[names[i].host]);
		}
		if (names[i].login->basis != QL_BASIS_AUTHENTIC)
			ql_say(&story->phrase, " (by lines that are not authentic)");
	}
	ql_say(&story->phrase, "%s", count > SESSIONS_NAMED ? ", and more" : "");
	end_line(story);
}

static bool touches_records(const struct ql_finding *finding)
{
	return finding->waiver == QL_COUNTS && finding->kind != QL_OPEN_START &&
	       finding->kind != QL_OPEN_END && finding->kind != QL_UNPROTECTED;
}

ql_time ql_whole_through(const struct ql_result *result, size_t host)
{
	const struct ql_host_result *subject = &result->hosts[host];
	ql_time through = subject->last.time;
	bool is_touched = false;

	if (!ql_has_stamped_records(result->vocabulary) || !subject->present ||
	    (subject->grounds.objections >> QL_UNVERIFIABLE & 1))
		return 0;
	/* Clocks step, so the earliest time is the safe one, wherever it stands in the log. */
	for (size_t i = 0; i < result->finding_count; i++) {
		const struct ql_finding *finding = &result->findings[i];
		const struct ql_hole *hole = ql_hole_of(result, finding);

		if (finding->host != host || !touches_records(finding))
			continue;
		if (!hole && (finding->kind == QL_TRUNCATED || finding->kind == QL_DUPLICATE))
			return 0;
		through = QL_MIN(through, hole ? hole->first_time : finding->place.first_time);
		is_touched = true;
	}
	if (is_touched)
		return through;
	return ql_verdict_of(&subject->grounds) == QL_INTACT ||
			       (!result->findings_left_out &&
				ql_verdict_of(&subject->grounds) == QL_INCOMPLETE) ?
		       subject->through.time :
		       0;
}

static void tell_whole_part(struct story *story)
{
	const struct ql_result *result = story->result;
	const struct ql_host_result *first = NULL;
	ql_time through = 0;

	for (size_t i = 0; i < result->finding_count; i++) {
		const struct ql_finding *finding = &result->findings[i];
		ql_time time;

		if (finding->host == QL_NONE || !touches_records(finding) ||
		    first == &result->hosts[finding->host])
			continue;
		time = ql_whole_through(result, finding->host);
		if (!first || time < through) {
			first = &result->hosts[finding->host];
			through = time;
		}
	}
	if (!first || !through || through < first->from)
		return;
	ql_say(fresh(story), "The log of ");
	ql_describe_subject(&story->phrase, first);
	ql_say(&story->phrase, " is whole");
	ql_describe_between(&story->phrase, first->from, through);
	ql_say(&story->phrase,
	       ". Later records that verify are unchanged too, but an intruder could have made them");
	end_line(story);
}

static void tell_lapses(struct story *story)
{
	const struct ql_result *result = story->result;
	const struct ql_host_result *worst = NULL;
	const struct ql_lapse *longest = NULL;
	uint64_t count = 0;

	for (const struct ql_host_result *host = result->hosts;
	     host < result->hosts + result->host_count; host++) {
		for (size_t i = 0; i < host->lapse_count; i++) {
			const struct ql_lapse *lapse = &host->lapses[i];

			if (!ql_lapse_is_blind(lapse))
				continue;
			count++;
			if (!longest || ql_lapse_duration(lapse) > ql_lapse_duration(longest)) {
				longest = lapse;
				worst = host;
			}
		}
	}
	if (!longest)
		return;
	ql_say(fresh(story), "Unprotected: ");
	if (count > 1) {
		ql_say_count(&story->phrase, count, "time");
		ql_say(&story->phrase, ". The longest was on ");
	}
	ql_describe_subject(&story->phrase, worst);
	ql_say(&story->phrase, ", ");
	story->line(story->context, ql_describe_lapse(&story->phrase, longest));
}

void ql_describe_story(const struct ql_result *result,
		       void (*line)(void *context, const char *text), void *context)
{
	struct story story = { .result = result, .line = line, .context = context };

	tell_toll(&story);
	tell_other_losses(&story);
	tell_starts(&story);
	tell_serials(&story);
	tell_sessions(&story);
	tell_whole_part(&story);
	if (result->host_count)
		tell_lapses(&story);
}
