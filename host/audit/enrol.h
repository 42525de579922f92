/* SPDX-License-Identifier: MIT */
/* Enrolment: a new host root, of which the host keeps only a cursor. */
#ifndef QL_HOST_AUDIT_ENROL_H
#define QL_HOST_AUDIT_ENROL_H

#include "host/file/vault.h"

/*
 * Overwrites what the store holds, and the keys for file logs in its state folder, which is NULL
 * for the default. name must be valid. Leaves no secret in memory.
 */
bool ql_enrol(struct ql_cursor_store *store, struct ql_vault_plan *vault, const char *folder,
	      const char *name, const struct ql_public_key *auditor, bool in_tee,
	      struct ql_stored_enrolment *enrolment, struct ql_error *error);

/* Refuses a key of small order, with which anyone could derive the root. */
bool ql_auditor_key_check(const struct ql_public_key *auditor, struct ql_error *error);

#endif
