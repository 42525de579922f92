/* SPDX-License-Identifier: MIT */
/* The cursor store that is one sector in a file. docs/host.md gives its layout. */
#ifndef QL_HOST_CURSOR_FILE_H
#define QL_HOST_CURSOR_FILE_H

#include "host/cursor_store.h"

#define QL_CURSOR_FILE_NAME "cursor"

/* folder is the state folder, or NULL for the default. Returns NULL on failure. */
struct ql_cursor_store *ql_cursor_file_open(const char *folder, enum ql_store_access access,
					    struct ql_error *error);

enum ql_cursor_medium {
	QL_MEDIUM_IN_PLACE, /* as far as the file system's type tells */
	QL_MEDIUM_COPY_ON_WRITE,
	QL_MEDIUM_VOLATILE,
};

/* What overwriting the cursor does on the file system that holds it. */
enum ql_cursor_medium ql_cursor_file_medium(const char *folder);

#endif
