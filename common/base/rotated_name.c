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

size_t ql_without_compression(const char *path)
{
	static const char *const suffixes[] = { ".gz", ".xz", ".zst", ".zstd", ".bz2", ".lz4" };
	size_t length = strlen(path);

	for (size_t i = 0; i < QL_COUNT(suffixes); i++)
		length = without_suffix(path, length, suffixes[i]);
	return length;
}

static bool is_separator(char c)
{
	return c == '.' || c == '-' || c == '_';
}

/* Knows "audit.log.3", "audit.log-20260131", "audit.log.2026-01-31" and "audit-20260131.log". */
struct ql_rotation ql_rotation_of(const char *path)
{
	size_t plain = ql_without_compression(path), end = without_suffix(path, plain, ".log");
	size_t start = end, digits = 0;
	struct ql_rotation rotation = { 0 };

	while (start && (isdigit((unsigned char)path[start - 1]) || is_separator(path[start - 1])))
		start--;
	while (start < end && !is_separator(path[start]))
		start++;
	for (size_t i = start; i < end; i++)
		if (!is_separator(path[i]) && digits++ < 19)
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
		else if (!is_separator(text[i]))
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
