// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "cli/command.h"
#include "common/base/escape.h"
#include "common/core/text.h"
#include "common/format/file/keystream_file.h"
#include "common/format/keys.h"

#define DEFAULT_SIZE "64M"

static bool parse_size(const char *text, uint64_t *pieces)
{
	static const char *const units[] = { "K", "M", "G", "T" };
	const uint64_t most = QL_KEYSTREAM_PIECES_MAX * QL_BLOCK_BYTES;
	struct ql_scanner scanner = { text, text + strlen(text) };
	unsigned int shift = 0;
	uint64_t number;

	if (!ql_scan_number(&scanner, most, &number))
		return false;
	for (unsigned int i = 0; !shift && i < QL_COUNT(units); i++)
		if (ql_scan_string(&scanner, units[i]))
			shift = 10 * (i + 1);
	if (scanner.at != scanner.end || number > most >> shift)
		return false;
	*pieces = (number << shift) / QL_BLOCK_BYTES;
	return *pieces >= QL_KEYSTREAM_PIECES_MIN;
}

static void describe(const struct ql_keystream_header *header)
{
	char id[QL_ID_TEXT_SIZE];

	printf("keystream %s:%s, %" PRIu64 " pieces\n", header->name, ql_id_text(id, header->id),
	       header->pieces);
}

static void advise(const char *path, enum ql_keystream_copy copy)
{
	ql_escape_print_string(stdout, path);
	puts(copy == QL_COPY_HOST ?
		     ": the host's copy. It is burnt as it is used: move it, and keep no backup" :
		     ": the auditor's copy. It can forge the log: keep it off the host");
}

static int show(const struct cli_call *call)
{
	struct ql_keystream_file file;
	struct ql_error error;
	uint64_t left;

	if (call->given_count)
		return cli_usage_error(call, "to make a keystream, name both of its copies");
	if (!ql_keystream_file_open(&file, call->operands[0], false, &error))
		return cli_fail(&error);
	describe(&file.header);
	advise(file.path, file.header.copy);
	left = ql_keystream_unburnt(&file.header);
	if (file.header.copy == QL_COPY_HOST)
		printf("%" PRIu64 " pieces left (%" PRIu64 "%%), %" PRIu64 " streams opened\n",
		       left, left ? 100 * left / file.header.pieces : 0, file.header.streams);
	if (file.header.log[0])
		printf("it serves the log %s\n", file.header.log);
	ql_keystream_file_close(&file);
	return CLI_EXIT_OK;
}

static int run(const struct cli_call *call)
{
	const char *name = cli_value(call, "name"), *size = cli_value(call, "size");
	struct ql_keystream_header header = { 0 };
	struct utsname system = { 0 };
	struct ql_error error;

	if (call->operand_count == 1)
		return show(call);
	uname(&system);
	name = name ? name : system.nodename;
	if (!ql_name_is_valid(name, strlen(name)))
		return cli_usage_error(
			call,
			"'%s' cannot name a log: give --name with 1 to 64 of A-Z a-z 0-9 . _ -",
			name);
	if (!parse_size(size ? size : DEFAULT_SIZE, &header.pieces))
		return cli_usage_error(call, "--size must be from 256 to 16T, such as 500K or 2G");
	memcpy(header.name, name, strlen(name));
	if (!ql_keystream_create(call->operands[0], call->operands[1], &header, &error))
		return cli_fail(&error);
	describe(&header);
	advise(call->operands[0], QL_COPY_HOST);
	advise(call->operands[1], QL_COPY_AUDITOR);
	return CLI_EXIT_OK;
}

static const struct cli_option options[] = {
	{ "size", "BYTES", .help = "of each copy, with K, M, G or T (default: " DEFAULT_SIZE ")" },
	{ "name", "NAME", .help = "the log's name in reports (default: this host's name)" },
	{ 0 },
};

const struct cli_command cli_keystream = {
	.name = "keystream",
	.summary = "make a keystream, for a log on a machine that is never online",
	.operands = "HOST-COPY [AUDITOR-COPY]",
	.min_operands = 1,
	.max_operands = 2,
	.description =
		"Writes two copies of a random keystream, which gives one log its keys in place of\n"
		"an enrolment. The host burns each piece of its copy as it uses it, and that copy\n"
		"then shows where the log must end. With one file, says how much of it is left.\n",
	.options = options,
	.examples =
		"  quicklog keystream --name rover --size 1G rover.keys /media/usb/rover.auditor\n"
		"  quicklog keystream rover.keys\n",
	.run = run,
};
