// SPDX-License-Identifier: MIT
#include "host/file/shared.h"

#include <string.h>
#include <unistd.h>

#include "host/feed/feed.h"

#define SOCKET_NAME "socket"
#define OWN_INPUT (-1) /* no process has this number */

enum request_kind { APPEND = 'A', ENCRYPT = 'E', SEAL = 'S' };

struct server {
	struct ql_log_writer *writer;
	bool encrypts;
};

int ql_log_listen(const struct ql_log_state *log_state, struct ql_error *error)
{
	return ql_relay_listen(
		&(struct ql_relay){ .folder = log_state->folder, .name = SOCKET_NAME }, error);
}

static bool obey(void *context, const struct ql_request *request, char text[QL_RELAY_TEXT_SIZE],
		 struct ql_error *error)
{
	const struct server *server = context;
	size_t done;

	if (request->kind == SEAL &&
	    (!request->size || ql_nonce_is_valid(request->bytes, request->size)))
		return ql_log_writer_ask(server->writer, request->bytes, text, error);
	if (request->kind != (server->encrypts ? ENCRYPT : APPEND))
		return ql_fail(error, "stop it first, or use the same options",
			       "the log's running signer was started %s --encrypt",
			       server->encrypts ? "with" : "without");
	ql_log_writer_listen_to(server->writer, request->sender);
	return ql_log_writer_append(server->writer, request->bytes, request->size, &done, error);
}

void ql_log_serve(int listener, struct ql_log_writer *writer, bool encrypts)
{
	ql_relay_serve(listener, obey, &(struct server){ writer, encrypts });
}

static enum ql_log_claim take_over(void *context, struct ql_error *error)
{
	struct ql_shared_log *log = context;
	enum ql_log_claim claim =
		log->writer ? QL_CLAIM_WON : ql_log_state_claim(&log->log_state, error);
	struct ql_error later;

	if (log->writer || claim != QL_CLAIM_WON)
		return claim;
	log->listener = ql_log_listen(&log->log_state, error);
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
	return log->writer ? ql_log_writer_wait_ms(log->writer) : (int)QL_TAKE_OVER_MS;
}

/* A signer listens only once it has said which file the name stands for. */
static bool is_ours(void *context)
{
	return ql_log_state_is_settled(&((struct ql_shared_log *)context)->log_state);
}

static struct ql_relay relay_of(struct ql_shared_log *log)
{
	return (struct ql_relay){ log->log_state.folder, SOCKET_NAME, log, take_over, is_ours };
}

/* True if the other signer has done it, or if there is none and log->writer is to do it. */
static bool delegate(struct ql_shared_log *log, enum request_kind kind, const void *bytes,
		     size_t size, char *answer, struct ql_error *error)
{
	const struct ql_relay relay = relay_of(log);

	return ql_relay_deliver(&relay, (char)kind, bytes, size, answer, error);
}

bool ql_shared_log_has_other_signer(struct ql_shared_log *log)
{
	const struct ql_relay relay = relay_of(log);

	return !log->writer && ql_relay_is_served(&relay);
}

bool ql_shared_log_append(struct ql_shared_log *log, const void *bytes, size_t size,
			  struct ql_error *error)
{
	const enum request_kind request = log->settings.encrypt ? ENCRYPT : APPEND;
	const char *rest = bytes;
	size_t done;

	while (size && !log->writer) {
		done = ql_relay_portion(rest, size);
		if (!delegate(log, request, rest, done, NULL, error))
			return false;
		if (!log->writer) {
			rest += done;
			size -= done;
		}
	}
	if (!size)
		return true;
	ql_log_writer_listen_to(log->writer, OWN_INPUT);
	return ql_log_writer_append(log->writer, rest, size, &done, error);
}

bool ql_shared_log_ask(struct ql_shared_log *log, const char *nonce, char text[QL_LOG_SEAL_MAX + 1],
		       struct ql_error *error)
{
	if (!log->writer && !delegate(log, SEAL, nonce, strlen(nonce), text, error))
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
