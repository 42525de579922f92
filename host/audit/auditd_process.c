// SPDX-License-Identifier: MIT
#include "host/audit/auditd_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/rotated_name.h"
#include "common/base/system_path.h"
#include "common/format/discard_statement.h"
#include "host/audit/auditd_config.h"
#include "host/audit/netlink.h"

#define SETTLING_SECONDS 1 /* in the middle of a rotation, auditd has no log open */
#define NUMBER_SIZE 16

/* The second is that of auditd 4.1.2 and later. */
static const char *const pid_files[] = { "/run/auditd.pid", "/run/audit/auditd.pid" };

static char *proc_path(char out[PATH_MAX], const char *pid, const char *folder, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%s/%s%s", pid, folder, name);
	return ql_system_path(out, path);
}

bool ql_process_is(const char *pid, const char *name, bool *is_stopped)
{
	char path[PATH_MAX], text[4096], first_line[64];

	snprintf(first_line, sizeof(first_line), "Name:\t%s\n", name);
	if (!ql_file_read_text(proc_path(path, pid, "", "status"), text, sizeof(text)))
		return false;
	*is_stopped = strcasestr(text, "\nState:\tT");
	return strstr(text, first_line) == text && strstr(text, "\nUid:\t0\t") &&
	       !strstr(text, "\nState:\tZ");
}

static bool is_in_pid_file(const char *file, const char *name, char pid[NUMBER_SIZE],
			   bool *is_stopped, struct stat *pid_file)
{
	char path[PATH_MAX];

	ql_file_read_text(ql_system_path(path, file), pid, NUMBER_SIZE);
	pid[strspn(pid, "0123456789")] = '\0';
	return pid[0] && ql_process_is(pid, name, is_stopped) && !stat(path, pid_file);
}

/* A pid file outlasts a kill, and so does the kernel's answer, until the next record. */
static bool find_process(char pid[NUMBER_SIZE], bool *is_stopped, struct stat *pid_file)
{
	if (ql_host_records())
		return is_in_pid_file(QL_RECORDER_PID, QL_RECORDER_NAME, pid, is_stopped, pid_file);
	for (size_t i = 0; i < QL_COUNT(pid_files); i++)
		if (is_in_pid_file(pid_files[i], "auditd", pid, is_stopped, pid_file))
			return true;
	*pid_file = (struct stat){ 0 };
	snprintf(pid, NUMBER_SIZE, "%d", (int)ql_audit_ask_settings().daemon);
	return ql_process_is(pid, "auditd", is_stopped);
}

pid_t ql_auditd_pid(void)
{
	char pid[NUMBER_SIZE];
	struct stat pid_file;
	bool is_stopped;

	return find_process(pid, &is_stopped, &pid_file) ? (pid_t)strtol(pid, NULL, 10) : 0;
}

/* The log is the one regular file that auditd opens for appending. */
static enum ql_auditd_state find_open_log(struct ql_auditd_process *auditd, const char *pid)
{
	enum ql_auditd_state state = QL_AUDITD_UNKNOWN;
	char path[PATH_MAX], text[256];
	DIR *descriptors = opendir(proc_path(path, pid, "fd", ""));
	const struct dirent *entry;

	while (descriptors && state != QL_AUDITD_WRITES && (entry = readdir(descriptors))) {
		const char *flags;

		if (entry->d_name[0] == '.' ||
		    stat(proc_path(auditd->original, pid, "fd/", entry->d_name), &auditd->file))
			continue;
		state = QL_AUDITD_HAS_NO_LOG;
		ql_file_read_text(proc_path(path, pid, "fdinfo/", entry->d_name), text,
				  sizeof(text));
		flags = strstr(text, "flags:");
		if (S_ISREG(auditd->file.st_mode) &&
		    strtol(entry->d_name, NULL, 10) > STDERR_FILENO && flags &&
		    (strtoul(flags + strlen("flags:"), NULL, 8) & O_APPEND))
			state = QL_AUDITD_WRITES;
	}
	if (descriptors)
		closedir(descriptors);
	return state;
}

bool ql_has_rotated_name(const char *link, const char *log_path)
{
	const char *live = strrchr(log_path, '/'), *name;
	char path[PATH_MAX] = "";

	/* The link to a removed file ends in " (deleted)", which no rotation adds. */
	if (readlink(link, path, sizeof(path) - 1) < 0 || !(name = strrchr(path, '/')))
		return false;
	live = live ? live + 1 : log_path;
	return strcmp(name + 1, live) != 0 && ql_is_rotated_from(name + 1, live);
}

/* A rename leaves no time on a file that is still written, but it does on the folder. */
static bool is_being_rotated(const struct ql_auditd_process *auditd, const char *log_path)
{
	char folder[PATH_MAX];
	struct stat status;

	snprintf(folder, sizeof(folder), "%s", log_path);
	return ql_has_rotated_name(auditd->original, log_path) && !stat(dirname(folder), &status) &&
	       time(NULL) - status.st_mtime <= QL_ROTATION_SECONDS;
}

/* An edit of log_file looks like `mv`, except that auditd.conf is newer than auditd. */
static bool is_unreloaded(const struct ql_auditd_process *auditd, const char *log_path,
			  const struct stat *pid_file)
{
	char path[PATH_MAX];
	struct stat settings;

	return auditd->file.st_nlink && access(log_path, F_OK) && pid_file->st_ino &&
	       !stat(ql_auditd_config_path(path), &settings) &&
	       ql_milliseconds_of(settings.st_mtim) > ql_milliseconds_of(pid_file->st_mtim);
}

/* False if a rotation may have spoilt the look. */
static bool look(struct ql_auditd_process *auditd, const char *log_path)
{
	struct stat pid_file, live = { 0 }, still;
	char pid[NUMBER_SIZE];

	*auditd = (struct ql_auditd_process){ 0 };
	if (!find_process(pid, &auditd->is_stopped, &pid_file)) {
		auditd->is_stopped = false;
		return true;
	}
	auditd->pid = (pid_t)strtol(pid, NULL, 10);
	auditd->state = find_open_log(auditd, pid);
	(void)stat(log_path, &live);
	if (auditd->state != QL_AUDITD_WRITES || ql_is_same_file(&auditd->file, &live)) {
		auditd->original[0] = '\0';
		return auditd->state != QL_AUDITD_HAS_NO_LOG;
	}
	if (!is_being_rotated(auditd, log_path))
		auditd->state = is_unreloaded(auditd, log_path, &pid_file) ? QL_AUDITD_UNRELOADED :
									     QL_AUDITD_REPLACED;
	if (!stat(auditd->original, &still) && ql_is_same_file(&still, &auditd->file))
		return true;
	*auditd = (struct ql_auditd_process){ 0 };
	return false;
}

void ql_auditd_inspect(struct ql_auditd_process *auditd, const char *log_path)
{
	struct ql_patience patience = ql_patience_for(SETTLING_SECONDS);

	while (!look(auditd, log_path) && ql_patience_pause(&patience))
		continue;
}

void ql_replacement_describe(const char *log_path, const struct stat *original,
			     struct ql_error *error)
{
	const char *writer = ql_writer_name(ql_host_records());

	ql_error_set(
		error, NULL,
		"%s was replaced, moved or removed, and %s still writes to the original (inode %ju)",
		log_path, writer, (uintmax_t)original->st_ino);
	ql_error_hint(
		error,
		"do not restart %s, rotate or reboot, which can destroy the original. `quicklog collect` rescues it, and `quicklog status` says where it is",
		writer);
}

bool ql_replacement_state(const struct stat *original, struct ql_error *error)
{
	char text[QL_STATEMENT_SIZE];

	snprintf(text, sizeof(text), "op=quicklog-log-replaced dev=%02x:%02x inode=%ju nlink=%ju",
		 major(original->st_dev), minor(original->st_dev), (uintmax_t)original->st_ino,
		 (uintmax_t)original->st_nlink);
	return ql_audit_state(text, error);
}
