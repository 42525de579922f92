// SPDX-License-Identifier: MIT
#include "common/base/rotated_name.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define DATE_DIGITS_MIN 6

static size_t without_suffix(const char *path, size_t length, const char *suffix)
{
	size_t size = strlen(suffix);

	return length > size && memcmp(path + length - size, suffix, size) == 0 ? length - size :
										  length;
}

static size_t without_any(const char *path, size_t length, const char *const *suffixes)
{
	for (; *suffixes; suffixes++)
		if (without_suffix(path, length, *suffixes) < length)
			return length - strlen(*suffixes);
	return length;
}

static const char *const compressed[] = { ".gz", ".xz", ".zst", ".zstd", ".bz2", ".lz4", NULL };
static const char *const archived[] = { ".tar", ".tgz", ".txz", ".tbz2", ".tzst", ".zip", NULL };

size_t ql_without_compression(const char *path)
{
	return without_any(path, without_any(path, strlen(path), compressed), archived);
}

bool ql_is_archive_name(const char *path)
{
	return ql_without_compression(path) < without_any(path, strlen(path), compressed);
}

unsigned int ql_compressions_named(const char *path)
{
	const char *name = basename(path);
	unsigned int count = 0;

	for (size_t end = strlen(name); end; end--)
		count += !isalnum((unsigned char)name[end]) &&
			 without_any(name, end, compressed) < end;
	return count;
}

static bool is_separator(char c)
{
	return c == '.' || c == '-' || c == '_';
}

/* Between the digits of a number, a date, or a time such as 2026-01-30T03:10:01+0100. */
static bool is_filler(const char *text, size_t at)
{
	return is_separator(text[at]) ||
	       (at && isdigit((unsigned char)text[at - 1]) && strchr(":TZ+", text[at]));
}

/* svlogd, multilog and s6-log rename "current" to "@", a TAI64N stamp, and ".s" or ".u". */
static size_t tai64_length(const char *name)
{
	const size_t length = 1 + QL_TAI64N_DIGITS;

	return *name == '@' && strspn(name + 1, "0123456789abcdef") == QL_TAI64N_DIGITS &&
			       name[length] == '.' && name[length + 1] &&
			       strchr("su", name[length + 1]) ?
		       length + 2 :
		       0;
}

/* Knows "audit.log.3", "audit.log-20260131", "audit.log.2026-01-31" and "audit-20260131.log". */
struct ql_rotation ql_rotation_of(const char *path)
{
	size_t plain = ql_without_compression(path), end = without_suffix(path, plain, ".log");
	size_t start = end, digits = 0;
	struct ql_rotation rotation = { 0 };
	const char *stamp = strrchr(path, '@');

	if (stamp && tai64_length(stamp))
		return (struct ql_rotation){ .stem_length = (size_t)(stamp - path), .dated = true };
	while (start && (isdigit((unsigned char)path[start - 1]) || is_filler(path, start - 1)))
		start--;
	while (start < end && !is_separator(path[start]))
		start++;
	for (size_t i = start; i < end; i++)
		if (isdigit((unsigned char)path[i]) && digits++ < 19)
			rotation.number = rotation.number * 10 + (uint64_t)(path[i] - '0');
	rotation.stem_length = digits ? without_suffix(path, start, ".log") : end;
	rotation.dated = digits >= DATE_DIGITS_MIN;
	rotation.numbered_by_auditd = !digits || (!rotation.dated && end == plain &&
						  path[start] == '.' && start + 1 + digits == end);
	return rotation;
}

int ql_rotation_compare(const char *a, const char *b)
{
	struct ql_rotation left = ql_rotation_of(a), right = ql_rotation_of(b);

	if (left.dated != right.dated)
		return left.dated ? -1 : 1;
	if (left.dated || left.number == right.number)
		return strcmp(a, b);
	return left.number > right.number ? -1 : 1;
}

/* ".3", "-20260131" or ".2026-01-31", but not the "-1" of "worker-1". */
static bool is_age(const char *text, size_t length)
{
	size_t digits = 0;

	for (size_t i = 0; i < length; i++) {
		if (isdigit((unsigned char)text[i]))
			digits++;
		else if (!is_filler(text, i))
			return false;
	}
	if (!digits || isdigit((unsigned char)text[0]))
		return !length;
	return digits >= DATE_DIGITS_MIN || (text[0] == '.' && digits == length - 1);
}

const char *ql_rotation_age(const char *name, const char *live, size_t *length)
{
	size_t whole = strlen(live), plain = ql_without_compression(name);
	const char *extension = strrchr(live, '.');
	size_t root = extension ? (size_t)(extension - live) : whole, added;

	*length = 0;
	if (strcmp(name, live) == 0)
		return name + whole;
	if (strcmp(live, QL_TAI64N_LIVE) == 0 && tai64_length(name) == plain) {
		*length = plain;
		return name;
	}
	if (plain < whole || strncmp(name, live, root) != 0)
		return NULL;
	added = plain - whole;
	if (strncmp(name, live, whole) == 0 && is_age(name + whole, added))
		root = whole;
	else if (memcmp(name + root + added, live + root, whole - root) != 0 ||
		 !is_age(name + root, added))
		return NULL;
	*length = added;
	return name + root;
}

const char *ql_log_age(const char *path, size_t *length)
{
	const char *name = basename(path);
	char live[NAME_MAX + sizeof(".log")];

	snprintf(live, sizeof(live), "%.*s.log", (int)ql_rotation_of(name).stem_length, name);
	return ql_rotation_age(name, live, length);
}

bool ql_is_rotated_from(const char *name, const char *live)
{
	size_t length;

	return ql_rotation_age(name, live, &length);
}

bool ql_may_be_kin(const char *name, const char *live)
{
	const char *extension = strrchr(live, '.');
	const size_t whole = strlen(live), root = extension ? (size_t)(extension - live) : whole;

	if (strncmp(name, live, whole) == 0)
		return name[whole] && !isalpha((unsigned char)name[whole]);
	return extension && strncmp(name, live, root) == 0 && is_separator(name[root]) &&
	       strstr(name + root, extension) && strpbrk(name + root, "0123456789");
}

static void try_live(const struct ql_folder *lives, const char *name, const char *live,
		     bool (*fits)(const char *name, const char *live), size_t *best)
{
	const size_t found = ql_folder_find(lives, live);

	if (found < lives->count && fits(name, live) &&
	    (*best == lives->count || strlen(live) > strlen(lives->names[*best])))
		*best = found;
}

/* A live name is a start of the name, and perhaps one of its later extensions. */
size_t ql_live_name_of(const struct ql_folder *lives, const char *name,
		       bool (*fits)(const char *name, const char *live))
{
	size_t best = lives->count;
	char live[NAME_MAX + 1];

	try_live(lives, name, QL_TAI64N_LIVE, fits, &best);
	for (size_t root = 1; root <= strnlen(name, NAME_MAX); root++) {
		if (isalpha((unsigned char)name[root]))
			continue;
		snprintf(live, sizeof(live), "%.*s", (int)root, name);
		try_live(lives, name, live, fits, &best);
		for (const char *dot = name + root; *dot && (dot = strchr(dot + 1, '.'));) {
			snprintf(live, sizeof(live), "%.*s%.*s", (int)root, name,
				 (int)strcspn(dot + 1, ".") + 1, dot);
			try_live(lives, name, live, fits, &best);
		}
	}
	return best;
}
