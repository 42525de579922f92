/* SPDX-License-Identifier: MIT */
/* A log's stream whose pieces are the leaves of a random root, wrapped for the auditor. */
#ifndef QL_HOST_FILE_TREE_KEYS_H
#define QL_HOST_FILE_TREE_KEYS_H

#include "common/format/file/chain.h"
#include "host/store/cursor_store.h"

/* Spends the store's next stream number. The caller wipes the traces. */
struct ql_log_keys *ql_tree_keys_open(struct ql_cursor_store *store,
				      const struct ql_stored_enrolment *enrolment,
				      struct ql_error *error);

#endif
