/* SPDX-License-Identifier: MIT */
/*
 * One stream of a public log that the signer writes itself. Records are signed first and written
 * then, by another thread, so a rotation shows only afterwards, and is told of in the next seal.
 */
#ifndef QL_HOST_PUBLIC_PIPED_LOG_H
#define QL_HOST_PUBLIC_PIPED_LOG_H

#include "host/public/batcher.h"

struct ql_piped_log {
	struct ql_batcher batcher;
	struct ql_output file;
};

/* Call ql_piped_log_close() whatever this returns. Later calls leave their reasons in error. */
bool ql_piped_log_open(struct ql_piped_log *piped, const struct ql_sign_options *options,
		       struct ql_error *error);
/* Goes on in the file that has the log's name now. */
bool ql_piped_log_follow(struct ql_piped_log *piped);
/* As ql_batcher_finish(). */
bool ql_piped_log_close(struct ql_piped_log *piped, bool ok);

#endif
