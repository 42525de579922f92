/* SPDX-License-Identifier: MIT */
/* A log's keys, from the host's copy of a keystream, which is burnt as it is used. */
#ifndef QL_HOST_FILE_KEYSTREAM_H
#define QL_HOST_FILE_KEYSTREAM_H

#include "common/format/file/chain.h"

#define QL_RATCHET_DEFAULT 64U
#define QL_RATCHET_MAX QL_SEGMENT_MAX
#define QL_READ_AHEAD_MAX 32768U /* pieces */

/* For trouble that stops nothing yet, such as a keystream that runs low. */
typedef void ql_warn_fn(const struct ql_error *warning);

/*
 * Opens the next stream, and locks the file until the keys are closed. log is the escaped name of
 * the log at log_path. ratchet is from 1 to QL_RATCHET_MAX. warn may be NULL.
 */
struct ql_log_keys *ql_keystream_open(const char *path, const char *log, const char *log_path,
				      uint32_t ratchet, ql_warn_fn *warn, struct ql_error *error);

#endif
