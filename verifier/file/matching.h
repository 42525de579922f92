/* SPDX-License-Identifier: MIT */
/* A file log's parts and files, as the locator needs them. Compressed files are not spooled. */
#ifndef QL_VERIFIER_FILE_MATCHING_H
#define QL_VERIFIER_FILE_MATCHING_H

#include "verifier/file/layout.h"

/* Runs ql_locate() on the layout, and sets is_empty for each file that stays. */
bool ql_match_files(struct ql_layout *layout, bool *is_empty);

#endif
