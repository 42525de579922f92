/* SPDX-License-Identifier: MIT */
/* The options of every signer that reads a pipe. */
#ifndef QL_CLI_FEED_OPTIONS_H
#define QL_CLI_FEED_OPTIONS_H

#include "cli/command.h"
#include "host/feed/feed.h"

#define CLI_OPTION_CONFIRM                                                                         \
	{                                                                                          \
		"confirm", .help = "print OK at the start and for each line, for rsyslog's omprog" \
	}
#define CLI_OPTION_LINGER                                                              \
	{                                                                              \
		"linger", "SECONDS",                                                   \
			.help = "after SIGTERM, the longest wait for the input to end" \
	}

bool cli_feed_options(const struct cli_call *call, struct ql_feed_options *options);

#endif
