/* SPDX-License-Identifier: MIT */
/*
 * A key that was given in place of its path, as CI jobs do with `--key "$AUDITOR_KEY"`. Errors
 * quote paths and the HTML report quotes the command, so such a text is refused before anything
 * else sees it, by a message that holds none of it.
 */
#ifndef QL_COMMON_BASE_PASTED_KEY_H
#define QL_COMMON_BASE_PASTED_KEY_H

#include "common/base/error.h"

/* For any argument, or NULL. Fails if it holds a part of a secret file of a kind that we know. */
bool ql_refuse_pasted_key(const char *text, struct ql_error *error);
/* For the path of a secret. Also fails if no file has it, and it looks like Base64 or hex. */
bool ql_refuse_key_as_path(const char *path, struct ql_error *error);

#endif
