/* SPDX-License-Identifier: MIT */
/* The collector's side: asks a host for a seal and for its new records, and trusts none of it. */
#ifndef QL_VERIFIER_FLEET_COLLECT_COLLECT_H
#define QL_VERIFIER_FLEET_COLLECT_COLLECT_H

#include <limits.h>

#include "verifier/fleet/collect/collected.h"
#include "verifier/fleet/collect/ssh.h"

#define QL_COLLECT_FILES_MAX 1000

struct ql_collect_options {
	const char *archive;
	const char *name; /* of the folder: one path component */
	struct ql_ssh_options ssh;
	uint64_t wait_seconds;
	uint64_t max_bytes;
	bool is_enrolled; /* name is known to be the host's, so it has a folder even if never reached */
	bool needs_sudo;
	bool joins; /* add to today's piece: one for every five minutes would be 100,000 a year */
	bool waits; /* for another collection from this host, rather than fail */
};

struct ql_collection {
	char folder[PATH_MAX];
	uint64_t bytes; /* that were kept */
	uint64_t pieces;
	struct ql_collected answer;
	char answered_as[QL_NAME_MAX + 1];
	bool is_first_answer; /* in that folder */
	bool position_is_gone; /* says the host */
	struct ql_error unsealed; /* why the host says that it made no seal; or empty */
	struct ql_error replaced; /* what it says of a log that has lost its name; or empty */
	bool is_noted; /* the folder tells the next audit how it went */
};

/* Whole records that arrived before a failure are kept. collection is filled in either case. */
bool ql_collect(const struct ql_collect_options *options, struct ql_collection *collection,
		struct ql_error *error);

#endif
