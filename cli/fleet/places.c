// SPDX-License-Identifier: MIT
#include "cli/fleet/places.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/core/types.h"

#define TIMERS_SETTINGS "/etc/quicklog/audit.conf"

static const struct {
	const char *name;
	const char *variable, *below_home; /* of the XDG base directory that holds quicklog/NAME */
	const char *for_root;
	const char *setting; /* with which TIMERS_SETTINGS moves that */
} places[CLI_PLACES] = {
	[CLI_KEY] = { "auditor.key", "XDG_CONFIG_HOME", ".config", "/etc/quicklog/auditor.key",
		      "KEY=" },
	[CLI_PUBLIC_KEY] = { "auditor.pub", "XDG_CONFIG_HOME", ".config",
			     "/etc/quicklog/auditor.pub", NULL },
	[CLI_HOSTS] = { "hosts", "XDG_CONFIG_HOME", ".config", "/etc/quicklog/hosts", "HOSTS=" },
	[CLI_ADDRESSES] = { "addresses", "XDG_CONFIG_HOME", ".config", "/etc/quicklog/addresses",
			    NULL },
	[CLI_STATE] = { "state", "XDG_STATE_HOME", ".local/state", "/var/lib/quicklog-audit",
			NULL },
	[CLI_ARCHIVE] = { "archive", "XDG_DATA_HOME", ".local/share", "/srv/audit", "ARCHIVE=" },
	[CLI_WITNESS] = { "witness", "XDG_DATA_HOME", ".local/share", "/var/log/quicklog-witness",
			  NULL },
};

static const char *absolute_variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] == '/' ? value : NULL;
}

static bool find_in_folder(struct cli_places *found, const char *folder, struct ql_error *error)
{
	for (size_t i = 0; i < CLI_PLACES; i++)
		if (!ql_path_join(found->paths[i], folder, places[i].name))
			return ql_fail(error, "choose a shorter one",
				       "the folder's path is too long");
	return true;
}

static bool find_for_user(struct cli_places *found, struct ql_error *error)
{
	const char *home = absolute_variable("HOME");

	for (size_t i = 0; i < CLI_PLACES; i++) {
		const char *base = absolute_variable(places[i].variable);

		if (!base && !home)
			return ql_fail(error, "give --dir", "HOME is not an absolute path");
		if (snprintf(found->paths[i], PATH_MAX, "%s%s%s/quicklog/%s", base ? base : home,
			     base ? "" : "/", base ? "" : places[i].below_home,
			     places[i].name) >= PATH_MAX)
			return ql_fail(error, "give --dir", "HOME or %s is too long",
				       places[i].variable);
	}
	return true;
}

/* NAME=/path, in quotes or not, as systemd reads it for the timers. */
static void take_setting(struct cli_places *found, char *line)
{
	size_t length = strlen(line);

	while (length && strchr(" \t\r\n\"'", line[length - 1]))
		line[--length] = '\0';
	line += strspn(line, " \t");
	for (size_t i = 0; i < CLI_PLACES; i++) {
		const char *value = strchr(line, '=');

		if (!places[i].setting ||
		    strncmp(line, places[i].setting, strlen(places[i].setting)) != 0)
			continue;
		value += 1 + strspn(value + 1, " \t\"'");
		if (*value == '/')
			ql_system_path(found->paths[i], value);
	}
}

static bool find_for_root(struct cli_places *found, struct ql_error *error)
{
	char path[PATH_MAX], line[PATH_MAX];
	FILE *settings = fopen(ql_system_path(path, TIMERS_SETTINGS), "re");

	if (!settings && errno != ENOENT && errno != ENOTDIR)
		return ql_fail(error, "give --dir", "cannot read %s: %m", path);
	found->is_shared = true;
	for (size_t i = 0; i < CLI_PLACES; i++)
		ql_system_path(found->paths[i], places[i].for_root);
	while (settings && fgets(line, sizeof(line), settings))
		take_setting(found, line);
	if (settings)
		fclose(settings);
	return true;
}

static bool find(struct cli_places *found, const struct cli_call *call, struct ql_error *error)
{
	const char *chosen = getenv("QUICKLOG_DIR");

	if (cli_flag(call, "dir"))
		return find_in_folder(found, cli_value(call, "dir"), error);
	if (chosen && *chosen && *chosen != '/')
		return ql_fail(error, "start it with /", "QUICKLOG_DIR is not an absolute path");
	if (chosen && *chosen)
		return find_in_folder(found, chosen, error);
	return geteuid() ? find_for_user(found, error) : find_for_root(found, error);
}

const struct cli_places *cli_places_of(const struct cli_call *call, struct ql_error *error)
{
	static struct cli_places found;
	static bool is_found;

	is_found = is_found || find(&found, call, error);
	return is_found ? &found : NULL;
}

/* One that may not be read is still the default, so that the user is told why. */
const char *cli_existing_place(const struct cli_call *call, enum cli_place place)
{
	struct ql_error ignored;
	const struct cli_places *found = cli_places_of(call, &ignored);

	return found && (!access(found->paths[place], F_OK) || errno == EACCES) ?
		       found->paths[place] :
		       NULL;
}

const char *cli_default_key(const struct cli_call *call)
{
	return cli_existing_place(call, CLI_KEY);
}

const char *cli_default_hosts(const struct cli_call *call)
{
	return cli_existing_place(call, CLI_HOSTS);
}

const char *cli_default_state(const struct cli_call *call)
{
	return cli_existing_place(call, CLI_STATE);
}

const char *cli_default_archive(const struct cli_call *call)
{
	return cli_existing_place(call, CLI_ARCHIVE);
}

const char *cli_default_witness(const struct cli_call *call)
{
	return cli_existing_place(call, CLI_WITNESS);
}
