/* SPDX-License-Identifier: MIT */
/*
 * The thread that talks to syslog. syslog(3) would lose a seal without a word whenever the
 * daemon is away; this keeps it, and tries again.
 */
#ifndef QL_PLUGIN_MESSENGER_H
#define QL_PLUGIN_MESSENGER_H

#include "auditd-plugin/queue.h"
#include "common/format/seal_line.h"

#define MESSAGE_SIZE 1024

struct message {
	char text[MESSAGE_SIZE];
};

struct messenger {
	struct queue queue;
	struct message storage[QUEUE_ENTRIES];
	int socket;
	bool is_stream;
};

void messenger_init(struct messenger *messenger);
/* The thread's function. Ends when the queue is closed and empty. */
void *messenger_run(void *messenger);
/* These never wait. */
void messenger_post_seal(struct messenger *messenger, const struct ql_seal_text *seal);
void messenger_warn(struct messenger *messenger, const char *text);

#endif
