// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/announce.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/syslog_socket.h"
#include "verifier/fleet/report/stored.h"

#define SYSLOG_PATIENCE_SECONDS 5
#define COMMAND_SECONDS 60

static const char *say_finding(struct ql_phrase *phrase, const struct ql_fleet_finding *finding)
{
	char id[QL_DIGEST_TEXT_SIZE];

	ql_say(phrase, "finding id=%s class=%s kind=%s host=%s", ql_digest_text(id, finding->id),
	       ql_verdict_name(finding->class), finding->kind, finding->host ? finding->host : "-");
	if (finding->log)
		ql_say(phrase, " log=%s", finding->log);
	ql_say(phrase, ": %s", finding->message);
	return finding->where ? ql_say(phrase, " (%s)", finding->where) : phrase->text;
}

bool ql_announce_to_syslog(struct ql_syslog *syslog, const struct ql_fleet_finding *finding)
{
	const struct timeval patience = { .tv_sec = SYSLOG_PATIENCE_SECONDS };
	char message[QL_SYSLOG_MESSAGE_SIZE];
	struct ql_phrase phrase;

	if (syslog->socket < 0) {
		syslog->socket = ql_syslog_connect(&syslog->is_stream);
		if (syslog->socket < 0)
			return errno == ENOENT || errno == ENAMETOOLONG;
		setsockopt(syslog->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	}
	ql_syslog_format(message, sizeof(message),
			 finding->class == QL_TAMPERED ? LOG_CRIT : LOG_WARNING,
			 say_finding(ql_phrase_reset(&phrase), finding));
	return ql_syslog_send(syslog->socket, syslog->is_stream, message);
}

void ql_syslog_close(struct ql_syslog *syslog)
{
	if (syslog->socket >= 0)
		close(syslog->socket);
	syslog->socket = -1;
}

/* A file and not a pipe, so that a command which never reads can neither block nor signal us. */
static FILE *input_for(const struct ql_fleet_finding *finding)
{
	int fd = memfd_create("finding", MFD_CLOEXEC);
	FILE *input = fd < 0 ? NULL : ql_or_exit(fdopen(fd, "w+"));

	if (!input)
		return NULL;
	ql_json_write_line(input, ql_json_finding(finding));
	if (!fflush(input) && !fseek(input, 0, SEEK_SET))
		return input;
	fclose(input);
	return NULL;
}

/* In a process group of its own, so that all of it can be ended. Returns an errno, or 0. */
static int start(pid_t *process, const char *command, int input)
{
	char *const words[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int fault;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	fault = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!fault)
		fault = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	if (!fault)
		fault = posix_spawn(process, "/bin/sh", &actions, &attributes, words, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return fault;
}

static bool await(pid_t process, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(COMMAND_SECONDS);
	pid_t ended;
	int status;

	while (!(ended = waitpid(process, &status, WNOHANG)))
		if (!ql_patience_pause(&patience)) {
			kill(-process, SIGKILL);
			TEMP_FAILURE_RETRY(waitpid(process, NULL, 0));
			return ql_fail(error, NULL, "--on-finding had not finished after %d s",
				       COMMAND_SECONDS);
		}
	if (ended < 0)
		return ql_fail(error, NULL, "cannot wait for --on-finding: %m");
	if (WIFSIGNALED(status))
		return ql_fail(error, NULL, "--on-finding was ended by signal %d",
			       WTERMSIG(status));
	return !WEXITSTATUS(status) ||
	       ql_fail(error, NULL, "--on-finding exited with status %d", WEXITSTATUS(status));
}

bool ql_announce_to_command(const char *command, const struct ql_fleet_finding *finding,
			    struct ql_error *error)
{
	FILE *input = input_for(finding);
	pid_t process;
	int fault;

	if (!input)
		return ql_fail(error, NULL, "cannot prepare the input of --on-finding: %m");
	fault = start(&process, command, fileno(input));
	fclose(input);
	if (fault)
		return ql_fail(error, NULL, "cannot run --on-finding: %s", strerror(fault));
	return await(process, error);
}
