// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/naming.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "verifier/fleet/collect/addresses.h"

#define ADDRESS_FILE "address"

/* The address that has named the folder. Empty if none has. */
static char *namer_of(char host[QL_NAME_MAX + 2], const char *archive, const char *name)
{
	char folder[PATH_MAX], path[PATH_MAX];
	struct stat status;

	if (!ql_path_join(folder, archive, name) || !ql_path_join(path, folder, ADDRESS_FILE) ||
	    stat(path, &status) || !S_ISREG(status.st_mode) ||
	    !ql_file_read_text(path, host, QL_NAME_MAX + 2))
		host[0] = '\0';
	host[strcspn(host, "\r\n")] = '\0';
	return host;
}

bool ql_naming_find(const char *archive, const char *host, char name[QL_NAME_MAX + 1],
		    struct ql_error *error)
{
	char path[PATH_MAX], namer[QL_NAME_MAX + 2];
	const struct dirent *entry;
	DIR *listing;

	snprintf(name, QL_NAME_MAX + 1, "%s", host);
	if (*namer_of(namer, archive, host) && strcmp(namer, host) != 0)
		return ql_fail(error, "if that is the same host, give its name as --name",
			       "%s/%s holds the log of the host at %s", archive, host, namer);
	if (!ql_path_join(path, archive, host) || !access(path, F_OK))
		return true;
	listing = opendir(archive);
	while (listing && (entry = readdir(listing)))
		if (ql_name_suits_folder(entry->d_name) &&
		    strcmp(namer_of(namer, archive, entry->d_name), host) == 0)
			snprintf(name, QL_NAME_MAX + 1, "%.*s", QL_NAME_MAX, entry->d_name);
	if (listing)
		closedir(listing);
	return true;
}

bool ql_naming_follow(const char *archive, const char *host, struct ql_collection *collection)
{
	char path[PATH_MAX], folder[PATH_MAX], line[QL_NAME_MAX + 2];
	int length = snprintf(line, sizeof(line), "%s\n", host);
	struct ql_error ignored;

	if (!ql_name_suits_folder(collection->answered_as) ||
	    !ql_path_join(folder, archive, collection->answered_as) || !access(folder, F_OK) ||
	    !ql_path_join(path, collection->folder, ADDRESS_FILE) ||
	    !ql_file_replace(path, line, (size_t)length, 0640, &ignored) ||
	    rename(collection->folder, folder))
		return false;
	memcpy(collection->folder, folder, sizeof(folder));
	ql_sync_parent(folder);
	return true;
}
