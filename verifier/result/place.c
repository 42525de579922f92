// SPDX-License-Identifier: MIT
#include "verifier/result/place.h"

#include <string.h>

#define LAST_SECOND 253402300799ULL /* of the year 9999 */

static bool read_digits(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
	const uint8_t *start = *at, *digit = start;
	uint64_t value = 0;

	for (; digit < end && *digit >= '0' && *digit <= '9'; digit++)
		value = value * 10 + (*digit - '0');
	*number = value;
	*at = digit;
	return digit > start;
}

static bool read_byte(const uint8_t **at, const uint8_t *end, uint8_t byte)
{
	return *at < end && *(*at)++ == byte;
}

bool ql_stamp_parse(const uint8_t *text, size_t length, struct ql_stamp *stamp)
{
	static const char opening[] = "audit(";
	const uint8_t *at, *end;
	uint64_t seconds, millis;

	if (length < sizeof(opening) || memcmp(text, opening, strlen(opening)) != 0)
		return false;
	at = text + strlen(opening);
	end = text + length;
	if (!read_digits(&at, end, &seconds) || !read_byte(&at, end, '.') ||
	    !read_digits(&at, end, &millis) || !read_byte(&at, end, ':') ||
	    !read_digits(&at, end, &stamp->serial))
		return false;
	stamp->time = seconds <= LAST_SECOND && millis < 1000 ? seconds * 1000 + millis : 0;
	return true;
}

ql_time ql_record_time(const struct ql_record *record)
{
	struct ql_stamp stamp;

	return ql_stamp_parse(record->text, record->length, &stamp) ? stamp.time : 0;
}

uint32_t ql_record_serial(const struct ql_record *record)
{
	struct ql_stamp stamp;

	return ql_stamp_parse(record->text, record->length, &stamp) ? (uint32_t)stamp.serial : 0;
}

struct ql_place ql_place_of_input(size_t input)
{
	return (struct ql_place){ .input = input, .start_input = input };
}

struct ql_place ql_place_at(const struct ql_origin *origin, ql_time time)
{
	return (struct ql_place){
		.input = origin->input,
		.first_line = origin->line,
		.last_line = origin->line,
		.start_input = origin->input,
		.start_line = origin->line,
		.first_time = time,
		.last_time = time,
	};
}

void ql_place_extend(struct ql_place *place, const struct ql_place *later)
{
	if (later->input != place->input)
		place->first_line = later->first_line;
	if (later->input != place->input || !place->has_bytes ||
	    later->first_byte < place->first_byte)
		place->first_byte = later->first_byte;
	place->has_bytes = later->has_bytes;
	place->end_byte = later->end_byte;
	place->input = later->input;
	place->last_line = later->last_line;
	if (!place->first_time)
		place->first_time = later->first_time;
	if (later->last_time)
		place->last_time = later->last_time;
}

void ql_extent_add(struct ql_extent *extent, const struct ql_origin *origin, ql_time time)
{
	struct ql_extent one = { 1, ql_place_at(origin, time) };

	ql_extent_join(extent, &one);
}

void ql_extent_join(struct ql_extent *extent, const struct ql_extent *later)
{
	if (!later->count)
		return;
	if (extent->count)
		ql_place_extend(&extent->place, &later->place);
	else
		extent->place = later->place;
	extent->count += later->count;
}
