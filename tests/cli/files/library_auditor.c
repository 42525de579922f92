// SPDX-License-Identifier: MIT
/* Audits through the installed library: KEY LOG NONCE RECEIPT FORMAT, with "" for none. */
#include <stdio.h>
#include <stdlib.h>

#include <quicklog.h>

static const char *or_none(const char *word)
{
	return *word ? word : NULL;
}

int main(int argc, char **argv)
{
	struct quicklog_audit audit = { .size = sizeof(audit), .hosts = "hosts" };
	const char *logs[2] = { NULL };
	char *report;
	int verdict;

	if (argc != 6)
		return 9;
	audit.key = argv[1];
	logs[0] = argv[2];
	audit.logs = logs;
	audit.nonce = or_none(argv[3]);
	audit.receipt = or_none(argv[4]);
	audit.format = or_none(argv[5]);
	/* As a program that was built before the field existed. */
	if (!audit.format)
		audit.size = offsetof(struct quicklog_audit, format);
	verdict = (int)quicklog_verify(&audit, &report);
	fputs(report, stdout);
	free(report);
	return verdict;
}
