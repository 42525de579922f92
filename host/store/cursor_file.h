/* SPDX-License-Identifier: MIT */
/* The cursor store that is one sector in a file. docs/host.md gives its layout. */
#ifndef QL_HOST_STORE_CURSOR_FILE_H
#define QL_HOST_STORE_CURSOR_FILE_H

#include "host/store/cursor_store.h"

#define QL_CURSOR_FILE_NAME "cursor"

/* folder is the state folder, or NULL for the default. Returns NULL on failure. */
struct ql_cursor_store *ql_cursor_file_open(const char *folder, enum ql_store_access access,
					    struct ql_error *error);

/* These three take a store that ql_cursor_file_open() gave. */

/* Durably overwrites the file with an enrolment whose cursor is in a TPM. */
bool ql_cursor_file_refer(struct ql_cursor_store *store,
			  const struct ql_stored_enrolment *enrolment,
			  const struct ql_tpm_reference *reference, struct ql_error *error);
/* Whether the file is such a one. reference is all zeros if not, or if the file is damaged. */
bool ql_cursor_file_reference(struct ql_cursor_store *store, struct ql_tpm_reference *reference);
/* The descriptor that holds the lock. */
int ql_cursor_file_lock(const struct ql_cursor_store *store);

enum ql_cursor_medium {
	QL_MEDIUM_IN_PLACE, /* as far as the file system's type tells */
	QL_MEDIUM_COPY_ON_WRITE,
	QL_MEDIUM_VOLATILE,
};

/* What overwriting that file does. */
enum ql_cursor_medium ql_medium_of_file(int fd);
/* What overwriting the cursor does on the file system that holds it. */
enum ql_cursor_medium ql_cursor_file_medium(const char *folder);

#endif
