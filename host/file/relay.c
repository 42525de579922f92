// SPDX-License-Identifier: MIT
#include "host/file/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/core/secret.h"
#include "common/core/types.h"

#define SOCKET_NAME "socket"
#define REQUEST_SECONDS 1
#define ANSWER_SECONDS 120

/* One connection carries one request, and this. Both ends are one release on one machine. */
struct answer {
	bool ok;
	char seal[QL_LOG_SEAL_MAX + 1];
	struct ql_error error;
};

/* A socket's address is short, so a long path goes through the folder's descriptor. */
static int open_socket(const struct ql_log_state *log_state, bool listens)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct sockaddr *generic = (const struct sockaddr *)&address;
	int folder = open(log_state->folder, O_PATH | O_DIRECTORY | O_CLOEXEC), saved;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
	bool ok = folder >= 0 && fd >= 0;

	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME,
		     log_state->folder) >= (int)sizeof(address.sun_path))
		snprintf(address.sun_path, sizeof(address.sun_path),
			 "/proc/self/fd/%d/" SOCKET_NAME, folder);
	if (ok && listens)
		ok = (unlinkat(folder, SOCKET_NAME, 0) == 0 || errno == ENOENT) &&
		     bind(fd, generic, sizeof(address)) == 0 && listen(fd, SOMAXCONN) == 0;
	else if (ok)
		ok = connect(fd, generic, sizeof(address)) == 0;
	saved = errno;
	if (folder >= 0)
		close(folder);
	if (!ok && fd >= 0)
		close(fd);
	errno = saved;
	return ok ? fd : -1;
}

int ql_relay_listen(const struct ql_log_state *log_state, struct ql_error *error)
{
	int fd = open_socket(log_state, true);

	if (fd < 0)
		ql_error_set(error, "keep the state folder on a local file system with free space",
			     "cannot listen on %s/" SOCKET_NAME ": %m", log_state->folder);
	return fd;
}

static ssize_t receive(int fd, void *data, size_t size, time_t seconds)
{
	const struct timeval patience = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return TEMP_FAILURE_RETRY(recv(fd, data, size, 0));
}

/* request ends in a NUL that size leaves out. */
static bool obey(struct ql_log_writer *writer, bool encrypts, const char *request, size_t size,
		 struct answer *answer)
{
	const char *bytes = request + 1;
	size_t done;

	size--;
	if (request[0] == QL_REQUEST_SEAL && (!size || ql_nonce_is_valid(bytes, size)))
		return ql_log_writer_ask(writer, bytes, answer->seal, &answer->error);
	if (request[0] == (encrypts ? QL_REQUEST_ENCRYPT : QL_REQUEST_APPEND))
		return ql_log_writer_append(writer, bytes, size, &done, &answer->error);
	return ql_fail(&answer->error, "stop it first, or use the same options",
		       "the log's running signer was started %s --encrypt",
		       encrypts ? "with" : "without");
}

void ql_relay_serve(int listener, struct ql_log_writer *writer, bool encrypts)
{
	char request[1 + QL_RELAY_BYTES_MAX + 1];
	struct answer answer = { 0 };
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : receive(fd, request, sizeof(request) - 1, REQUEST_SECONDS);

	if (size > 0) {
		request[size] = '\0';
		answer.ok = obey(writer, encrypts, request, (size_t)size, &answer);
		ql_wipe(request, (size_t)size);
		send(fd, &answer, sizeof(answer), MSG_NOSIGNAL | MSG_DONTWAIT);
	}
	if (fd >= 0)
		close(fd);
}

static enum ql_relay_result exchange(int fd, struct iovec parts[2], struct answer *answer)
{
	const struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	ssize_t size = TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL));

	if (size > 0)
		size = receive(fd, answer, sizeof(*answer), ANSWER_SECONDS);
	if (size == sizeof(*answer))
		return answer->ok ? QL_RELAY_DONE : QL_RELAY_FAILED;
	if (size == 0 || errno == ECONNRESET || errno == EPIPE)
		return QL_RELAY_UNANSWERED;
	ql_error_set(&answer->error, "see whether it is stopped, or its disk hangs",
		     "the log's signer does not answer: %m");
	return QL_RELAY_FAILED;
}

enum ql_relay_result ql_relay_request(const struct ql_log_state *log_state, enum ql_request request,
				      const void *bytes, size_t size,
				      char answer[QL_LOG_SEAL_MAX + 1], struct ql_error *error)
{
	char kind = (char)request;
	struct iovec parts[2] = { { &kind, 1 }, { (void *)bytes, size } };
	enum ql_relay_result result = QL_RELAY_UNANSWERED;
	int fd = open_socket(log_state, false);
	struct answer reply = { 0 };

	/* A signer listens only once it has said which file the name stands for. */
	if (fd >= 0 && ql_log_state_is_settled(log_state))
		result = exchange(fd, parts, &reply);
	if (fd >= 0)
		close(fd);
	if (result == QL_RELAY_FAILED)
		*error = reply.error;
	if (result == QL_RELAY_DONE && answer)
		snprintf(answer, QL_LOG_SEAL_MAX + 1, "%.*s", QL_LOG_SEAL_MAX, reply.seal);
	return result;
}
