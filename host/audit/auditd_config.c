// SPDX-License-Identifier: MIT
#include "host/audit/auditd_config.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/system_path.h"

#define LAST_BLOCKS 5
#define VALUE_SIZE 512 /* longer than any line that auditd accepts */

/* The last "key = value" in the file, or fallback. Returns value. */
static char *setting(const char *path, const char *key, const char *fallback,
		     char value[VALUE_SIZE])
{
	FILE *file = fopen(path, "re");
	char line[VALUE_SIZE];

	snprintf(value, VALUE_SIZE, "%s", fallback);
	while (file && fgets(line, sizeof(line), file)) {
		char *rest;
		const char *name = strtok_r(line, " \t=", &rest);
		const char *word = name ? strtok_r(NULL, " \t\r\n", &rest) : NULL;

		if (word && strcmp(word, "=") == 0)
			word = strtok_r(NULL, " \t\r\n", &rest);
		if (word && strcasecmp(name, key) == 0)
			snprintf(value, VALUE_SIZE, "%s", word);
	}
	if (file)
		fclose(file);
	return value;
}

static bool is_yes(const char *path, const char *key, const char *fallback)
{
	char value[VALUE_SIZE];

	return strcasecmp(setting(path, key, fallback, value), "yes") == 0;
}

static void read_actions(const char *path, struct ql_auditd_action *actions)
{
	static const struct ql_auditd_action defaults[QL_AUDITD_TROUBLES] = {
		[QL_ON_SPACE_LEFT] = { "space_left_action", "ignore" },
		[QL_ON_ADMIN_SPACE_LEFT] = { "admin_space_left_action", "ignore" },
		[QL_ON_DISK_FULL] = { "disk_full_action", "ignore" },
		[QL_ON_DISK_ERROR] = { "disk_error_action", "syslog" },
		[QL_ON_MAX_LOG_FILE] = { "max_log_file_action", "ignore" },
		[QL_ON_OVERFLOW] = { "overflow_action", "syslog" },
	};
	char value[VALUE_SIZE];

	for (size_t i = 0; i < QL_AUDITD_TROUBLES; i++) {
		actions[i].setting = defaults[i].setting;
		setting(path, defaults[i].setting, defaults[i].word, value);
		for (size_t at = 0; value[at] && at < sizeof(actions[i].word) - 1; at++)
			actions[i].word[at] = (char)tolower((unsigned char)value[at]);
	}
}

static uint32_t number(const char *path, const char *key, const char *fallback,
		       char value[VALUE_SIZE])
{
	return (uint32_t)strtoul(setting(path, key, fallback, value), NULL, 10);
}

bool ql_auditd_disk_is_full(const struct statfs *disk)
{
	/* A file system without a size, such as ramfs, reports no blocks at all. */
	return disk->f_blocks && disk->f_bavail < LAST_BLOCKS;
}

void ql_auditd_config_read_daemon(struct ql_auditd_config *config)
{
	char path[PATH_MAX], folder[PATH_MAX], value[VALUE_SIZE];

	*config = (struct ql_auditd_config){ 0 };
	config->found = access(ql_system_path(path, QL_AUDITD_CONFIG), R_OK) == 0;
	config->writes_logs = is_yes(path, "write_logs", "yes");
	ql_system_path(config->log_file,
		       setting(path, "log_file", "/var/log/audit/audit.log", value));
	config->logs_remote_events = setting(path, "tcp_listen_port", "", value)[0];
	config->hides_remote_events =
		config->logs_remote_events && !is_yes(path, "distribute_network", "no");
	read_actions(path, config->actions);
	config->space_left.amount = number(path, "space_left", "0", value);
	config->space_left.is_percentage = strchr(value, '%');
	config->max_log_file = number(path, "max_log_file", "0", value);
	config->num_logs = number(path, "num_logs", "0", value);
	ql_system_path(folder, setting(path, "plugin_dir", "/etc/audit/plugins.d", value));
	config->plugin_is_active =
		ql_path_join(path, folder, "quicklog.conf") && is_yes(path, "active", "no");
}

bool ql_host_records(void)
{
	char path[PATH_MAX];

	return access(ql_system_path(path, QL_RECORD_CONFIG), F_OK) == 0;
}

const char *ql_writer_name(bool is_recorder)
{
	return is_recorder ? "`quicklog record`" : "auditd";
}

char *ql_auditd_config_path(char out[PATH_MAX])
{
	return ql_system_path(out, ql_host_records() ? QL_RECORD_CONFIG : QL_AUDITD_CONFIG);
}

void ql_auditd_config_read(struct ql_auditd_config *config)
{
	char path[PATH_MAX], value[VALUE_SIZE];

	if (!ql_host_records()) {
		ql_auditd_config_read_daemon(config);
		return;
	}
	ql_system_path(path, QL_RECORD_CONFIG);
	*config = (struct ql_auditd_config){
		.is_recorder = true,
		.found = access(path, R_OK) == 0,
		.writes_logs = true,
		.actions[QL_ON_MAX_LOG_FILE].word = "rotate",
		.space_left.amount = 75,
		.max_log_file = number(path, "max_log_file", "32", value),
		.num_logs = number(path, "num_logs", "16", value),
	};
	ql_system_path(config->log_file,
		       setting(path, "log_file", "/var/log/quicklog-record/audit.log", value));
}
