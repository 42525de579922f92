// SPDX-License-Identifier: MIT
/*
 * Writes a log, and then audits it as the holder of the private key would.
 *
 *   cc example.c $(pkg-config --cflags --libs quicklog) -o example
 *   quicklog keygen auditor
 *   quicklog enroll --state state auditor.pub >hosts
 *   ./example state app.log auditor.key hosts $(openssl rand -hex 16)
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <quicklog.h>

static int write_log(const char *state, const char *path, const char *nonce,
		     struct quicklog_error *error)
{
	const char *line = "alice logged in\n";
	struct quicklog *log = quicklog_open(state, path, NULL, error);

	if (!log)
		return -1;
	if (quicklog_append(log, line, strlen(line), error) ||
	    quicklog_seal(log, nonce, NULL, error)) {
		quicklog_close(log, NULL);
		return -1;
	}
	return quicklog_close(log, error);
}

static int audit_log(const char *path, const char *key, const char *hosts, const char *nonce)
{
	char seals[FILENAME_MAX];
	const char *logs[] = { path, seals, NULL };
	const struct quicklog_audit audit = {
		.size = sizeof(audit), .key = key, .hosts = hosts, .logs = logs, .nonce = nonce
	};
	char *report;
	enum quicklog_verdict verdict;

	snprintf(seals, sizeof(seals), "%s.seals", path);
	verdict = quicklog_verify(&audit, &report);
	if (report)
		fputs(report, stdout);
	free(report);
	return (int)verdict;
}

int main(int argc, char **argv)
{
	struct quicklog_error error;

	if (argc != 6) {
		fputs("usage: example STATE LOG KEY HOSTS NONCE\n", stderr);
		return 2;
	}
	if (write_log(argv[1], argv[2], argv[5], &error)) {
		fprintf(stderr, "example: %s\n%s\n", error.cause, error.hint);
		return 2;
	}
	return audit_log(argv[2], argv[3], argv[4], argv[5]);
}
