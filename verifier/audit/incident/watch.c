// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/watch.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/incident/fields.h"
#include "verifier/audit/words.h"
#include "verifier/result/ledger.h"

#define BURST_MS 5000U /* rules that one session changes with shorter pauses are one change */

/* An authentic record, and the lapse that it would begin. */
struct change {
	const struct ql_proven_run *run;
	struct ql_fields fields;
	struct ql_lapse lapse;
	struct ql_rule_key key;
};

static struct ql_host_result *host_of(const struct ql_watch *watch)
{
	return &watch->session->result->hosts[watch->host];
}

static uint64_t time_between(ql_time first, ql_time last)
{
	return last > first ? last - first : 0;
}

/* A rule may be removed for good. An audit that saw it gone for too long has accepted that. */
static bool is_accepted(const struct ql_watch *watch, const struct ql_lapse *lapse,
			const struct ql_stream *stream, uint64_t segment)
{
	const struct ql_receipt_seal *receipt =
		ql_evidence_receipt(&watch->session->evidence, watch->host);

	if (!receipt)
		return false;
	if (ql_compare_positions(stream, segment, receipt->stream, receipt->seal.segment) <= 0)
		return true;
	return lapse->kind == QL_LAPSE_RULES_REMOVED && lapse->precedes_receipt &&
	       time_between(lapse->start.time, receipt->time) > watch->session->options->max_gap;
}

/* It has lasted up to that segment. */
static void weigh(const struct ql_watch *watch, const struct ql_lapse *lapse,
		  const struct ql_stream *stream, uint64_t segment)
{
	const struct ql_verify_options *options = watch->session->options;
	struct ql_finding finding = {
		.kind = QL_UNPROTECTED,
		.cause = lapse->kind == QL_LAPSE_AUDITING_OFF  ? QL_CAUSE_AUDITING_OFF :
			 lapse->kind == QL_LAPSE_STREAM_CLOSED ? QL_CAUSE_STREAM_CLOSED :
								 QL_CAUSE_RULES_REMOVED,
		.host = watch->host,
		.place = lapse->place,
		.has_position = true,
		.position = lapse->start,
		.found = ql_lapse_duration(lapse) / 1000,
	};

	if (!options->has_max_gap || ql_lapse_duration(lapse) <= options->max_gap)
		return;
	finding.place.last_time = lapse->last_time;
	ql_report(watch->session->result, finding,
		  is_accepted(watch, lapse, stream, segment) ? QL_LEAVE_BY_RECEIPT :
							       QL_LEAVE_REFUSED);
}

static void end_lapse(struct ql_watch *watch, struct ql_lapse *lapse, enum ql_lapse_end end,
		      const struct change *change)
{
	lapse->end = end;
	lapse->last_time = change->lapse.start.time;
	weigh(watch, lapse, change->run->stream, change->run->segment);
}

static bool lasts(const struct ql_lapse *lapse)
{
	return lapse->end == QL_LAPSE_LASTS;
}

/* If all of them last, the newest gives way: the older ones keep the host unprotected. */
static void make_room(struct ql_host_result *host)
{
	struct ql_lapse *lapses = host->lapses, *end = lapses + host->lapse_count, *least = end - 1;

	for (struct ql_lapse *each = lapses; each < end; each++)
		if (!lasts(each) &&
		    (lasts(least) || ql_lapse_duration(each) < ql_lapse_duration(least)))
			least = each;
	free(least->keys);
	memmove(least, least + 1, (size_t)(end - least - 1) * sizeof(*least));
	host->lapse_count--;
	host->lapses_left_out++;
}

/* NULL once the run has stopped. */
static struct ql_lapse *add_lapse(struct ql_watch *watch, const struct ql_lapse *lapse,
				  enum ql_lapse_kind kind, enum ql_lapse_end end)
{
	struct ql_host_result *host = host_of(watch);
	struct ql_lapse *lapses;

	if (host->lapse_count == QL_LAPSES_MAX)
		make_room(host);
	lapses = ql_array_grow(host->lapses, host->lapse_count, sizeof(*lapses));
	if (!lapses) {
		ql_ledger_no_memory(watch->session->result);
		return NULL;
	}
	host->lapses = lapses;
	lapses += host->lapse_count++;
	*lapses = *lapse;
	lapses->kind = kind;
	lapses->end = end;
	return lapses;
}

static struct ql_rule_key *find_key(const struct ql_lapse *lapse, const struct ql_rule_key *key)
{
	for (size_t i = 0; i < lapse->key_count; i++)
		if (lapse->keys[i].list == key->list && strcmp(lapse->keys[i].name, key->name) == 0)
			return &lapse->keys[i];
	return NULL;
}

/* Returns the counter of the rules that are lacking under that key. */
static uint32_t *list_key(struct ql_lapse *lapse, const struct ql_rule_key *key)
{
	struct ql_rule_key *listed = find_key(lapse, key), *keys;

	if (listed)
		return &listed->lacking;
	keys = lapse->key_count < QL_RULE_KEYS_MAX ?
		       ql_array_grow(lapse->keys, lapse->key_count, sizeof(*keys)) :
		       NULL;
	if (!keys) {
		lapse->has_more_keys = true;
		return &lapse->lacking_left_out;
	}
	lapse->keys = keys;
	keys[lapse->key_count] = *key;
	return &keys[lapse->key_count++].lacking;
}

static bool lacks_rules(const struct ql_lapse *lapse)
{
	for (size_t i = 0; i < lapse->key_count; i++)
		if (lapse->keys[i].lacking)
			return true;
	return lapse->lacking_left_out;
}

/* The change of rules that this record goes on with, or NULL. */
static struct ql_lapse *burst_of(const struct ql_watch *watch, const struct ql_lapse *next)
{
	const struct ql_host_result *host = host_of(watch);
	struct ql_lapse *last = host->lapse_count ? &host->lapses[host->lapse_count - 1] : NULL;

	if (!last || !watch->last_change || !(last->removed || last->added) ||
	    next->start.time - watch->last_change + BURST_MS > 2 * BURST_MS)
		return NULL;
	return last->auid == next->auid && last->ses == next->ses ? last : NULL;
}

static void remove_rule(struct ql_watch *watch, const struct change *change)
{
	struct ql_lapse *lapse = burst_of(watch, &change->lapse);

	if (!lapse || !lasts(lapse))
		lapse = add_lapse(watch, &change->lapse, QL_LAPSE_RULES_REMOVED, QL_LAPSE_LASTS);
	if (!lapse)
		return;
	lapse->removed++;
	++*list_key(lapse, &change->key);
}

/* The newest lapse first, so that a reload ends its own and leaves an older removal standing. */
static void restore_rule(struct ql_watch *watch, const struct change *change,
			 const struct ql_lapse *burst)
{
	struct ql_host_result *host = host_of(watch);

	for (size_t i = host->lapse_count; i--;) {
		struct ql_lapse *lapse = &host->lapses[i];
		struct ql_rule_key *key = lasts(lapse) ? find_key(lapse, &change->key) : NULL;
		uint32_t *lacking = key ? &key->lacking : &lapse->lacking_left_out;

		if (!lasts(lapse) || !*lacking)
			continue;
		--*lacking;
		if (lacks_rules(lapse))
			return;
		if (lapse == burst)
			lapse->kind = QL_LAPSE_RULES_RELOADED;
		end_lapse(watch, lapse, QL_LAPSE_UNDONE, change);
		return;
	}
}

static void add_rule(struct ql_watch *watch, const struct change *change)
{
	struct ql_lapse *lapse = burst_of(watch, &change->lapse);

	restore_rule(watch, change, lapse);
	if (!lapse)
		lapse = add_lapse(watch, &change->lapse, QL_LAPSE_RULES_ADDED, QL_LAPSE_UNDONE);
	if (!lapse)
		return;
	lapse->added++;
	list_key(lapse, &change->key);
}

static void turn_on(struct ql_watch *watch, const struct change *change, enum ql_lapse_end end)
{
	struct ql_host_result *host = host_of(watch);

	for (size_t i = 0; i < host->lapse_count; i++)
		if (host->lapses[i].kind == QL_LAPSE_AUDITING_OFF && lasts(&host->lapses[i]))
			end_lapse(watch, &host->lapses[i], end, change);
	watch->is_off = false;
}

/*
 * While auditing is off, the kernel still logs what security modules report, and ends the system
 * calls that were under way. A stamp is taken as a call begins.
 */
static bool shows_auditing_on(const struct ql_watch *watch, uint16_t type, ql_time time)
{
	const bool needs_auditing = type == AUDIT_SYSCALL || type == AUDIT_CONFIG_CHANGE ||
				    (type < AUDIT_SYSCALL && type != AUDIT_USER_AVC) ||
				    type >= AUDIT_FIRST_USER_MSG2;

	return needs_auditing && time > watch->off_since;
}

static void take_change(struct ql_watch *watch, struct change *change)
{
	const struct ql_slice fields = change->fields.kernel;
	const bool removes = ql_field_is(fields, "op", "remove_rule");
	uint32_t enabled;

	if (ql_field_number(fields, "audit_enabled", &enabled)) {
		if (enabled) {
			turn_on(watch, change, QL_LAPSE_UNDONE);
		} else {
			turn_on(watch, change, QL_LAPSE_BY_NEXT_RECORD);
			add_lapse(watch, &change->lapse, QL_LAPSE_AUDITING_OFF, QL_LAPSE_LASTS);
			watch->is_off = true;
			watch->off_since = change->lapse.start.time;
		}
	} else if (removes || ql_field_is(fields, "op", "add_rule")) {
		ql_field_encoded(fields, "key", change->key.name, sizeof(change->key.name));
		ql_field_number(fields, "list", &change->key.list);
		/* auditctl joins a rule's keys with this byte. */
		for (char *at = change->key.name; (at = strchr(at, AUDIT_KEY_SEPARATOR));)
			*at = ',';
		(removes ? remove_rule : add_rule)(watch, change);
		watch->last_change = change->lapse.start.time;
	}
}

static enum ql_span_state state_of(const struct ql_watch *watch)
{
	return watch->is_blind ? QL_SPAN_UNPROTECTED : QL_SPAN_AUTHENTIC;
}

/* Ends a piece of the segment at that time, after so many of its records. */
static void end_piece(struct ql_watch *watch, ql_time time, uint64_t records)
{
	struct ql_span *piece = &watch->pieces[QL_MIN(watch->piece_count, QL_PIECES_MAX - 1)];

	if (watch->piece_count == QL_PIECES_MAX) {
		piece->state = QL_SPAN_UNPROTECTED;
	} else {
		*piece = (struct ql_span){ .state = state_of(watch),
					   .first_time =
						   watch->piece_count ? piece[-1].last_time : 0 };
		watch->piece_count++;
	}
	records = QL_MAX(records, watch->records_drawn);
	piece->last_time = time;
	piece->records += records - watch->records_drawn;
	watch->records_drawn = records;
}

static bool any_lasts(const struct ql_host_result *host)
{
	for (size_t i = 0; i < host->lapse_count; i++)
		if (lasts(&host->lapses[i]))
			return true;
	return false;
}

void ql_watch_see(struct ql_watch *watch, const struct ql_proven_run *run, size_t at)
{
	const struct ql_receipt_seal *receipt =
		ql_evidence_receipt(&watch->session->evidence, watch->host);
	const struct ql_record *record = &run->records[at];
	const struct ql_origin origin = ql_proven_origin(run, at);
	const ql_time time = ql_record_time(record);
	struct change change = {
		.run = run,
		.fields = ql_fields_of(record),
		.lapse = { .start = ql_position_of(run->stream, run->segment, time),
			   .last_time = time,
			   .place = ql_place_at(&origin, time),
			   .precedes_receipt =
				   receipt &&
				   ql_compare_positions(run->stream, run->segment, receipt->stream,
							receipt->seal.segment) <= 0 },
	};

	if (record->type == AUDIT_CONFIG_CHANGE && !ql_field_is(change.fields.kernel, "res", "0")) {
		change.lapse.has_login =
			ql_fields_login(&change.fields, &change.lapse.auid, &change.lapse.ses);
		take_change(watch, &change);
	}
	if (watch->is_off && shows_auditing_on(watch, record->type, time))
		turn_on(watch, &change, QL_LAPSE_BY_NEXT_RECORD);
	if (watch->is_blind == any_lasts(host_of(watch)))
		return;
	end_piece(watch, time, run->index + at - 1);
	watch->is_blind = !watch->is_blind;
}

static void end_all(struct ql_watch *watch, enum ql_lapse_end end)
{
	const struct ql_sighting *seal = &watch->session->continuity.histories[watch->host].latest;
	struct ql_host_result *host = host_of(watch);

	for (size_t i = 0; watch->is_blind && i < host->lapse_count; i++) {
		struct ql_lapse *lapse = &host->lapses[i];

		if (!lasts(lapse))
			continue;
		lapse->end = end;
		lapse->last_time = QL_MAX(lapse->start.time, seal->place.last_time);
		if (seal->stream)
			weigh(watch, lapse, seal->stream, seal->segment);
	}
	*watch = (struct ql_watch){ .session = watch->session, .host = watch->host };
}

void ql_watch_reboot(struct ql_watch *watch)
{
	end_all(watch, QL_LAPSE_BY_REBOOT);
}

void ql_watch_conclude(struct ql_watch *watch)
{
	end_all(watch, QL_LAPSE_LASTS);
}

void ql_watch_reopened(struct ql_watch *watch, const struct ql_sighting *close,
		       const struct ql_sighting *open)
{
	const struct ql_lapse closed = { .start = ql_sighting_position(close),
					 .last_time = open->place.last_time,
					 .place = close->place };
	const struct ql_lapse *lapse =
		add_lapse(watch, &closed, QL_LAPSE_STREAM_CLOSED, QL_LAPSE_UNDONE);

	if (lapse)
		weigh(watch, lapse, open->stream, open->segment);
	/* Root could read the new stream's key until this seal, so all of its segment is at stake. */
	watch->pieces[0] =
		(struct ql_span){ QL_SPAN_UNPROTECTED, closed.start.time, closed.last_time, 0 };
	watch->piece_count = 1;
	watch->records_drawn = 0;
	watch->was_reopened = true;
}

void ql_watch_seal(struct ql_watch *watch, struct ql_segment *segment)
{
	if (watch->was_reopened)
		watch->pieces[0].records = segment->records;
	else if (watch->piece_count || watch->is_blind)
		end_piece(watch, segment->place.last_time, segment->records);
	if (watch->piece_count && !watch->pieces[0].first_time)
		watch->pieces[0].first_time = segment->place.first_time;
	segment->pieces = watch->pieces;
	segment->piece_count = watch->piece_count;
	watch->piece_count = watch->records_drawn = 0;
	watch->was_reopened = false;
}
