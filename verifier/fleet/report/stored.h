/* SPDX-License-Identifier: MIT */
/*
 * The JSON that the audit's files share: docs/specification/fleet.md. It exists only on the way to
 * or from the disk. Results may come from other machines, so every text that is read is escaped.
 * Like the rest of the audit, this counts on jansson's allocator never failing.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_STORED_H
#define QL_VERIFIER_FLEET_REPORT_STORED_H

#include <jansson.h>

#include "verifier/fleet/report/findings.h"

#define QL_FLEET_VERSION 1

/* Call first: it makes jansson allocate with ql_or_exit(). */
void ql_json_prepare(void);

/* RFC 3339; null for 0. */
json_t *ql_json_time(ql_time time);
json_t *ql_json_digest(uint64_t digest);
/* An array of a ql_list()'s items. */
json_t *ql_json_list(const char *list);
/* null if there is none. */
json_t *ql_json_decision(const struct ql_decision *decision);
json_t *ql_json_finding(const struct ql_fleet_finding *finding);
/* Writes one line. Takes over value. */
void ql_json_write_line(FILE *out, json_t *value);

/* "", NULL and 0 stand for what is absent or of another type. A string is not escaped. */
const char *ql_string_in(const json_t *object, const char *key);
const char *ql_text_in(const json_t *object, const char *key);
const char *ql_list_in(const json_t *object, const char *key);
ql_time ql_time_in(const json_t *object, const char *key);
uint64_t ql_number_in(const json_t *object, const char *key);
uint64_t ql_digest_in(const json_t *object, const char *key);
bool ql_flag_in(const json_t *object, const char *key);
/* Unverifiable, unless it names a verdict. */
enum ql_verdict ql_verdict_in(const json_t *object, const char *key);
struct ql_decision ql_decision_from(const json_t *object);
struct ql_fleet_finding ql_finding_from(const json_t *object);

/* An object of this version. *value is NULL if there is no such file. */
bool ql_json_load(const char *path, json_t **value, struct ql_error *error);
/* Atomic and durable. Takes over value. */
bool ql_json_save(const char *path, json_t *value, struct ql_error *error);

#endif
