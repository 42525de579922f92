/* SPDX-License-Identifier: MIT */
/* A signer's socket. A second signer of its log hands its input over, and root asks for seals. */
#ifndef QL_HOST_FILE_RELAY_H
#define QL_HOST_FILE_RELAY_H

#include "host/file/log_state.h"
#include "host/file/writer.h"

#define QL_RELAY_BYTES_MAX 65536U

enum ql_request { QL_REQUEST_APPEND = 'A', QL_REQUEST_ENCRYPT = 'E', QL_REQUEST_SEAL = 'S' };

/* For the signer, which has claimed log_state. Returns a socket that does not block, or -1. */
int ql_relay_listen(const struct ql_log_state *log_state, struct ql_error *error);
/* Answers one request, if one waits. */
void ql_relay_serve(int listener, struct ql_log_writer *writer, bool encrypts);

enum ql_relay_result {
	QL_RELAY_DONE,
	QL_RELAY_UNANSWERED, /* no signer listens, or it has ended: claim the log, or try again */
	QL_RELAY_FAILED,
};

/* The bytes of a seal request are its nonce, if any. answer receives the seal, and may be NULL. */
enum ql_relay_result ql_relay_request(const struct ql_log_state *log_state, enum ql_request request,
				      const void *bytes, size_t size,
				      char answer[QL_LOG_SEAL_MAX + 1], struct ql_error *error);

#endif
