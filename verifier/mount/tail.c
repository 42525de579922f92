// SPDX-License-Identifier: MIT
#include "verifier/mount/tail.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"

void ql_tail_follow(struct ql_journal_tail *tail, const char *entries, size_t size, uint64_t end)
{
	if (!size)
		return;
	tail->before_size = QL_MIN(size, sizeof(tail->before));
	memcpy(tail->before, entries + size - tail->before_size, tail->before_size);
	tail->offset = end;
}

static bool seek_tail(const struct ql_journal_tail *tail, FILE *journal)
{
	char found[sizeof(tail->before)];

	return !fseeko(journal, (off_t)(tail->offset - tail->before_size), SEEK_SET) &&
	       fread(found, tail->before_size, 1, journal) == 1 &&
	       memcmp(found, tail->before, tail->before_size) == 0;
}

static void read_entries(FILE *journal, struct ql_replay *replay)
{
	char line[QL_ENTRY_MAX + 1], path[QL_MOUNT_PATH_MAX + 1];
	struct ql_mount_entry entry;

	while (fgets_unlocked(line, sizeof(line), journal))
		if (ql_mount_entry_parse(line, strlen(line), &entry, path) == QL_ENTRY_WELL_FORMED)
			ql_replay_unsealed(replay, &entry);
}

void ql_tail_read(const struct ql_journal_tail *tail, struct ql_replay *replay)
{
	FILE *journal;
	int fd;

	if (!tail->before_size)
		return;
	fd = open(tail->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	journal = fd < 0 ? NULL : fdopen(fd, "r");
	if (journal && seek_tail(tail, journal))
		read_entries(journal, replay);
	else
		replay->has_gone_on = true;
	if (journal)
		fclose(journal);
	else if (fd >= 0)
		close(fd);
}
