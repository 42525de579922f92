// SPDX-License-Identifier: MIT
#include "verifier/input/bundle.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/rotated_name.h"

#define NESTED_MAX 1000 /* archives that are searched within one operand */

struct search {
	struct ql_archives *archives;
	ql_log_sign_fn *shows_log;
	struct ql_folder places; /* to search: folders, and archives within them */
	struct ql_folder logs;
	unsigned int surest; /* how sure the signs of those are */
	struct ql_error *error;
};

static bool add_path(struct search *search, struct ql_folder *paths, const char *folder,
		     const char *member, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%.*s%s", folder, (int)(basename(member) - member), member,
		 name);
	return ql_folder_add(paths, path, strlen(path)) ||
	       ql_fail(search->error, NULL, "out of memory");
}

/* "audit.log.1.zip" is one file of a log, and "audit-20260131.zip" may hold anything. */
static bool is_bundle(const char *path)
{
	size_t length;

	return ql_is_archive_name(path) && !(ql_log_age(path, &length) && length);
}

static bool consider(struct search *search, const char *folder, const char *member)
{
	char log[NAME_MAX + 1];
	unsigned int sureness;

	/* macOS adds these beside each file that has attributes. */
	if (strncmp(basename(member), "._", 2) == 0 || strlen(basename(member)) > NAME_MAX)
		return true;
	if (is_bundle(member))
		return add_path(search, &search->places, folder, member, basename(member));
	sureness = search->shows_log(member, log);
	if (sureness > search->surest) {
		ql_folder_free(&search->logs);
		search->surest = sureness;
	}
	return !sureness || sureness < search->surest ||
	       add_path(search, &search->logs, folder, member, log);
}

static bool search_place(struct search *search, const char *place)
{
	struct ql_folder members = { 0 };
	char folder[PATH_MAX + 1];
	bool ok = ql_archives_enter(search->archives, place, search->error);

	snprintf(folder, sizeof(folder), "%s%s", place, place[strlen(place) - 1] == '/' ? "" : "/");
	ok = ok && (ql_archives_list(search->archives, folder, true, &members) ||
		    ql_fail(search->error, NULL, "out of memory"));
	for (size_t i = 0; ok && i < members.count; i++)
		ok = consider(search, folder, members.names[i]);
	ql_folder_free(&members);
	return ok;
}

/* A bundle may carry any number of other archives, so they are opened only if need be. */
static bool search_all(struct search *search, const char *operand)
{
	bool ok = search_place(search, operand);
	const bool goes_deeper = search->surest < QL_SIGN_SURE;

	for (size_t i = 0; ok && goes_deeper && i < search->places.count; i++)
		ok = i < NESTED_MAX ? search_place(search, search->places.names[i]) :
				      ql_fail(search->error, "name the one that holds the log",
					      "%s holds over %u archives", operand, NESTED_MAX);
	ql_folder_sort(&search->logs);
	return ok;
}

static void list_logs(const struct ql_folder *logs, const char *operand, struct ql_error *error)
{
	size_t length = 0, i = 0;

	ql_error_set(error, "give the one that is meant as the operand",
		     "%s holds %zu logs:", operand, logs->count);
	for (; i < logs->count; i++) {
		length = strlen(error->cause);
		if (length + strlen(logs->names[i]) + sizeof(",  and more") > sizeof(error->cause))
			break;
		snprintf(error->cause + length, sizeof(error->cause) - length, "%s %s",
			 i ? "," : "", logs->names[i]);
	}
	if (i < logs->count)
		snprintf(error->cause + length, sizeof(error->cause) - length, " and more");
}

char *ql_bundle_resolve(struct ql_archives *archives, const char *operand,
			ql_log_sign_fn *shows_log, struct ql_error *error)
{
	struct search search = { archives, shows_log, .error = error };
	const char *found = operand;
	char *path = NULL;

	if ((!ql_is_archive_name(operand) || is_bundle(operand)) &&
	    !ql_archives_enter(archives, operand, error))
		return NULL;
	if (ql_archives_hold(archives, operand) && !ql_archives_have_file(archives, operand)) {
		found = NULL;
		if (!search_all(&search, operand))
			goto out;
		if (search.logs.count == 1)
			found = search.logs.names[0];
		else if (search.logs.count)
			list_logs(&search.logs, operand, error);
		else
			ql_error_set(error,
				     "name the log within it, as in case.zip/var/log/messages",
				     "no name in %s is that of a log", operand);
	}
	if (found && !(path = strdup(found)))
		ql_error_set(error, NULL, "out of memory");
out:
	ql_folder_free(&search.places);
	ql_folder_free(&search.logs);
	return path;
}
