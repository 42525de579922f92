/* SPDX-License-Identifier: MIT */
/*
 * Untrusted text, made safe for a terminal. Printable ASCII and well-formed, visible UTF-8 pass.
 * Each byte of anything else (C0 and C1 controls, line breaks, direction overrides, invisible
 * characters, invalid UTF-8) becomes \xNN. The result is always valid UTF-8.
 */
#ifndef QL_COMMON_BASE_ESCAPE_H
#define QL_COMMON_BASE_ESCAPE_H

#include <stddef.h>
#include <stdio.h>

/* Room for the whole of length bytes, and the NUL. */
#define QL_ESCAPED_SIZE(length) (4 * (length) + 1)

void ql_escape_print(FILE *out, const char *text, size_t length);
void ql_escape_print_string(FILE *out, const char *string);

/* Writes as many whole characters as fit in size (at least 1), and a NUL. Returns out. */
char *ql_escape(char *out, size_t size, const char *text, size_t length);

#endif
