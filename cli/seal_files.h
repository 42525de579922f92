/* SPDX-License-Identifier: MIT */
/* The part of `quicklog seal` for file logs. */
#ifndef QL_CLI_SEAL_FILES_H
#define QL_CLI_SEAL_FILES_H

#include "cli/command.h"

/* Seals the operands, or with none all logs, and then the parent. Returns the exit status. */
int cli_seal_files(const struct cli_call *call, const char *nonce);

#endif
