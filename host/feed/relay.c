// SPDX-License-Identifier: MIT
#include "host/feed/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/core/secret.h"
#include "common/core/types.h"

#define REQUEST_SECONDS 1
#define ANSWER_SECONDS 120

/* One connection carries one request, and this. Both ends are on one machine. */
struct answer {
	bool ok;
	char text[QL_RELAY_TEXT_SIZE];
	struct ql_error error;
};

enum outcome { DONE, UNANSWERED, FAILED };

static struct ucred peer_of(int fd)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);

	(void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer;
}

/* In a folder that others may write to, one of them could listen for the lines. */
static bool is_trusted(int fd, int folder)
{
	const uid_t peer = peer_of(fd).uid;
	struct stat status;

	return !peer || peer == geteuid() || (!fstat(folder, &status) && peer == status.st_uid);
}

/* A socket's address is short, so a long path goes through the folder's descriptor. */
static int open_socket(const struct ql_relay *relay, bool listens)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const struct sockaddr *generic = (const struct sockaddr *)&address;
	int folder = open(relay->folder, O_PATH | O_DIRECTORY | O_CLOEXEC), saved;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
	bool ok = folder >= 0 && fd >= 0;

	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", relay->folder,
		     relay->name) >= (int)sizeof(address.sun_path))
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder,
			 relay->name);
	if (ok && listens)
		ok = (unlinkat(folder, relay->name, 0) == 0 || errno == ENOENT) &&
		     fchmod(fd, 0600) == 0 && bind(fd, generic, sizeof(address)) == 0 &&
		     listen(fd, SOMAXCONN) == 0;
	else if (ok)
		ok = connect(fd, generic, sizeof(address)) == 0 && is_trusted(fd, folder) &&
		     (!relay->is_ours || relay->is_ours(relay->context));
	saved = errno;
	if (folder >= 0)
		close(folder);
	if (!ok && fd >= 0)
		close(fd);
	errno = saved;
	return ok ? fd : -1;
}

int ql_relay_listen(const struct ql_relay *relay, struct ql_error *error)
{
	int fd = open_socket(relay, true);

	if (fd < 0)
		ql_error_set(
			error,
			"keep that folder on a local file system with free space, and let this user change it",
			"cannot listen on %s/%s: %m", relay->folder, relay->name);
	return fd;
}

static ssize_t receive(int fd, void *data, size_t size, time_t seconds)
{
	const struct timeval patience = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	return TEMP_FAILURE_RETRY(recv(fd, data, size, 0));
}

void ql_relay_serve(int listener, ql_obey_fn *obey, void *context)
{
	char message[1 + QL_RELAY_BYTES_MAX + 1];
	struct answer answer = { 0 };
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : receive(fd, message, sizeof(message) - 1, REQUEST_SECONDS);

	if (size > 0) {
		const struct ql_request request = { message[0], message + 1, (size_t)size - 1,
						    peer_of(fd).pid };

		message[size] = '\0';
		answer.ok = obey(context, &request, answer.text, &answer.error);
		ql_wipe(message, (size_t)size);
		send(fd, &answer, sizeof(answer), MSG_NOSIGNAL | MSG_DONTWAIT);
	}
	if (fd >= 0)
		close(fd);
}

bool ql_relay_is_served(const struct ql_relay *relay)
{
	int fd = open_socket(relay, false);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static enum outcome exchange(int fd, struct iovec parts[2], struct answer *answer)
{
	const struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	ssize_t size = TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL));

	if (size > 0)
		size = receive(fd, answer, sizeof(*answer), ANSWER_SECONDS);
	if (size == sizeof(*answer))
		return answer->ok ? DONE : FAILED;
	if (size == 0 || errno == ECONNRESET || errno == EPIPE)
		return UNANSWERED;
	ql_error_set(&answer->error, "see whether it is stopped, or its disk hangs",
		     "the log's signer does not answer: %m");
	return FAILED;
}

static enum outcome request(const struct ql_relay *relay, struct iovec parts[2], char *text,
			    struct ql_error *error)
{
	int fd = open_socket(relay, false);
	struct answer answer = { 0 };
	enum outcome outcome = fd < 0 ? UNANSWERED : exchange(fd, parts, &answer);

	if (fd >= 0)
		close(fd);
	if (outcome == FAILED)
		*error = answer.error;
	if (outcome == DONE && text)
		snprintf(text, QL_RELAY_TEXT_SIZE, "%.*s", QL_RELAY_TEXT_SIZE - 1, answer.text);
	return outcome;
}

bool ql_relay_deliver(const struct ql_relay *relay, char kind, const void *bytes, size_t size,
		      char text[QL_RELAY_TEXT_SIZE], struct ql_error *error)
{
	struct iovec parts[2] = { { &kind, 1 }, { (void *)bytes, size } };
	struct ql_patience patience = ql_patience_for(QL_CLAIM_SECONDS);

	do {
		enum outcome outcome = request(relay, parts, text, error);
		enum ql_log_claim claim;

		if (outcome != UNANSWERED)
			return outcome == DONE;
		claim = relay->take_over(relay->context, error);
		if (claim != QL_CLAIM_BUSY)
			return claim == QL_CLAIM_WON;
	} while (ql_patience_pause(&patience));
	return false;
}

size_t ql_relay_portion(const char *bytes, size_t size)
{
	const char *end =
		size > QL_RELAY_BYTES_MAX ? memrchr(bytes, '\n', QL_RELAY_BYTES_MAX) : NULL;

	if (end)
		return (size_t)(end + 1 - bytes);
	return size < QL_RELAY_BYTES_MAX ? size : QL_RELAY_BYTES_MAX;
}
