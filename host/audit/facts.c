// SPDX-License-Identifier: MIT
#include "host/audit/facts.h"

#include <dirent.h>
#include <libaudit.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/file.h"
#include "common/base/system_path.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EFI_ATTRIBUTE_BYTES 4
#define REPLY_MS 2000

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
	facts->medium = ql_cursor_file_medium(folder);
}

static bool await_settings(int fd, struct audit_reply *reply)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };

	while (poll(&ready, 1, REPLY_MS) > 0 &&
	       audit_get_reply(fd, reply, GET_REPLY_NONBLOCKING, 0) > 0)
		if (reply->type == AUDIT_GET)
			return true;
	return false;
}

static void ask_kernel(struct ql_audit_settings *settings)
{
	struct audit_reply reply;
	int fd = audit_open();

	if (fd < 0)
		return;
	if (audit_request_status(fd) > 0 && await_settings(fd, &reply))
		*settings = (struct ql_audit_settings){
			.known = true,
			.enabled = reply.status->enabled != 0,
			.has_daemon = reply.status->pid != 0,
			.rate_limit = reply.status->rate_limit,
			.backlog_limit = reply.status->backlog_limit,
		};
	audit_close(fd);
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

static bool is_plugin(const char *proc, const char *process)
{
	char folder[PATH_MAX], path[PATH_MAX], text[4096];

	return ql_path_join(folder, proc, process) && ql_path_join(path, folder, "status") &&
	       ql_file_read_text(path, text, sizeof(text)) &&
	       strstr(text, "Name:\tquicklog-plugin\n") == text && strstr(text, "\nUid:\t0\t") &&
	       !strstr(text, "\nState:\tZ");
}

static bool plugin_is_running(void)
{
	char proc[PATH_MAX];
	DIR *processes = opendir(ql_system_path(proc, "/proc"));
	const struct dirent *entry;
	bool found = false;

	if (!processes)
		return false;
	while (!found && (entry = readdir(processes)))
		found = is_plugin(proc, entry->d_name);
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

void ql_host_facts_gather(struct ql_host_facts *facts, const char *state_folder)
{
	*facts = (struct ql_host_facts){ 0 };
	if (ql_control_status(&facts->signer, &facts->signer_error) && ql_system_is_live())
		ask_kernel(&facts->audit);
	read_store(facts, state_folder);
	ql_auditd_config_read(&facts->auditd);
	facts->booted_with_audit = booted_with_audit();
	facts->needs_signed_modules = needs_signed_modules();
	facts->plugin_is_running = plugin_is_running();
	read_export(facts);
}
