/* SPDX-License-Identifier: MIT */
/* Opening the kernel's stream, so that the auditor, and nobody else, can recover its root. */
#ifndef QL_HOST_AUDIT_STREAM_H
#define QL_HOST_AUDIT_STREAM_H

#include "host/audit/control.h"
#include "host/store/cursor_store.h"

/* Whether the store could open a stream on this machine. Changes nothing. */
bool ql_stream_prepare(struct ql_cursor_store *store, struct ql_stored_enrolment *enrolment,
		       struct ql_error *error);

/*
 * state is the signer's, read while the store was held, and not QL_SIGNER_OPEN. An interruption
 * at any point may skip a stream number, but never repeats one. Leaves no secret in memory.
 */
bool ql_stream_open(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		    enum ql_signer_state state, struct ql_label *label, struct ql_error *error);

#endif
