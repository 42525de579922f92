/* SPDX-License-Identifier: MIT */
/*
 * What went wrong in a collection, left in the host's folder for the next audit. Otherwise only the
 * collector's exit status would know, and a host that stops answering would look as it did when it
 * last answered. A note only ever adds a finding, so it needs no signature.
 */
#ifndef QL_VERIFIER_FLEET_COLLECT_NOTES_H
#define QL_VERIFIER_FLEET_COLLECT_NOTES_H

#include "common/base/error.h"
#include "common/core/seal.h"

enum ql_note_kind {
	QL_NOTE_UNREACHABLE, /* no reply began. Removed once one does */
	QL_NOTE_UNANSWERED, /* the reply lacked the answer to the nonce */
	QL_NOTE_REPLACED, /* the host says that auditd's file has lost its name */
	QL_NOTE_KINDS
};

struct ql_note {
	bool present;
	char nonce[QL_NONCE_MAX + 1]; /* of that collection */
	char answered[QL_NONCE_MAX + 1]; /* the last that had been answered before; or empty */
	char text[sizeof(struct ql_error)]; /* untrusted */
};

/* An absent file is no error. */
bool ql_note_read(const char *folder, enum ql_note_kind kind, struct ql_note *note,
		  struct ql_error *error);
bool ql_note_write(const char *folder, enum ql_note_kind kind, const struct ql_note *note,
		   struct ql_error *error);
void ql_note_remove(const char *folder, enum ql_note_kind kind);

#endif
