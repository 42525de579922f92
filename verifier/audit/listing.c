// SPDX-License-Identifier: MIT
#include "verifier/audit/listing.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/seal.h"
#include "verifier/input/bundle.h"

#define SNIFFED_BYTES 4096

enum content { OTHER_TEXT, SEALS_ALONE, RECORDS };

static bool has_audit_name(const char *name)
{
	return strncmp(name, "audit", 5) == 0 && strstr(name, ".log") &&
	       ql_rotation_of(name).stem_length == 5;
}

unsigned int ql_shows_audit_log(const char *path, char log[NAME_MAX + 1])
{
	log[0] = '\0';
	return has_audit_name(basename(path)) ? QL_SIGN_SURE : 0;
}

/* One that cannot be read may be a log: taking it gets the user the reason. */
static enum content content_of(const struct ql_lister *lister, const char *path)
{
	char text[SNIFFED_BYTES + 1];
	struct ql_reader *reader;
	struct ql_error error;
	struct ql_file file;
	size_t size = 0, seals = 0, lines = 0;
	bool readable;

	if (!ql_lister_open(lister, &file, path, &error))
		return RECORDS;
	reader = ql_reader_open(&file, false, &error);
	readable = reader && ql_reader_read(reader, text, SNIFFED_BYTES, &size, &error);
	ql_reader_close(reader);
	ql_source_close(&file);
	text[size] = '\0';
	for (const char *at = text; (at = strstr(at, " msg=audit(")); at++)
		lines++;
	for (const char *at = text; (at = strstr(at, QL_SEAL_PREFIX)); at++)
		seals++;
	/* The last line may be cut before it shows its seal. */
	if (!readable || lines > seals + (size == SNIFFED_BYTES && seals > 4))
		return RECORDS;
	return lines ? SEALS_ALONE : OTHER_TEXT;
}

static int compare_names(const void *a, const void *b)
{
	return ql_rotation_compare(*(char *const *)a, *(char *const *)b);
}

/*
 * Beside auditd's own names, only those with "audit" in them are looked at. Seals alone may be
 * an idle day's log, or a witness or receipt that was saved there.
 */
static bool consider(struct ql_lister *lister, const char *folder, const char *name, bool has_own,
		     bool is_shipped, struct ql_error *error)
{
	char path[PATH_MAX + NAME_MAX + 2];
	enum content content = RECORDS;
	bool is_candidate = has_own;

	if (has_audit_name(name))
		return ql_lister_choose(lister, folder, name, NULL, false, error);
	snprintf(path, sizeof(path), "%s%s", folder, name);
	if (*name == '.' || (has_own && !strcasestr(name, "audit")) ||
	    ql_lister_kind(lister, path) != QL_PATH_FILE)
		return true;
	if (ql_is_archive_name(name))
		is_candidate = true;
	else if (!is_shipped)
		content = content_of(lister, path);
	return content == OTHER_TEXT ||
	       ql_lister_choose(lister, folder, name, NULL, is_candidate || content == SEALS_ALONE,
				error);
}

static bool choose_in_folder(struct ql_lister *lister, const char *path, bool is_shipped,
			     struct ql_error *error)
{
	const size_t first = lister->count;
	const struct ql_folder *listed;
	char folder[PATH_MAX + 1], **names;
	bool has_own = false, ok = true;

	snprintf(folder, sizeof(folder), "%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
	listed = ql_lister_beside(lister, folder, error);
	if (!listed)
		return false;
	names = calloc(listed->count + 1, sizeof(*names));
	if (!names)
		return ql_fail(error, NULL, "out of memory");
	for (size_t i = 0; i < listed->count; i++)
		has_own |= has_audit_name(names[i] = listed->names[i]);
	qsort(names, listed->count, sizeof(*names), compare_names);
	for (size_t i = 0; ok && i < listed->count; i++)
		ok = consider(lister, folder, names[i], has_own, is_shipped, error);
	free(names);
	return ok &&
	       (lister->count > first ||
		ql_fail(error,
			"name the log files themselves, or the folder that holds them; for a sealed folder, add --mount NAME",
			"%s holds no audit log", path));
}

static bool choose(struct ql_lister *lister, const void *context, struct ql_error *error)
{
	const struct ql_audit_operands *operands = context;
	bool ok = true;

	for (const char *const *path = operands->paths;
	     ok && path < operands->paths + operands->count; path++)
		ok = ql_lister_kind(lister, *path) == QL_PATH_FOLDER ?
			     choose_in_folder(lister, *path, operands->filter, error) :
			     ql_lister_choose(lister, *path, basename(*path), NULL, false, error);
	return ok;
}

/* auditd does not renumber a compressed file, and gives its number to a newer one. */
static bool are_numbered_by_auditd(const struct ql_files *files)
{
	uint64_t before = UINT64_MAX;

	for (const struct ql_file *file = files->items; file < files->items + files->count;
	     file++) {
		const struct ql_rotation rotation = ql_rotation_of(file->path);

		if (file->is_candidate)
			continue;
		if (!has_audit_name(basename(file->path)) || !rotation.numbered_by_auditd ||
		    rotation.number == before)
			return false;
		before = rotation.number;
	}
	return true;
}

bool ql_audit_files_open(struct ql_files *files, const struct ql_audit_operands *operands,
			 struct ql_error *error)
{
	if (!ql_files_gather(files, operands->archives, choose, operands, error))
		return false;
	for (size_t i = 0; i < files->count; i++)
		files->items[i].filter = operands->filter;
	files->order_is_fixed = operands->count == 1 && are_numbered_by_auditd(files);
	ql_files_measure(files);
	return true;
}

char **ql_files_list(const char *folder, size_t *count, struct ql_error *error)
{
	struct ql_lister lister = { 0 };
	struct ql_folder paths = { 0 };
	bool ok = choose_in_folder(&lister, folder, false, error);

	for (size_t i = 0; ok && i < lister.count; i++)
		ok = ql_folder_add(&paths, ql_lister_path(&lister, i),
				   strlen(ql_lister_path(&lister, i))) ||
		     ql_fail(error, NULL, "out of memory");
	ql_lister_free(&lister);
	if (!ok)
		ql_folder_free(&paths);
	*count = paths.count;
	return paths.names;
}
