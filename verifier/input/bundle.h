/* SPDX-License-Identifier: MIT */
/*
 * Finds the log in an archive that an operand names, such as a triage tool's bundle. It never
 * chooses between two: the auditor could be told of one log, and then read the other.
 */
#ifndef QL_VERIFIER_INPUT_BUNDLE_H
#define QL_VERIFIER_INPUT_BUNDLE_H

#include <limits.h>

#include "verifier/input/archive.h"

/*
 * If a member's path shows a log, writes what an operand would call that: its live file's name,
 * or "" for its whole folder. Returns how sure that is, up to QL_SIGN_SURE, or 0.
 */
typedef unsigned int ql_log_sign_fn(const char *path, char log[NAME_MAX + 1]);

#define QL_SIGN_SURE 2

/* The operand, or the path of the log within it. The caller frees it. NULL after an error. */
char *ql_bundle_resolve(struct ql_archives *archives, const char *operand,
			ql_log_sign_fn *shows_log, struct ql_error *error);

#endif
