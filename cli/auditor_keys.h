/* SPDX-License-Identifier: MIT */
/* The private keys that a command's --key options name. */
#ifndef QL_CLI_AUDITOR_KEYS_H
#define QL_CLI_AUDITOR_KEYS_H

#include "cli/command.h"
#include "common/format/keys.h"

struct cli_auditor_keys {
	struct ql_key_pair *pairs; /* kept out of swap; NULL if there is no --key */
	size_t count;
};

/* Asks on the terminal for passphrases. Keeps nothing if it fails. */
bool cli_auditor_keys_load(struct cli_auditor_keys *keys, const struct cli_call *call,
			   struct ql_error *error);
/* Erases them. */
void cli_auditor_keys_free(struct cli_auditor_keys *keys);

#endif
