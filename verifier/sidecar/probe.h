/* SPDX-License-Identifier: MIT */
/* Matches files with parts by the heads of the parts' first and last segments. */
#ifndef QL_VERIFIER_SIDECAR_PROBE_H
#define QL_VERIFIER_SIDECAR_PROBE_H

#include "verifier/sidecar/layout.h"

/* Also sets is_empty for each file. False if memory ran out. */
bool ql_probe_files(struct ql_layout *layout, bool *is_empty, struct ql_result *result);

#endif
