/* SPDX-License-Identifier: MIT */
/*
 * Where `quicklog init` puts the auditor's files, and where other commands look for them. Only --dir
 * may be relative. A default never depends on the working directory, which may be the evidence: an
 * intruder who left a key and a hosts file of their own there would have their forgery verified.
 */
#ifndef QL_CLI_FLEET_PLACES_H
#define QL_CLI_FLEET_PLACES_H

#include <limits.h>

#include "cli/command.h"

#define CLI_OPTION_DIR                                                             \
	{                                                                          \
		"dir", "DIR", .help = "the folder that `quicklog init --dir` made" \
	}

enum cli_place {
	CLI_KEY,
	CLI_PUBLIC_KEY,
	CLI_HOSTS,
	CLI_ADDRESSES,
	CLI_STATE,
	CLI_ARCHIVE,
	CLI_WITNESS,
	CLI_PLACES
};

struct cli_places {
	char paths[CLI_PLACES][PATH_MAX];
	bool is_shared; /* with other programs, as root's folders are */
};

/* The same object for the whole process, whether or not the files exist. NULL if there is none. */
const struct cli_places *cli_places_of(const struct cli_call *call, struct ql_error *error);
/* NULL unless something is there. */
const char *cli_existing_place(const struct cli_call *call, enum cli_place place);

/* For the tables of options. */
cli_fallback_fn cli_default_key, cli_default_hosts, cli_default_state, cli_default_archive,
	cli_default_witness;

#endif
