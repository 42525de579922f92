/* SPDX-License-Identifier: MIT */
/*
 * Finds the file logs and sealed folders in a host's folder, at any depth, by their names. That only
 * proposes them to the verifier: a log that was there once stays expected, whatever is found here.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_LOG_SEARCH_H
#define QL_VERIFIER_FLEET_AUDIT_LOG_SEARCH_H

#include <stdint.h>

#include "common/base/error.h"

struct ql_paths {
	char **items;
	size_t count;
};

struct ql_found_logs {
	struct ql_paths sidecars;
	struct ql_paths folders; /* that are sealed */
	uint64_t fingerprint; /* of their files' names, sizes and times */
};

/* Follows no link to a folder. An absent folder holds nothing. Free them in either case. */
bool ql_logs_find(struct ql_found_logs *found, const char *folder, struct ql_error *error);
void ql_found_logs_free(struct ql_found_logs *found);

#endif
