// SPDX-License-Identifier: MIT
#include "verifier/file/folder.h"

#include <string.h>

#include "common/base/array.h"
#include "common/base/rotated_files.h"
#include "common/format/file/seal.h"
#include "verifier/input/bundle.h"

struct operands {
	const char *const *paths;
	size_t count;
};

static bool no_memory(struct ql_error *error)
{
	return ql_fail(error, NULL, "out of memory");
}

static bool add_name(struct ql_folder *names, const char *name)
{
	return ql_folder_add(names, name, strlen(name));
}

static bool has_name(const struct ql_folder *names, const char *name)
{
	return ql_folder_find(names, name) < names->count;
}

/* The longest of the names that fits, or NULL. */
static const char *live_name(const struct ql_folder *lives, const char *name,
			     bool (*fits)(const char *name, const char *live))
{
	const size_t found = ql_live_name_of(lives, name, fits);

	return found < lives->count ? lives->names[found] : NULL;
}

static bool is_older_name(const char *name, const char *live)
{
	return strcmp(name, live) != 0 && ql_is_rotated_from(name, live);
}

/* Sets owner to the name of the file that a sidecar of this name belongs to. */
static bool is_sidecar(const char *name, char owner[NAME_MAX + 1])
{
	const char *suffix = strstr(name, QL_SIDECAR_SUFFIX);

	if (!suffix || suffix == name)
		return false;
	snprintf(owner, NAME_MAX + 1, "%.*s", (int)(suffix - name), name);
	return ql_is_rotated_from(suffix, QL_SIDECAR_SUFFIX);
}

unsigned int ql_shows_file_log(const char *path, char log[NAME_MAX + 1])
{
	char owner[NAME_MAX + 1];

	if (!is_sidecar(basename(path), owner) || ql_log_file_is_reserved(owner) ||
	    strstr(path, QL_MOUNT_FOLDER "/"))
		return 0;
	memcpy(log, owner, sizeof(owner));
	return QL_SIGN_SURE;
}

static bool list_owners(const struct ql_folder *names, struct ql_folder *owners)
{
	char owner[NAME_MAX + 1];
	bool ok = true;

	ql_folder_free(owners);
	for (size_t i = 0; ok && i < names->count; i++)
		ok = !is_sidecar(names->names[i], owner) || add_name(owners, owner);
	ql_folder_sort(owners);
	return ok;
}

/* The longest name that has a sidecar, and that name is a rotation of. NULL if there is none. */
static const char *stem_of(const struct ql_folder *owners, const char *name,
			   char room[NAME_MAX + 1])
{
	const char *stem =
		is_sidecar(name, room) ? room : live_name(owners, name, ql_is_rotated_from);

	return stem && !ql_log_file_is_reserved(stem) ? stem : NULL;
}

static bool share_folder(const char *a, const char *b)
{
	const size_t length = (size_t)(basename(a) - a);

	return length == (size_t)(basename(b) - b) && memcmp(a, b, length) == 0;
}

/* Whatever lies there: root could remove the sidecars, and sign an audit log in their place. */
static bool names_file_logs(const char *name)
{
	char owner[NAME_MAX + 1];

	return strcmp(name, QL_PARENT_LOG) == 0 ||
	       (is_sidecar(name, owner) && !ql_log_file_is_reserved(owner));
}

bool ql_any_has_sidecar(struct ql_session *session)
{
	const char *const *paths = session->options->log_paths, *listed = NULL;
	struct ql_lister lister = { .archives = &session->archives };
	struct ql_folder owners = { 0 };
	char room[NAME_MAX + 1];
	struct ql_error ignored;
	bool found = false;

	for (size_t i = 0; i < session->options->log_count && !found; i++) {
		const struct ql_folder *names;

		found = names_file_logs(basename(paths[i]));
		if (found || ql_lister_kind(&lister, paths[i]) > QL_PATH_FILE ||
		    !(names = ql_lister_beside(&lister, paths[i], &ignored)))
			continue;
		if (!listed || !share_folder(listed, paths[i]))
			list_owners(names, &owners);
		listed = paths[i];
		found = stem_of(&owners, basename(paths[i]), room);
	}
	ql_folder_free(&owners);
	ql_lister_free(&lister);
	return found;
}

/* One look at the operands' folders. */
struct look {
	struct ql_lister *lister;
	struct ql_folder owners; /* of the sidecars in the present folder */
	struct ql_folder wanted; /* the stems of the operands there */
	struct ql_folder stems; /* of all folders */
	struct ql_folder strangers; /* the paths of the operands that have none */
	struct ql_error *error;
};

static bool choose_member(struct look *look, const char *beside, const char *name, const char *stem,
			  bool is_candidate)
{
	char path[PATH_MAX + NAME_MAX + 1];

	snprintf(path, sizeof(path), "%.*s%s", (int)(basename(beside) - beside), beside, name);
	if (ql_lister_kind(look->lister, path) == QL_PATH_FILE ||
	    (!is_candidate && ql_lister_kind(look->lister, path) == QL_PATH_ABSENT))
		return ql_lister_choose(look->lister, beside, name, stem, is_candidate,
					look->error);
	return is_candidate ||
	       ql_fail(look->error, "name each file log, and verify audit logs on their own",
		       "%s is not a regular file", path);
}

static bool choose_relative(struct look *look, const char *beside, const char *name)
{
	char owner[NAME_MAX + 1], room[NAME_MAX + 1];
	const char *stem = stem_of(&look->owners, name, room);

	if (stem)
		return !live_name(&look->wanted, is_sidecar(name, owner) ? owner : name,
				  ql_is_rotated_from) ||
		       ((add_name(&look->stems, stem) || no_memory(look->error)) &&
			choose_member(look, beside, name, stem, false));
	stem = live_name(&look->owners, name, ql_may_be_kin);
	return !stem || !has_name(&look->wanted, stem) || strstr(name, QL_SIDECAR_SUFFIX) ||
	       strstr(name, QL_SIGNATURES_SUFFIX) || choose_member(look, beside, name, stem, true);
}

/* For operands that lie in one folder. */
static bool choose_families(struct look *look, const char *const *paths, size_t count)
{
	const struct ql_folder *names = ql_lister_beside(look->lister, *paths, look->error);
	char room[NAME_MAX + 1];
	bool ok = names && (list_owners(names, &look->owners) || no_memory(look->error));

	ql_folder_free(&look->wanted);
	for (size_t i = 0; ok && i < count; i++) {
		const char *stem = stem_of(&look->owners, basename(paths[i]), room);

		if (strcmp(paths[i], "-") == 0)
			return ql_fail(look->error, "verify it on its own",
				       "standard input is no file log");
		ok = (stem ? add_name(&look->wanted, stem) :
			     add_name(&look->strangers, paths[i])) ||
		     no_memory(look->error);
	}
	ql_folder_sort(&look->wanted);
	for (size_t i = 0; ok && look->wanted.count && i < names->count; i++)
		ok = choose_relative(look, *paths, names->names[i]);
	return ok;
}

/* A file without a sidecar, as in logrotate's olddir, goes with the log that it is named after. */
static bool choose_stranger(struct look *look, const char *path)
{
	const char *name = basename(path), *stem = live_name(&look->stems, name, is_older_name);

	return choose_member(look, path, name, stem ? stem : name, false);
}

static bool choose(struct ql_lister *lister, const void *context, struct ql_error *error)
{
	const struct operands *operands = context;
	struct look look = { lister, .error = error };
	bool ok = true;

	for (size_t i = 0, end; ok && i < operands->count; i = end) {
		for (end = i + 1; end < operands->count &&
				  share_folder(operands->paths[i], operands->paths[end]);)
			end++;
		ok = choose_families(&look, operands->paths + i, end - i);
	}
	ql_folder_sort(&look.stems);
	for (size_t i = 0; ok && i < look.strangers.count; i++)
		ok = choose_stranger(&look, look.strangers.names[i]);
	ql_folder_free(&look.owners);
	ql_folder_free(&look.wanted);
	ql_folder_free(&look.stems);
	ql_folder_free(&look.strangers);
	return ok;
}

/* A log and its sidecar that were renamed together are older than the log that they were. */
static bool inherit_ages(struct ql_files *files)
{
	struct ql_folder stems = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < files->count; i++)
		ok = add_name(&stems, basename(files->items[i].stem));
	ql_folder_sort(&stems);
	for (struct ql_file *file = files->items; ok && file < files->items + files->count;
	     file++) {
		const char *name = basename(file->stem);
		const char *live = file->age[1] ? NULL : live_name(&stems, name, is_older_name);
		size_t length = 0;
		const char *age = live ? ql_rotation_age(name, live, &length) : NULL;
		char *inherited;

		if (length && (ok = asprintf(&inherited, "x%.*s", (int)length, age) >= 0)) {
			free(file->age);
			file->age = inherited;
		}
	}
	ql_folder_free(&stems);
	return ok;
}

/* Who asks for "app-20260131.log" alone may mean a log of that name, and not a newborn "app.log". */
static bool note_operands(struct ql_members *members, const struct operands *operands)
{
	struct ql_folder paths = { 0 }, names = { 0 };
	char owner[NAME_MAX + 1];
	bool ok = true;

	for (size_t i = 0; ok && i < operands->count; i++) {
		const char *name = basename(operands->paths[i]);

		ok = add_name(&paths, operands->paths[i]) &&
		     add_name(&names, is_sidecar(name, owner) ? owner : name);
	}
	ql_folder_sort(&paths);
	ql_folder_sort(&names);
	for (struct ql_member *each = members->items; each < members->items + members->count;
	     each++) {
		const char *stem = basename(each->file.stem);

		each->is_operand = has_name(&paths, each->file.path);
		each->named_as = has_name(&names, stem) ? each->file.stem : NULL;
		for (size_t i = 0; !each->named_as && i < operands->count; i++)
			if (ql_is_rotated_from(basename(operands->paths[i]), stem))
				each->named_as = operands->paths[i];
	}
	ql_folder_free(&paths);
	ql_folder_free(&names);
	return ok;
}

bool ql_members_open(struct ql_members *members, struct ql_session *session,
		     const char *const *paths, size_t count, struct ql_error *error)
{
	const struct operands operands = { paths, count };
	struct ql_files *files = &members->files;
	char owner[NAME_MAX + 1];

	*members = (struct ql_members){ 0 };
	if (!ql_files_gather(files, &session->archives, choose, &operands, error))
		return false;
	members->items = calloc(files->count + 1, sizeof(*members->items));
	if (!members->items || !inherit_ages(files))
		return no_memory(error);
	ql_files_sort(files, session->options->numbers_rise);
	members->count = files->count;
	for (size_t i = files->count; i--;) {
		members->items[i].is_sidecar = is_sidecar(basename(files->items[i].path), owner);
		/* Newest first: a file grows until its successor does. */
		if (!members->items[i].is_sidecar)
			ql_source_measure(&files->items[i]);
		members->items[i].file = files->items[i];
	}
	return note_operands(members, &operands) || no_memory(error);
}

void ql_members_close(struct ql_members *members)
{
	ql_files_close(&members->files);
	free(members->items);
	*members = (struct ql_members){ 0 };
}
