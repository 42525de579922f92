// SPDX-License-Identifier: MIT
/*
 * The problems of auditd: whether it writes the log just now, and which of its settings will make it
 * discard records. Only `single` and `halt` never do, because they end auditd, and the kernel counts.
 */
#include <inttypes.h>
#include <string.h>

#include "host/audit/diagnosis.h"

#define SHORT_REACH_SECONDS 3600
#define HINT_REACH "raise max_log_file or num_logs in "

/* Each list starts and ends with a space. */
static const char *const harmful_actions[QL_AUDITD_TROUBLES] = {
	/* While another file fills the disk, `rotate` deletes one log after the other. */
	[QL_ON_SPACE_LEFT] = " suspend exec rotate ",
	[QL_ON_ADMIN_SPACE_LEFT] = " suspend exec rotate ",
	[QL_ON_DISK_FULL] = " suspend exec rotate ignore syslog ",
	/* With the others, auditd writes again as soon as the disk does. */
	[QL_ON_DISK_ERROR] = " suspend exec ",
	[QL_ON_MAX_LOG_FILE] = " suspend exec ",
	[QL_ON_OVERFLOW] = " single halt ",
};

static bool is_harmful(const struct ql_auditd_config *auditd, enum ql_auditd_trouble trouble)
{
	char word[sizeof(auditd->actions[trouble].word) + 2];

	snprintf(word, sizeof(word), " %s ", auditd->actions[trouble].word);
	return strstr(harmful_actions[trouble], word);
}

static void check_actions(const struct ql_auditd_config *auditd, struct ql_diagnosis *out)
{
	char list[QL_AUDITD_TROUBLES * 64] = "";
	int used = 0;

	for (enum ql_auditd_trouble trouble = 0; trouble < QL_ON_OVERFLOW; trouble++)
		if (is_harmful(auditd, trouble))
			used += snprintf(list + used, sizeof(list) - (size_t)used, "%s%s = %s",
					 used ? ", " : "", auditd->actions[trouble].setting,
					 auditd->actions[trouble].word);
	if (used)
		ql_error_set(
			ql_diagnosis_warning(out, "disk-full-action"),
			"give the log a file system of its own. To stop the host rather than lose records, set admin_space_left_action and disk_full_action to single or halt in " QL_AUDITD_CONFIG
			". Set the others to syslog, and max_log_file_action to keep_logs",
			"auditd will discard records, which makes the log incomplete, under %s",
			list);
	if (auditd->plugin_is_active && is_harmful(auditd, QL_ON_OVERFLOW))
		ql_error_set(
			ql_diagnosis_warning(out, "overflow-action"),
			"set active = no in quicklog.conf, and use quicklog-export.service",
			"with overflow_action = %s, a burst that fills the plugin's queue stops this host",
			auditd->actions[QL_ON_OVERFLOW].word);
}

static const char *writer(const struct ql_host_facts *facts)
{
	return ql_writer_name(facts->auditd.is_recorder);
}

static void check_process(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	const struct ql_auditd_process *process = &facts->process;
	struct ql_error *text;

	if (process->is_stopped) {
		text = ql_diagnosis_error(out, "auditd-stopped");
		ql_error_set(text, NULL, "%s is stopped by a signal, so no record is written",
			     writer(facts));
		ql_error_hint(text, "find out who did that, and run `kill -CONT %d`", process->pid);
	}
	if (process->state == QL_AUDITD_REPLACED) {
		text = ql_diagnosis_error(out, "log-replaced");
		ql_replacement_describe(facts->auditd.log_file, &process->file, text);
		ql_error_hint(
			text,
			"do not restart %s, rotate or reboot, which can destroy the original. It is still at %.200s: run `quicklog collect`, which rescues it, or copy it off this host",
			writer(facts), process->original);
	} else if (process->state == QL_AUDITD_UNRELOADED) {
		text = ql_diagnosis_error(out, "log-file-changed");
		ql_error_set(text, NULL, "log_file names %s, but %s still writes to another file",
			     facts->auditd.log_file, writer(facts));
		ql_error_hint(text, "collect the log, and then run `kill -HUP %d`", process->pid);
	} else if (process->state == QL_AUDITD_HAS_NO_LOG && facts->auditd.writes_logs &&
		   !facts->auditd.is_recorder) {
		text = ql_diagnosis_error(out, "auditd-suspended");
		ql_error_set(text, NULL, "auditd has suspended logging, and discards every record");
		ql_error_hint(
			text,
			"its messages in syslog say why; the log's disk has %" PRIu64
			" MiB free. Make room, and then run `kill -USR2 %d`: it does not resume by itself",
			facts->volume.free_mib, process->pid);
	}
}

static void check_volume(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	const struct ql_log_volume *volume = &facts->volume;

	if (volume->is_full)
		ql_error_set(ql_diagnosis_error(out, "log-disk-full"), "make room on it",
			     "the disk that holds %s is full", facts->auditd.log_file);
	else if (volume->is_low)
		ql_error_set(ql_diagnosis_warning(out, "log-disk-low"), "make room on it",
			     "the disk that holds %s has %" PRIu64
			     " MiB free, which is under space_left",
			     facts->auditd.log_file, volume->free_mib);
	/* Before the first rotation, the rate may be that of a boot. */
	if (volume->has_rotated && volume->reach && volume->reach < SHORT_REACH_SECONDS)
		ql_error_set(ql_diagnosis_warning(out, "short-reach"),
			     facts->auditd.is_recorder ? HINT_REACH QL_RECORD_CONFIG :
							 HINT_REACH QL_AUDITD_CONFIG,
			     "at the present rate %s deletes a record after %" PRIu64
			     " s, and one that was not collected by then is missing",
			     writer(facts), volume->reach);
}

void ql_diagnose_auditd(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	check_process(facts, out);
	if (!facts->auditd.found)
		return;
	if (!facts->auditd.writes_logs) {
		ql_error_set(
			ql_diagnosis_error(out, "no-log"),
			"set write_logs = yes in " QL_AUDITD_CONFIG ", and send auditd a HUP",
			"auditd writes no log on this host, so no record is kept and no seal exported");
		return;
	}
	check_volume(facts, out);
	if (!facts->auditd.is_recorder)
		check_actions(&facts->auditd, out);
}
