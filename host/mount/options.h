/* SPDX-License-Identifier: MIT */
/* The helper's arguments. `quicklog mount` has checked their form; here the paths are checked. */
#ifndef QL_HOST_MOUNT_OPTIONS_H
#define QL_HOST_MOUNT_OPTIONS_H

#include "host/mount/journal.h"

struct options {
	struct journal_options journal;
	bool allows_others;
	bool goes_to_background;
	char folder[PATH_MAX]; /* these four are absolute */
	char mountpoint[PATH_MAX];
	char state[PATH_MAX];
	char keystream[PATH_MAX];
};

bool options_read(struct options *options, int argc, char **argv, struct ql_error *error);

#endif
