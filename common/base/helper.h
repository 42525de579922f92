/* SPDX-License-Identifier: MIT */
/* The programs that hold what quicklog itself does not link, such as FUSE and the TPM's stack. */
#ifndef QL_COMMON_BASE_HELPER_H
#define QL_COMMON_BASE_HELPER_H

#include <limits.h>

#include "common/base/error.h"

/*
 * Looks beside the running program, then in ../libexec/quicklog from there. For a program that uses
 * the library, then below /usr and /usr/local. Never in PATH: a helper handles keys.
 * package is the Debian package to name if it is not there.
 */
bool ql_helper_find(char path[PATH_MAX], const char *name, const char *package,
		    struct ql_error *error);

#endif
