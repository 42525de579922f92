/* SPDX-License-Identifier: MIT */
/* A log file and its sidecar, written and signed through rotations. One thread at a time. */
#ifndef QL_HOST_FILE_WRITER_H
#define QL_HOST_FILE_WRITER_H

#include "host/file/stream.h"

#define QL_LOG_SEGMENT_RECORDS 1024U
#define QL_LOG_DELAY_MS 1000U
#define QL_LOG_TICK_MS 60000U

struct ql_log_settings {
	bool encrypt;
	uint32_t segment_records; /* these three may be 0, for the defaults above */
	uint64_t delay_ms; /* the longest that a record waits for its seal to be written */
	uint64_t tick_ms; /* between seals while idle */
	bool is_fixed; /* nothing rotates the files or writes to them, so they need no watching */
	bool holds_records; /* in memory until their seal is due, so a kill loses them. Needs is_fixed */

	/* May be NULL. If it fails, the seals go on waiting. */
	bool (*before_seals)(void *context, struct ql_error *error);
	void *context;
};

struct ql_log_writer;

/* Creates the files, and room for a few seals. Call it before keys are spent on a stream. */
bool ql_log_writer_prepare(const char *path, struct ql_error *error);

/* Creates the files if need be, and writes an `open` seal. Takes over keys, even if it fails. */
struct ql_log_writer *ql_log_writer_open(const char *path, const char *name,
					 struct ql_log_keys *keys,
					 const struct ql_log_settings *settings,
					 struct ql_error *error);

/*
 * Writes and signs the bytes: a record for each line, and one for what follows the last LF.
 * A line that was torn, or left unfinished by an earlier signer, gets its LF first.
 * *done is how many of them are in the log, also after a failure, and the writer stays usable.
 */
bool ql_log_writer_append(struct ql_log_writer *writer, const void *bytes, size_t size,
			  size_t *done, struct ql_error *error);

/* Says whose bytes come next. A line that another sender left unfinished is then ended first. */
void ql_log_writer_listen_to(struct ql_log_writer *writer, int sender);

/* Syncs the log, and then writes and syncs the seals that were made so far. */
bool ql_log_writer_flush(struct ql_log_writer *writer, struct ql_error *error);

/* An `ask` seal, flushed. nonce may be NULL, and so may text, which receives the seal. */
bool ql_log_writer_ask(struct ql_log_writer *writer, const char *nonce,
		       char text[QL_LOG_SEAL_MAX + 1], struct ql_error *error);

/* Notices rotations, and seals what is due. Call it at least every ql_log_writer_wait_ms(). */
bool ql_log_writer_tend(struct ql_log_writer *writer, struct ql_error *error);
int ql_log_writer_wait_ms(const struct ql_log_writer *writer);

/* Writes a `close` seal. Frees the writer, even if it fails. A forked child writes nothing. */
bool ql_log_writer_close(struct ql_log_writer *writer, struct ql_error *error);

#endif
