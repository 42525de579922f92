/* SPDX-License-Identifier: MIT */
/* LOGFILE.seals, and the seals that wait until their bytes are synced. */
#ifndef QL_HOST_FILE_SIDECAR_H
#define QL_HOST_FILE_SIDECAR_H

#include "common/base/append_file.h"

struct ql_sidecar {
	struct ql_output file;
	uint64_t faults; /* the times that a rotation may have lost seals */
	bool is_mid_line; /* the file holds the start of the first line that waits */
	bool needs_line_end; /* it ends in a torn line of an earlier signer */
	char *waiting;
	size_t size;
	size_t count;
	size_t capacity; /* in seals */
};

bool ql_sidecar_open(struct ql_sidecar *sidecar, const char *log_path, size_t capacity,
		     struct ql_error *error);
void ql_sidecar_close(struct ql_sidecar *sidecar);

/* Sets disk space aside for the seals that wait and a few more, so that a full disk loses none. */
bool ql_sidecar_reserve(struct ql_sidecar *sidecar, struct ql_error *error);

/* Where the next seal's text goes, if count is below capacity. ql_sidecar_add() queues it. */
char *ql_sidecar_next(const struct ql_sidecar *sidecar);
void ql_sidecar_add(struct ql_sidecar *sidecar, size_t length);

/* Notices a truncation, and counts it as a fault. */
void ql_sidecar_watch(struct ql_sidecar *sidecar);

/* Writes and syncs what waits. What could not be written goes on waiting. */
bool ql_sidecar_flush(struct ql_sidecar *sidecar, struct ql_error *error);

#endif
