/* SPDX-License-Identifier: MIT */
/*
 * Pairs a log's files with the parts that its seals describe, by their bytes. A file is tried
 * against a bounded number of parts, so the work grows with the files and not with their square.
 */
#ifndef QL_VERIFIER_FILE_MATCHING_H
#define QL_VERIFIER_FILE_MATCHING_H

#include "verifier/file/layout.h"

/*
 * Takes copies, and candidates that fit nowhere, out of the layout's files. Then matches the rest,
 * and sets is_empty for each. False if memory ran out.
 */
bool ql_match_files(struct ql_layout *layout, bool *is_empty);

#endif
