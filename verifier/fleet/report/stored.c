// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/stored.h"

#include <errno.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/time_text.h"

static void *allocate(size_t size)
{
	return ql_or_exit(malloc(size));
}

void ql_json_prepare(void)
{
	json_set_alloc_funcs(allocate, free);
}

json_t *ql_json_time(ql_time time)
{
	struct ql_phrase phrase;

	return time ? json_string(ql_say_rfc3339(ql_phrase_reset(&phrase), time)) : json_null();
}

json_t *ql_json_digest(uint64_t digest)
{
	char text[QL_DIGEST_TEXT_SIZE];

	return json_string(ql_digest_text(text, digest));
}

json_t *ql_json_list(const char *list)
{
	json_t *array = json_array();
	struct ql_phrase item;

	while (ql_list_next(&list, &item))
		json_array_append_new(array, json_string(item.text));
	return array;
}

json_t *ql_json_decision(const struct ql_decision *decision)
{
	if (!decision->reason)
		return json_null();
	return json_pack("{ss ss? so}", "reason", decision->reason, "by", decision->by, "time",
			 ql_json_time(decision->time));
}

static json_t *json_roots(const char *list)
{
	json_t *roots = json_object();
	struct ql_phrase item;

	while (ql_list_next(&list, &item))
		json_object_set_new(roots, item.text, json_true());
	return roots;
}

static json_t *number_unless_zero(uint64_t number)
{
	return number ? json_integer((json_int_t)number) : NULL;
}

/* In a format, "?" writes NULL as null, and "*" leaves the field out. */
json_t *ql_json_finding(const struct ql_fleet_finding *finding)
{
	bool has_place = finding->where,
	     has_lists = finding->records || finding->explanations || finding->has_seal;

	/* clang-format off */
	return json_pack(
		"{ss so ss? ss* ss ss ss ss? so ss* so* ss* so* so* ss* so* so* so* so* so* so* so* so* so* so* so*}",
		"type", "finding",
		"id", ql_json_digest(finding->id),
		"host", finding->host,
		"log", finding->log,
		"kind", finding->kind,
		"class", ql_verdict_name(finding->class),
		"message", finding->message,
		"next_step", finding->next_step,
		"detail", ql_json_digest(finding->detail),
		"cause", finding->cause,
		"seal", finding->has_seal ? json_pack("{sI sI}", "stream", (json_int_t)finding->stream,
						      "segment", (json_int_t)finding->segment) : NULL,
		"where", finding->where,
		"first_time", has_place ? ql_json_time(finding->first_time) : NULL,
		"last_time", has_place ? ql_json_time(finding->last_time) : NULL,
		"counts", finding->counts,
		"records", has_lists ? ql_json_list(finding->records) : NULL,
		"explanations", has_lists ? ql_json_list(finding->explanations) : NULL,
		"hole", finding->hole ? ql_json_list(finding->hole) : NULL,
		"breaks", finding->breaks ? ql_json_list(finding->breaks) : NULL,
		"lacks_to", number_unless_zero(finding->lacks_to),
		"roots", finding->roots ? json_roots(finding->roots) : NULL,
		"lasting", finding->is_lasting ? json_true() : NULL,
		"ended", finding->has_ended ? json_true() : NULL,
		"first_seen", finding->first_seen ? ql_json_time(finding->first_seen) : NULL,
		"changes", number_unless_zero(finding->changes),
		"accepted", ql_finding_is_open(finding) ? NULL : ql_json_decision(&finding->accepted));
	/* clang-format on */
}

/* One write: jansson would hand the stream a few bytes at a time. */
void ql_json_write_line(FILE *out, json_t *value)
{
	char *text = ql_or_exit(json_dumps(value, JSON_COMPACT));

	fprintf(out, "%s\n", text);
	free(text);
	json_decref(value);
}

const char *ql_string_in(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

const char *ql_text_in(const json_t *object, const char *key)
{
	return ql_text(json_string_value(json_object_get(object, key)));
}

/* The strings of an array, or the keys of an object. */
const char *ql_list_in(const json_t *object, const char *key)
{
	json_t *items = json_object_get(object, key), *item;
	struct ql_phrase list;
	const char *name;
	size_t index;

	ql_phrase_reset(&list);
	json_array_foreach(items, index, item)
		if (json_is_string(item))
			ql_say_item(&list, json_string_value(item));
	json_object_foreach(items, name, item)
		ql_say_item(&list, name);
	return ql_list(&list);
}

ql_time ql_time_in(const json_t *object, const char *key)
{
	const char *text = ql_string_in(object, key);
	struct ql_error ignored;
	ql_time time;

	return *text && ql_time_parse(text, &time, &ignored) ? time : 0;
}

uint64_t ql_number_in(const json_t *object, const char *key)
{
	json_int_t number = json_integer_value(json_object_get(object, key));

	return number > 0 ? (uint64_t)number : 0;
}

uint64_t ql_digest_in(const json_t *object, const char *key)
{
	return strtoull(ql_string_in(object, key), NULL, 16);
}

bool ql_flag_in(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

enum ql_verdict ql_verdict_in(const json_t *object, const char *key)
{
	for (enum ql_verdict verdict = QL_INTACT; verdict <= QL_INCOMPLETE; verdict++)
		if (strcmp(ql_string_in(object, key), ql_verdict_name(verdict)) == 0)
			return verdict;
	return QL_UNVERIFIABLE;
}

struct ql_decision ql_decision_from(const json_t *object)
{
	if (!json_is_object(object))
		return (struct ql_decision){ 0 };
	return (struct ql_decision){ ql_text(ql_string_in(object, "reason")),
				     ql_text(ql_string_in(object, "by")),
				     ql_time_in(object, "time") };
}

struct ql_fleet_finding ql_finding_from(const json_t *object)
{
	const json_t *seal = json_object_get(object, "seal");
	enum ql_verdict class = ql_verdict_in(object, "class");

	return (struct ql_fleet_finding){
		.id = ql_digest_in(object, "id"),
		.detail = ql_digest_in(object, "detail"),
		.host = ql_text_in(object, "host"),
		.log = ql_text_in(object, "log"),
		.kind = ql_text(ql_string_in(object, "kind")),
		.cause = ql_text_in(object, "cause"),
		.message = ql_text(ql_string_in(object, "message")),
		.next_step = ql_text_in(object, "next_step"),
		.where = ql_text_in(object, "where"),
		.counts = ql_text_in(object, "counts"),
		.records = ql_list_in(object, "records"),
		.explanations = ql_list_in(object, "explanations"),
		.hole = ql_list_in(object, "hole"),
		.breaks = ql_list_in(object, "breaks"),
		.roots = ql_list_in(object, "roots"),
		.lacks_to = ql_number_in(object, "lacks_to"),
		.stream = ql_number_in(seal, "stream"),
		.segment = ql_number_in(seal, "segment"),
		.first_time = ql_time_in(object, "first_time"),
		.last_time = ql_time_in(object, "last_time"),
		.first_seen = ql_time_in(object, "first_seen"),
		.changes = ql_number_in(object, "changes"),
		.accepted = ql_decision_from(json_object_get(object, "accepted")),
		.class = class == QL_INTACT ? QL_UNVERIFIABLE : class,
		.has_seal = json_is_object(seal),
		.is_lasting = ql_flag_in(object, "lasting"),
		.has_ended = ql_flag_in(object, "ended"),
	};
}

bool ql_json_load(const char *path, json_t **value, struct ql_error *error)
{
	FILE *file = fopen(path, "re");
	json_error_t fault;

	*value = NULL;
	if (!file)
		return errno == ENOENT ||
		       ql_fail(error, "run as the user who owns it", "cannot read %s: %m", path);
	*value = json_loadf(file, 0, &fault);
	fclose(file);
	if (!*value)
		return ql_fail(error, "restore it from a backup", "%s is damaged: %s", path,
			       fault.text);
	if (ql_number_in(*value, "version") == QL_FLEET_VERSION)
		return true;
	json_decref(*value);
	*value = NULL;
	return ql_fail(error, "use the quicklog that wrote it", "%s is not of version %d", path,
		       QL_FLEET_VERSION);
}

bool ql_json_save(const char *path, json_t *value, struct ql_error *error)
{
	char *text = json_dumps(value, JSON_COMPACT);
	size_t length = text ? strlen(text) : 0;
	bool ok;

	json_decref(value);
	if (!text)
		return ql_fail(error, NULL, "cannot write %s: out of memory", path);
	text[length] = '\n';
	ok = ql_file_replace(path, text, length + 1, 0666, error);
	free(text);
	return ok;
}
