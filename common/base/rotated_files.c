// SPDX-License-Identifier: MIT
#include "common/base/rotated_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/deadline.h"

#define MEMBERS_MAX 100000U
#define SETTLING_SECONDS 5

/* The age must follow the live file's name: "log.1.sig" holds the signatures of another log. */
static bool parse_name(const char *name, const char *live, struct ql_rotated_file *member)
{
	size_t length;
	const char *age = ql_rotation_age(name, live, &length);

	if (!age || age != name + strlen(live))
		return false;
	*member = (struct ql_rotated_file){ .is_live = !length, .is_compressed = age[length] };
	snprintf(member->age, sizeof(member->age), "x%.*s", (int)length, age);
	return true;
}

static int compare_members(const void *left, const void *right)
{
	const struct ql_rotated_file *a = left, *b = right;
	int order = a->is_live != b->is_live ? a->is_live - b->is_live :
					       ql_rotation_compare(a->age, b->age);

	return order ? order : strcmp(a->path, b->path);
}

static bool consider(struct ql_rotated *set, const char *live, const char *name)
{
	struct ql_rotated_file member, *members;

	if (!parse_name(name, basename(live), &member))
		return true;
	if (asprintf(&member.path, "%s%s", live, name + strlen(basename(live))) < 0)
		return false;
	if (stat(member.path, &member.status) || !S_ISREG(member.status.st_mode)) {
		free(member.path);
		return true;
	}
	errno = EMFILE;
	members = set->count < MEMBERS_MAX ?
			  reallocarray(set->members, set->count + 1, sizeof(member)) :
			  NULL;
	if (!members) {
		free(member.path);
		return false;
	}
	set->members = members;
	members[set->count++] = member;
	return true;
}

/* While a file is being compressed, it is there twice. */
static void drop_second_copies(struct ql_rotated *set)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct ql_rotated_file *member = &set->members[i];

		if (kept && member->is_compressed &&
		    strcmp(set->members[kept - 1].age, member->age) == 0) {
			set->members[kept - 1].is_being_compressed = true;
			free(member->path);
		} else {
			set->members[kept++] = *member;
		}
	}
	set->count = kept;
}

static bool list_once(struct ql_rotated *set, const char *live, struct ql_error *error)
{
	const char *name = basename(live);
	char folder[PATH_MAX];
	struct dirent *entry;
	DIR *listing;
	bool ok;

	snprintf(folder, sizeof(folder), "%.*s.", (int)(name - live), live);
	listing = opendir(folder);
	ok = listing != NULL;
	while (ok && (errno = 0, entry = readdir(listing)))
		ok = consider(set, live, entry->d_name);
	if (!ok || errno)
		ok = ql_fail(error, "check the path, and that this user may list its folder",
			     "cannot list the files beside %s: %m", live);
	if (listing)
		closedir(listing);
	if (set->count)
		qsort(set->members, set->count, sizeof(*set->members), compare_members);
	drop_second_copies(set);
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
		ok = list_once(&before, live, error) && list_once(set, live, error);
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
	struct statx status;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
		return 0;
	return ql_milliseconds_of((struct timespec){ .tv_sec = status.stx_btime.tv_sec,
						     .tv_nsec = status.stx_btime.tv_nsec });
}
