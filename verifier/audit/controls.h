/* SPDX-License-Identifier: MIT */
/* The one pass over every byte of a log: it finds line ends, enrichment and NULs at once. */
#ifndef QL_VERIFIER_AUDIT_CONTROLS_H
#define QL_VERIFIER_AUDIT_CONTROLS_H

#include "common/core/types.h"

#define QL_CONTROL_LAST 0x1d
#define QL_CONTROLS_WINDOW 8192U
/* A search may write a few entries more than it returns. */
#define QL_CONTROLS_ROOM (QL_CONTROLS_WINDOW + 4)

/* Lists the offsets of the bytes up to QL_CONTROL_LAST. size is at most QL_CONTROLS_WINDOW. */
size_t ql_find_controls(const uint8_t *text, size_t size, uint16_t offsets[QL_CONTROLS_ROOM]);

#endif
