// SPDX-License-Identifier: MIT
#include "verifier/report/saved.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/rotated_files.h"
#include "common/format/file/seal.h"
#include "common/format/public/entry.h"

#define START_BYTES 1024
#define HINT "choose another name, or remove that file"

static const struct kind {
	const char *name;
	const char *opening;
	const char *mark; /* somewhere in its start */
} kinds[] = {
	[QL_SAVED_RECEIPT] = { "receipt", "quicklog-receipt-v2\n", "" },
	[QL_SAVED_PAGE] = { "page", "<!DOCTYPE html>\n", "\n<title>QuickLog: " },
	[QL_SAVED_METRICS] = { "file of metrics", QL_METRICS_OPENING, "" },
	[QL_SAVED_RESULTS] = { "file of results", "{\"type\":\"audit\"", "" },
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool file_starts_as(const char *path, const char *opening, const char *mark)
{
	char start[START_BYTES];
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) &&
	       ql_file_read_text(path, start, sizeof(start)) && starts_with(start, opening) &&
	       strstr(start, mark);
}

static bool is_same_path(const char *path, const char *other)
{
	struct stat ours, theirs;

	return other && !stat(path, &ours) &&
	       !(strcmp(other, "-") == 0 ? fstat(STDIN_FILENO, &theirs) : stat(other, &theirs)) &&
	       ql_is_same_file(&ours, &theirs);
}

/* Whether the file called name goes with the sidecar that has this entry in the folder. */
static bool goes_with(const char *folder, const char *entry, const char *name)
{
	const char *suffix = strrchr(entry, '.');
	char log[NAME_MAX + 1], path[PATH_MAX];

	if (!suffix)
		return false;
	snprintf(log, sizeof(log), "%.*s", (int)(suffix - entry), entry);
	if (!ql_is_rotated_from(name, log) && !ql_is_rotated_from(name, entry))
		return false;
	/* A report may well have a signature of gpg's beside it. */
	return strcmp(suffix, QL_SIDECAR_SUFFIX) == 0 ||
	       (strcmp(suffix, QL_SIGNATURES_SUFFIX) == 0 && ql_path_join(path, folder, entry) &&
		file_starts_as(path, QL_ENTRY_MARKER, ""));
}

static bool has_sidecar(const char *folder, const char *name)
{
	DIR *listing = opendir(*folder ? folder : "/");
	const struct dirent *entry;
	bool found = false;

	while (listing && !found && (entry = readdir(listing)))
		found = goes_with(folder, entry->d_name, name);
	if (listing)
		closedir(listing);
	return found;
}

/* A log is empty after each rotation, and its first line is whatever a program sent it. */
static bool is_part_of_log(const char *given)
{
	char path[PATH_MAX], journal[PATH_MAX], *slash;

	if (!realpath(given, path))
		return false;
	slash = strrchr(path, '/');
	*slash = '\0';
	if (ql_is_rotated_from(slash + 1, "audit.log") || has_sidecar(path, slash + 1))
		return true;
	for (; slash; slash = strrchr(path, '/')) {
		*slash = '\0';
		if (ql_path_join(journal, path, QL_MOUNT_JOURNAL) && !access(journal, F_OK))
			return true;
	}
	return false;
}

static bool is_bare_seal(const char *line)
{
	return (starts_with(line, "type=KERNEL_OTHER msg=audit(") &&
		strstr(line, QL_SEAL_PREFIX)) ||
	       (starts_with(line, "audit(") && strstr(line, QL_LOG_SEAL_PREFIX)) ||
	       starts_with(line, QL_ENTRY_MARKER);
}

/*
 * A receipt of version 1 is nothing but seals, and so is a witness. Only the user can tell them
 * apart: by starting from it, or by what it is called.
 */
static bool is_bare_receipt(const struct ql_saved *saved)
{
	char line[2 * START_BYTES];
	bool is_bare = true;
	FILE *file;

	if (!is_same_path(saved->path, saved->since) &&
	    !strcasestr(basename(saved->path), "receipt"))
		return false;
	file = fopen(saved->path, "re");
	if (!file)
		return false;
	while (is_bare && fgets(line, sizeof(line), file))
		is_bare = is_bare_seal(line);
	is_bare &= !ferror(file);
	fclose(file);
	return is_bare;
}

bool ql_saved_may_replace(const struct ql_saved *saved, struct ql_error *error)
{
	const struct kind *kind = &kinds[saved->kind];
	struct stat status;

	/* Whoever writes it says why that fails. */
	if (stat(saved->path, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return ql_fail(error, "give the name of an ordinary file",
			       "cannot replace %s: it is not a regular file", saved->path);
	if (is_part_of_log(saved->path))
		return ql_fail(error, "choose another name",
			       "the %s would overwrite %s, which is part of a log", kind->name,
			       saved->path);
	return !status.st_size || file_starts_as(saved->path, kind->opening, kind->mark) ||
	       (saved->kind == QL_SAVED_RECEIPT && is_bare_receipt(saved)) ||
	       ql_fail(error, HINT, "the %s would overwrite %s, which is not an earlier %s",
		       kind->name, saved->path, kind->name);
}

bool ql_saved_spares(const struct ql_saved *saved, const char *input, struct ql_error *error)
{
	return !input || (strcmp(saved->path, input) != 0 && !is_same_path(saved->path, input)) ||
	       ql_fail(error, "choose another name",
		       "the %s would overwrite %s, a file that this run uses",
		       kinds[saved->kind].name, saved->path);
}

bool ql_saved_write(const struct ql_saved *saved, const void *data, size_t size,
		    struct ql_error *error)
{
	return ql_saved_may_replace(saved, error) &&
	       ql_file_replace(saved->path, data, size, 0666, error);
}
