// SPDX-License-Identifier: MIT
/* The story, the holes and the lapses, as docs/verify.schema.json describes them. */
#include "verifier/report/json_writer.h"

#include "common/format/record_type.h"
#include "verifier/report/incident.h"
#include "verifier/report/names.h"
#include "verifier/result/place.h"
#include "verifier/result/words.h"

struct lines {
	struct ql_json *json;
	json_t *array;
};

static void add_line(void *context, const char *text)
{
	const struct lines *lines = context;

	ql_json_append(lines->json, lines->array, json_string(text));
}

static json_t *toll_json(struct ql_json *json, const struct ql_toll *toll)
{
	json_t *object = json_object();

	ql_json_set_number(json, object, "gone", toll->gone);
	ql_json_set_number(json, object, "changed", toll->changed);
	ql_json_set_number(json, object, "added", toll->added);
	ql_json_set_number(json, object, "seals_gone", toll->seals_gone);
	ql_json_set(json, object, "exact", json_boolean(!toll->may_be_more));
	return object;
}

void ql_json_story(struct ql_json *json, json_t *report)
{
	const struct ql_toll toll = ql_result_toll(json->result);
	struct lines lines = { json, json_array() };

	ql_describe_story(json->result, add_line, &lines);
	ql_json_set(json, report, "story", lines.array);
	if (ql_has_stamped_records(json->result->vocabulary))
		ql_json_set(json, report, "toll", toll_json(json, &toll));
}

static void set_event(struct ql_json *json, json_t *hole, const char *key,
		      const struct ql_event *event)
{
	json_t *object = event->length ? json_object() : NULL;
	char name[QL_TYPE_NAME_SIZE];
	struct ql_stamp stamp;

	if (!event->length)
		return;
	if (ql_stamp_parse(event->text, event->length, &stamp)) {
		ql_json_set_number(json, object, "serial", stamp.serial);
		ql_json_set_time(json, object, "time", stamp.time);
	}
	ql_json_set_text(json, object, "type", ql_record_type_name(name, event->type));
	ql_json_set_text(json, object, "text",
			 ql_say_bytes(ql_json_phrase(json), event->text, event->length));
	if (event->is_cut)
		ql_json_set(json, object, "cut", json_true());
	ql_json_set(json, hole, key, object);
}

static void set_detail(struct ql_json *json, json_t *object, const char *key, const char *detail)
{
	ql_json_set_untrusted(json, object, key, *detail ? detail : NULL);
}

static json_t *login_json(struct ql_json *json, const struct ql_login *login)
{
	json_t *object = json_object(), *start;

	ql_json_set_number(json, object, "auid", login->auid);
	ql_json_set_number(json, object, "ses", login->ses);
	ql_json_set(json, object, "authentic", json_boolean(login->basis == QL_BASIS_AUTHENTIC));
	if (!login->start_basis)
		return object;
	start = json_object();
	ql_json_set(json, start, "authentic",
		    json_boolean(login->start_basis == QL_BASIS_AUTHENTIC));
	ql_json_set_time(json, start, "time", login->start);
	set_detail(json, start, "acct", login->account);
	set_detail(json, start, "addr", login->address);
	set_detail(json, start, "terminal", login->terminal);
	set_detail(json, start, "exe", login->program);
	ql_json_set(json, object, "login", start);
	return object;
}

static void set_inferences(struct ql_json *json, json_t *object, const struct ql_hole *hole)
{
	json_t *absent = json_array(), *sessions = json_array();

	for (size_t i = 0; i < hole->absent_count; i++)
		ql_json_append(json, absent,
			       json_pack("[II]", (json_int_t)hole->absent[i].first,
					 (json_int_t)hole->absent[i].last));
	ql_json_set(json, object, "absent_serials", absent);
	ql_json_set_number(json, object, "absent_serials_left_out", hole->absent_left_out);
	ql_json_set(json, object, "absent_serials_authentic",
		    json_boolean(!hole->has_unproven_lines));
	ql_json_set_time(json, object, "absent_after", hole->absent_after);
	ql_json_set_time(json, object, "absent_before", hole->absent_before);
	for (size_t i = 0; i < hole->login_count; i++)
		ql_json_append(json, sessions, login_json(json, &hole->logins[i]));
	ql_json_set(json, object, "sessions", sessions);
	if (hole->has_more_logins)
		ql_json_set(json, object, "more_sessions", json_true());
}

void ql_json_hole(struct ql_json *json, json_t *object, const struct ql_finding *finding)
{
	const struct ql_hole *hole = ql_hole_of(json->result, finding);
	json_t *proven;

	if (!hole || !hole->is_described)
		return;
	proven = json_object();
	ql_json_set_number(json, proven, "id", finding->hole);
	ql_json_set(json, proven, "toll", toll_json(json, &hole->toll));
	ql_json_set_time(json, proven, "first_time", hole->first_time);
	ql_json_set_time(json, proven, "last_time", hole->last_time);
	set_event(json, proven, "before", &hole->before);
	set_event(json, proven, "after", &hole->after);
	ql_json_set(json, object, "hole", proven);
	set_inferences(json, object, hole);
}

static json_t *key_json(struct ql_json *json, const struct ql_rule_key *key)
{
	json_t *object = json_object();

	set_detail(json, object, "key", key->name);
	ql_json_set_number(json, object, "list", key->list);
	ql_json_set_number(json, object, "lacking", key->lacking);
	return object;
}

static void set_rules(struct ql_json *json, json_t *object, const struct ql_lapse *lapse)
{
	json_t *keys = json_array();

	ql_json_set_number(json, object, "removed", lapse->removed);
	ql_json_set_number(json, object, "added", lapse->added);
	for (size_t i = 0; i < lapse->key_count; i++)
		ql_json_append(json, keys, key_json(json, &lapse->keys[i]));
	ql_json_set(json, object, "keys", keys);
	if (lapse->has_more_keys)
		ql_json_set(json, object, "more_keys", json_true());
}

static json_t *lapse_json(struct ql_json *json, const struct ql_lapse *lapse)
{
	json_t *object = json_object();

	ql_json_set_text(json, object, "kind", ql_lapse_names[lapse->kind]);
	ql_json_set_text(json, object, "message", ql_describe_lapse(ql_json_phrase(json), lapse));
	ql_json_set_time(json, object, "first_time", lapse->start.time);
	ql_json_set_time(json, object, "last_time", lapse->last_time);
	ql_json_set_number(json, object, "milliseconds", ql_lapse_duration(lapse));
	ql_json_set_text(json, object, "ended_by", ql_lapse_end_names[lapse->end]);
	if (lapse->place.input != QL_NONE) {
		ql_json_set_untrusted(json, object, "file",
				      json->result->inputs[lapse->place.input].path);
		ql_json_set_number(json, object, "line", lapse->place.last_line);
	}
	if (lapse->has_login) {
		ql_json_set_number(json, object, "auid", lapse->auid);
		ql_json_set_number(json, object, "ses", lapse->ses);
	}
	if (lapse->removed || lapse->added)
		set_rules(json, object, lapse);
	return object;
}

void ql_json_watch(struct ql_json *json, json_t *object, size_t host)
{
	const struct ql_host_result *subject = &json->result->hosts[host];
	json_t *lapses;

	if (!ql_has_stamped_records(json->result->vocabulary))
		return;
	ql_json_set_time(json, object, "whole_through", ql_whole_through(json->result, host));
	lapses = json_array();
	for (size_t i = 0; i < subject->lapse_count; i++)
		ql_json_append(json, lapses, lapse_json(json, &subject->lapses[i]));
	ql_json_set(json, object, "lapses", lapses);
	ql_json_set_number(json, object, "lapses_left_out", subject->lapses_left_out);
}
