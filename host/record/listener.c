// SPDX-License-Identifier: MIT
#include "host/record/listener.h"

#include <errno.h>
#include <libaudit.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/system_path.h"
#include "common/core/recorder.h"
#include "host/audit/control.h"

bool ql_listener_attach(struct ql_listener *listener, struct ql_error *error)
{
	const struct sockaddr_nl group = { .nl_family = AF_NETLINK,
					   .nl_groups = 1 << (AUDIT_NLGRP_READLOG - 1) };
	struct ql_signer_status signer;

	if (!ql_control_status(&signer, error))
		return false;
	if (!ql_system_is_live())
		return ql_fail(error, "unset it", "cannot record under QUICKLOG_ROOT");
	/* Listening starts first, so that the stream which attaching starts is heard from its start. */
	listener->socket = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_AUDIT);
	if (listener->socket < 0 ||
	    bind(listener->socket, (const struct sockaddr *)&group, sizeof(group)))
		return ql_fail(error, "run this as root, with CAP_AUDIT_READ",
			       "cannot listen to audit records: %m");
	for (size_t i = 0; i < QL_LISTENER_BATCH; i++) {
		struct ql_listener_message *message = &listener->messages[i];

		message->room = (struct iovec){ &message->data, sizeof(message->data) };
		listener->headers[i].msg_hdr = (struct msghdr){
			.msg_name = &message->sender,
			.msg_namelen = sizeof(message->sender),
			.msg_iov = &message->room,
			.msg_iovlen = 1,
		};
	}
	return ql_control_attach_recorder(&listener->socket, &listener->control, error);
}

static const struct ql_listener_head *head_of(struct ql_listener *listener, unsigned int type)
{
	struct ql_listener_head *head = &listener->heads[type];
	const char *name;

	if (head->length)
		return head;
	name = audit_msg_type_to_name((int)type);
	if (name)
		snprintf(head->text, sizeof(head->text), "type=%.48s msg=", name);
	else
		snprintf(head->text, sizeof(head->text), "type=UNKNOWN[%u] msg=", type);
	head->length = strlen(head->text);
	return head;
}

/* The signer has rewritten each signed record so that it fits, and holds no line end. */
static void add_line(struct ql_listener *listener, const struct ql_listener_message *message,
		     size_t size)
{
	const unsigned int type = message->data.header.nlmsg_type;
	char *line = listener->lines + listener->size;
	const struct ql_listener_head *head;

	/* A process with CAP_NET_ADMIN can send to the group too. */
	if (message->sender.nl_pid || size <= NLMSG_HDRLEN || !ql_type_is_signed(type))
		return;
	head = head_of(listener, type);
	size -= NLMSG_HDRLEN;
	memcpy(line, head->text, sizeof(head->text));
	memcpy(line + head->length, message->data.text, size);
	line[head->length + size] = '\n';
	listener->size += head->length + size + 1;
}

bool ql_listener_read(struct ql_listener *listener, bool *has_more, struct ql_error *error)
{
	const int count = recvmmsg(listener->socket, listener->headers, QL_LISTENER_BATCH,
				   MSG_DONTWAIT, NULL);

	listener->size = 0;
	/* ENOBUFS tells of an overflow, which the signer has seen too. It also cuts a batch short. */
	*has_more = count == QL_LISTENER_BATCH || (count < 0 && errno != EAGAIN);
	if (count < 0 && errno != EAGAIN && errno != ENOBUFS && errno != EINTR)
		return ql_fail(error, "look for \"quicklog\" in dmesg",
			       "cannot read audit records: %m");
	for (int i = 0; i < count; i++)
		add_line(listener, &listener->messages[i], listener->headers[i].msg_len);
	return true;
}

bool ql_listener_leave(struct ql_listener *listener, struct ql_error *error)
{
	return !ioctl(listener->control, QL_RECORDER_LEAVE) ||
	       ql_fail(error, "the signer counts a fault instead", "cannot leave the signer: %m");
}
