/* SPDX-License-Identifier: MIT */
/* Seals as text, on their way from the kernel through auditd. */
#ifndef QL_COMMON_FORMAT_SEAL_LINE_H
#define QL_COMMON_FORMAT_SEAL_LINE_H

#include "common/core/seal.h"

struct ql_seal_text {
	char text[QL_SEAL_MAX + 1]; /* a string, from "audit(" to the mac */
};

/*
 * Whether a whole line of auditd's, without its line end, is a well-formed seal. Only the kernel
 * can make one: users cannot send the type, and the part of a socket's path that follows a line
 * break is shorter than any seal.
 */
bool ql_seal_from_line(const char *line, size_t length, struct ql_seal_text *text,
		       struct ql_seal *seal);

#endif
