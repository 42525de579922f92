// SPDX-License-Identifier: MIT
#include "host/cursor_store.h"

#include <libgen.h>
#include <string.h>
#include <sys/stat.h>

#include "host/cursor_file.h"
#include "host/system_path.h"

struct ql_cursor_store *ql_cursor_store_open(const char *folder, enum ql_store_access access,
					     struct ql_error *error)
{
	return ql_cursor_file_open(folder, access, error);
}

/* A folder that is still to be made has no inode, so its parent and its name stand for it. */
static bool is_same_place(char *one, char *other)
{
	struct stat a, b;
	const bool has_one = stat(one, &a) == 0, has_other = stat(other, &b) == 0;

	if (has_one || has_other)
		return has_one && has_other && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
	return strcmp(basename(one), basename(other)) == 0 && stat(dirname(one), &a) == 0 &&
	       stat(dirname(other), &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool ql_state_folder_is_default(const char *folder)
{
	char given[PATH_MAX], standard[PATH_MAX];

	return !folder || (snprintf(given, sizeof(given), "%s", folder) < (int)sizeof(given) &&
			   is_same_place(given, ql_system_path(standard, QL_STATE_FOLDER)));
}
