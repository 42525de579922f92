/* SPDX-License-Identifier: MIT */
/*
 * The hosts file and the addresses, while `quicklog add` changes them. A new line for a known host
 * lets whoever made it sign in that host's name, and an intruder can enrol a host again. So the two
 * files only ever gain hosts that are new, unless the operator says that a change was theirs.
 */
#ifndef QL_CLI_FLEET_REGISTER_H
#define QL_CLI_FLEET_REGISTER_H

#include "cli/fleet/places.h"
#include "verifier/fleet/collect/addresses.h"
#include "verifier/judge/hosts.h"

struct cli_register {
	const struct cli_places *places;
	int lock;
	char *text; /* of the hosts file */
	size_t size;
	struct ql_hosts hosts;
	struct ql_addresses addresses;
};

/* Waits for any other `add`. Close it in either case. */
bool cli_register_open(struct cli_register *book, const struct cli_places *places,
		       struct ql_error *error);
void cli_register_close(struct cli_register *book);

/* The name of the host that is known at that address, or NULL. */
const char *cli_register_name_at(const struct cli_register *book, const struct ql_ssh_options *ssh);
bool cli_register_has(const struct cli_register *book, const struct ql_host *line);
/* Whether the line and its address agree with what is known. */
bool cli_register_agrees(const struct cli_register *book, const struct ql_host *line,
			 const struct ql_ssh_options *ssh, struct ql_error *error);
/* Makes the line its host's newest. Any other host at that address loses it. */
bool cli_register_enter(struct cli_register *book, const struct ql_host *line,
			const struct ql_ssh_options *ssh, bool needs_sudo,
			const char *collector_key, struct ql_error *error);

#endif
