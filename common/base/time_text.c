// SPDX-License-Identifier: MIT
#include "common/base/time_text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "common/core/text.h"

#define LAST_SECOND 253402300799LL /* of the year 9999 */
#define HINT "write it as 2026-12-25T10:30:00Z, with an offset such as +01:00, or as @SECONDS"

static const char *read_fraction(const char *at, unsigned int *millis)
{
	if ((*at != '.' && *at != ',') || !isdigit((unsigned char)at[1]))
		return at;
	at++;
	for (unsigned int unit = 100; isdigit((unsigned char)*at); at++, unit /= 10)
		*millis += unit * (unsigned int)(*at - '0');
	return at;
}

static bool read_epoch(const char *text, int64_t *seconds, unsigned int *millis)
{
	struct ql_scanner scanner = { text, text + strlen(text) };
	uint64_t number;

	if (!ql_scan_number(&scanner, LAST_SECOND, &number))
		return false;
	*seconds = (int64_t)number;
	return !*read_fraction(scanner.at, millis);
}

static bool read_zone(const char *at, long *offset)
{
	struct tm zone = { 0 };

	at += *at == ' ';
	if (strcasecmp(at, "Z") == 0 || strcasecmp(at, "UTC") == 0)
		return true;
	at = strptime(at, "%z", &zone);
	*offset = zone.tm_gmtoff;
	return at && !*at;
}

static bool read_calendar(const char *at, int64_t *seconds, unsigned int *millis)
{
	struct tm parts = { 0 };
	long offset = 0;
	int day;

	at = strptime(at, "%Y-%m-%d", &parts);
	if (!at || !*at || !strchr("Tt ", *at))
		return false;
	at = strptime(at + 1, "%H:%M", &parts);
	if (at && *at == ':')
		at = strptime(at, ":%S", &parts);
	if (!at || !read_zone(read_fraction(at, millis), &offset))
		return false;
	day = parts.tm_mday;
	*seconds = (int64_t)timegm(&parts) - offset;
	return parts.tm_mday == day;
}

bool ql_time_parse(const char *text, uint64_t *millis, struct ql_error *error)
{
	unsigned int fraction = 0;
	int64_t seconds = 0;

	if (!(*text == '@' ? read_epoch(text + 1, &seconds, &fraction) :
			     read_calendar(text, &seconds, &fraction)) ||
	    seconds <= 0 || seconds > LAST_SECOND)
		return ql_fail(error, HINT, "'%s' is not a time with a zone", text);
	*millis = (uint64_t)seconds * 1000 + fraction;
	return true;
}

bool ql_duration_parse(const char *text, uint64_t *millis, struct ql_error *error)
{
	static const char units[] = "smhd";
	static const uint64_t seconds[] = { 1, 60, 3600, 86400 };
	struct ql_scanner scanner = { text, text + strlen(text) };
	const char *unit;
	uint64_t number;

	*millis = 0;
	while (ql_scan_number(&scanner, UINT32_MAX, &number) && *scanner.at &&
	       (unit = strchr(units, *scanner.at))) {
		*millis += number * seconds[unit - units] * 1000;
		if (++scanner.at == scanner.end)
			return true;
	}
	return strcmp(text, "0") == 0 ||
	       ql_fail(error, "write it as 90s, 10m, 1h30m or 2d", "'%s' is not a duration", text);
}
