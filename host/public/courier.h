/* SPDX-License-Identifier: MIT */
/*
 * Takes signed records to the log, and seals to LOGFILE.sig. Each has a thread, so that a write
 * that stalls delays no signature. A seal is written only once its records are on the disk: else a
 * power cut would accuse the host.
 */
#ifndef QL_HOST_PUBLIC_COURIER_H
#define QL_HOST_PUBLIC_COURIER_H

#include <stdatomic.h>

#include "host/log/output.h"
#include "host/public/conveyor.h"

struct ql_courier {
	/* The caller's. Change these three only when the courier is drained. */
	const struct ql_output *output; /* NULL if another program writes the log */
	int log; /* the file that the seals are about */
	uint64_t position; /* in output, after the last write */

	/* What befell output as it was written to. The caller clears them. */
	atomic_bool was_emptied, was_renamed;

	struct ql_output signatures;
	struct ql_conveyor records;
	struct ql_conveyor seals;
};

/* Set the first three fields first. Call ql_courier_stop() whatever this returns. */
bool ql_courier_start(struct ql_courier *courier, const char *log_path, struct ql_error *error);
/* Delivers what still waits, if it can. */
void ql_courier_stop(struct ql_courier *courier);

/* Returns once all that was sent is on the disk. */
bool ql_courier_drain(struct ql_courier *courier, struct ql_error *error);

/* Drains, moves LOGFILE.sig to a number of at least file, and starts a new one. */
bool ql_courier_rotate(struct ql_courier *courier, uint64_t file, struct ql_error *error);
/* Deletes the oldest signature files, until there is at most one more than there are logs. */
bool ql_signatures_prune(const char *log_path, struct ql_error *error);

/* Ends a last line that a crash has torn, and moves the file's end on. */
bool ql_end_torn_line(struct ql_output *file, struct ql_error *error);

#endif
