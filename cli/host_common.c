// SPDX-License-Identifier: MIT
#include "cli/host_common.h"

#include <inttypes.h>

#include "common/base/secrets.h"
#include "host/audit/audit_log.h"

#define DEFAULT_WAIT_SECONDS 30
#define LONGEST_WAIT_SECONDS 86400

struct ql_cursor_store *cli_open_store(const struct cli_call *call, enum ql_store_access access,
				       struct ql_error *error)
{
	ql_secrets_lock_all();
	return ql_cursor_store_open(cli_value(call, "state"), access, error);
}

bool cli_open_stream(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		     enum ql_signer_state state, FILE *out, struct ql_error *error)
{
	struct ql_label label;
	char id[QL_ID_TEXT_SIZE];

	if (!ql_stream_open(store, enrolment, state, &label, error))
		return false;
	if (state == QL_SIGNER_OPENING)
		fputs("quicklog: an earlier open was interrupted, so the records before this one cannot be verified\n",
		      stderr);
	fprintf(out, "opened stream %" PRIu64 " of %s:%s\n", label.stream, label.name,
		ql_id_text(id, label.id));
	return true;
}

bool cli_wait_seconds(const struct cli_call *call, uint64_t *seconds)
{
	*seconds = DEFAULT_WAIT_SECONDS;
	return cli_number(call, "wait", 0, LONGEST_WAIT_SECONDS, seconds);
}

int cli_deliver_seal(const struct cli_call *call, const struct ql_seal_text *seal, uint64_t seconds)
{
	struct ql_audit_log log;
	struct ql_error error;
	bool ok;

	ql_audit_log_init(&log, cli_value(call, "log"));
	ok = !seconds || ql_audit_log_await(&log, seal, seconds, &error);
	if (ok && seconds && log.auditd.state == QL_AUDITD_REPLACED) {
		ql_replacement_describe(log.path, &log.auditd.file, &error);
		ok = false;
	}
	/* Only now, so that whoever reads it from a pipe finds it in the log. */
	puts(seal->text);
	return ok ? CLI_EXIT_OK : cli_fail(&error);
}
