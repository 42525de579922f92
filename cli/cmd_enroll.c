// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/utsname.h>

#include "cli/host_common.h"
#include "common/core/secret.h"
#include "common/format/key_file.h"
#include "host/audit/enrol.h"
#include "host/store/tee_link.h"

struct job {
	const struct cli_call *call;
	const char *name;
	struct ql_public_key auditor;
	bool for_kernel;
	bool in_tee;
	bool is_done; /* the host was enrolled as asked already */
	struct ql_store_move move;
	struct ql_vault_plan vault;
	struct ql_store_place place; /* before the enrolment, then after it */
	struct ql_stored_enrolment old; /* as far as it could be read */
	struct ql_stored_enrolment enrolment;
};

static bool signs_open_stream(const struct ql_host *host)
{
	char id[QL_ID_TEXT_SIZE], label[QL_STATUS_WORD_SIZE];
	struct ql_signer_status signer;
	struct ql_error unused;

	snprintf(label, sizeof(label), "%s:%s", host->name, ql_id_text(id, host->id));
	return ql_control_status(&signer, &unused) && signer.state == QL_SIGNER_OPEN &&
	       strcmp(label, signer.host) == 0;
}

/* Whether the enrolment is the one that this call would make. A host may have been renamed since. */
static bool is_as_asked(struct job *job, struct ql_cursor_store *store, const struct ql_host *old)
{
	const char *name = cli_value(job->call, "name"),
		   *device = cli_value(job->call, "tpm-device");
	uint8_t auditor_id[QL_ID_BYTES];

	ql_key_id(&job->auditor, auditor_id);
	ql_cursor_store_locate(store, &job->place);
	return memcmp(old->auditor_id, auditor_id, sizeof(auditor_id)) == 0 &&
	       (!name || strcmp(name, old->name) == 0) &&
	       (!device || strcmp(device, job->place.device) == 0) &&
	       job->in_tee == job->old.is_in_tee &&
	       !cli_flag(job->call, job->place.is_tpm ? "no-tpm" : "tpm");
}

/* Also notes if the enrolment that is to be replaced turns out to be the kernel's. */
static bool may_enrol(struct job *job, struct ql_cursor_store *store, struct ql_error *error)
{
	struct ql_stored_enrolment old = { 0 };
	enum ql_store_content content = store->describe(store, &old, error);
	char id[QL_ID_TEXT_SIZE];

	job->old = old;
	/* Keys leave the TEE only when --no-tee says so. */
	job->in_tee =
		cli_flag(job->call, "tee") || (old.is_in_tee && !cli_flag(job->call, "no-tee"));
	if (!job->for_kernel && old.host.name[0])
		job->for_kernel = signs_open_stream(&old.host);
	if (content == QL_STORE_EMPTY || cli_flag(job->call, "force"))
		return true;
	if (content == QL_STORE_UNREADABLE || !ql_enrolment_is_ours(&old, error))
		return false;
	job->enrolment = old;
	job->is_done = is_as_asked(job, store, &old.host);
	return job->is_done ||
	       ql_fail(error,
		       "`quicklog status` shows its line again. To replace it, add --force, and keep both lines in the hosts file",
		       "this host is already enrolled, as %s:%s, with another key, name, TPM or TEE",
		       old.host.name, ql_id_text(id, old.host.id));
}

/* The kernel's signer needs its leaf in normal memory, where the TEE gives out none. */
static bool may_use_tee(struct job *job, struct ql_error *error)
{
	struct ql_signer_status signer;

	if (cli_flag(job->call, "tpm") || cli_value(job->call, "tpm-device"))
		return ql_fail(error, "choose one. To leave the TEE, add --no-tee",
			       "the keys cannot be in both the TEE and a TPM");
	if (job->for_kernel && (job->place.is_tpm || ql_control_status(&signer, error)))
		return ql_fail(error, "give the file logs a --state folder of their own",
			       "this folder serves the kernel's signer, which cannot use the TEE");
	job->for_kernel = false;
	return true;
}

/* A cursor leaves the TPM only when --no-tpm says so. */
static bool choose_place(struct job *job, struct ql_cursor_store *store, struct ql_error *error)
{
	const char *device = cli_value(job->call, "tpm-device");

	ql_cursor_store_locate(store, &job->place);
	if (job->in_tee && !may_use_tee(job, error))
		return false;
	if (!device && !job->in_tee && !cli_flag(job->call, "no-tpm") &&
	    (job->place.is_tpm || cli_flag(job->call, "tpm")))
		device = job->place.device[0] ? job->place.device : QL_TPM_DEVICE;
	job->move.device = device;
	if (!device && !job->place.is_tpm && cli_value(job->call, "tpm-owner-auth"))
		return ql_fail(error, "add --tpm", "--tpm-owner-auth is of no use without a TPM");
	job->vault.move = job->move;
	return ql_cursor_store_plan(store, &job->move, error) &&
	       ql_vault_plan(&job->vault, cli_value(job->call, "state"), error);
}

/* Stream 0 must start now: an older root may have been read by anyone who was root. */
static bool restart_stream(struct ql_error *error)
{
	struct ql_signer_status signer;
	struct ql_seal_text seal;

	/* A host may enrol before it has a signer: report() warns of that. */
	if (!ql_control_status(&signer, error))
		return true;
	return signer.state == QL_SIGNER_OPEN ? ql_control_close(&seal, error) :
						ql_control_discard(error);
}

static bool enrol(struct job *job, struct ql_error *error)
{
	struct ql_cursor_store *store = cli_open_store(job->call, QL_STORE_CREATE, error);
	bool ok;

	if (!store)
		return false;
	ok = may_enrol(job, store, error);
	if (ok && !job->is_done)
		ok = choose_place(job, store, error) &&
		     (!job->for_kernel || restart_stream(error)) &&
		     ql_enrol(store, &job->vault, cli_value(job->call, "state"), job->name,
			      &job->auditor, job->in_tee, &job->enrolment, error);
	ql_cursor_store_locate(store, &job->place);
	ql_vault_plan_end(&job->vault);
	store->close(store);
	return ok;
}

static void report(const struct job *job)
{
	struct ql_signer_status signer;
	char line[QL_HOSTS_LINE_SIZE];
	struct ql_error no_signer, leftover;

	puts(ql_hosts_line_format(line, &job->enrolment.host));
	fflush(stdout);
	if (job->is_done) {
		fputs("Already enrolled with this key. Nothing was changed.\n", stderr);
		return;
	}
	if (job->move.has_leftover)
		ql_error_print(stderr, "quicklog: the old enrolment's NV indices remain",
			       &job->move.leftover);
	if (job->vault.move.has_leftover)
		ql_error_print(stderr, "quicklog: the NV indices of the old file logs remain",
			       &job->vault.move.leftover);
	if (job->old.is_in_tee && !ql_tee_forget(&job->old.host, &leftover))
		ql_error_print(stderr, "quicklog: the old enrolment may remain in the TEE",
			       &leftover);
	if (job->in_tee)
		fputs("The keys of this folder's file logs are in the TEE.\n", stderr);
	if (job->place.is_tpm)
		fputs("The cursor for the kernel's streams is in the TPM, and so is the key to those of file logs.\n",
		      stderr);
	if (!job->for_kernel)
		fputs("Enrolled. Add that line to the auditor's hosts file. The kernel's stream was left alone.\n",
		      stderr);
	else if (ql_control_status(&signer, &no_signer))
		fputs("Enrolled. Add that line to the auditor's hosts file. Protection begins with `quicklog open`.\n",
		      stderr);
	else
		ql_error_print(stderr, "quicklog: enrolled, but nothing is signed yet", &no_signer);
}

static bool prepare(struct job *job, struct ql_error *error)
{
	const char *password = cli_value(job->call, "tpm-owner-auth");
	struct ql_signer_status signer;

	job->for_kernel = cli_flag(job->call, "kernel") ||
			  ql_state_folder_is_default(cli_value(job->call, "state"));
	return ql_public_key_load(job->call->operands[0], &job->auditor, error) &&
	       ql_auditor_key_check(&job->auditor, error) &&
	       (!password || ql_tpm_password_load(password, &job->move.owner, error)) &&
	       (!job->for_kernel || ql_control_status(&signer, error) ||
		signer.state != QL_SIGNER_FORBIDDEN);
}

static int run(const struct cli_call *call)
{
	struct job job = { .call = call, .name = cli_value(call, "name") };
	struct utsname system = { 0 };
	struct ql_error error;
	bool ok;

	if (!job.name) {
		uname(&system);
		job.name = system.nodename;
	}
	if (!ql_name_is_valid(job.name, strlen(job.name)))
		return cli_usage_error(
			call,
			"'%s' cannot name a host: give --name with 1 to 64 of A-Z a-z 0-9 . _ -",
			job.name);
	if (cli_flag(call, "no-tpm") && (cli_flag(call, "tpm") || cli_value(call, "tpm-device")))
		return cli_usage_error(call, "--no-tpm excludes --tpm and --tpm-device");
	if (cli_flag(call, "no-tee") && cli_flag(call, "tee"))
		return cli_usage_error(call, "--no-tee excludes --tee");
	ok = prepare(&job, &error) && enrol(&job, &error);
	ql_wipe(&job.move.owner, sizeof(job.move.owner));
	ql_wipe(&job.vault.move.owner, sizeof(job.vault.move.owner));
	if (!ok)
		return cli_fail(&error);
	report(&job);
	return CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	{ "name", "NAME", .help = "this host's name in the hosts file (default: its host name)" },
	{ "force", .help = "replace an earlier enrolment" },
	{ "tpm", .help = "keep the cursor in the TPM, and not on the disk" },
	{ "tpm-device", "PATH", .help = "the same, in this TPM (default " QL_TPM_DEVICE ")" },
	{ "tpm-owner-auth", "FILE",
	  .help = "a file with the TPM owner's password, if there is one" },
	{ "no-tpm", .help = "with --force: move from the TPM back to the disk" },
	{ "tee", .help = "for file logs: make and keep all keys inside OP-TEE" },
	{ "no-tee", .help = "with --force: enrol outside the TEE again" },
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
		"If it is enrolled with that key already, prints the same line, and changes nothing.\n"
		"Closes an open stream, or discards an unopened one: run `quicklog open` next.\n"
		"With a --state folder of your own it needs no root, and leaves the kernel alone.\n",
	.options = options,
	.examples =
		"  quicklog enroll auditor.pub\n"
		"  quicklog enroll --tpm auditor.pub\n"
		"  ssh root@web01 quicklog enroll --name web01 /dev/stdin < auditor.pub >> hosts\n",
	.run = run,
};
