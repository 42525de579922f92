// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/values.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/time_text.h"
#include "verifier/report/phrase.h"

json_t *ql_json_text(const char *untrusted)
{
	struct ql_phrase phrase;

	if (!untrusted)
		return json_null();
	return json_string(ql_say_untrusted(ql_phrase_reset(&phrase), untrusted));
}

json_t *ql_json_time(ql_time time)
{
	struct ql_phrase phrase;

	return time ? json_string(ql_say_rfc3339(ql_phrase_reset(&phrase), time)) : json_null();
}

const char *ql_text_in(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

ql_time ql_time_in(const json_t *object, const char *key)
{
	const char *text = ql_text_in(object, key);
	struct ql_error ignored;
	ql_time time;

	return *text && ql_time_parse(text, &time, &ignored) ? time : 0;
}

uint64_t ql_number_in(const json_t *object, const char *key)
{
	json_int_t number = json_integer_value(json_object_get(object, key));

	return number > 0 ? (uint64_t)number : 0;
}

bool ql_text_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(ql_text_in(object, key), text) == 0;
}

enum ql_verdict ql_verdict_in(const json_t *object, const char *key)
{
	for (enum ql_verdict verdict = QL_INTACT; verdict <= QL_INCOMPLETE; verdict++)
		if (ql_text_is(object, key, ql_verdict_name(verdict)))
			return verdict;
	return QL_UNVERIFIABLE;
}

uint64_t ql_digest(const void *data, size_t size)
{
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	uint64_t start;

	SHA256(data, size, digest);
	memcpy(&start, digest, sizeof(start));
	return be64toh(start);
}

char *ql_digest_text(char out[QL_DIGEST_TEXT_SIZE], uint64_t digest)
{
	snprintf(out, QL_DIGEST_TEXT_SIZE, "%016" PRIx64, digest);
	return out;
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
