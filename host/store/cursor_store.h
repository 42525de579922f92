/* SPDX-License-Identifier: MIT */
/* Where a host keeps its enrolment and the cursor of its key tree: a file, or a TPM. */
#ifndef QL_HOST_STORE_CURSOR_STORE_H
#define QL_HOST_STORE_CURSOR_STORE_H

#include "common/core/keytree.h"
#include "common/format/hosts_line.h"
#include "host/store/cursor_tpm.h"
#include "host/store/machine.h"

/* The public part of what is stored. */
struct ql_stored_enrolment {
	struct ql_host host;
	struct ql_public_key auditor;
	struct ql_machine machine;
	uint64_t next_stream;
	bool is_in_tee; /* then no cursor is stored here, and only file logs can be signed */
};

enum ql_store_content { QL_STORE_EMPTY, QL_STORE_ENROLLED, QL_STORE_UNREADABLE };

/* An open store excludes every other writer. It holds no secret in memory between calls. */
struct ql_cursor_store {
	/* Sets error unless the result is QL_STORE_ENROLLED. */
	enum ql_store_content (*describe)(struct ql_cursor_store *store,
					  struct ql_stored_enrolment *enrolment,
					  struct ql_error *error);
	/* Durably replaces, and erases, whatever was stored. */
	bool (*enrol)(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		      const struct ql_cursor *cursor, struct ql_error *error);
	/* Hands out the next leaf, but only once no crash can bring it back. */
	bool (*take)(struct ql_cursor_store *store, const struct ql_backend *backend,
		     uint64_t *stream, struct ql_block *leaf, struct ql_error *error);
	void (*close)(struct ql_cursor_store *store);
};

enum ql_store_access { QL_STORE_INSPECT, QL_STORE_ADVANCE, QL_STORE_CREATE };

/*
 * Opens whichever store the state folder uses. folder is NULL for the default. Waits for another
 * holder, so close it soon. Returns NULL on failure; a folder with no enrolment is none.
 */
struct ql_cursor_store *ql_cursor_store_open(const char *folder, enum ql_store_access access,
					     struct ql_error *error);

/* These take a store that ql_cursor_store_open() gave. */

struct ql_store_place {
	bool is_tpm;
	char device[QL_TPM_DEVICE_SIZE]; /* empty if the file is damaged */
	uint32_t indices[QL_TPM_INDICES];
	bool lacks_spare; /* as the last describe() found */
};

void ql_cursor_store_locate(struct ql_cursor_store *store, struct ql_store_place *place);

/* For a cursor in a TPM whose leaves are used before they are spent. The caller wipes it. */
bool ql_cursor_store_peek(struct ql_cursor_store *store, struct ql_stored_enrolment *enrolment,
			  struct ql_cursor *cursor, struct ql_error *error);

struct ql_store_move {
	const char *device; /* the TPM to move to, or NULL for the file */
	struct ql_tpm_password owner;
	bool has_leftover; /* set by enrol(), with the reason, if old NV indices had to stay */
	struct ql_error leftover;
};

/*
 * Must precede enrol(), and move must outlive the store. Reserves room in the TPM, which close()
 * gives back if it was not used. The old enrolment stays as it is.
 */
bool ql_cursor_store_plan(struct ql_cursor_store *store, struct ql_store_move *move,
			  struct ql_error *error);

/* Whether folder is, by any name, the one from which every boot opens the kernel's stream. */
bool ql_state_folder_is_default(const char *folder);

/* False if the store was enrolled on another machine. */
bool ql_enrolment_is_ours(const struct ql_stored_enrolment *enrolment, struct ql_error *error);

#endif
