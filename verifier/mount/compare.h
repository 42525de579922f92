/* SPDX-License-Identifier: MIT */
/* Compares a copy of a sealed folder with what its journal says, and enters the findings. */
#ifndef QL_VERIFIER_MOUNT_COMPARE_H
#define QL_VERIFIER_MOUNT_COMPARE_H

#include "verifier/judge/session.h"
#include "verifier/mount/tail.h"

/* What the journal's seals say, beside its entries. */
struct ql_journal_standing {
	size_t host;
	uint64_t
		attested; /* the moment of its newest seal in a witness or receipt, or the answer */
	uint64_t audited; /* the moment of the receipt's seal */
	struct ql_journal_tail tail;
};

void ql_mount_judge(struct ql_session *session, const char *folder, struct ql_replay *replay,
		    const struct ql_journal_standing *standing);

#endif
