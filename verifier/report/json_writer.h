/* SPDX-License-Identifier: MIT */
/* What the parts of the JSON report share. A field that does not apply is left out, never null. */
#ifndef QL_VERIFIER_REPORT_JSON_WRITER_H
#define QL_VERIFIER_REPORT_JSON_WRITER_H

#include <jansson.h>

#include "verifier/report/phrase.h"

struct ql_json {
	const struct ql_result *result; /* only places need it */
	bool failed;
	struct ql_phrase phrase;
};

struct ql_phrase *ql_json_phrase(struct ql_json *json);

/* These two take over the value. jansson turns a failed allocation anywhere into their failure. */
void ql_json_set(struct ql_json *json, json_t *object, const char *key, json_t *value);
void ql_json_append(struct ql_json *json, json_t *array, json_t *value);

void ql_json_set_number(struct ql_json *json, json_t *object, const char *key, uint64_t number);
void ql_json_set_text(struct ql_json *json, json_t *object, const char *key, const char *text);
void ql_json_set_untrusted(struct ql_json *json, json_t *object, const char *key, const char *text);
void ql_json_set_time(struct ql_json *json, json_t *object, const char *key, ql_time time);
void ql_json_set_place(struct ql_json *json, json_t *object, const struct ql_place *place);
json_t *ql_json_position(struct ql_json *json, const struct ql_position *position);

/* json_incident.c: each adds its fields to an object of the report. */
void ql_json_story(struct ql_json *json, json_t *report);
void ql_json_hole(struct ql_json *json, json_t *object, const struct ql_finding *finding);
void ql_json_watch(struct ql_json *json, json_t *object, size_t host);

#endif
