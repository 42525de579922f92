/* SPDX-License-Identifier: MIT */
/* The values that the audit's JSON files share. */
#ifndef QL_VERIFIER_FLEET_REPORT_VALUES_H
#define QL_VERIFIER_FLEET_REPORT_VALUES_H

#include <jansson.h>

#include "common/base/error.h"
#include "verifier/result/result.h"

#define QL_FLEET_VERSION 1
#define QL_HOUR_MS 3600000ULL
#define QL_DIGEST_TEXT_SIZE 17

/* Any bytes, escaped as for a terminal; null for NULL. */
json_t *ql_json_text(const char *untrusted);
/* RFC 3339; null for 0. */
json_t *ql_json_time(ql_time time);

/* "" and 0 stand for what is absent or of another type. */
const char *ql_text_in(const json_t *object, const char *key);
ql_time ql_time_in(const json_t *object, const char *key);
uint64_t ql_number_in(const json_t *object, const char *key);
bool ql_text_is(const json_t *object, const char *key, const char *text);
/* Unverifiable, unless it names a verdict. */
enum ql_verdict ql_verdict_in(const json_t *object, const char *key);

/* The first 8 bytes of SHA-256, big-endian. */
uint64_t ql_digest(const void *data, size_t size);
char *ql_digest_text(char out[QL_DIGEST_TEXT_SIZE], uint64_t digest);

/* An object of this version. *value is NULL if there is no such file. */
bool ql_json_load(const char *path, json_t **value, struct ql_error *error);
/* Atomic and durable. Takes over value. */
bool ql_json_save(const char *path, json_t *value, struct ql_error *error);

#endif
