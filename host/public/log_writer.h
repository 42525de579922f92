/* SPDX-License-Identifier: MIT */
/*
 * Takes signed records to the log, and seals to LOGFILE.sig. Each has a thread, so that a write
 * that stalls delays no signature. A seal is written only once its records are on the disk: else a
 * power cut would accuse the host.
 */
#ifndef QL_HOST_PUBLIC_LOG_WRITER_H
#define QL_HOST_PUBLIC_LOG_WRITER_H

#include <stdatomic.h>

#include "common/base/append_file.h"
#include "host/public/write_queue.h"

struct ql_public_writer {
	/* The caller's. Change these three only when the writer is drained. */
	struct ql_output *output; /* NULL if another program writes the log */
	int log; /* the file that the seals are about */
	uint64_t position; /* in output, after the last write */

	/* What befell output as it was written to. The caller clears them. */
	atomic_bool was_emptied, was_renamed;

	struct ql_output signatures; /* its end includes what is queued */
	struct ql_write_queue records;
	struct ql_write_queue seals;
};

/* Set the first three fields first. Call ql_public_writer_stop() whatever this returns. */
bool ql_public_writer_start(struct ql_public_writer *writer, const char *log_path,
			    struct ql_error *error);
/* Delivers what still waits, if it can. */
void ql_public_writer_stop(struct ql_public_writer *writer);

/* These two set disk space aside, so that a full disk can still be met with a clean close. */
bool ql_public_writer_has_room_for_record(struct ql_public_writer *writer, uint64_t at,
					  size_t length, struct ql_error *error);
bool ql_public_writer_has_room_for_seals(struct ql_public_writer *writer, size_t size,
					 struct ql_error *error);
bool ql_public_writer_send_seal(struct ql_public_writer *writer, const char *text, size_t size,
				struct ql_error *error);

/* Returns once all that was sent is on the disk. */
bool ql_public_writer_drain(struct ql_public_writer *writer, struct ql_error *error);

/*
 * Drains, moves LOGFILE.sig to a number of at least file, and starts a new one. Where chattr +a or
 * a full disk forbids that, it goes on in the old one, which verifies just as well.
 */
bool ql_public_writer_rotate(struct ql_public_writer *writer, uint64_t file,
			     struct ql_error *error);
/* Deletes the oldest signature files, until there is at most one more than there are logs. */
bool ql_signatures_prune(const char *log_path, struct ql_error *error);

/* Ends a last line that a crash has torn, and moves the file's end on. */
bool ql_end_torn_line(struct ql_output *file, struct ql_error *error);

#endif
