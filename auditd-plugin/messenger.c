// SPDX-License-Identifier: MIT
#include "auditd-plugin/messenger.h"

#include <stdio.h>
#include <syslog.h>
#include <unistd.h>

#include "common/base/syslog_socket.h"

#define RETRY_SECONDS 1

void messenger_init(struct messenger *messenger)
{
	queue_init(&messenger->queue, messenger->storage, sizeof(messenger->storage[0]));
	messenger->socket = -1;
}

void messenger_warn(struct messenger *messenger, const char *text)
{
	struct message message;

	ql_syslog_format(message.text, sizeof(message.text), LOG_WARNING, text);
	queue_add(&messenger->queue, &message);
}

/* A well-formed seal has nothing to escape. */
void messenger_post_seal(struct messenger *messenger, const struct ql_seal_text *seal)
{
	struct message message;
	const size_t used = ql_syslog_header(message.text, sizeof(message.text), LOG_INFO);

	snprintf(message.text + used, sizeof(message.text) - used, "%s", seal->text);
	queue_add(&messenger->queue, &message);
}

static bool send_once(struct messenger *messenger, const struct message *message)
{
	if (messenger->socket < 0)
		messenger->socket = ql_syslog_connect(&messenger->is_stream);
	if (messenger->socket < 0)
		return false;
	if (ql_syslog_send(messenger->socket, messenger->is_stream, message->text))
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
