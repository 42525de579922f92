// SPDX-License-Identifier: MIT
#include "auditd-plugin/messenger.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "common/base/system_path.h"

#define RETRY_SECONDS 1

void messenger_init(struct messenger *messenger)
{
	queue_init(&messenger->queue, messenger->storage, sizeof(messenger->storage[0]));
	messenger->socket = -1;
}

/* Returns the length. */
static size_t write_header(struct message *message, int level)
{
	const time_t now = time(NULL);
	struct tm local = { 0 };
	char stamp[32] = "";

	localtime_r(&now, &local);
	strftime(stamp, sizeof(stamp), "%b %e %T", &local);
	return (size_t)snprintf(message->text, sizeof(message->text),
				"<%d>%s quicklog[%d]: ", LOG_AUTHPRIV | level, stamp, getpid());
}

void messenger_warn(struct messenger *messenger, const char *text)
{
	struct message message;
	const size_t used = write_header(&message, LOG_WARNING);

	ql_escape(message.text + used, sizeof(message.text) - used, text, strlen(text));
	queue_add(&messenger->queue, &message);
}

/* A well-formed seal has nothing to escape. */
void messenger_post_seal(struct messenger *messenger, const struct ql_seal_text *seal)
{
	struct message message;
	const size_t used = write_header(&message, LOG_INFO);

	snprintf(message.text + used, sizeof(message.text) - used, "%s", seal->text);
	queue_add(&messenger->queue, &message);
}

static int connect_as(int type)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char path[PATH_MAX];
	size_t length = strlen(ql_system_path(path, "/dev/log"));
	int fd;

	if (length == 0 || length >= sizeof(address.sun_path))
		return -1;
	memcpy(address.sun_path, path, length);
	fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address))) {
		close(fd);
		return -1;
	}
	return fd;
}

static bool send_once(struct messenger *messenger, const struct message *message)
{
	size_t size;

	if (messenger->socket < 0) {
		messenger->socket = connect_as(SOCK_DGRAM);
		messenger->is_stream = messenger->socket < 0;
		if (messenger->is_stream)
			messenger->socket = connect_as(SOCK_STREAM);
	}
	if (messenger->socket < 0)
		return false;
	size = strlen(message->text) + messenger->is_stream; /* there, the NUL ends a message */
	if (send(messenger->socket, message->text, size, MSG_NOSIGNAL) == (ssize_t)size)
		return true;
	close(messenger->socket);
	messenger->socket = -1;
	return false;
}

void *messenger_run(void *argument)
{
	struct messenger *messenger = argument;
	struct message message;

	/* The first failure may only mean that the daemon was restarted. */
	while (queue_take(&messenger->queue, &message, 1))
		if (!send_once(messenger, &message))
			while (!send_once(messenger, &message) &&
			       queue_pause(&messenger->queue, RETRY_SECONDS))
				;
	return NULL;
}
