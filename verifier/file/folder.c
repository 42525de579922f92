// SPDX-License-Identifier: MIT
#include "verifier/file/folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/array.h"
#include "common/base/deadline.h"
#include "common/base/rotated_name.h"
#include "common/format/file/seal.h"
#include "verifier/input/files.h"

#define SETTLING_SECONDS 1

/* One operand's folder. */
struct listing {
	char folder[PATH_MAX]; /* empty, or with a slash at its end */
	struct dirent **entries;
	int count;
};

/* Sets owner to the name of the file that a sidecar of this name belongs to. */
static bool is_sidecar(const char *name, char owner[NAME_MAX + 1])
{
	const char *suffix = strstr(name, QL_SIDECAR_SUFFIX);

	if (!suffix || suffix == name)
		return false;
	snprintf(owner, NAME_MAX + 1, "%.*s", (int)(suffix - name), name);
	return ql_is_rotated_from(suffix, QL_SIDECAR_SUFFIX);
}

static bool list(struct listing *listing, const char *path, int (*filter)(const struct dirent *))
{
	int length = (int)(basename(path) - path);

	listing->entries = NULL;
	listing->count = -1;
	errno = ENAMETOOLONG;
	if (length < PATH_MAX && strlen(path + length) <= NAME_MAX) {
		snprintf(listing->folder, PATH_MAX, "%.*s", length, path);
		listing->count =
			scandir(length ? listing->folder : ".", &listing->entries, filter, NULL);
	}
	return listing->count >= 0;
}

static void unlist(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

/* The longest name that has a sidecar and that name is a rotation of. */
static bool find_stem(const struct listing *listing, const char *name, char stem[NAME_MAX + 1])
{
	char owner[NAME_MAX + 1];

	if (is_sidecar(name, stem))
		return true;
	stem[0] = '\0';
	for (int i = 0; i < listing->count; i++)
		if (is_sidecar(listing->entries[i]->d_name, owner) &&
		    strlen(owner) > strlen(stem) && ql_is_rotated_from(name, owner))
			memcpy(stem, owner, sizeof(owner));
	return stem[0];
}

static bool is_listed(const struct listing *listing, const char *path)
{
	size_t length = (size_t)(basename(path) - path);

	return listing->count >= 0 && length == strlen(listing->folder) &&
	       strncmp(path, listing->folder, length) == 0;
}

static int may_be_sidecar(const struct dirent *entry)
{
	return strstr(entry->d_name, QL_SIDECAR_SUFFIX) != NULL;
}

/* Whatever lies there: root could remove the sidecars, and sign an audit log in their place. */
static bool names_file_logs(const char *name)
{
	char owner[NAME_MAX + 1];

	return strcmp(name, QL_PARENT_LOG) == 0 ||
	       (is_sidecar(name, owner) && !ql_log_file_is_reserved(owner));
}

/* Thousands of audit logs in one folder cost one listing. */
bool ql_any_has_sidecar(const char *const *paths, size_t count)
{
	struct listing listing = { .count = -1 };
	char stem[NAME_MAX + 1];
	struct stat status;
	bool found = false;

	for (size_t i = 0; i < count && !found; i++) {
		found = names_file_logs(basename(paths[i]));
		if (found || strcmp(paths[i], "-") == 0 ||
		    (!stat(paths[i], &status) && !S_ISREG(status.st_mode)))
			continue;
		if (!is_listed(&listing, paths[i])) {
			unlist(&listing);
			list(&listing, paths[i], may_be_sidecar);
		}
		found = find_stem(&listing, basename(paths[i]), stem) &&
			!ql_log_file_is_reserved(stem);
	}
	unlist(&listing);
	return found;
}

static bool is_known(const struct ql_members *members, const struct ql_file *file)
{
	for (size_t i = 0; i < members->count; i++)
		if (members->items[i].file.device == file->device &&
		    members->items[i].file.inode == file->inode)
			return true;
	return false;
}

static void free_member(struct ql_member *member)
{
	ql_source_close(&member->file);
	free(member->stem);
	free(member->age);
}

static bool name_member(struct ql_member *member, const char *folder, const char *name,
			const char *stem)
{
	char owner[NAME_MAX + 1];
	size_t length = strlen(name);
	const char *age;

	member->is_sidecar = is_sidecar(name, owner);
	member->is_compressed = strcmp(name, stem) != 0 && ql_without_compression(name) < length;
	age = member->is_sidecar ? NULL : ql_rotation_age(name, stem, &length);
	if (!age)
		length = 0;
	if (asprintf(&member->stem, "%s%s", folder, stem) < 0)
		member->stem = NULL;
	if (asprintf(&member->age, "x%.*s", (int)length, age ? age : "") < 0)
		member->age = NULL;
	return member->stem && member->age;
}

static bool add(struct ql_members *members, const char *folder, const char *name, const char *stem,
		struct ql_error *error)
{
	struct ql_member member = { .file.fd = -1 }, *items;
	char path[PATH_MAX + NAME_MAX + 3];
	struct stat status;

	snprintf(path, sizeof(path), "%s%s", folder, name);
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return ql_fail(error, "name each file log, and verify audit logs on their own",
			       "%s is not a regular file", path);
	if (!ql_source_open(&member.file, path, error))
		return false;
	if (is_known(members, &member.file)) {
		free_member(&member);
		return true;
	}
	items = ql_array_grow(members->items, members->count, sizeof(*items));
	if (items)
		members->items = items;
	if (!items || !name_member(&member, folder, name, stem)) {
		free_member(&member);
		return ql_fail(error, NULL, "out of memory");
	}
	items[members->count++] = member;
	return true;
}

static bool add_relatives(struct ql_members *members, const struct listing *listing,
			  const char *stem, struct ql_error *error)
{
	char owner[NAME_MAX + 1];

	for (int i = 0; i < listing->count; i++) {
		const char *name = listing->entries[i]->d_name;

		if (ql_is_rotated_from(is_sidecar(name, owner) ? owner : name, stem) &&
		    find_stem(listing, name, owner) &&
		    !add(members, listing->folder, name, owner, error))
			return false;
	}
	return true;
}

/* Who asks for "app-20260131.log" alone may mean a log of that name, and not a newborn "app.log". */
static void note_operand(struct ql_members *members, const char *path, const char *stem)
{
	char owner[NAME_MAX + 1];
	bool is_stem = strcmp(basename(path), stem) == 0 || is_sidecar(basename(path), owner);

	for (size_t i = 0; i < members->count; i++) {
		struct ql_member *member = &members->items[i];

		if (strcmp(basename(member->stem), stem) == 0 && (is_stem || !member->named_as))
			member->named_as = is_stem ? member->stem : path;
	}
}

/* A file without a sidecar, as in logrotate's olddir, goes with the log that it is named after. */
static bool add_stranger(struct ql_members *members, const char *folder, const char *name,
			 struct ql_error *error)
{
	for (size_t i = 0; i < members->count; i++) {
		const char *stem = basename(members->items[i].stem);

		if (strcmp(name, stem) != 0 && ql_is_rotated_from(name, stem))
			return add(members, folder, name, stem, error);
	}
	return add(members, folder, name, name, error);
}

static bool add_operand(struct ql_members *members, const char *path, bool strangers,
			struct ql_error *error)
{
	const char *name = basename(path);
	char stem[NAME_MAX + 1];
	struct listing listing;
	bool ok = true;

	if (strcmp(path, "-") == 0)
		return ql_fail(error, "verify it on its own", "standard input is no file log");
	if (!list(&listing, path, NULL))
		return ql_fail(error, "check the path, and the right to list its folder",
			       "cannot look for the seals of %s: %m", path);
	if (!find_stem(&listing, name, stem) || ql_log_file_is_reserved(stem))
		ok = !strangers || add_stranger(members, listing.folder, name, error);
	else if (strangers)
		note_operand(members, path, stem);
	else
		ok = add_relatives(members, &listing, stem, error);
	unlist(&listing);
	return ok;
}

static bool open_all(struct ql_members *members, const char *const *paths, size_t count,
		     struct ql_error *error)
{
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++)
		ok = add_operand(members, paths[i], false, error);
	for (size_t i = 0; ok && i < count; i++)
		ok = add_operand(members, paths[i], true, error);
	return ok;
}

static bool are_the_same(const struct ql_members *a, const struct ql_members *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (a->items[i].file.inode != b->items[i].file.inode ||
		    strcmp(a->items[i].file.path, b->items[i].file.path) != 0)
			return false;
	return a->count == b->count;
}

/* A rotation under way shows as a difference between two looks. */
static bool open_steadily(struct ql_members *members, const char *const *paths, size_t count,
			  struct ql_error *error)
{
	struct ql_members again = { 0 };
	bool ok = open_all(members, paths, count, error) && open_all(&again, paths, count, error) &&
		  (are_the_same(members, &again) ||
		   ql_fail(error, "verify a copy", "the files of %s keep changing", paths[0]));

	ql_members_close(&again);
	return ok;
}

/* A log and its sidecar that were renamed together are older than the log that they were. */
static void inherit_ages(struct ql_members *members)
{
	for (size_t i = 0; i < members->count; i++) {
		struct ql_member *member = &members->items[i];

		for (size_t j = 0; j < members->count && !member->age[1]; j++) {
			const char *name = basename(member->stem);
			size_t length;
			const char *age =
				ql_rotation_age(name, basename(members->items[j].stem), &length);
			char *inherited;

			if (age && length && asprintf(&inherited, "x%.*s", (int)length, age) >= 0) {
				free(member->age);
				member->age = inherited;
			}
		}
	}
}

static int compare_ages(const void *left, const void *right)
{
	const struct ql_member *a = left, *b = right;
	int order = ql_rotation_compare(a->age, b->age);

	return order ? order : strcmp(a->file.path, b->file.path);
}

bool ql_members_open(struct ql_members *members, const char *const *paths, size_t count,
		     struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(SETTLING_SECONDS);

	*members = (struct ql_members){ 0 };
	while (!open_steadily(members, paths, count, error)) {
		ql_members_close(members);
		if (!ql_patience_pause(&patience))
			return false;
	}
	inherit_ages(members);
	if (members->count)
		qsort(members->items, members->count, sizeof(*members->items), compare_ages);
	/* Newest first: a file grows until its successor does. */
	for (size_t i = members->count; i--;)
		if (!members->items[i].is_sidecar)
			ql_source_measure(&members->items[i].file);
	return true;
}

void ql_members_close(struct ql_members *members)
{
	for (size_t i = 0; i < members->count; i++)
		free_member(&members->items[i]);
	free(members->items);
	*members = (struct ql_members){ 0 };
}
