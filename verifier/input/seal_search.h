/* SPDX-License-Identifier: MIT */
/* Finds seals in any text: syslog, a journal export, JSON lines, a log. */
#ifndef QL_VERIFIER_INPUT_SEAL_SEARCH_H
#define QL_VERIFIER_INPUT_SEAL_SEARCH_H

#include "common/core/backend.h"
#include "verifier/input/reader.h"

struct ql_seal_search {
	const char *marker;
	/* The marker is at text[at], with all that a seal can have around it. False ends the search. */
	bool (*found)(void *context, const char *text, size_t size, size_t at, uint64_t line);
	void *context;
	const char *path; /* for messages */
	bool is_receipt; /* which has a limit on its size */

	/* What the search learns. */
	uint64_t lines;
	bool has_text; /* more than blanks */
};

bool ql_seal_search(struct ql_seal_search *job, struct ql_reader *reader, struct ql_error *error);

/*
 * Calls back with path, which may be a pipe, or with each regular file below it if it is a folder,
 * until that returns false. Goes on past what cannot be listed, and then fails.
 */
bool ql_witness_walk(const char *path, bool (*visit)(void *context, const char *path),
		     void *context, struct ql_error *error);

/* For a dialect: from "audit(" before text[marker] to the end of " mac=", within most bytes. */
bool ql_seal_text_around(const char *text, size_t size, size_t marker, size_t most,
			 struct ql_record *seal);

#endif
