// SPDX-License-Identifier: MIT
#include "common/base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "common/base/array.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool ql_folder_add(struct ql_folder *folder, const char *name, size_t length)
{
	char **names = ql_array_grow(folder->names, folder->count, sizeof(*names));

	if (!names)
		return false;
	folder->names = names;
	names[folder->count] = strndup(name, length);
	return names[folder->count] && ++folder->count;
}

void ql_folder_sort(struct ql_folder *folder)
{
	size_t kept = 0;

	if (folder->count)
		qsort(folder->names, folder->count, sizeof(char *), compare_names);
	for (size_t i = 0; i < folder->count; i++)
		if (kept && strcmp(folder->names[kept - 1], folder->names[i]) == 0)
			free(folder->names[i]);
		else
			folder->names[kept++] = folder->names[i];
	folder->count = kept;
}

size_t ql_folder_find(const struct ql_folder *folder, const char *name)
{
	char **found = folder->count ? bsearch(&name, folder->names, folder->count, sizeof(char *),
					       compare_names) :
				       NULL;

	return found ? (size_t)(found - folder->names) : folder->count;
}

bool ql_folder_read(struct ql_folder *folder, const char *path)
{
	DIR *listing = opendir(*path ? path : ".");
	const struct dirent *entry;
	int failure;

	*folder = (struct ql_folder){ 0 };
	if (!listing)
		return false;
	while ((errno = 0, entry = readdir(listing)) &&
	       ql_folder_add(folder, entry->d_name, strlen(entry->d_name)))
		continue;
	failure = errno;
	closedir(listing);
	ql_folder_sort(folder);
	errno = failure;
	return !failure;
}

void ql_folder_free(struct ql_folder *folder)
{
	for (size_t i = 0; i < folder->count; i++)
		free(folder->names[i]);
	free(folder->names);
	*folder = (struct ql_folder){ 0 };
}
