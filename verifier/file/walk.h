/* SPDX-License-Identifier: MIT */
/* Reads a log's files, and finds each segment where its seal says, or where damage has moved it. */
#ifndef QL_VERIFIER_FILE_WALK_H
#define QL_VERIFIER_FILE_WALK_H

#include "verifier/file/findings.h"

void ql_walk_log(struct ql_file_findings *findings);

#endif
