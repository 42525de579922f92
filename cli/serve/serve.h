/* SPDX-License-Identifier: MIT */
/* The host's side of a collection: seals, and sends what the collector does not have yet. */
#ifndef QL_CLI_SERVE_SERVE_H
#define QL_CLI_SERVE_SERVE_H

#include "common/base/error.h"
#include "verifier/fleet/collect/protocol.h"

bool ql_serve_read_request(int in, struct ql_request *request, struct ql_error *error);

/* log_path is NULL for the log that auditd.conf names. A failure is told to the collector too. */
bool ql_serve(const struct ql_request *request, const char *log_path, FILE *out,
	      struct ql_error *error);

#endif
