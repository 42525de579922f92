// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/core/types.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@:"
#define DESTINATION_MAX 320

enum { OUTPUT, ERRORS, TIMER, STOP };

/* ssh takes the first value of each, so no configuration can change these. */
static const char *const restrictions[] = {
	/* The host is lent nothing but a pipe. */
	"-oBatchMode=yes",
	"-oRequestTTY=no",
	"-oForwardAgent=no",
	"-oForwardX11=no",
	"-oClearAllForwardings=yes",
	"-oTunnel=no",
	"-oControlMaster=no",
	"-oUpdateHostKeys=no",
	"-oGSSAPIDelegateCredentials=no",
	/* The command runs, gets the request, and alone writes the reply. */
	"-oRemoteCommand=none",
	"-oPermitLocalCommand=no",
	"-oIgnoreUnknown=*", /* the next three came with OpenSSH 8.7 */
	"-oStdinNull=no",
	"-oSessionType=default",
	"-oForkAfterAuthentication=no",
};

const char *ql_ssh_host_of(const char *destination)
{
	const char *at = strrchr(destination, '@'), *host = at ? at + 1 : destination;
	size_t length = strspn(destination, NAME_CHARACTERS);

	if (destination[length] || length > DESTINATION_MAX || at == destination ||
	    destination[0] == '-' || host[0] == '-' || !host[0])
		return NULL;
	return host;
}

void ql_ssh_add_argument(struct ql_ssh_options *options, const char *word)
{
	if (options->argument_count < QL_SSH_ARGUMENTS_ROOM)
		options->arguments[options->argument_count++] = word;
}

void ql_ssh_limit_connecting(struct ql_ssh_options *options)
{
	ql_ssh_add_argument(options, "-oConnectTimeout=20");
}

/* So that what has arrived is kept. A signal that is ignored, as under nohup, stays so. */
int ql_ssh_catch_signals(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	for (size_t i = 0; i < QL_COUNT(endings); i++)
		if (!sigaction(endings[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, endings[i]);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	if (fd >= 0)
		sigprocmask(SIG_BLOCK, &signals, NULL);
	return fd;
}

/* Its own session has no terminal to prompt on, and can be killed with its ProxyCommand. */
static _Noreturn void become_ssh(const struct ql_ssh_options *options, const char *command,
				 const int streams[3])
{
	const char *words[QL_COUNT(restrictions) + QL_SSH_ARGUMENTS_ROOM + 5] = { "ssh" };
	size_t count = 1;
	sigset_t none;

	for (size_t i = 0; i < QL_COUNT(restrictions); i++)
		words[count++] = restrictions[i];
	for (size_t i = 0; i < options->argument_count; i++)
		words[count++] = options->arguments[i];
	words[count++] = "--";
	words[count++] = options->destination;
	words[count] = command;
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int i = 0; i < 3; i++)
		if (streams[i] == i ? fcntl(i, F_SETFD, 0) : dup2(streams[i], i) < 0)
			_exit(EXIT_FAILURE);
	execvp(words[0], (char *const *)words);
	dprintf(STDERR_FILENO, "cannot run ssh: %m");
	_exit(EXIT_FAILURE);
}

static void close_all(const int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fds[i] >= 0)
			close(fds[i]);
}

bool ql_ssh_start(struct ql_ssh *ssh, const struct ql_ssh_options *options, const char *command,
		  const char *request, size_t size, struct ql_error *error)
{
	const struct itimerspec deadline = { .it_value.tv_sec = (time_t)options->timeout_seconds };
	int input[2] = { -1, -1 }, output[2] = { -1, -1 }, errors[2] = { -1, -1 }, timer = -1;

	*ssh = (struct ql_ssh){ .process = -1, .timeout_seconds = options->timeout_seconds };
	if (!pipe2(input, O_CLOEXEC) && !pipe2(output, O_CLOEXEC) && !pipe2(errors, O_CLOEXEC) &&
	    ql_write_all(input[1], request, size) &&
	    (timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) >= 0 &&
	    !timerfd_settime(timer, 0, &deadline, NULL))
		ssh->process = fork();
	if (ssh->process == 0)
		become_ssh(options, command, (int[]){ input[0], output[1], errors[1] });
	if (ssh->process < 0)
		ql_error_set(error, "run fewer at a time", "cannot start ssh: %m");
	close_all((int[]){ input[0], input[1], output[1], errors[1] }, 4);
	ssh->watched[OUTPUT] = (struct pollfd){ output[0], POLLIN, 0 };
	ssh->watched[ERRORS] = (struct pollfd){ errors[0], POLLIN, 0 };
	ssh->watched[TIMER] = (struct pollfd){ timer, POLLIN, 0 };
	ssh->watched[STOP] = (struct pollfd){ options->stop, POLLIN, 0 };
	return ssh->process > 0;
}

static size_t read_or_close(struct pollfd *stream, char *data, size_t capacity)
{
	ssize_t count = TEMP_FAILURE_RETRY(read(stream->fd, data, capacity));

	if (count > 0)
		return (size_t)count;
	close(stream->fd);
	stream->fd = -1;
	return 0;
}

/* The end says what went wrong; a login banner may come before it. */
static void read_errors(struct ql_ssh *ssh)
{
	char text[sizeof(ssh->said)];
	size_t size = read_or_close(&ssh->watched[ERRORS], text, sizeof(text));
	size_t kept = QL_MIN(ssh->said_size, sizeof(text) - size);

	memmove(ssh->said, ssh->said + ssh->said_size - kept, kept);
	for (size_t i = 0; i < size; i++)
		if (text[i] == '\r' || text[i] == '\n' || text[i] == '\0')
			text[i] = ' ';
	memcpy(ssh->said + kept, text, size);
	ssh->said_size = kept + size;
}

size_t ql_ssh_said(const struct ql_ssh *ssh)
{
	size_t size = ssh->said_size;

	while (size && ssh->said[size - 1] == ' ')
		size--;
	return size;
}

static void explain_end(struct ql_ssh *ssh, struct ql_error *error)
{
	size_t size = ql_ssh_said(ssh);

	ssh->has_ended = true;
	ql_error_set(
		error,
		"check that ssh logs in without a prompt, and that the host has `quicklog serve`",
		"the connection ended early%s%.*s", size ? ": " : "", (int)size, ssh->said);
}

size_t ql_ssh_read(struct ql_ssh *ssh, char *data, size_t capacity, struct ql_error *error)
{
	struct pollfd *watched = ssh->watched;
	size_t size = 0;

	while (!size && (watched[OUTPUT].fd >= 0 || watched[ERRORS].fd >= 0)) {
		if (TEMP_FAILURE_RETRY(poll(watched, QL_COUNT(ssh->watched), -1)) < 0)
			return ql_fail(error, "run it again", "cannot wait for ssh: %m");
		ssh->was_stopped = watched[STOP].revents;
		if (ssh->was_stopped)
			return ql_fail(error, "run it again to go on", "stopped by a signal");
		if (watched[TIMER].revents)
			return ql_fail(error, "run it again to go on, or raise --timeout",
				       "the host had not finished after %" PRIu64 " s",
				       ssh->timeout_seconds);
		if (watched[ERRORS].revents)
			read_errors(ssh);
		if (watched[OUTPUT].revents)
			size = read_or_close(&watched[OUTPUT], data, capacity);
	}
	if (!size)
		explain_end(ssh, error);
	return size;
}

/* A host can keep ssh from ending, so nothing waits for that. */
void ql_ssh_end(struct ql_ssh *ssh)
{
	if (ssh->process > 0) {
		kill(ssh->process, SIGKILL);
		kill(-ssh->process, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(ssh->process, NULL, 0));
	}
	for (int i = OUTPUT; i < STOP; i++)
		close_all(&ssh->watched[i].fd, 1);
}
