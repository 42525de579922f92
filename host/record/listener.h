/* SPDX-License-Identifier: MIT */
/*
 * Audit's multicast group, as lines in auditd's RAW format. The kernel's signer counts a fault for
 * whatever a listener misses, unless that says at its end that it has written all that it read.
 */
#ifndef QL_HOST_RECORD_LISTENER_H
#define QL_HOST_RECORD_LISTENER_H

#include <linux/netlink.h>
#include <sys/socket.h>

#include "common/base/error.h"
#include "common/core/record.h"

#define QL_LISTENER_BATCH 64
#define QL_LISTENER_TYPES 3000 /* no higher one is signed */
#define QL_LISTENER_HEAD_MAX 64 /* "type=NAME msg=" */
#define QL_LISTENER_TEXT_MAX (QL_RECORD_MAX + QL_TRAILER_MAX)

struct ql_listener {
	int socket;
	int control;
	struct mmsghdr headers[QL_LISTENER_BATCH];
	struct ql_listener_message {
		struct iovec room;
		struct sockaddr_nl sender;
		struct {
			struct nlmsghdr header;
			char text[QL_LISTENER_TEXT_MAX];
		} data;
	} messages[QL_LISTENER_BATCH];
	struct ql_listener_head {
		char text[QL_LISTENER_HEAD_MAX];
		size_t length; /* 0 until the type is first seen */
	} heads[QL_LISTENER_TYPES];

	char lines[QL_LISTENER_BATCH * (QL_LISTENER_HEAD_MAX + QL_LISTENER_TEXT_MAX + 1)];
	size_t size;
};

/* The listener must be all zero. This needs CAP_AUDIT_READ and CAP_AUDIT_CONTROL, and no later call does. */
bool ql_listener_attach(struct ql_listener *listener, struct ql_error *error);

/* Replaces the lines with those of waiting records, and never waits. *has_more unless it took all. */
bool ql_listener_read(struct ql_listener *listener, bool *has_more, struct ql_error *error);

/* Only once each line that was read is on the disk. */
bool ql_listener_leave(struct ql_listener *listener, struct ql_error *error);

#endif
