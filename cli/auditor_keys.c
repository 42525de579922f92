// SPDX-License-Identifier: MIT
#include "cli/auditor_keys.h"

#include <stdlib.h>

#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/key_file.h"

bool cli_auditor_keys_load(struct cli_auditor_keys *keys, const struct cli_call *call,
			   struct ql_error *error)
{
	size_t count = 0;

	*keys = (struct cli_auditor_keys){ 0 };
	while (cli_value_at(call, "key", count))
		count++;
	if (!count)
		return true;
	keys->pairs = calloc(count, sizeof(*keys->pairs));
	if (!keys->pairs)
		return ql_fail(error, NULL, "out of memory");
	keys->count = count;
	ql_secrets_lock(keys->pairs, count * sizeof(*keys->pairs));
	for (size_t i = 0; i < count; i++) {
		if (!ql_private_key_load(cli_value_at(call, "key", i), ql_passphrase_from_terminal,
					 NULL, &keys->pairs[i], error)) {
			cli_auditor_keys_free(keys);
			return false;
		}
	}
	return true;
}

void cli_auditor_keys_free(struct cli_auditor_keys *keys)
{
	if (keys->pairs)
		ql_wipe(keys->pairs, keys->count * sizeof(*keys->pairs));
	free(keys->pairs);
	*keys = (struct cli_auditor_keys){ 0 };
}
