/* SPDX-License-Identifier: MIT */
/*
 * A host's folder in the archive. Its log is kept in pieces, which appear whole and in order.
 * A byte that was kept never changes, and only today's last piece may grow. The host chooses a piece's bytes, and nothing else.
 */
#ifndef QL_VERIFIER_FLEET_COLLECT_FOLDER_H
#define QL_VERIFIER_FLEET_COLLECT_FOLDER_H

#include <limits.h>

#include "common/base/error.h"
#include "verifier/fleet/collect/protocol.h"

struct ql_folder {
	char path[PATH_MAX];
	int fd; /* holds the lock */
	bool is_new;
	bool joins; /* set it to add to today's piece, where that goes on in the same file */
	uint64_t pieces;
	uint64_t joins_at; /* where the latest bytes begin in the last piece */
	struct ql_log_position position;
	char tail[QL_TAIL_MAX]; /* what position hashes, once a piece has been kept */

	int incoming; /* the next piece, or -1 */
	uint64_t start; /* its offset in the host's file */
	uint64_t size;
	uint64_t whole_lines; /* its bytes through the last line end */
};

/*
 * Makes archive/name, locks it within wait_seconds, and finishes what a killed run left. Close it in
 * either case.
 */
bool ql_folder_open(struct ql_folder *folder, const char *archive, const char *name,
		    uint64_t wait_seconds, struct ql_error *error);
void ql_folder_close(struct ql_folder *folder);

/* Whether size more bytes would still leave the file system its reserve. */
bool ql_folder_has_room(const struct ql_folder *folder, size_t size);

bool ql_piece_begin(struct ql_folder *folder, uint64_t start, struct ql_error *error);
bool ql_piece_add(struct ql_folder *folder, const char *data, size_t size, struct ql_error *error);
/* Its bytes through the last record that is all there. */
bool ql_piece_whole_records(const struct ql_folder *folder, uint64_t *size, struct ql_error *error);
/* Ends the piece, and durably keeps that many of its bytes. With 0 there is no piece. */
bool ql_piece_keep(struct ql_folder *folder, uint64_t size, struct ql_error *error);

#endif
