/* SPDX-License-Identifier: MIT */
/* What the commands that run on the audited host share. */
#ifndef QL_CLI_HOST_COMMON_H
#define QL_CLI_HOST_COMMON_H

#include "cli/command.h"
#include "host/audit/stream.h"

#define CLI_OPTION_STATE                                                               \
	{                                                                              \
		"state", "DIR", .help = "the state folder (default /var/lib/quicklog)" \
	}
#define CLI_OPTION_WAIT                                                                     \
	{                                                                                   \
		"wait", "SECONDS",                                                          \
			.help = "how long to wait for auditd (default 30; 0: do not check)" \
	}
#define CLI_OPTION_LOG                                                               \
	{                                                                            \
		"log", "FILE", .help = "auditd's log (default: as auditd.conf says)" \
	}

/* The store that --state names. Locks the process's memory first. NULL on failure. */
struct ql_cursor_store *cli_open_store(const struct cli_call *call, enum ql_store_access access,
				       struct ql_error *error);

/* Opens a stream, and says so on out. */
bool cli_open_stream(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		     enum ql_signer_state state, FILE *out, struct ql_error *error);

/* --wait. Prints a usage error if it returns false. */
bool cli_wait_seconds(const struct cli_call *call, uint64_t *seconds);

/* Prints the seal, and waits until the audit log holds it. Returns the exit status. */
int cli_deliver_seal(const struct cli_call *call, const struct ql_seal_text *seal,
		     uint64_t seconds);

#endif
