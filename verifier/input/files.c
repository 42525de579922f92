// SPDX-License-Identifier: MIT
#include "verifier/input/files.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/array.h"

#define ATTEMPTS 50
#define PAUSE_NS 2000000
#define SNIFFED_BYTES 4096

struct names {
	char **paths;
	size_t count;
	bool numbered_by_auditd;
};

static int compare_paths(const void *a, const void *b)
{
	return ql_rotation_compare(*(char *const *)a, *(char *const *)b);
}

static void free_names(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->paths[i]);
	free(names->paths);
	*names = (struct names){ 0 };
}

/* Takes over path, which may be NULL. */
static bool add_name(struct names *names, char *path, struct ql_error *error)
{
	char **paths = path ? ql_array_grow(names->paths, names->count, sizeof(*paths)) : NULL;

	if (!paths) {
		free(path);
		return ql_fail(error, NULL, "out of memory");
	}
	names->paths = paths;
	paths[names->count++] = path;
	return true;
}

static bool has_audit_name(const char *path)
{
	const char *name = strrchr(path, '/') + 1;

	return strncmp(name, "audit", 5) == 0 && strstr(name, ".log") &&
	       ql_rotation_of(name).stem_length == 5;
}

/* One that cannot be read may be a log: taking it gets the user the reason. */
static bool has_audit_content(const char *path)
{
	char text[SNIFFED_BYTES + 1];
	struct ql_reader *reader;
	struct ql_error error;
	struct ql_file file;
	struct stat status;
	size_t size = 0, seals = 0, lines = 0;
	bool readable;

	if (strrchr(path, '/')[1] == '.' || stat(path, &status) || !S_ISREG(status.st_mode))
		return false;
	if (!ql_source_open(&file, path, &error))
		return true;
	reader = ql_reader_open(&file, false, &error);
	readable = reader && ql_reader_read(reader, text, SNIFFED_BYTES, &size, &error);
	ql_reader_close(reader);
	ql_source_close(&file);
	text[size] = '\0';
	for (const char *at = text; (at = strstr(at, " msg=audit(")); at++)
		lines++;
	for (const char *at = text; (at = strstr(at, QL_SEAL_PREFIX)); at++)
		seals++;
	/* Seals alone make a witness file or a receipt. The last line may be cut before it shows. */
	return !readable || lines > seals + (size == SNIFFED_BYTES && seals > 4);
}

/* wanted may be NULL, for all. */
static bool add_matching(struct names *names, const char *folder, bool (*wanted)(const char *),
			 struct ql_error *error)
{
	const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
	DIR *listing = opendir(folder);
	struct dirent *entry;
	bool ok = true;
	char *path;

	if (!listing)
		return ql_fail(error, "run as a user who may read it, or verify a copy",
			       "cannot list %s: %m", folder);
	while (ok && (errno = 0, entry = readdir(listing))) {
		if (asprintf(&path, "%s%s%s", folder, slash, entry->d_name) < 0)
			path = NULL;
		if (!path || !wanted || wanted(path))
			ok = add_name(names, path, error);
		else
			free(path);
	}
	if (ok && errno)
		ok = ql_fail(error, "check the disk", "cannot list %s: %m", folder);
	closedir(listing);
	return ok;
}

static bool add_directory(struct names *names, const char *folder, struct ql_error *error)
{
	size_t first = names->count;

	if (!add_matching(names, folder, has_audit_name, error))
		return false;
	names->numbered_by_auditd = names->count > first;
	if (names->count == first && !add_matching(names, folder, has_audit_content, error))
		return false;
	if (names->count == first)
		return ql_fail(
			error,
			"name the log files themselves, or the folder that holds them; for a sealed folder, add --mount NAME",
			"%s holds no audit log", folder);
	qsort(names->paths + first, names->count - first, sizeof(char *), compare_paths);
	for (size_t i = first; i < names->count; i++) {
		struct ql_rotation rotation = ql_rotation_of(names->paths[i]);

		/* auditd does not renumber a compressed file, and gives its number to a newer one. */
		if (!rotation.numbered_by_auditd ||
		    (i > first && rotation.number == ql_rotation_of(names->paths[i - 1]).number))
			names->numbered_by_auditd = false;
	}
	return true;
}

char **ql_files_list(const char *folder, size_t *count, struct ql_error *error)
{
	struct names names = { 0 };

	if (!add_directory(&names, folder, error))
		free_names(&names);
	*count = names.count;
	return names.paths;
}

static bool list(struct names *names, const char *const *paths, size_t count,
		 struct ql_error *error)
{
	struct stat status;
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++)
		if (strcmp(paths[i], "-") != 0 && !stat(paths[i], &status) &&
		    S_ISDIR(status.st_mode))
			ok = add_directory(names, paths[i], error);
		else
			ok = add_name(names, strdup(paths[i]), error);
	return ok;
}

static bool list_rotated(struct names *names, const char *const *live_path, size_t count,
			 struct ql_error *error)
{
	const char *live = basename(*live_path);
	char *folder =
		live == *live_path ? strdup(".") : strndup(*live_path, (size_t)(live - *live_path));
	bool ok = folder ? add_matching(names, folder, NULL, error) :
			   ql_fail(error, NULL, "out of memory");

	free(folder);
	count = 0;
	for (size_t i = 0; i < names->count; i++)
		if (ql_is_rotated_from(basename(names->paths[i]), live))
			names->paths[count++] = names->paths[i];
		else
			free(names->paths[i]);
	names->count = count;
	if (!count)
		return ok &&
		       ql_fail(error, "check the log's path", "%s does not exist", *live_path);
	qsort(names->paths, count, sizeof(char *), compare_paths);
	return ok;
}

typedef bool list_fn(struct names *names, const char *const *paths, size_t count,
		     struct ql_error *error);

static bool open_all(struct ql_files *files, const struct names *names, struct ql_error *error)
{
	files->items = calloc(names->count + 1, sizeof(*files->items));
	if (!files->items)
		return ql_fail(error, NULL, "out of memory");
	for (; files->count < names->count; files->count++)
		if (!ql_source_open(&files->items[files->count], names->paths[files->count], error))
			return false;
	return true;
}

static bool is_same_file(const struct ql_file *file, dev_t device, ino_t inode)
{
	return file->device == device && file->inode == inode;
}

static bool still_named_so(const struct ql_files *files, const struct names *names)
{
	struct stat status;

	if (names->count != files->count)
		return false;
	for (size_t i = 0; i < files->count; i++) {
		const struct ql_file *file = &files->items[i];

		if (!file->path || strcmp(file->path, names->paths[i]) != 0)
			return false;
		if (file->seekable && strcmp(file->path, "-") != 0 &&
		    (stat(file->path, &status) ||
		     !is_same_file(file, status.st_dev, status.st_ino)))
			return false;
	}
	return true;
}

enum attempt { OPENED, FAILED, ROTATING };

static enum attempt try_opening(struct ql_files *files, list_fn *lister, const char *const *paths,
				size_t count, struct ql_error *error)
{
	struct names before = { 0 }, after = { 0 };
	enum attempt outcome = FAILED;

	if (!lister(&before, paths, count, error))
		goto out;
	if (!open_all(files, &before, error)) {
		outcome = errno == ENOENT ? ROTATING : FAILED;
		goto out;
	}
	files->order_is_fixed = count == 1 && before.numbered_by_auditd;
	if (!lister(&after, paths, count, error))
		goto out;
	outcome = still_named_so(files, &after) ? OPENED : ROTATING;
	if (outcome == ROTATING)
		ql_error_set(error, "verify a copy of them", "the logs keep being renamed");
out:
	free_names(&before);
	free_names(&after);
	return outcome;
}

static void drop_repeats(struct ql_files *files)
{
	size_t kept = 0;

	for (size_t i = 0; i < files->count; i++) {
		struct ql_file *file = &files->items[i];
		size_t earlier = 0;

		while (earlier < kept &&
		       !is_same_file(&files->items[earlier], file->device, file->inode))
			earlier++;
		if (earlier < kept)
			ql_source_close(file);
		else
			files->items[kept++] = *file;
	}
	files->count = kept;
}

static bool open_listed(struct ql_files *files, list_fn *lister, const char *const *paths,
			size_t count, struct ql_error *error)
{
	const struct timespec pause = { .tv_nsec = PAUSE_NS };
	enum attempt outcome = ROTATING;

	*files = (struct ql_files){ 0 };
	for (int attempt = 0; outcome == ROTATING && attempt < ATTEMPTS; attempt++) {
		if (attempt)
			nanosleep(&pause, NULL);
		outcome = try_opening(files, lister, paths, count, error);
		if (outcome != OPENED)
			ql_files_close(files);
	}
	drop_repeats(files);
	/* Only now, and newest first: a file grows until its successor does, and must leave no hole. */
	for (size_t i = files->count; i--;)
		ql_source_measure(&files->items[i]);
	return outcome == OPENED;
}

bool ql_files_open(struct ql_files *files, const char *const *paths, size_t count,
		   struct ql_error *error)
{
	return open_listed(files, list, paths, count, error);
}

bool ql_files_open_rotated(struct ql_files *files, const char *live_path, struct ql_error *error)
{
	return open_listed(files, list_rotated, &live_path, 1, error);
}

void ql_files_close(struct ql_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		ql_source_close(&files->items[i]);
	free(files->items);
	*files = (struct ql_files){ 0 };
}
