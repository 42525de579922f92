/* SPDX-License-Identifier: MIT */
/* The options that `add`, `check` and `collect` share, for ssh and for one collection. */
#ifndef QL_CLI_FLEET_SSH_OPTIONS_H
#define QL_CLI_FLEET_SSH_OPTIONS_H

#include "cli/command.h"
#include "verifier/fleet/collect/collect.h"

#define CLI_TIMEOUT_MAX 604800

/* clang-format off */
#define CLI_SSH_OPTIONS \
	{ "identity", "FILE", .help = "the ssh key" }, \
	{ "ssh-config", "FILE", .help = "read in place of ~/.ssh/config" }, \
	{ "ssh-option", "KEY=VALUE", .help = "as for ssh -o; may be repeated", .repeats = true }
#define CLI_COLLECTION_OPTIONS \
	{ "wait", "SECONDS", .help = "how long the host waits for auditd (default 30)" }, \
	{ "max-size", "MIB", .help = "the most to take in one collection (default 1024)" }
/* clang-format on */

/* Both print a usage error if they return false. The timeout that is set is the default. */
bool cli_ssh_options(const struct cli_call *call, struct ql_ssh_options *ssh);
bool cli_collection_options(const struct cli_call *call, struct ql_collect_options *options);

#endif
