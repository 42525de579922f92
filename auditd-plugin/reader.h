/* SPDX-License-Identifier: MIT */
/* Picks the seals out of what auditd sends. It does no I/O but reading, so auditd never waits. */
#ifndef QL_PLUGIN_READER_H
#define QL_PLUGIN_READER_H

#include <sys/types.h>

#include "auditd-plugin/queue.h"

#define READER_BYTES 65536

struct reader {
	char buffer[READER_BYTES];
	size_t used;
	bool in_long_line;
};

/* One read(2), whose result it returns. Adds a struct ql_seal_text to seals for each seal. */
ssize_t reader_read(struct reader *reader, int fd, struct queue *seals);

#endif
