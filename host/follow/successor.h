/* SPDX-License-Identifier: MIT */
/* Which file of a rotated log a follower goes on with. No line may be signed twice. */
#ifndef QL_HOST_FOLLOW_SUCCESSOR_H
#define QL_HOST_FOLLOW_SUCCESSOR_H

#include "common/base/rotated_files.h"

/*
 * Opens the first readable file from number start on that was written at time or later, and sets
 * *has_gap if that leaves lines out. -1, with errno ENOENT, if there is none or it was renamed.
 */
int ql_successor_open(const struct ql_rotated *set, size_t start, uint64_t time, bool *has_gap);
/* Likewise, of those created after time. An older one may be a copy of what was signed by then. */
int ql_successor_open_younger(const struct ql_rotated *set, uint64_t time);

#endif
