// SPDX-License-Identifier: MIT
#include "host/audit/facts.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/system_path.h"
#include "host/file/log_state.h"
#include "host/file/vault.h"
#include "host/store/tee_link.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4

static void read_store(struct ql_host_facts *facts, const char *folder)
{
	struct ql_cursor_store *store =
		ql_cursor_store_open(folder, QL_STORE_INSPECT, &facts->store_error);

	facts->store = QL_STORE_UNREADABLE;
	if (!store)
		return;
	facts->store = store->describe(store, &facts->enrolment, &facts->store_error);
	ql_cursor_store_locate(store, &facts->place);
	store->close(store);
	facts->is_foreign = facts->store == QL_STORE_ENROLLED &&
			    !ql_enrolment_is_ours(&facts->enrolment, &facts->store_error);
	if (facts->store == QL_STORE_ENROLLED && facts->enrolment.is_in_tee &&
	    !ql_tee_holds(&facts->enrolment.host, &facts->store_error))
		facts->lacks_tee = true;
	ql_vault_locate(folder, &facts->vault);
	facts->medium = ql_cursor_file_medium(folder);
}

/* The last audit= wins, and what follows "--" is for init. */
static bool booted_with_audit(void)
{
	char path[PATH_MAX], text[8192], *rest;
	bool on = false;

	ql_file_read_text(ql_system_path(path, "/proc/cmdline"), text, sizeof(text));
	for (const char *word = strtok_r(text, " \t\n", &rest); word && strcmp(word, "--") != 0;
	     word = strtok_r(NULL, " \t\n", &rest))
		if (strncmp(word, "audit=", strlen("audit=")) == 0)
			on = strcmp(word, "audit=1") == 0 || strcasecmp(word, "audit=on") == 0;
	return on;
}

static bool needs_signed_modules(void)
{
	char path[PATH_MAX], enforced[2], secure_boot[EFI_ATTRIBUTE_BYTES + 2] = "";

	ql_file_read_text(ql_system_path(path, "/sys/module/module/parameters/sig_enforce"),
			  enforced, sizeof(enforced));
	ql_file_read_text(ql_system_path(path, SECURE_BOOT), secure_boot, sizeof(secure_boot));
	return enforced[0] == 'Y' || secure_boot[EFI_ATTRIBUTE_BYTES] == 1;
}

/* Ubuntu's DKMS takes shim's key. That of Debian and of EPEL makes its own. */
static const char *module_key(void)
{
	static const char ubuntu[] = "/var/lib/shim-signed/mok/MOK.der";
	char path[PATH_MAX];

	return access(ql_system_path(path, ubuntu), F_OK) ? "/var/lib/dkms/mok.pub" : ubuntu;
}

static bool plugin_is_running(void)
{
	char proc[PATH_MAX];
	DIR *processes = opendir(ql_system_path(proc, "/proc"));
	const struct dirent *entry;
	bool found = false, is_stopped;

	if (!processes)
		return false;
	while (!found && (entry = readdir(processes)))
		found = ql_process_is(entry->d_name, "quicklog-plugin", &is_stopped);
	closedir(processes);
	return found;
}

static void read_export(struct ql_host_facts *facts)
{
	char path[PATH_MAX], text[QL_SEAL_MAX + 2];
	const time_t now = time(NULL);
	struct stat file;

	facts->has_export =
		ql_file_read_text(ql_system_path(path, QL_EXPORT_FILE), text, sizeof(text)) &&
		ql_seal_parse(text, strcspn(text, "\n"), &facts->exported) == QL_SEAL_WELL_FORMED;
	if (stat(path, &file) == 0 && now > file.st_mtime)
		facts->export_age = (uint64_t)(now - file.st_mtime);
}

static void count_log(void *count, struct ql_log_state *log)
{
	*(size_t *)count += ql_log_state_was_born(log);
}

/* A host whose module failed to load must not pass for one that never had a signer. */
static bool signs_only_files(const struct ql_host_facts *facts)
{
	const enum ql_signer_state signer = facts->signer.state;
	char path[PATH_MAX];

	if (facts->store == QL_STORE_ENROLLED && facts->enrolment.is_in_tee)
		return true;
	if (facts->store != QL_STORE_ENROLLED || !facts->file_logs || signer >= QL_SIGNER_DISABLED)
		return false;
	return facts->state_folder ||
	       (!facts->plugin_is_running && !facts->auditd.plugin_is_active &&
		access(ql_system_path(path, QL_EXPORT_FILE), F_OK));
}

void ql_host_facts_gather(struct ql_host_facts *facts, const char *state_folder)
{
	*facts = (struct ql_host_facts){ .state_folder = state_folder };
	read_store(facts, state_folder);
	(void)ql_log_state_each(state_folder, count_log, &facts->file_logs);
	ql_auditd_config_read(&facts->auditd);
	if (ql_control_status(&facts->signer, &facts->signer_error)) {
		facts->audit = ql_audit_ask_settings();
		facts->rules = ql_audit_ask_rules();
		ql_auditd_inspect(&facts->process, facts->auditd.log_file);
		facts->volume = ql_log_volume_measure(&facts->auditd);
	}
	facts->booted_with_audit = booted_with_audit();
	facts->needs_signed_modules = needs_signed_modules();
	facts->module_key = module_key();
	facts->plugin_is_running = plugin_is_running();
	read_export(facts);
	facts->signs_only_files = signs_only_files(facts);
}
