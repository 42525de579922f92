// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/utsname.h>

#include "cli/host_common.h"
#include "host/enrol.h"
#include "host/key_file.h"

static bool may_enrol(const struct cli_call *call, struct ql_cursor_store *store,
		      struct ql_error *error)
{
	struct ql_enrolment old;
	enum ql_store_content content = store->describe(store, &old, error);
	char id[QL_ID_TEXT_SIZE];

	if (content == QL_STORE_EMPTY || cli_flag(call, "force"))
		return true;
	if (content == QL_STORE_UNREADABLE || !ql_enrolment_is_ours(&old, error))
		return false;
	return ql_fail(
		error,
		"`quicklog status` shows its line again. To replace it, add --force, and keep both lines in the hosts file",
		"this host is already enrolled, as %s:%s", old.host.name,
		ql_id_text(id, old.host.id));
}

/* Stream 0 must start now: an older root may have been read by anyone who was root. */
static bool restart_stream(struct ql_error *error)
{
	struct ql_signer_status signer;
	struct ql_seal_text seal;

	/* A host may enrol before it has a signer: run() warns of that. */
	if (!ql_control_status(&signer, error))
		return true;
	return signer.state == QL_SIGNER_OPEN ? ql_control_close(&seal, error) :
						ql_control_discard(error);
}

static bool signs_open_stream(struct ql_cursor_store *store)
{
	char id[QL_ID_TEXT_SIZE], host[QL_STATUS_WORD_SIZE];
	struct ql_signer_status signer;
	struct ql_enrolment old;
	struct ql_error unused;

	if (store->describe(store, &old, &unused) != QL_STORE_ENROLLED ||
	    !ql_control_status(&signer, &unused) || signer.state != QL_SIGNER_OPEN)
		return false;
	snprintf(host, sizeof(host), "%s:%s", old.host.name, ql_id_text(id, old.host.id));
	return strcmp(host, signer.host) == 0;
}

/* Sets *for_kernel if the enrolment that is replaced turns out to be the kernel's. */
static bool enrol(const struct cli_call *call, const char *name,
		  const struct ql_public_key *auditor, bool *for_kernel, struct ql_error *error)
{
	struct ql_cursor_store *store = cli_open_store(call, QL_STORE_CREATE, error);
	struct ql_enrolment enrolment;
	char line[QL_HOSTS_LINE_SIZE];
	bool ok;

	if (!store)
		return false;
	*for_kernel = *for_kernel || signs_open_stream(store);
	ok = may_enrol(call, store, error) && (!*for_kernel || restart_stream(error)) &&
	     ql_enrol(store, name, auditor, &enrolment, error);
	store->close(store);
	if (ok)
		puts(ql_hosts_line_format(line, &enrolment.host));
	return ok;
}

static void say_what_is_next(bool for_kernel)
{
	struct ql_signer_status signer;
	struct ql_error no_signer;

	fflush(stdout);
	if (!for_kernel)
		fputs("Enrolled. Add that line to the auditor's hosts file. The kernel's stream was left alone.\n",
		      stderr);
	else if (ql_control_status(&signer, &no_signer))
		fputs("Enrolled. Add that line to the auditor's hosts file. Protection begins with `quicklog open`.\n",
		      stderr);
	else
		ql_error_print(stderr, "quicklog: enrolled, but nothing is signed yet", &no_signer);
}

static int run(const struct cli_call *call)
{
	bool for_kernel =
		cli_flag(call, "kernel") || ql_state_folder_is_default(cli_value(call, "state"));
	const char *name = cli_value(call, "name");
	struct ql_signer_status signer;
	struct ql_public_key auditor;
	struct utsname system = { 0 };
	struct ql_error error;

	if (!name) {
		uname(&system);
		name = system.nodename;
	}
	if (!ql_name_is_valid(name, strlen(name)))
		return cli_usage_error(
			call,
			"'%s' cannot name a host: give --name with 1 to 64 of A-Z a-z 0-9 . _ -",
			name);
	if (!ql_public_key_load(call->operands[0], &auditor, &error) ||
	    !ql_auditor_key_check(&auditor, &error))
		return cli_fail(&error);
	if (for_kernel && !ql_control_status(&signer, &error) &&
	    signer.state == QL_SIGNER_FORBIDDEN)
		return cli_fail(&error);
	if (!enrol(call, name, &auditor, &for_kernel, &error))
		return cli_fail(&error);
	say_what_is_next(for_kernel);
	return CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	{ "name", "NAME", .help = "this host's name in the hosts file (default: its host name)" },
	{ "force", .help = "replace an earlier enrolment" },
	CLI_OPTION_STATE,
	{ "kernel", .help = "with --state: the kernel's streams will be opened from DIR" },
	{ 0 },
};

const struct cli_command cli_enroll = {
	.name = "enroll",
	.summary = "enrol this host, and print its line for the hosts file",
	.operands = "AUDITOR.pub",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Makes this host's keys from the auditor's public key, and prints one public line.\n"
		"Add it to the auditor's hosts file while the host is still trusted.\n"
		"Closes an open stream, or discards an unopened one: run `quicklog open` next.\n"
		"With a --state folder of your own it needs no root, and leaves the kernel alone.\n",
	.options = options,
	.examples =
		"  quicklog enroll auditor.pub\n"
		"  ssh root@web01 quicklog enroll --name web01 /dev/stdin < auditor.pub >> hosts\n",
	.run = run,
};
