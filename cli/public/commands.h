/* SPDX-License-Identifier: MIT */
/* The `quicklog public` commands, and what several of them share. */
#ifndef QL_CLI_PUBLIC_COMMANDS_H
#define QL_CLI_PUBLIC_COMMANDS_H

#include "cli/command.h"
#include "common/core/seal.h"

extern const struct cli_command cli_public_keygen, cli_public_refill, cli_public_sign,
	cli_public_seal, cli_public_verify, cli_public_prove, cli_public_check, cli_public_has;

/* --nonce in lower case, or "". Prints a usage error if it returns false. */
bool cli_public_nonce(const struct cli_call *call, char nonce[QL_NONCE_MAX + 1]);

/* clang-format off */
#define CLI_PUBLIC_VERIFY_OPTIONS \
	{ "pub", "FILE", "the log's public key", .required = true }, \
	{ "witness", "FILE", "what `quicklog public seal` printed, or a copy of LOGFILE.sig", \
	  .repeats = true }, \
	{ .name = "nonce", "HEX", "the fresh nonce that the signer was given" }, \
	{ .name = "since", "RECEIPT", "start from an earlier audit's receipt" }, \
	CLI_OPTION_RISING_NUMBERS, \
	{ .name = "partial", NULL, "accept an unproven start and end" }
/* clang-format on */

#endif
