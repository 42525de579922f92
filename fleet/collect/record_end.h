/* SPDX-License-Identifier: MIT */
/* Where a piece may end: a record of several lines verifies only if one file holds them all. */
#ifndef QL_COLLECT_RECORD_END_H
#define QL_COLLECT_RECORD_END_H

#include <stddef.h>

/* text is the end of some whole lines. Returns its size without a record that lacks lines. */
size_t ql_whole_records(const char *text, size_t size);

#endif
