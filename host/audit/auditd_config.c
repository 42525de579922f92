// SPDX-License-Identifier: MIT
#include "host/audit/auditd_config.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/system_path.h"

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

void ql_auditd_config_read(struct ql_auditd_config *config)
{
	char path[PATH_MAX], folder[PATH_MAX], value[VALUE_SIZE];

	*config = (struct ql_auditd_config){ 0 };
	config->found = access(ql_system_path(path, QL_AUDITD_CONFIG), R_OK) == 0;
	config->writes_logs = is_yes(path, "write_logs", "yes");
	ql_system_path(config->log_file,
		       setting(path, "log_file", "/var/log/audit/audit.log", value));
	config->hides_remote_events = setting(path, "tcp_listen_port", "", value)[0] &&
				      !is_yes(path, "distribute_network", "no");
	setting(path, "disk_full_action", "ignore", value);
	for (size_t i = 0; value[i] && i < sizeof(config->disk_full_action) - 1; i++)
		config->disk_full_action[i] = (char)tolower((unsigned char)value[i]);
	ql_system_path(folder, setting(path, "plugin_dir", "/etc/audit/plugins.d", value));
	config->plugin_is_active =
		ql_path_join(path, folder, "quicklog.conf") && is_yes(path, "active", "no");
}
