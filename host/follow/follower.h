/* SPDX-License-Identifier: MIT */
/*
 * Follows a log that another program writes and rotates, at next to no cost to that program.
 *
 * It goes by open files and never by names: several rotations can pass between two looks, and one
 * may rename every file. The caller reads from `file`, and decides when to move on to `next`.
 */
#ifndef QL_HOST_FOLLOW_FOLLOWER_H
#define QL_HOST_FOLLOW_FOLLOWER_H

#include "common/base/rotated_files.h"

#define QL_FOLLOWER_TAIL_BYTES 64U

struct ql_follower {
	const char *path; /* of the live log */
	int file;
	int next; /* held from when it is known: a compressor may remove the evidence of the order */
	bool has_gap; /* before next */
	bool is_unlisted; /* when next was sought, file had none of the log's names */

	/* The last bytes that were read. A file that is emptied may have grown past them again. */
	uint8_t tail[QL_FOLLOWER_TAIL_BYTES];
	size_t tail_size;
	uint64_t position;
	bool is_cut;

	int watch;
	bool is_watching;
	bool is_busy;
};

void ql_follower_init(struct ql_follower *follower, const char *path);
void ql_follower_close(struct ql_follower *follower);

/* Takes over fd in place of the present file, and seeks to at. Sets errno if it fails. */
bool ql_follower_enter(struct ql_follower *follower, int fd, uint64_t at);

/*
 * Pass the result of each read() of `file` through this. It returns 0 and sets is_cut if the bytes
 * before these are no longer those that were read: the file was emptied or rewritten.
 */
ssize_t ql_follower_accept(struct ql_follower *follower, const void *bytes, ssize_t count);

/* The index of a file in a set, or the set's count. */
size_t ql_rotated_index(const struct ql_rotated *set, const struct stat *file);

/* Leaves next at -1 if there is none yet, or if a rotation is under way. ours describes `file`. */
bool ql_follower_find_next(struct ql_follower *follower, const struct stat *ours,
			   struct ql_error *error);
/* Whether next has grown, or has been rotated in its turn. Until then `file` may still grow. */
bool ql_follower_next_has_begun(const struct ql_follower *follower);
/* To the start of next. Read `file` to its end once more first. */
void ql_follower_move_on(struct ql_follower *follower);

/* Sets an error from errno. Returns false. */
bool ql_follower_cannot_read(const struct ql_follower *follower, struct ql_error *error);

/* Wait until fd is readable, if it is not -1, but no longer than this. Then read on. */
struct ql_rest {
	int fd;
	unsigned int limit_ms;
};

/*
 * How to wait at the end of the log. A quiet log is watched, so its next line is read at once.
 * A busy one is read every pause_ms: a standing watch would quadruple the cost of each write.
 */
struct ql_rest ql_follower_rest(struct ql_follower *follower, unsigned int pause_ms);
/* Call this when a rest's fd was readable. */
void ql_follower_wake(struct ql_follower *follower);

#endif
