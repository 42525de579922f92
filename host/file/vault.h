/* SPDX-License-Identifier: MIT */
/*
 * With a TPM, all keys of a host's file logs lie in one encrypted file. Its key is a leaf of a
 * second cursor in the TPM. Each change writes the file under the next leaf, and then has the TPM
 * erase the last. So an old copy of the file is of no use even to an intruder who has the TPM now.
 */
#ifndef QL_HOST_FILE_VAULT_H
#define QL_HOST_FILE_VAULT_H

#include "common/format/file/name_tree.h"
#include "host/store/cursor_store.h"

/* state is the state folder, here and below, or NULL for the default. */
void ql_vault_locate(const char *state, struct ql_store_place *place);

/* The cursor of the log that has that name. Its enrol() also spends the name. NULL on failure. */
struct ql_cursor_store *ql_vault_open(const char *state, const char *name, struct ql_error *error);
/* As ql_names_derive(), for the log of a store that ql_vault_open() gave. */
enum ql_name_state ql_vault_derive(struct ql_cursor_store *store, struct ql_block *root);

/* An enrolment's work on the vault. Set move's device and owner, and zero the rest. */
struct ql_vault_plan {
	struct ql_store_move move;
	struct ql_cursor_store *key; /* NULL if there was no vault, and is to be none */
};

/* Reserves room in the TPM. The old vault stays as it is. Call ql_vault_plan_end() in any case. */
bool ql_vault_plan(struct ql_vault_plan *plan, const char *state, struct ql_error *error);
/* Ends the old vault. With a device, makes a new one that has the names' top and the parent. */
bool ql_vault_plant(struct ql_vault_plan *plan, const char *state,
		    const struct ql_stored_enrolment *enrolment, const struct ql_block *host_root,
		    struct ql_error *error);
void ql_vault_plan_end(struct ql_vault_plan *plan);

#endif
