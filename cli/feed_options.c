// SPDX-License-Identifier: MIT
#include "cli/feed_options.h"

#define LINGER_MAX_SECONDS 86400

bool cli_feed_options(const struct cli_call *call, struct ql_feed_options *options)
{
	*options = (struct ql_feed_options){ .confirms = cli_flag(call, "confirm"),
					     .linger_seconds = QL_LINGER_DEFAULT_SECONDS,
					     .lingers_with_successor = !cli_flag(call, "linger") };
	return cli_number(call, "linger", 0, LINGER_MAX_SECONDS, &options->linger_seconds);
}
