// SPDX-License-Identifier: MIT
#include "common/base/rotated_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/deadline.h"

#define MEMBERS_MAX 100000U
#define SETTLING_SECONDS 5

static bool find_other_link(const char *path, const struct stat *status, char target[PATH_MAX])
{
	const int length = (int)(basename(path) - path);
	struct ql_folder folder;
	struct stat other;
	bool is_found = false;

	snprintf(target, PATH_MAX, "%.*s", length, path);
	ql_folder_read(&folder, target);
	for (size_t i = 0; i < folder.count && !is_found; i++) {
		snprintf(target + length, PATH_MAX - (size_t)length, "%s", folder.names[i]);
		is_found = strcmp(target, path) != 0 && !lstat(target, &other) &&
			   ql_is_same_file(&other, status);
	}
	ql_folder_free(&folder);
	return is_found;
}

/* Not realpath(): between the two steps of a rotation, the link leads nowhere. */
static bool find_target(const char *path, char target[PATH_MAX])
{
	char link[PATH_MAX] = "";
	struct stat status;

	if (readlink(path, link, sizeof(link) - 1) > 0)
		return snprintf(target, PATH_MAX, "%.*s%s",
				*link == '/' ? 0 : (int)(basename(path) - path), path,
				link) < PATH_MAX;
	return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_nlink > 1 &&
	       find_other_link(path, &status, target);
}

bool ql_link_rotates_as(const char *path, char other[PATH_MAX])
{
	struct ql_rotation rotation;
	char target[PATH_MAX];
	const char *name, *extension;

	if (!find_target(path, target))
		return false;
	name = basename(target);
	rotation = ql_rotation_of(name);
	extension = rotation.dated && strstr(name + rotation.stem_length, ".log") ? ".log" : "";
	return snprintf(other, PATH_MAX, "%.*s%s",
			(int)(rotation.dated ? (size_t)(name - target) + rotation.stem_length :
					       strlen(target)),
			target, extension) < PATH_MAX &&
	       strcmp(other, path) != 0;
}

static int compare_members(const void *left, const void *right)
{
	const struct ql_rotated_file *a = left, *b = right;
	int order = a->is_live != b->is_live ? a->is_live - b->is_live :
					       ql_rotation_compare(a->age, b->age);

	return order ? order : strcmp(a->path, b->path);
}

static uint64_t birth_at(int folder, const char *path, int flags)
{
	struct statx status;

	if (statx(folder, path, flags, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
		return 0;
	return ql_milliseconds_of((struct timespec){ .tv_sec = status.stx_btime.tv_sec,
						     .tv_nsec = status.stx_btime.tv_nsec });
}

static bool consider(struct ql_rotated *set, const char *live, const char *suffix, const char *name)
{
	struct ql_rotated_file member = { 0 }, *members;
	size_t length;
	const char *age = ql_rotation_age(name, basename(live), &length);

	/* "log.1.sig" holds the signatures of another log. */
	if (!age || (*suffix && age != name + strlen(basename(live))))
		return true;
	member.is_compressed =
		strcmp(name, basename(live)) != 0 && name[ql_without_compression(name)];
	member.is_live = !length;
	snprintf(member.age, sizeof(member.age), "x%.*s", (int)length, age);
	if (asprintf(&member.path, "%.*s%s", (int)(basename(live) - live), live, name) < 0)
		return false;
	if (stat(member.path, &member.status) || !S_ISREG(member.status.st_mode)) {
		free(member.path);
		return true;
	}
	member.birth = birth_at(AT_FDCWD, member.path, 0);
	errno = EMFILE;
	members = set->count < MEMBERS_MAX ?
			  ql_array_grow(set->members, set->count, sizeof(member)) :
			  NULL;
	if (!members) {
		free(member.path);
		return false;
	}
	set->members = members;
	members[set->count++] = member;
	return true;
}

/* A file is there twice while it is being compressed, and while the live name is a link to it. */
static void drop_second_copies(struct ql_rotated *set)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct ql_rotated_file *member = &set->members[i];
		struct ql_rotated_file *before = kept ? &set->members[kept - 1] : NULL;

		if (before && member->is_compressed && strcmp(before->age, member->age) == 0) {
			before->is_being_compressed = true;
			free(member->path);
		} else if (before && ql_is_same_file(&before->status, &member->status)) {
			free(before->path);
			*before = *member;
		} else {
			set->members[kept++] = *member;
		}
	}
	set->count = kept;
}

static bool is_numbered(const struct ql_rotated_file *member)
{
	return !member->is_live && !ql_rotation_of(member->age).dated;
}

/*
 * log4j2 gives the newest file the highest number. To go by the usual order there would follow
 * each file a second time. A restored backup has its births in any order, but keeps its times.
 */
static void reverse_if_numbers_rise(struct ql_rotated *set)
{
	struct ql_rotated_file *first = set->members, *end = first + set->count, *newer = NULL;
	bool do_rise = false;

	while (first < end && !is_numbered(first))
		first++;
	while (first < end && !is_numbered(end - 1))
		end--;
	for (struct ql_rotated_file *each = first; each < end; newer = each++) {
		if (!newer)
			continue;
		do_rise = ql_milliseconds_of(each->status.st_mtim) <
				  ql_milliseconds_of(newer->status.st_mtim) &&
			  each->birth < newer->birth;
		if (!do_rise)
			return;
	}
	for (; do_rise && first < --end; first++) {
		const struct ql_rotated_file swapped = *first;

		*first = *end;
		*end = swapped;
	}
}

static bool add_family(struct ql_rotated *set, const char *live, const char *suffix,
		       struct ql_error *error)
{
	char path[PATH_MAX];
	struct ql_folder folder;
	bool ok;

	snprintf(path, sizeof(path), "%.*s", (int)(basename(live) - live), live);
	ok = ql_folder_read(&folder, path);
	for (size_t i = 0; ok && i < folder.count; i++)
		ok = consider(set, live, suffix, folder.names[i]);
	if (!ok)
		ql_error_set(error, "check the path, and that this user may list its folder",
			     "cannot list the files beside %s: %m", live);
	ql_folder_free(&folder);
	return ok;
}

static bool list_once(struct ql_rotated *set, const char *live, const char *suffix,
		      struct ql_error *error)
{
	char other[PATH_MAX];
	bool ok =
		add_family(set, live, suffix, error) &&
		(*suffix || !ql_link_rotates_as(live, other) || add_family(set, other, "", error));

	if (set->count)
		qsort(set->members, set->count, sizeof(*set->members), compare_members);
	drop_second_copies(set);
	if (!*suffix && set->count)
		reverse_if_numbers_rise(set);
	return ok;
}

static bool are_alike(const struct ql_rotated *a, const struct ql_rotated *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (strcmp(a->members[i].path, b->members[i].path) != 0 ||
		    !ql_is_same_file(&a->members[i].status, &b->members[i].status))
			return false;
	return a->count == b->count;
}

bool ql_rotated_list(struct ql_rotated *set, const char *path, const char *suffix,
		     struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(SETTLING_SECONDS);
	char live[PATH_MAX];
	bool ok, is_settled;

	*set = (struct ql_rotated){ 0 };
	if (snprintf(live, sizeof(live), "%s%s", path, suffix) >= PATH_MAX - 1)
		return ql_fail(error, "choose a shorter one", "the log's path is too long");
	do {
		struct ql_rotated before = { 0 };

		ql_rotated_free(set);
		ok = list_once(&before, live, suffix, error) && list_once(set, live, suffix, error);
		is_settled = are_alike(&before, set);
		ql_rotated_free(&before);
	} while (ok && !is_settled && ql_patience_pause(&patience));
	return ok && (is_settled || ql_fail(error, "rotate less often",
					    "the files beside %s keep being renamed", live));
}

void ql_rotated_free(struct ql_rotated *set)
{
	for (size_t i = 0; i < set->count; i++)
		free(set->members[i].path);
	free(set->members);
	*set = (struct ql_rotated){ 0 };
}

int ql_rotated_open(const struct ql_rotated_file *member)
{
	int fd = open(member->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || (!fstat(fd, &status) && ql_is_same_file(&status, &member->status)))
		return fd;
	close(fd);
	errno = ENOENT;
	return -1;
}

uint64_t ql_birth_of(int fd)
{
	return birth_at(fd, "", AT_EMPTY_PATH);
}
