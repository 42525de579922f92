/* SPDX-License-Identifier: MIT */
/*
 * Puts files of any names in the order in which they were written. Only whole files move, and
 * the order proves nothing: if it is wrong, or there is no right one, verification fails.
 */
#ifndef QL_VERIFIER_AUDIT_ORDER_H
#define QL_VERIFIER_AUDIT_ORDER_H

#include "verifier/input/files.h"
#include "verifier/judge/hosts.h"

/* Leaves the order alone if it is fixed, if a file cannot be read twice, or without memory. */
void ql_files_order(struct ql_files *files, const struct ql_hosts *hosts);

#endif
