/* SPDX-License-Identifier: MIT */
/* An error for a person: what went wrong, and what to do next. Nothing here exits. */
#ifndef QL_COMMON_BASE_ERROR_H
#define QL_COMMON_BASE_ERROR_H

#include <stdbool.h>
#include <stdio.h>

#define QL_PRINTF(at, first) __attribute__((format(printf, at, first)))

/* Both may hold untrusted text, such as file names: escape them on output. */
struct ql_error {
	char cause[768];
	char hint[512]; /* may be empty */
};

/* hint may be NULL. "%m" in the format gives errno's text, and errno is preserved. */
void ql_error_set(struct ql_error *error, const char *hint, const char *format, ...)
	QL_PRINTF(3, 4);

/* For `return ql_fail(error, hint, format, ...);` */
#define ql_fail(...) (ql_error_set(__VA_ARGS__), false)

/* Replaces the hint. */
void ql_error_hint(struct ql_error *error, const char *format, ...) QL_PRINTF(2, 3);

/* Puts a place, such as a file and line, and ": " before the cause. */
void ql_error_prefix(struct ql_error *error, const char *format, ...) QL_PRINTF(2, 3);

/* "program: cause", then "hint: ..." on a line of its own; both escaped. */
void ql_error_print(FILE *out, const char *program, const struct ql_error *error);

#endif
