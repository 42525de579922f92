// SPDX-License-Identifier: MIT
#include "verifier/report/phrase.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/base/escape.h"

#define MS_PER_DAY 86400000U

struct ql_phrase *ql_phrase_reset(struct ql_phrase *phrase)
{
	phrase->length = 0;
	phrase->text[0] = '\0';
	return phrase;
}

const char *ql_say(struct ql_phrase *phrase, const char *format, ...)
{
	size_t room = sizeof(phrase->text) - phrase->length;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(phrase->text + phrase->length, room, format, arguments);
	va_end(arguments);
	/* All or nothing: a cut could split a UTF-8 sequence. */
	if (length > 0 && (size_t)length < room)
		phrase->length += (size_t)length;
	phrase->text[phrase->length] = '\0';
	return phrase->text;
}

const char *ql_say_bytes(struct ql_phrase *phrase, const uint8_t *untrusted, size_t length)
{
	char *end = phrase->text + phrase->length;

	ql_escape(end, sizeof(phrase->text) - phrase->length, (const char *)untrusted, length);
	phrase->length += strlen(end);
	return phrase->text;
}

const char *ql_say_untrusted(struct ql_phrase *phrase, const char *untrusted)
{
	return untrusted ? ql_say_bytes(phrase, (const uint8_t *)untrusted, strlen(untrusted)) :
			   phrase->text;
}

const char *ql_say_number(struct ql_phrase *phrase, uint64_t number)
{
	uint64_t unit = 1;

	while (number / unit >= 1000)
		unit *= 1000;
	ql_say(phrase, "%" PRIu64, number / unit);
	while (unit /= 1000)
		ql_say(phrase, ",%03" PRIu64, number / unit % 1000);
	return phrase->text;
}

const char *ql_say_count(struct ql_phrase *phrase, uint64_t count, const char *noun)
{
	ql_say_number(phrase, count);
	return ql_say(phrase, " %s%s", noun, count == 1 ? "" : "s");
}

const char *ql_say_hex(struct ql_phrase *phrase, const uint8_t *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ql_say(phrase, "%02x", bytes[i]);
	return phrase->text;
}

static void say_clock(struct ql_phrase *phrase, ql_time time, const char *date_separator)
{
	time_t seconds = (time_t)(time / 1000);
	struct tm parts = { 0 };

	gmtime_r(&seconds, &parts);
	if (date_separator)
		ql_say(phrase, "%04d-%02d-%02d%s", parts.tm_year + 1900, parts.tm_mon + 1,
		       parts.tm_mday, date_separator);
	ql_say(phrase, "%02d:%02d:%02d.%03u", parts.tm_hour, parts.tm_min, parts.tm_sec,
	       (unsigned int)(time % 1000));
}

const char *ql_say_time(struct ql_phrase *phrase, ql_time time)
{
	if (!time)
		return ql_say(phrase, "an unknown time");
	say_clock(phrase, time, " ");
	return ql_say(phrase, " UTC");
}

const char *ql_say_rfc3339(struct ql_phrase *phrase, ql_time time)
{
	say_clock(phrase, time, "T");
	return ql_say(phrase, "Z");
}

const char *ql_say_times(struct ql_phrase *phrase, ql_time first, ql_time last)
{
	if (!first || !last || first == last)
		return ql_say_time(phrase, first ? first : last);
	say_clock(phrase, first, " ");
	ql_say(phrase, " to ");
	say_clock(phrase, last, first / MS_PER_DAY == last / MS_PER_DAY ? NULL : " ");
	return ql_say(phrase, " UTC");
}

const char *ql_say_duration(struct ql_phrase *phrase, uint64_t milliseconds)
{
	static const struct {
		uint64_t seconds;
		const char *name;
	} units[] = { { 86400, "d" }, { 3600, "h" }, { 60, "min" }, { 1, "s" } };
	const uint64_t seconds = milliseconds / 1000;
	uint64_t rest;
	size_t unit = 0;

	if (seconds < 60)
		return ql_say(phrase, "%" PRIu64 ".%03" PRIu64 " s", seconds, milliseconds % 1000);
	while (seconds < units[unit].seconds)
		unit++;
	ql_say(phrase, "%" PRIu64 " %s", seconds / units[unit].seconds, units[unit].name);
	rest = seconds % units[unit].seconds / units[unit + 1].seconds;
	return rest ? ql_say(phrase, " %" PRIu64 " %s", rest, units[unit + 1].name) : phrase->text;
}

const char *ql_say_position(struct ql_phrase *phrase, const struct ql_position *position)
{
	return ql_say(phrase, "stream %" PRIu64 ", segment %" PRIu64, position->stream,
		      position->segment);
}

const char *ql_say_path(struct ql_phrase *phrase, const struct ql_result *result, size_t input)
{
	const char *path = result->inputs[input].path;

	return ql_say_untrusted(phrase, strcmp(path, "-") == 0 ? "standard input" : path);
}

static const char *say_byte_range(struct ql_phrase *phrase, const struct ql_place *place)
{
	if (!place->has_bytes)
		return phrase->text;
	if (place->end_byte <= place->first_byte + 1)
		return ql_say(phrase, ", byte %" PRIu64, place->first_byte);
	return ql_say(phrase, ", bytes %" PRIu64 "-%" PRIu64, place->first_byte,
		      place->end_byte - 1);
}

static void say_line(struct ql_phrase *phrase, uint64_t line)
{
	if (line)
		ql_say(phrase, ", line %" PRIu64, line);
}

const char *ql_say_place(struct ql_phrase *phrase, const struct ql_result *result,
			 const struct ql_place *place)
{
	bool spans_inputs = place->start_input != place->input && place->start_input != QL_NONE;

	if (spans_inputs) {
		ql_say_path(phrase, result, place->start_input);
		say_line(phrase, place->start_line);
		ql_say(phrase, ", to ");
	}
	ql_say_path(phrase, result, place->input);
	if (spans_inputs || place->first_line >= place->last_line)
		say_line(phrase, place->last_line);
	else
		ql_say(phrase, ", lines %" PRIu64 "-%" PRIu64, place->first_line, place->last_line);
	return say_byte_range(phrase, place);
}
