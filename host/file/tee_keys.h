/* SPDX-License-Identifier: MIT */
/* A log's stream whose keys never leave the trusted application, which signs and seals with them. */
#ifndef QL_HOST_FILE_TEE_KEYS_H
#define QL_HOST_FILE_TEE_KEYS_H

#include "common/format/file/chain.h"
#include "host/store/cursor_store.h"

/* Spends the log's next stream number in the TEE. log is an escaped name. */
struct ql_log_keys *ql_tee_keys_open(const struct ql_stored_enrolment *enrolment, const char *log,
				     struct ql_error *error);

#endif
