/* SPDX-License-Identifier: MIT */
/* A file log as the sink of standard input. */
#ifndef QL_HOST_FILE_PIPE_H
#define QL_HOST_FILE_PIPE_H

#include "host/feed/feed.h"
#include "host/file/shared.h"

/* warn hears of a tick or a seal that has to wait. The caller opens and closes the log. */
bool ql_shared_log_feed(struct ql_shared_log *log, const struct ql_feed_options *options,
			void (*warn)(const struct ql_error *error), struct ql_error *error);

#endif
