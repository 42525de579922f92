// SPDX-License-Identifier: MIT
/* The times in which a host was not watched, and the changes to its rules, in words. */
#include "verifier/report/incident.h"

#include <string.h>

#include "verifier/report/describe.h"

bool ql_lapse_is_blind(const struct ql_lapse *lapse)
{
	return lapse->kind != QL_LAPSE_RULES_RELOADED && lapse->kind != QL_LAPSE_RULES_ADDED;
}

static bool is_shown(const struct ql_lapse *lapse, size_t key, bool only_lacking)
{
	if (only_lacking && !lapse->keys[key].lacking)
		return false;
	/* One key may be used on several of the kernel's lists. */
	for (size_t i = 0; i < key; i++)
		if (!strcmp(lapse->keys[i].name, lapse->keys[key].name) &&
		    (!only_lacking || lapse->keys[i].lacking))
			return false;
	return true;
}

static void say_keys(struct ql_phrase *phrase, const struct ql_lapse *lapse, const char *opening,
		     bool only_lacking)
{
	const char *separator = opening;

	for (size_t i = 0; i < lapse->key_count; i++) {
		if (!is_shown(lapse, i, only_lacking))
			continue;
		ql_say(phrase, "%s", separator);
		ql_say_untrusted(phrase, *lapse->keys[i].name ? lapse->keys[i].name : "(no key)");
		separator = ", ";
	}
	if (only_lacking ? lapse->lacking_left_out : lapse->has_more_keys)
		ql_say(phrase, "%s(others)", separator);
}

static void say_what(struct ql_phrase *phrase, const struct ql_lapse *lapse)
{
	if (lapse->kind == QL_LAPSE_STREAM_CLOSED) {
		ql_say(phrase, "the stream was closed, and the host did not reboot");
		return;
	}
	if (lapse->has_login)
		ql_describe_ids(phrase, lapse->auid, lapse->ses);
	else
		ql_say(phrase, "a process outside any login session");
	if (lapse->kind == QL_LAPSE_AUDITING_OFF) {
		ql_say(phrase, " turned auditing off");
	} else if (lapse->kind == QL_LAPSE_RULES_RELOADED) {
		ql_say(phrase, " reloaded ");
		ql_say_count(phrase, lapse->removed, "rule");
		if (lapse->added > lapse->removed) {
			ql_say(phrase, ", and added ");
			ql_say_number(phrase, lapse->added - lapse->removed);
		}
	} else {
		ql_say(phrase, lapse->removed ? " removed " : " added ");
		ql_say_count(phrase, lapse->removed ? lapse->removed : lapse->added, "rule");
		if (lapse->removed && lapse->added) {
			ql_say(phrase, ", and added ");
			ql_say_number(phrase, lapse->added);
		}
	}
	say_keys(phrase, lapse, lapse->key_count == 1 ? ", with the key " : ", with the keys ",
		 false);
	if (lapse->added)
		say_keys(phrase, lapse, ". Not added again: ", true);
}

const char *ql_describe_lapse(struct ql_phrase *phrase, const struct ql_lapse *lapse)
{
	static const char *const ends[] = {
		[QL_LAPSE_LASTS] = ". That was still so at the last seal",
		[QL_LAPSE_UNDONE] = "",
		[QL_LAPSE_BY_NEXT_RECORD] =
			". The next record shows it on again, but not since when",
		[QL_LAPSE_BY_REBOOT] = ". That lasted until the host rebooted",
	};

	ql_say_times(phrase, lapse->start.time, ql_lapse_is_blind(lapse) ? lapse->last_time : 0);
	if (ql_lapse_is_blind(lapse)) {
		ql_say(phrase, " (");
		ql_say_duration(phrase, ql_lapse_duration(lapse));
		ql_say(phrase, ")");
	}
	ql_say(phrase, ": ");
	say_what(phrase, lapse);
	return ql_say(phrase, "%s.", ends[lapse->end]);
}

static bool is_told_as_lapse(const struct ql_host_result *host, const struct ql_gap *gap)
{
	for (size_t i = 0; i < host->lapse_count; i++)
		if (host->lapses[i].kind == QL_LAPSE_STREAM_CLOSED &&
		    host->lapses[i].start.stream == gap->before.stream &&
		    !memcmp(host->lapses[i].start.id, gap->before.id, sizeof(gap->before.id)))
			return true;
	return false;
}

void ql_describe_watch(const struct ql_host_result *host, ql_field_fn *field, void *context)
{
	const uint64_t left_out = host->gaps_left_out + host->lapses_left_out;
	struct ql_phrase phrase;

	for (size_t i = 0; i < host->gap_count; i++)
		if (!is_told_as_lapse(host, &host->gaps[i]))
			field(context, "Unprotected",
			      ql_describe_gap(ql_phrase_reset(&phrase), &host->gaps[i]));
	for (size_t i = 0; i < host->lapse_count; i++)
		field(context, ql_lapse_is_blind(&host->lapses[i]) ? "Unprotected" : "Rules",
		      ql_describe_lapse(ql_phrase_reset(&phrase), &host->lapses[i]));
	if (!left_out)
		return;
	ql_say(ql_phrase_reset(&phrase), "and ");
	ql_say_number(&phrase, left_out);
	field(context, "", ql_say(&phrase, " more, not listed"));
}
