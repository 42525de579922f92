// SPDX-License-Identifier: MIT
#include "host/mount/options.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/system_path.h"

static bool parse(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "name", required_argument, .val = 'n' },
		{ "state", required_argument, .val = 's' },
		{ "keystream", required_argument, .val = 'k' },
		{ "ratchet", required_argument, .val = 'r' },
		{ "tick", required_argument, .val = 't' },
		{ "sync", .val = 'S' },
		{ "allow-other", .val = 'a' },
		{ "background", .val = 'b' },
		{ 0 },
	};
	struct journal_options *journal = &options->journal;

	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		if (option == '?')
			return false;
		journal->name = option == 'n' ? optarg : journal->name;
		journal->state = option == 's' ? optarg : journal->state;
		journal->keystream = option == 'k' ? optarg : journal->keystream;
		if (option == 'r')
			journal->ratchet = (uint32_t)strtoul(optarg, NULL, 10);
		if (option == 't')
			journal->tick_ms = strtoull(optarg, NULL, 10) * 1000;
		journal->syncs |= option == 'S';
		options->allows_others |= option == 'a';
		options->goes_to_background |= option == 'b';
	}
	return (argc - optind == 1 || argc - optind == 2) && journal->ratchet &&
	       journal->ratchet <= QL_RATCHET_MAX;
}

static bool find_folder(char out[PATH_MAX], const char *path, struct ql_error *error)
{
	struct stat status;

	if (!realpath(path, out) || stat(out, &status))
		return ql_fail(error,
			       errno == ENOTCONN ?
				       "an earlier mount was killed: run `fusermount3 -uz` on it" :
				       "create the folder first",
			       "cannot use %s: %m", path);
	return S_ISDIR(status.st_mode) ||
	       ql_fail(error, "name a folder", "%s is not a folder", path);
}

static bool is_within(const char *path, const char *folder)
{
	size_t length = folder[1] ? strlen(folder) : 0;

	return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

/* Inside the folder keys would be copied with the logs, and below the mount point it would hang. */
static bool find_keys(const struct options *options, char out[PATH_MAX], const char **path,
		      struct ql_error *error)
{
	/* Whoever opens it says why it is absent. */
	if (!realpath(*path, out))
		return true;
	*path = out;
	return (!is_within(out, options->folder) && !is_within(out, options->mountpoint)) ||
	       ql_fail(error, "keep the keys outside it", "%s lies in the sealed folder", out);
}

bool options_read(struct options *options, int argc, char **argv, struct ql_error *error)
{
	static char standard[PATH_MAX];
	struct journal_options *journal = &options->journal;

	*options = (struct options){ .journal.ratchet = QL_RATCHET_DEFAULT,
				     .allows_others = geteuid() == 0 };
	if (!parse(options, argc, argv))
		return ql_fail(error, "see `quicklog mount --help`",
			       "this program is run by `quicklog mount`");
	if (!find_folder(options->folder, argv[optind], error) ||
	    !find_folder(options->mountpoint, argv[argc - 1], error))
		return false;
	if (strcmp(options->mountpoint, options->folder) != 0 &&
	    is_within(options->mountpoint, options->folder))
		return ql_fail(error, "mount on the folder itself, or outside it",
			       "the mount point lies in %s", options->folder);
	if (!journal->name)
		journal->name = strrchr(options->folder, '/') + 1;
	if (!ql_name_is_valid(journal->name, strlen(journal->name)))
		return ql_fail(error, "give --name with 1 to 64 of A-Z a-z 0-9 . _ -",
			       "'%s' cannot name a mount", journal->name);
	if (journal->keystream)
		return find_keys(options, options->keystream, &journal->keystream, error);
	if (!journal->state)
		journal->state = ql_system_path(standard, QL_STATE_FOLDER);
	return find_keys(options, options->state, &journal->state, error);
}
