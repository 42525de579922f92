// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/bookmark.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "verifier/audit/listing.h"
#include "verifier/audit/order.h"
#include "verifier/fleet/report/findings.h"

uint64_t ql_sample_at(const struct ql_file *file, uint64_t offset)
{
	struct ql_file from = *file;
	uint8_t text[QL_SAMPLE_BYTES];
	struct ql_reader *reader;
	struct ql_error ignored;
	size_t size = 0;

	from.skip = offset;
	reader = file->seekable ? ql_reader_open(&from, false, &ignored) : NULL;
	if (reader && !ql_reader_read(reader, text, sizeof(text), &size, &ignored))
		size = 0;
	ql_reader_close(reader);
	return size == sizeof(text) ? ql_digest(text, size) : 0;
}

/* A copy of a host's folder may hold a pipe, and opening it would stop the audit for all. */
static bool is_safe_to_open(const char *path, struct ql_error *error)
{
	struct stat status;

	return stat(path, &status) || S_ISREG(status.st_mode) ||
	       ql_fail(error, "remove it from the archive", "%s is not a regular file", path);
}

/* Whether the names are those of one rotating log, and so tell the order. */
static bool tell_the_order(char *const *names, size_t count)
{
	size_t stem = ql_rotation_of(names[0]).stem_length;

	for (size_t i = 1; i < count; i++)
		if (ql_rotation_of(names[i]).stem_length != stem ||
		    strncmp(names[i], names[0], stem) != 0)
			return false;
	return true;
}

static bool open_all(struct ql_files *files, const char *path, char *const *names, size_t count,
		     const struct ql_hosts *hosts, struct ql_error *error)
{
	for (size_t i = 0; i < count; i++)
		if (!is_safe_to_open(names[i], error))
			return false;
	if (!ql_audit_files_open(files, &(struct ql_audit_operands){ &path, 1, NULL, NULL }, error))
		return false;
	ql_files_order(files, hosts);
	return true;
}

static bool leave_closed(struct ql_files *files, size_t count, struct ql_error *error)
{
	files->items = calloc(count, sizeof(*files->items));
	if (!files->items)
		return ql_fail(error, NULL, "out of memory");
	while (files->count < count)
		files->items[files->count++].fd = -1;
	return true;
}

/* Moves the file's start to the first of its bookmarks. Returns how many it has. */
static size_t apply(struct ql_file *file, uint64_t head, const struct ql_bookmark *bookmarks,
		    size_t count)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (bookmarks[i].head == head && (!found++ || bookmarks[i].offset < file->skip)) {
			file->skip = bookmarks[i].offset;
			file->lines_skipped = bookmarks[i].line - 1;
		}
	return found;
}

static void drop_before(struct ql_logs *logs, size_t first)
{
	struct ql_files *files = &logs->files;

	for (size_t i = 0; i < first; i++)
		ql_source_close(&files->items[i]);
	files->count -= first;
	memmove(files->items, files->items + first, files->count * sizeof(*files->items));
	memmove(logs->heads, logs->heads + first, files->count * sizeof(*logs->heads));
	for (size_t i = 1; i < files->count; i++)
		files->items[i].skip = files->items[i].lines_skipped = 0;
}

/* From the newest file back, so that older ones are never touched. */
static bool walk_back(struct ql_logs *logs, char *const *names, const struct ql_bookmark *bookmarks,
		      size_t count, struct ql_error *error)
{
	size_t at = logs->files.count, found = 0;

	logs->heads = calloc(at + 1, sizeof(*logs->heads));
	if (!logs->heads)
		return ql_fail(error, NULL, "out of memory");
	while (at && (!count || found < count)) {
		struct ql_file *file = &logs->files.items[--at];

		if (!file->path &&
		    (!is_safe_to_open(names[at], error) || !ql_source_open(file, names[at], error)))
			return false;
		logs->heads[at] = ql_sample_at(file, 0);
		found += apply(file, logs->heads[at], bookmarks, count);
	}
	drop_before(logs, at);
	return found >= count || ql_fail(error, NULL, "a bookmark's file is gone");
}

static enum ql_opening open_named(struct ql_logs *logs, const char *path, char *const *names,
				  size_t name_count, const struct ql_hosts *hosts,
				  const struct ql_bookmark *bookmarks, size_t count,
				  struct ql_error *error)
{
	bool ok = count && tell_the_order(names, name_count) ?
			  leave_closed(&logs->files, name_count, error) :
			  open_all(&logs->files, path, names, name_count, hosts, error);

	return ok && walk_back(logs, names, bookmarks, count, error) ? QL_LOGS_OPENED :
								       QL_LOGS_FAILED;
}

enum ql_opening ql_logs_open(struct ql_logs *logs, const char *path, const struct ql_hosts *hosts,
			     const struct ql_bookmark *bookmarks, size_t count,
			     struct ql_error *error)
{
	enum ql_opening opening;
	struct stat status;
	size_t name_count;
	char **names;

	*logs = (struct ql_logs){ 0 };
	if (stat(path, &status)) {
		ql_error_set(error, "run as a user who may read it", "cannot read %s: %m", path);
		return errno == ENOENT ? QL_LOGS_NONE : QL_LOGS_FAILED;
	}
	if (!S_ISDIR(status.st_mode))
		return open_named(logs, path, (char *const *)&path, 1, hosts, bookmarks, count,
				  error);
	names = ql_files_list(path, &name_count, error);
	if (!names)
		return access(path, R_OK | X_OK) ? QL_LOGS_FAILED : QL_LOGS_NONE;
	opening = open_named(logs, path, names, name_count, hosts, bookmarks, count, error);
	while (name_count)
		free(names[--name_count]);
	free(names);
	return opening;
}

void ql_logs_close(struct ql_logs *logs)
{
	ql_files_close(&logs->files);
	free(logs->heads);
	logs->heads = NULL;
}
