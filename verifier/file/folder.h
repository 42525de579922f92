/* SPDX-License-Identifier: MIT */
/* Which files go with the operands, by their names: sidecars, rotations, and candidates. */
#ifndef QL_VERIFIER_FILE_FOLDER_H
#define QL_VERIFIER_FILE_FOLDER_H

#include <limits.h>

#include "verifier/input/files.h"
#include "verifier/judge/session.h"

struct ql_member {
	struct ql_file file; /* a view of one of the files, with a stem and an age */
	const char
		*named_as; /* the stem, or the rotation given for it; NULL if no operand has it */
	bool is_sidecar;
	bool is_operand;
};

struct ql_members {
	struct ql_files files;
	struct ql_member *items; /* oldest first, by their names */
	size_t count;
};

/* Whether an operand has a sidecar, or was rotated from a log that has one. */
bool ql_any_has_sidecar(struct ql_session *session);
/* A ql_log_sign_fn. */
unsigned int ql_shows_file_log(const char *path, char log[NAME_MAX + 1]);

/* Sidecars are measured first, so that the logs hold every byte that they seal. */
bool ql_members_open(struct ql_members *members, struct ql_session *session,
		     const char *const *paths, size_t count, struct ql_error *error);
void ql_members_close(struct ql_members *members);

#endif
