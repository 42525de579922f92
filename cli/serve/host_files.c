// SPDX-License-Identifier: MIT
#include "cli/serve/host_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define HEAD_BYTES 4096

static bool is_live(const struct ql_file *file, const char *live_path)
{
	return strcmp(basename(file->path), basename(live_path)) == 0;
}

static bool is_compressed(const struct ql_file *file)
{
	return file->path[ql_without_compression(file->path)] != '\0';
}

/* Whether it is NAME.gz or the like, and there is a NAME too. */
static bool has_namesake(const struct ql_files *files, const struct ql_file *file)
{
	size_t length = ql_without_compression(file->path);

	for (size_t i = 0; file->path[length] && i < files->count; i++)
		if (strncmp(files->items[i].path, file->path, length) == 0 &&
		    !files->items[i].path[length])
			return true;
	return false;
}

/* As much as can be read, which may be nothing. */
static size_t read_head(const struct ql_file *file, char head[HEAD_BYTES])
{
	struct ql_error ignored;
	struct ql_reader *reader = ql_reader_open(file, false, &ignored);
	size_t size = 0;

	if (reader)
		(void)ql_reader_read(reader, head, HEAD_BYTES, &size, &ignored);
	ql_reader_close(reader);
	return size;
}

/*
 * While a file is compressed it is there twice, and the copy is not whole. But the name proves
 * nothing: auditd moves no compressed file, and gives the plain name to the next that it rotates.
 */
static bool is_copy(const struct ql_files *files, const struct ql_file *file)
{
	char head[HEAD_BYTES], other[HEAD_BYTES];
	size_t size;

	if (!has_namesake(files, file))
		return false;
	size = read_head(file, head);
	for (size_t i = 0; i < files->count; i++)
		if (!is_compressed(&files->items[i]) &&
		    read_head(&files->items[i], other) >= size && memcmp(head, other, size) == 0)
			return true;
	return false;
}

static bool is_empty(const struct ql_files *files, const struct ql_file *file)
{
	(void)files;
	return !file->end;
}

static void drop(struct ql_files *files,
		 bool (*is_needless)(const struct ql_files *, const struct ql_file *))
{
	for (size_t i = files->count; i--;) {
		struct ql_file *file = &files->items[i];

		if (!is_needless(files, file))
			continue;
		ql_source_close(file);
		memmove(file, file + 1, (--files->count - i) * sizeof(*file));
	}
}

static bool status_of(const struct ql_file *file, struct stat *status)
{
	return !(file->is_parked || file->is_spooled ? stat(file->path, status) :
						       fstat(file->fd, status));
}

static bool was_written_before(const struct ql_file *one, const struct ql_file *other)
{
	struct stat a, b;

	if (!status_of(one, &a) || !status_of(other, &b))
		return false;
	return a.st_mtim.tv_sec == b.st_mtim.tv_sec ? a.st_mtim.tv_nsec < b.st_mtim.tv_nsec :
						      a.st_mtim.tv_sec < b.st_mtim.tv_sec;
}

static void move_back(struct ql_files *files, size_t from, size_t to)
{
	struct ql_file file = files->items[from];

	memmove(&files->items[to + 1], &files->items[to], (from - to) * sizeof(file));
	files->items[to] = file;
}

/* Names order the dated files and the numbered ones, but only times say how the two interleave. */
static void interleave(struct ql_files *files, const char *live_path)
{
	const struct ql_file *items = files->items;
	size_t numbered = 0;

	while (numbered < files->count && ql_rotation_of(items[numbered].path).dated)
		numbered++;
	for (size_t at = 0; at < numbered && numbered < files->count; at++)
		if (!is_live(&items[numbered], live_path) &&
		    was_written_before(&items[numbered], &items[at]))
			move_back(files, numbered++, at);
}

/* Compressors keep a file's time. */
static void sort_by_times(struct ql_files *files, const char *live_path)
{
	const struct ql_file *items = files->items;

	for (size_t i = 1; i < files->count; i++) {
		size_t to = i;

		while (to && !is_live(&items[i], live_path) &&
		       (is_live(&items[to - 1], live_path) ||
			was_written_before(&items[i], &items[to - 1])))
			to--;
		move_back(files, i, to);
	}
}

static bool names_were_reused(const struct ql_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (has_namesake(files, &files->items[i]))
			return true;
	return false;
}

/*
 * Makes the file that auditd writes the last. One that has the log's name in its place is not
 * auditd's work, and after `sed -i` holds an edited copy.
 */
static bool end_with_original(struct ql_files *files, const char *live_path,
			      const struct ql_auditd_process *auditd, struct ql_error *error)
{
	struct ql_file original, *items;
	struct ql_error ignored;
	size_t kept = 0;

	/* auditd has finished a rotation meanwhile, so the names hold. */
	if (!auditd->original[0] || !ql_source_open(&original, auditd->original, &ignored))
		return true;
	if (original.device != auditd->file.st_dev || original.inode != auditd->file.st_ino) {
		ql_source_close(&original);
		return true;
	}
	for (size_t i = 0; i < files->count; i++) {
		struct ql_file *file = &files->items[i];

		if (is_live(file, live_path) ||
		    (file->device == original.device && file->inode == original.inode))
			ql_source_close(file);
		else
			files->items[kept++] = *file;
	}
	files->count = kept;
	items = reallocarray(files->items, kept + 1, sizeof(*items));
	if (!items) {
		ql_source_close(&original);
		return ql_fail(error, "collect again", "out of memory");
	}
	files->items = items;
	items[files->count++] = original;
	return true;
}

static bool choose_rotations(struct ql_lister *lister, const void *live_path,
			     struct ql_error *error)
{
	const struct ql_folder *names = ql_lister_beside(lister, live_path, error);
	const char *live = basename(live_path);
	bool ok = names;

	for (size_t i = 0; ok && i < names->count; i++)
		ok = !ql_is_rotated_from(names->names[i], live) ||
		     ql_lister_choose(lister, live_path, names->names[i], live, false, error);
	return ok;
}

bool ql_host_files_open(struct ql_files *files, const char *live_path,
			const struct ql_auditd_process *auditd, struct ql_error *error)
{
	const bool is_listed = ql_files_gather(files, NULL, choose_rotations, live_path, error);

	/* If the whole folder is gone, auditd may still hold its file. */
	if (!is_listed && !(auditd->original[0] && errno == ENOENT && !files->count))
		return false;
	if (!files->count && !auditd->original[0])
		return ql_fail(error, "check the log's path", "%s does not exist", live_path);
	ql_files_sort(files, false);
	drop(files, is_copy);
	(names_were_reused(files) ? sort_by_times : interleave)(files, live_path);
	if (!end_with_original(files, live_path, auditd, error))
		return false;
	/* Newest first: a file that logrotate renamed grows until the next one has its first line. */
	ql_files_measure(files);
	drop(files, is_empty);
	return true;
}
