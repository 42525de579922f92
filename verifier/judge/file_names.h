/* SPDX-License-Identifier: MIT */
/*
 * Holds the names of a log's files against the order in which their bytes verified. Nobody signs
 * a name, yet every reader goes by it. So a file must not be named as older than one that was
 * signed before it, and a file without a signed byte must have a name that fits its place.
 */
#ifndef QL_VERIFIER_JUDGE_FILE_NAMES_H
#define QL_VERIFIER_JUDGE_FILE_NAMES_H

#include "verifier/judge/session.h"

struct ql_named_file {
	size_t input;
	size_t host; /* whose records it holds */
	bool is_signed; /* some of them are in a sound segment */
	const char *age; /* what a rotation added to the live name; NULL if it is no such name */
	size_t age_length;
	size_t family; /* the same for rotations of one name */
};

/*
 * files are in the order in which they were checked, without those that hold no record.
 * is_twin says whether a reader could take an unsigned file for part of a signed one's log. It may
 * be NULL, if he always could.
 */
void ql_file_names_check(struct ql_session *session, const struct ql_named_file *files,
			 size_t count, bool (*is_twin)(const char *path, const char *other));

#endif
