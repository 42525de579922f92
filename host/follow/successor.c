// SPDX-License-Identifier: MIT
#include "host/follow/successor.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/deadline.h"

#define COMPARED_BYTES 4096U

static bool repeats_start_of(int copy, int live)
{
	const uint64_t birth = ql_birth_of(live);
	uint8_t ours[COMPARED_BYTES], theirs[COMPARED_BYTES];
	struct stat status;
	ssize_t size;

	if (!birth || ql_birth_of(copy) <= birth || fstat(copy, &status))
		return false;
	size = status.st_size < COMPARED_BYTES ? status.st_size : COMPARED_BYTES;
	return pread(copy, ours, (size_t)size, status.st_size - size) == size &&
	       pread(live, theirs, (size_t)size, status.st_size - size) == size &&
	       memcmp(ours, theirs, (size_t)size) == 0;
}

/* Between copytruncate's two steps, the newest rotated file holds nothing but the live one's lines. */
static bool is_early_copy(const struct ql_rotated *set, size_t index)
{
	int copy, live;
	bool is_early;

	if (index + 2 != set->count || !set->members[index + 1].is_live)
		return false;
	copy = ql_rotated_open(&set->members[index]);
	live = ql_rotated_open(&set->members[index + 1]);
	is_early = copy >= 0 && live >= 0 && repeats_start_of(copy, live);
	if (copy >= 0)
		close(copy);
	if (live >= 0)
		close(live);
	return is_early;
}

static bool is_readable_since(const struct ql_rotated_file *member, uint64_t time)
{
	return !member->is_compressed &&
	       (member->is_live || ql_milliseconds_of(member->status.st_mtim) >= time);
}

int ql_successor_open(const struct ql_rotated *set, size_t start, uint64_t time, bool *has_gap)
{
	for (size_t i = start; i < set->count; i++) {
		if (!is_readable_since(&set->members[i], time))
			*has_gap = true;
		else if (!is_early_copy(set, i))
			return ql_rotated_open(&set->members[i]);
	}
	errno = ENOENT;
	return -1;
}

int ql_successor_open_younger(const struct ql_rotated *set, uint64_t time)
{
	for (size_t i = 0; i < set->count; i++) {
		bool unused;
		const int fd = ql_successor_open(set, i, time, &unused);
		const uint64_t birth = fd < 0 ? 0 : ql_birth_of(fd);

		if (!birth || birth > time || set->members[i].is_live)
			return fd;
		close(fd);
	}
	errno = ENOENT;
	return -1;
}
