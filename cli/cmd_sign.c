// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/feed_options.h"
#include "cli/host_common.h"
#include "common/base/file.h"
#include "host/file/keystream.h"
#include "host/file/pipe.h"

#define SECONDS_MAX 86400

static void warn(const struct ql_error *error)
{
	cli_fail(error);
}

static bool take_settings(const struct cli_call *call, struct ql_log_settings *settings)
{
	uint64_t records = QL_LOG_SEGMENT_RECORDS, delay = QL_LOG_DELAY_MS / 1000,
		 tick = QL_LOG_TICK_MS / 1000;
	bool ok = cli_number(call, "segment", 1, QL_SEGMENT_MAX, &records) &&
		  cli_number(call, "delay", 1, SECONDS_MAX, &delay) &&
		  cli_number(call, "tick", 1, SECONDS_MAX, &tick);

	*settings = (struct ql_log_settings){ .encrypt = cli_flag(call, "encrypt"),
					      .segment_records = (uint32_t)records,
					      .delay_ms = delay * 1000,
					      .tick_ms = tick * 1000 };
	return ok;
}

static bool input_is_usable(const char *path, struct ql_error *error)
{
	struct stat input, log;

	return fstat(STDIN_FILENO, &input) || stat(path, &log) || !ql_is_same_file(&input, &log) ||
	       !S_ISREG(log.st_mode) ||
	       ql_fail(error, "sign it into a file of another name", "%s is its own input", path);
}

static bool spares_keystream(const char *path, const char *keystream, struct ql_error *error)
{
	struct stat log, keys;

	return stat(path, &log) || stat(keystream, &keys) || !ql_is_same_file(&log, &keys) ||
	       ql_fail(error, "name another file as the log", "%s is the keystream", path);
}

static bool open_log(const struct cli_call *call, uint32_t ratchet, struct ql_shared_log *log,
		     struct ql_error *error)
{
	const char *path = call->operands[0], *keystream = cli_value(call, "keystream");
	const char *file = basename(path);
	char name[QL_LOG_NAME_MAX + 1];
	struct ql_log_keys *keys;

	if (!keystream)
		return ql_shared_log_open(log, cli_value(call, "state"), path,
					  cli_value(call, "name"), error);
	if (!ql_log_name_escape(name, file) || ql_log_file_is_reserved(file))
		return ql_fail(error, "choose another name",
			       "'%s' cannot be the name of a file log", file);
	keys = spares_keystream(path, keystream, error) && ql_log_writer_prepare(path, error) ?
		       ql_keystream_open(keystream, name, path, ratchet, warn, error) :
		       NULL;
	log->writer = keys ? ql_log_writer_open(path, name, keys, &log->settings, error) : NULL;
	return log->writer;
}

static int run(const struct cli_call *call)
{
	struct ql_feed_options feed;
	struct ql_shared_log log = { .log_state.lock = -1, .listener = -1 };
	uint64_t ratchet = QL_RATCHET_DEFAULT;
	struct ql_error error;
	int status = CLI_EXIT_OK;

	if (!take_settings(call, &log.settings) ||
	    !cli_number(call, "ratchet", 1, QL_RATCHET_MAX, &ratchet) ||
	    !cli_feed_options(call, &feed))
		return CLI_EXIT_USAGE;
	if (cli_flag(call, "keystream") ? cli_flag(call, "state") || cli_flag(call, "name") :
					  cli_flag(call, "ratchet"))
		return cli_usage_error(
			call, "--ratchet goes with --keystream, and --state and --name without it");
	ql_hold_signals();
	if (!input_is_usable(call->operands[0], &error) ||
	    !open_log(call, (uint32_t)ratchet, &log, &error) ||
	    !ql_shared_log_feed(&log, &feed, warn, &error))
		status = cli_fail(&error);
	return ql_shared_log_close(&log, &error) ? status : cli_fail(&error);
}

static const struct cli_option options[] = {
	CLI_OPTION_STATE,
	{ "name", "NAME", .help = "the log's name, if another log's file is called the same" },
	{ "keystream", "FILE", .help = "take keys from the host's copy of a keystream instead" },
	{ "ratchet", "N", .help = "records for each piece of the keystream (default 64)" },
	{ "encrypt", .help = "write records that only the auditor can read" },
	CLI_OPTION_CONFIRM,
	{ "segment", "N", .help = "the most records under one seal (default 1024)" },
	{ "delay", "SECONDS", .help = "the longest that a record waits for its seal (default 1)" },
	{ "tick", "SECONDS", .help = "the time between seals while idle (default 60)" },
	CLI_OPTION_LINGER,
	{ 0 },
};

const struct cli_command cli_sign = {
	.name = "sign",
	.summary = "append standard input to a log file, and seal it",
	.operands = "LOGFILE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Appends standard input to LOGFILE, signs each line under a key that is then erased,\n"
		"and keeps the seals in LOGFILE.seals. Follows rotations, and ends with its input.\n"
		"SIGTERM closes the stream, and later lines are still logged.\n",
	.options = options,
	.examples = "  quicklog enroll --state state auditor.pub >>hosts\n"
		    "  server | quicklog sign --state state server.log\n",
	.run = run,
};
