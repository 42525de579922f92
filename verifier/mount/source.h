/* SPDX-License-Identifier: MIT */
/* A copy of a sealed folder, as a source of the verifier. */
#ifndef QL_VERIFIER_MOUNT_SOURCE_H
#define QL_VERIFIER_MOUNT_SOURCE_H

#include <limits.h>

#include "verifier/judge/session.h"

/*
 * For options->mount alone, and never chosen by what a folder holds: an intruder can put a genuine
 * mount of his own anywhere.
 */
void ql_mount_verify(struct ql_session *session);

/* "FILE", "FILE:FIRST-" or "FILE:FIRST-LAST". The request points to path. */
bool ql_range_request_parse(const char *text, char path[PATH_MAX], struct ql_range_request *request,
			    struct ql_error *error);

#endif
