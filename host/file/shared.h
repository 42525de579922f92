/* SPDX-License-Identifier: MIT */
/*
 * A log that several processes may feed at once, as a web server's old and new logger do. The one
 * that has claimed it signs; the others go through its socket, and take over when it ends.
 */
#ifndef QL_HOST_FILE_SHARED_H
#define QL_HOST_FILE_SHARED_H

#include "host/file/tree.h"

struct ql_shared_log {
	struct ql_log_state log_state;
	struct ql_log_settings settings;
	struct ql_log_writer *writer; /* NULL while another process signs */
	int listener; /* -1 unless this one signs and has a log_state */
};

/* Set settings, and log_state.lock and listener to -1, first. state and name may be NULL. */
bool ql_shared_log_open(struct ql_shared_log *log, const char *state, const char *path,
			const char *name, struct ql_error *error);
/* Signs from now on, unless another process does. */
bool ql_shared_log_try(struct ql_shared_log *log, struct ql_error *error);
/* Until the writer is to be tended, or without one, until the next try. */
int ql_shared_log_wait_ms(const struct ql_shared_log *log);

/* Returns once the bytes are written and signed. If the other signer is killed, they may repeat. */
bool ql_shared_log_append(struct ql_shared_log *log, const void *bytes, size_t size,
			  struct ql_error *error);
/* An `ask` seal, on the disk. nonce may be empty. */
bool ql_shared_log_ask(struct ql_shared_log *log, const char *nonce, char text[QL_LOG_SEAL_MAX + 1],
		       struct ql_error *error);

bool ql_shared_log_has_other_signer(struct ql_shared_log *log);

/* It can be used again afterwards. */
bool ql_shared_log_close(struct ql_shared_log *log, struct ql_error *error);

/* For a log's signer, which has claimed it. Returns a socket that does not block, or -1. */
int ql_log_listen(const struct ql_log_state *log_state, struct ql_error *error);
/* Answers one request, if one waits: for a seal, or to append. */
void ql_log_serve(int listener, struct ql_log_writer *writer, bool encrypts);

#endif
