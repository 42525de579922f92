/* SPDX-License-Identifier: MIT */
/*
 * What a journal holds behind its last seal. Every change of a name is on the disk there before it
 * is made, so a journal that is copied last tells which files changed during the copy. Anyone can
 * write these lines: they may soften an accusation, and never make anything authentic.
 */
#ifndef QL_VERIFIER_MOUNT_TAIL_H
#define QL_VERIFIER_MOUNT_TAIL_H

#include "verifier/mount/replay.h"

/* All zero if there is no journal to look at. */
struct ql_journal_tail {
	const char *path; /* of the live journal */
	uint64_t offset; /* where the last authentic entry ends */
	char before[256]; /* the bytes up to there, which tell whether this is still that file */
	size_t before_size;
};

/* Call for each authentic segment. end is the offset behind its entries. */
void ql_tail_follow(struct ql_journal_tail *tail, const char *entries, size_t size, uint64_t end);
/* Marks what is in flux. Call it once the copy's files are open. */
void ql_tail_read(const struct ql_journal_tail *tail, struct ql_replay *replay);

#endif
