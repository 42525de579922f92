// SPDX-License-Identifier: MIT
/*
 * `quicklog init` makes what an auditor needs, and only what is missing. It never replaces a key,
 * nor makes a new one beside the remains of another: every enrolled host would become unverifiable.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/fleet/places.h"
#include "common/base/escape.h"
#include "common/base/file.h"
#include "common/core/secret.h"
#include "common/format/key_file.h"
#include "verifier/fleet/audit/store.h"

#define HOSTS_HEADING "# Whose seals are genuine: `quicklog add` writes a line for each host.\n"

static bool exists(const char *path)
{
	struct stat status;

	return !lstat(path, &status);
}

/* Each folder on the way to path. */
static bool make_parents(const char *path, mode_t mode, struct ql_error *error)
{
	char folder[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		if (!exists(folder) &&
		    (mkdir(folder, mode) ? errno != EEXIST : !ql_sync_parent(folder)))
			return ql_fail(error, "choose another folder with --dir",
				       "cannot make %s: %m", folder);
	}
	return true;
}

static bool make_folders(const struct cli_places *places, struct ql_error *error)
{
	const char *archive = places->paths[CLI_ARCHIVE];

	for (enum cli_place place = CLI_KEY; place <= CLI_ARCHIVE; place++)
		if (!make_parents(places->paths[place], places->is_shared ? 0755 : 0700, error))
			return false;
	return (!mkdir(archive, 0750) || errno == EEXIST ||
		ql_fail(error, "choose another folder with --dir", "cannot make %s: %m",
			archive)) &&
	       ql_state_folder_make(places->paths[CLI_STATE], error);
}

static bool make_key(const struct cli_places *places, struct ql_key_pair *pair,
		     struct ql_error *error)
{
	const char *key = places->paths[CLI_KEY];

	for (enum cli_place place = CLI_PUBLIC_KEY; place <= CLI_HOSTS; place++)
		if (exists(places->paths[place]))
			return ql_fail(
				error,
				"put that auditor's private key there, or start anew with --dir",
				"%s exists, but %s does not", places->paths[place], key);
	return make_folders(places, error) && ql_key_generate(pair, error) &&
	       ql_key_pair_save(pair, key, places->paths[CLI_PUBLIC_KEY], error);
}

/* Hosts enrol with the public key, so one that is not this key's would make them unverifiable. */
static bool keep_key(const struct cli_places *places, struct ql_key_pair *pair,
		     struct ql_error *error)
{
	const char *key = places->paths[CLI_KEY], *public = places->paths[CLI_PUBLIC_KEY];
	char pem[QL_PUBLIC_PEM_SIZE];
	struct ql_public_key stored;

	if (!ql_private_key_load(key, ql_passphrase_from_terminal, NULL, pair, error) ||
	    !make_folders(places, error))
		return false;
	ql_public_key_format(pem, &pair->public);
	if (!exists(public))
		return ql_file_create(public, pem, strlen(pem), 0644, error);
	return ql_public_key_load(public, &stored, error) &&
	       (memcmp(&stored, &pair->public, sizeof(stored)) == 0 ||
		ql_fail(error, "move it away, and run this again",
			"%s is not the public half of %s", public, key));
}

static void print_place(const char *title, const char *path)
{
	printf("%-9s", title);
	ql_escape_print_string(stdout, path);
	putchar('\n');
}

static void report(const struct cli_call *call, const struct cli_places *places,
		   const struct ql_public_key *auditor, bool is_new)
{
	char text[QL_ID_TEXT_SIZE];
	uint8_t id[QL_ID_BYTES];

	ql_key_id(auditor, id);
	printf("%s auditor id %s.\n", is_new ? "Made a key with" : "Kept the key with",
	       ql_id_text(text, id));
	print_place("key", places->paths[CLI_KEY]);
	print_place("hosts", places->paths[CLI_HOSTS]);
	print_place("state", places->paths[CLI_STATE]);
	print_place("archive", places->paths[CLI_ARCHIVE]);
	puts("\nThe key can forge any log: back it up, and keep it off the hosts.\n"
	     "Next: `quicklog add root@HOST`, then `quicklog check`.");
	if (cli_flag(call, "dir"))
		puts("Give them the same --dir, or set QUICKLOG_DIR to its whole path.");
}

static int run(const struct cli_call *call)
{
	struct ql_error error;
	const struct cli_places *places = cli_places_of(call, &error);
	struct ql_key_pair pair;
	bool is_new, ok;

	if (!places)
		return cli_fail(&error);
	is_new = !exists(places->paths[CLI_KEY]);
	ok = (is_new ? make_key : keep_key)(places, &pair, &error);
	ql_wipe(pair.secret, sizeof(pair.secret));
	if (!ok || (!exists(places->paths[CLI_HOSTS]) &&
		    !ql_file_create(places->paths[CLI_HOSTS], HOSTS_HEADING, strlen(HOSTS_HEADING),
				    0644, &error)))
		return cli_fail(&error);
	report(call, places, &pair.public, is_new);
	return CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	{ "dir", "DIR", .help = "keep everything in this one folder" },
	{ 0 },
};

const struct cli_command cli_init = {
	.name = "init",
	.summary = "make the auditor's key, hosts file, state and archive",
	.description =
		"Sets this machine up as the auditor: in the XDG folders, or for root in those that the\n"
		"packaged timers use. Other commands then find the key and the hosts file there.\n"
		"It makes only what is missing, and never replaces a key.\n",
	.options = options,
	.examples = "  quicklog init\n"
		    "  quicklog init --dir /srv/quicklog\n",
	.run = run,
};
