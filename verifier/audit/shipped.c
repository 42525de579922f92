// SPDX-License-Identifier: MIT
#include "verifier/audit/shipped.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/line.h"

#define STAMP_FIELD " msg=audit("
#define SEAL_WORD "quicklog-seal"
#define FIELD_PATH_MAX 256
#define FIELD_DEPTH_MAX 8

static bool starts_with(const char *text, const char *end, const char *start)
{
	return (size_t)(end - text) >= strlen(start) && memcmp(text, start, strlen(start)) == 0;
}

static bool ends_with(const char *text, const char *end, const char *ending)
{
	return (size_t)(end - text) >= strlen(ending) &&
	       starts_with(end - strlen(ending), end, ending);
}

static const char *find(const char *text, const char *end, const char *wanted)
{
	return memmem(text, (size_t)(end - text), wanted, strlen(wanted));
}

/* The start of the word that ends at end. A tag or a priority may stand directly before it. */
static const char *word_before(const char *text, const char *end, const char *key)
{
	const char *space = memrchr(text, ' ', (size_t)(end - text));

	return find(space ? space + 1 : text, end, key);
}

/*
 * A prefix ends with its tag's colon, or has none. Otherwise this is another program's message
 * that quotes a record, as sudo's does for `grep "type=LOGIN msg=audit("`.
 */
static const char *find_record(const char *text, const char *end)
{
	const char *stamp = find(text, end, STAMP_FIELD);
	const char *start = stamp ? word_before(text, stamp, "type=") : NULL, *node, *tag_end;

	if (!start)
		return NULL;
	node = start > text && start[-1] == ' ' ? word_before(text, start - 1, "node=") : NULL;
	start = node ? node : start;
	for (tag_end = start; tag_end > text && tag_end[-1] == ' ';)
		tag_end--;
	return !find(text, start, ": ") || ends_with(text, tag_end, ":") ? start : NULL;
}

/* auditd names each field that it enriches in capitals. These are the ones that can come first. */
static bool starts_enrichment(const char *text, const char *end)
{
	static const char *const names[] = { "ARCH=", "SADDR=", "SYSCALL=", "UID=",	"AUID=",
					     "OUID=", "OAUID=", "IUID=",    "FSUID=",	"SAUID=",
					     "GID=",  "OGID=",	"ID=",	    "OLD-AUID=" };

	for (size_t i = 0; isupper((unsigned char)*text) && i < QL_COUNT(names); i++)
		if (starts_with(text, end, names[i]))
			return true;
	return false;
}

/* What shippers make of 0x1d, if they leave anything. */
static const char *without_mark(const char *text, const char *end)
{
	static const char *const marks[] = { "#035",	"\\035", "\\x1d",	 "\\x1D", "\\u001d",
					     "\\u001D", "^]",	 "\xef\xbf\xbd", " " };

	for (size_t i = 0; i < QL_COUNT(marks); i++)
		if (ends_with(text, end, marks[i]))
			return end - strlen(marks[i]);
	return end;
}

/*
 * Where the signed text ends, and *rest, where the enrichment starts. Any user can put a
 * look-alike into a file's name, which the kernel quotes, or into a message, which ends at the
 * record's last quote. Neither may cut an honest record short.
 */
static const char *find_enrichment(const char *text, const char *end, const char **rest)
{
	const char *message = find(text, end, " msg='"), *found = NULL;
	bool is_quoted = false;

	for (const char *at = message ? message : text; at < end && (message || !found); at++) {
		if (message && *at == '\'')
			found = NULL;
		is_quoted ^= !message && *at == '"';
		if (!found && !is_quoted && starts_enrichment(at, end))
			found = at;
	}
	*rest = found ? found : end;
	return found ? without_mark(text, found) : end;
}

static size_t unwrap_line(const char *text, const char *end, char *out)
{
	const char *start = find_record(text, end), *signed_end = end, *rest = end;
	size_t length;

	if (!start)
		return 0;
	if (!memchr(start, QL_ENRICHMENT_MARK, (size_t)(end - start)))
		signed_end = find_enrichment(start, end, &rest);
	length = (size_t)(signed_end - start);
	memcpy(out, start, length);
	/* The enrichment itself is left behind, since nothing could check it. */
	if (rest < end)
		out[length++] = QL_ENRICHMENT_MARK;
	return length;
}

/* Elastic's exports have the key "event.original" as well as "original" within "event". */
static const json_t *field_of(const json_t *object, const char *path)
{
	const json_t *value;

	while (!(value = json_object_get(object, path))) {
		const char *dot = path;

		while ((dot = strchr(dot + 1, '.')) &&
		       !(value = json_object_getn(object, path, (size_t)(dot - path))))
			continue;
		if (!dot || !dot[1])
			return NULL;
		object = value;
		path = dot + 1;
	}
	return value;
}

/* One value may hold all the lines of an event. */
static size_t unwrap_value(const json_t *value, char *out)
{
	const char *text = json_string_value(value), *end = text + json_string_length(value);
	size_t length = 0;

	while (text < end) {
		const char *feed = memchr(text, '\n', (size_t)(end - text));
		size_t more = unwrap_line(text, feed ? feed : end, out + length + (length > 0));

		if (more && length)
			out[length++] = '\n';
		length += more;
		text = feed ? feed + 1 : end;
	}
	return length;
}

static size_t unwrap(const struct ql_shipping *shipping, const struct ql_text_line *line, char *out)
{
	const char *end = line->text + line->length;
	const json_t *value;
	json_t *object;
	size_t length;

	if (!shipping->field)
		return unwrap_line(line->text, end, out);
	/* Two parsers would not agree on which of two equal keys counts. */
	object =
		json_loadb(line->text, line->length,
			   JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
	value = field_of(object, shipping->field);
	length = json_is_string(value) ? unwrap_value(value, out) : 0;
	/* Such a line is damage, and it is no record's. */
	if (!object && find(line->text, end, "audit("))
		out[length++] = '?';
	json_decref(object);
	return length;
}

/* Appends the path of the first string that holds a record. */
// NOLINTNEXTLINE(misc-no-recursion): depth bounds it
static bool find_field(json_t *object, char path[FIELD_PATH_MAX], unsigned int depth)
{
	const size_t length = strlen(path);
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		snprintf(path + length, FIELD_PATH_MAX - length, "%s%s", length ? "." : "", key);
		if (json_is_string(value) ? strstr(json_string_value(value), STAMP_FIELD) != NULL :
					    depth && find_field(value, path, depth - 1))
			return true;
	}
	path[length] = '\0';
	return false;
}

static bool name_option(const char *line, const char *end, struct ql_error *error)
{
	json_t *object = json_loadb(line, (size_t)(end - line), JSON_DECODE_INT_AS_REAL, NULL);
	char path[FIELD_PATH_MAX] = "";
	const bool is_json = object && find_field(object, path, FIELD_DEPTH_MAX);

	json_decref(object);
	if (is_json) {
		ql_error_set(error, NULL, "its audit lines are a field of JSON objects");
		ql_error_hint(error, "use --format json:%s", path);
		return true;
	}
	if (find_record(line, end) == line)
		ql_error_set(error, "leave out --format", "its audit lines are not wrapped");
	else
		ql_error_set(error, "use --format syslog", "its audit lines have a prefix");
	return find_record(line, end);
}

static size_t apply(const struct ql_line_filter *filter, const struct ql_text_line *line, char *out)
{
	const struct ql_shipping *shipping = (const struct ql_shipping *)filter;
	const char *end = line->text + line->length;
	const size_t length = unwrap(shipping, line, out);
	struct ql_shipping_fit *fit = shipping->fit;

	if (fit->has_seal || !find(line->text, end, SEAL_WORD))
		return length;
	fit->has_seal =
		find(out, out + length, SEAL_WORD) && (shipping->field || *line->text != '{');
	fit->has_better = fit->has_better || name_option(line->text, end, &fit->better);
	return length;
}

struct ql_shipping ql_shipping_of(const char *field, struct ql_shipping_fit *fit)
{
	return (struct ql_shipping){ { apply }, field, fit };
}

const struct ql_error *ql_shipping_misfit(const struct ql_line_filter *filter)
{
	const struct ql_shipping_fit *fit = ((const struct ql_shipping *)filter)->fit;

	return fit->has_better && !fit->has_seal ? &fit->better : NULL;
}

/* A log that auditd wrote has lines that start with a record, whatever was done to some others. */
bool ql_shipping_shows(const uint8_t *bytes, size_t size, struct ql_error *error)
{
	const char *text = (const char *)bytes, *end = text + size, *seal_line = NULL, *feed;

	for (; (feed = memchr(text, '\n', (size_t)(end - text))); text = feed + 1) {
		if (starts_with(text, feed, "type=") || starts_with(text, feed, "node="))
			return false;
		if (!seal_line && text != (const char *)bytes && find(text, feed, SEAL_WORD) &&
		    name_option(text, feed, error))
			seal_line = text;
	}
	return seal_line;
}
