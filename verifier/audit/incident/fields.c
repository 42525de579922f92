// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/fields.h"

#include <ctype.h>
#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"

#define MESSAGE_OPENING " msg='"
#define UNSET UINT32_MAX

struct ql_fields ql_fields_of(const struct ql_record *record)
{
	const size_t opening = strlen(MESSAGE_OPENING);
	const uint8_t *quote = record->length ? memchr(record->text, '\'', record->length) : NULL;
	const size_t start = quote ? (size_t)(quote + 1 - record->text) : 0;

	if (start < opening || memcmp(quote + 1 - opening, MESSAGE_OPENING, opening) != 0)
		return (struct ql_fields){ .kernel = { record->text, record->length } };
	return (struct ql_fields){ { record->text, start - opening },
				   { quote + 1, record->length - start } };
}

/* Its bytes are NULL if there is no such field. */
static struct ql_slice value_of(struct ql_slice fields, const char *name)
{
	const size_t length = strlen(name);
	const uint8_t *start = fields.bytes, *at = start, *end, *value;

	if (!start)
		return fields;
	for (end = start + fields.length; (at = memchr(at, *name, (size_t)(end - at))); at++) {
		if ((at > start && at[-1] != ' ') || (size_t)(end - at) <= length ||
		    at[length] != '=' || memcmp(at, name, length) != 0)
			continue;
		for (at = value = at + length + 1; at < end && *at != ' ' && *at != '\'';)
			at++;
		return (struct ql_slice){ value, (size_t)(at - value) };
	}
	return (struct ql_slice){ 0 };
}

static bool equals(struct ql_slice value, const char *text)
{
	return value.bytes && value.length == strlen(text) &&
	       !memcmp(value.bytes, text, value.length);
}

static bool unquote(struct ql_slice *value)
{
	if (value->length < 2 || value->bytes[0] != '"')
		return false;
	value->length -= 1 + (value->bytes[value->length - 1] == '"');
	value->bytes++;
	return true;
}

bool ql_field_number(struct ql_slice fields, const char *name, uint32_t *number)
{
	const struct ql_slice value = value_of(fields, name);
	struct ql_scanner scanner = { (const char *)value.bytes, (const char *)value.bytes };
	uint64_t wide;

	if (!value.length)
		return false;
	scanner.end += value.length;
	if (!ql_scan_number(&scanner, UINT32_MAX, &wide) || scanner.at != scanner.end)
		return false;
	*number = (uint32_t)wide;
	return true;
}

bool ql_field_is(struct ql_slice fields, const char *name, const char *value)
{
	struct ql_slice found = value_of(fields, name);

	unquote(&found);
	return equals(found, value);
}

static void copy_value(struct ql_slice value, char *out, size_t size)
{
	const size_t length =
		equals(value, "?") || equals(value, "(null)") ? 0 : QL_MIN(value.length, size - 1);

	if (length)
		memcpy(out, value.bytes, length);
	out[length] = '\0';
}

void ql_field_text(struct ql_slice fields, const char *name, char *out, size_t size)
{
	struct ql_slice value = value_of(fields, name);

	unquote(&value);
	copy_value(value, out, size);
}

static bool is_hex(struct ql_slice value)
{
	for (size_t i = 0; i < value.length; i++)
		if (!isxdigit(value.bytes[i]))
			return false;
	return value.length % 2 == 0;
}

void ql_field_encoded(struct ql_slice fields, const char *name, char *out, size_t size)
{
	struct ql_slice value = value_of(fields, name);
	size_t count = 0;

	if (unquote(&value) || !is_hex(value)) {
		copy_value(value, out, size);
		return;
	}
	for (; count + 1 < size && 2 * count < value.length; count++) {
		int byte = 16 * ql_hex_value((char)tolower(value.bytes[2 * count])) +
			   ql_hex_value((char)tolower(value.bytes[2 * count + 1]));

		out[count] = (char)(byte ? byte : ' ');
	}
	out[count] = '\0';
}

bool ql_fields_login(const struct ql_fields *fields, uint32_t *auid, uint32_t *ses)
{
	return ql_field_number(fields->kernel, "auid", auid) && *auid != UNSET &&
	       ql_field_number(fields->kernel, "ses", ses) && *ses != UNSET;
}
