// SPDX-License-Identifier: MIT
#include "host/file/shared.h"

#include <string.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "host/file/relay.h"

#define TAKE_OVER_MS 250

static enum ql_log_claim take_over(struct ql_shared_log *log, struct ql_error *error)
{
	enum ql_log_claim claim =
		log->writer ? QL_CLAIM_WON : ql_log_state_claim(&log->log_state, error);
	struct ql_error later;

	if (log->writer || claim != QL_CLAIM_WON)
		return claim;
	log->listener = ql_relay_listen(&log->log_state, error);
	if (log->listener >= 0)
		log->writer = ql_log_state_open(&log->log_state, &log->settings, error);
	if (log->writer)
		return QL_CLAIM_WON;
	ql_shared_log_close(log, &later);
	return QL_CLAIM_FAILED;
}

bool ql_shared_log_try(struct ql_shared_log *log, struct ql_error *error)
{
	return take_over(log, error) != QL_CLAIM_FAILED;
}

/* A verifier holds the name against the file's path. */
static bool ends_with_parts(const char *path, const char *name)
{
	size_t whole = strlen(path), length = strlen(name);

	return length < whole && path[whole - length - 1] == '/' &&
	       strcmp(path + whole - length, name) == 0;
}

bool ql_shared_log_open(struct ql_shared_log *log, const char *state, const char *path,
			const char *name, struct ql_error *error)
{
	return ql_log_state_find(&log->log_state, state, path, name, error) &&
	       (!name || ends_with_parts(log->log_state.path, name) ||
		ql_fail(error, "give the file's name behind one or more of its folders",
			"the name %s is not the end of %s", name, log->log_state.path)) &&
	       ql_shared_log_try(log, error);
}

int ql_shared_log_wait_ms(const struct ql_shared_log *log)
{
	return log->writer ? ql_log_writer_wait_ms(log->writer) : TAKE_OVER_MS;
}

/* True if the other signer has done it, or if there is none and log->writer is to do it. */
static bool delegate(struct ql_shared_log *log, enum ql_request request, const void *bytes,
		     size_t size, char *answer, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(QL_CLAIM_SECONDS);

	do {
		enum ql_relay_result result =
			ql_relay_request(&log->log_state, request, bytes, size, answer, error);
		enum ql_log_claim claim;

		if (result != QL_RELAY_UNANSWERED)
			return result == QL_RELAY_DONE;
		claim = take_over(log, error);
		if (claim != QL_CLAIM_BUSY)
			return claim == QL_CLAIM_WON;
	} while (ql_patience_pause(&patience));
	return false;
}

/* Whole lines, unless one alone is too long. */
static size_t portion_of(const char *bytes, size_t size)
{
	const char *end =
		size > QL_RELAY_BYTES_MAX ? memrchr(bytes, '\n', QL_RELAY_BYTES_MAX) : NULL;

	if (end)
		return (size_t)(end + 1 - bytes);
	return size < QL_RELAY_BYTES_MAX ? size : QL_RELAY_BYTES_MAX;
}

bool ql_shared_log_append(struct ql_shared_log *log, const void *bytes, size_t size,
			  struct ql_error *error)
{
	enum ql_request request = log->settings.encrypt ? QL_REQUEST_ENCRYPT : QL_REQUEST_APPEND;
	const char *rest = bytes;
	size_t done;

	while (size && !log->writer) {
		done = portion_of(rest, size);
		if (!delegate(log, request, rest, done, NULL, error))
			return false;
		if (!log->writer) {
			rest += done;
			size -= done;
		}
	}
	return !size || ql_log_writer_append(log->writer, rest, size, &done, error);
}

bool ql_shared_log_ask(struct ql_shared_log *log, const char *nonce, char text[QL_LOG_SEAL_MAX + 1],
		       struct ql_error *error)
{
	if (!log->writer && !delegate(log, QL_REQUEST_SEAL, nonce, strlen(nonce), text, error))
		return false;
	return !log->writer || ql_log_writer_ask(log->writer, nonce, text, error);
}

/* Requests that wait in the socket are refused unread, and so are made again of the next signer. */
bool ql_shared_log_close(struct ql_shared_log *log, struct ql_error *error)
{
	bool ok = !log->writer || ql_log_writer_close(log->writer, error);

	if (log->listener >= 0)
		close(log->listener);
	log->listener = -1;
	log->writer = NULL;
	ql_log_state_release(&log->log_state);
	return ok;
}
