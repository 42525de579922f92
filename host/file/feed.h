/* SPDX-License-Identifier: MIT */
/* Feeds standard input to a log until it ends or a signal comes, and tends the log meanwhile. */
#ifndef QL_HOST_FILE_FEED_H
#define QL_HOST_FILE_FEED_H

#include "host/file/shared.h"

struct ql_feed_options {
	bool confirms; /* writes "OK" to standard output at the start, and for each line */
	uint64_t linger_ms; /* after a first signal, the longest wait for the input to end */
	void (*warn)(const struct ql_error *error); /* of a tick or a seal that has to wait */
};

/* Makes SIGTERM and SIGINT wait for ql_feed(). Call it before a stream is opened. */
void ql_feed_hold_signals(void);

/* The caller opens and closes the log. */
bool ql_feed(struct ql_shared_log *log, const struct ql_feed_options *options,
	     struct ql_error *error);

#endif
