// SPDX-License-Identifier: MIT
#include "verifier/report/json_writer.h"

struct ql_phrase *ql_json_phrase(struct ql_json *json)
{
	return ql_phrase_reset(&json->phrase);
}

void ql_json_set(struct ql_json *json, json_t *object, const char *key, json_t *value)
{
	json->failed |= json_object_set_new(object, key, value) != 0;
}

void ql_json_append(struct ql_json *json, json_t *array, json_t *value)
{
	json->failed |= json_array_append_new(array, value) != 0;
}

void ql_json_set_number(struct ql_json *json, json_t *object, const char *key, uint64_t number)
{
	ql_json_set(json, object, key,
		    json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number));
}

void ql_json_set_text(struct ql_json *json, json_t *object, const char *key, const char *text)
{
	if (text)
		ql_json_set(json, object, key, json_string(text));
}

void ql_json_set_untrusted(struct ql_json *json, json_t *object, const char *key, const char *text)
{
	if (text)
		ql_json_set_text(json, object, key, ql_say_untrusted(ql_json_phrase(json), text));
}

void ql_json_set_time(struct ql_json *json, json_t *object, const char *key, ql_time time)
{
	if (time)
		ql_json_set_text(json, object, key, ql_say_rfc3339(ql_json_phrase(json), time));
}

void ql_json_set_place(struct ql_json *json, json_t *object, const struct ql_place *place)
{
	if (place->input == QL_NONE)
		return;
	ql_json_set_untrusted(json, object, "file", json->result->inputs[place->input].path);
	ql_json_set_number(json, object, "first_line", place->first_line);
	ql_json_set_number(json, object, "last_line", place->last_line);
	if (place->start_input != place->input && place->start_input != QL_NONE) {
		ql_json_set_untrusted(json, object, "start_file",
				      json->result->inputs[place->start_input].path);
		ql_json_set_number(json, object, "start_line", place->start_line);
	}
	if (place->has_bytes) {
		ql_json_set_number(json, object, "first_byte", place->first_byte);
		ql_json_set_number(json, object, "end_byte", place->end_byte);
	}
	ql_json_set_time(json, object, "first_time", place->first_time);
	ql_json_set_time(json, object, "last_time", place->last_time);
}

json_t *ql_json_position(struct ql_json *json, const struct ql_position *position)
{
	json_t *object = json_object();

	ql_json_set_text(json, object, "id",
			 ql_say_hex(ql_json_phrase(json), position->id, QL_ID_BYTES));
	ql_json_set_number(json, object, "stream", position->stream);
	ql_json_set_number(json, object, "segment", position->segment);
	ql_json_set_time(json, object, "time", position->time);
	return object;
}
