// SPDX-License-Identifier: MIT
#include <string.h>
#include <unistd.h>

#include "cli/verification.h"
#include "common/base/escape.h"
#include "common/format/record_type.h"

#define NAMES_KEPT 64

struct printer {
	bool to_terminal;
	struct {
		uint16_t type;
		char text[sizeof("type= msg=") + QL_TYPE_NAME_SIZE];
	} prefixes[NAMES_KEPT];
};

/* The number is what was signed, so the name comes from it and not from the line. */
static const char *prefix_of(struct printer *printer, uint16_t type)
{
	size_t slot = type % NAMES_KEPT;
	char *text = printer->prefixes[slot].text, name[QL_TYPE_NAME_SIZE];

	if (!text[0] || printer->prefixes[slot].type != type)
		snprintf(text, sizeof(printer->prefixes[slot].text),
			 "type=%s msg=", ql_record_type_name(name, type));
	printer->prefixes[slot].type = type;
	return text;
}

/* node= is not signed. It stands only if it is the enrolled name, or that up to a dot. */
static const char *node_of(const struct ql_authentic *authentic)
{
	size_t length = strlen(authentic->node);

	if (strncmp(authentic->node, authentic->host, length) == 0 &&
	    authentic->host[length] == '.')
		return authentic->node;
	return authentic->host;
}

/* As the bytes that went in, so that a line in several records comes out whole. */
static bool print_bytes(const struct printer *printer, const struct ql_record *record)
{
	bool ends_line = record->text[record->length - 1] == '\n';

	if (!printer->to_terminal)
		return fwrite_unlocked(record->text, 1, record->length, stdout) == record->length;
	ql_escape_print(stdout, (const char *)record->text, record->length - ends_line);
	if (ends_line)
		putchar_unlocked('\n');
	return !ferror_unlocked(stdout);
}

static bool print_record(void *context, const struct ql_authentic *authentic)
{
	const struct ql_record *record = &authentic->record;
	struct printer *printer = context;

	if (authentic->log)
		return print_bytes(printer, record);
	if (authentic->node)
		printf("node=%s ", node_of(authentic));
	fputs_unlocked(prefix_of(printer, record->type), stdout);
	if (printer->to_terminal)
		ql_escape_print(stdout, (const char *)record->text, record->length);
	else
		fwrite_unlocked(record->text, 1, record->length, stdout);
	putchar_unlocked('\n');
	return !ferror_unlocked(stdout);
}

static int run(const struct cli_call *call)
{
	static char buffer[65536];
	struct printer printer = { .to_terminal = isatty(STDOUT_FILENO) };

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	return cli_verification_run(call, stderr, print_record, &printer);
}

const struct cli_command cli_cat = {
	.name = "cat",
	.summary = "print the authentic records alone, for ausearch",
	.operands = CLI_VERIFY_OPERANDS,
	.min_operands = 1,
	.max_operands = CLI_ANY_NUMBER,
	.description =
		"Verifies as `quicklog verify` does, and prints each authentic record once, as it was\n"
		"signed: without enrichment, trailers or seals. The report goes to standard error.\n"
		"A file log comes out as it went in, decrypted if need be.\n"
		"On a terminal, control characters are escaped.\n"
		"\n"
		"Exit status: 0 intact, 1 tampered, 2 unverifiable, 3 incomplete.\n",
	.options = cli_verify_options,
	.examples =
		"  quicklog cat --key auditor.key --hosts hosts --witness seals.log logs/ | ausearch -i\n",
	.run = run,
};
