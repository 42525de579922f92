/* SPDX-License-Identifier: MIT */
/* The tree of a host's logs: their births, and the keys of their streams. */
#ifndef QL_HOST_FILE_TREE_H
#define QL_HOST_FILE_TREE_H

#include "host/file/log_state.h"
#include "host/file/vault.h"
#include "host/file/writer.h"

/* For enrolment. Erases an earlier enrolment's tree. state is NULL for the default, and host_root if the enrolment is in a TEE. */
bool ql_log_tree_plant(const char *state, struct ql_vault_plan *vault,
		       const struct ql_stored_enrolment *enrolment,
		       const struct ql_block *host_root, struct ql_error *error);

/* The keys of a claimed log's next stream. A new log's birth is recorded first. */
struct ql_log_keys *ql_log_state_keys(struct ql_log_state *log_state, struct ql_error *error);

/* A writer with those keys. If the files cannot be opened, no name or stream number is spent. */
struct ql_log_writer *ql_log_state_open(struct ql_log_state *log_state,
					const struct ql_log_settings *settings,
					struct ql_error *error);

#endif
