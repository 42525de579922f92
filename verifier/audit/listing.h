/* SPDX-License-Identifier: MIT */
/*
 * Which files of a folder are an audit log's. Those under auditd's names, or a rotation's, always
 * are. Others that hold audit lines are candidates, and verifier/audit/order.c decides.
 */
#ifndef QL_VERIFIER_AUDIT_LISTING_H
#define QL_VERIFIER_AUDIT_LISTING_H

#include <limits.h>

#include "verifier/input/files.h"

struct ql_audit_operands {
	const char *const *paths; /* files, directories or "-" */
	size_t count;
	struct ql_archives *archives; /* this and filter may be NULL */
	const struct ql_line_filter *filter;
};

/* A file that is named twice is opened once. Close the files even after a failure. */
bool ql_audit_files_open(struct ql_files *files, const struct ql_audit_operands *operands,
			 struct ql_error *error);

/* The logs in a folder, oldest first by their names alone. Free each, and the array. */
char **ql_files_list(const char *folder, size_t *count, struct ql_error *error);

/* A ql_log_sign_fn. */
unsigned int ql_shows_audit_log(const char *path, char log[NAME_MAX + 1]);

#endif
