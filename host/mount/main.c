// SPDX-License-Identifier: MIT
/* quicklog-mount: what `quicklog mount` runs, so that quicklog itself links no FUSE. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "common/base/file.h"
#include "common/base/secrets.h"
#include "host/feed/waiter.h"
#include "host/mount/keeper.h"
#include "host/mount/operations.h"
#include "host/mount/options.h"
#include "host/mount/writers.h"

static bool is_in_background;

static void warn(const struct ql_error *error)
{
	char cause[QL_ESCAPED_SIZE(sizeof(error->cause))];

	if (is_in_background)
		syslog(LOG_DAEMON | LOG_WARNING, "%s%s%s",
		       ql_escape(cause, sizeof(cause), error->cause, strlen(error->cause)),
		       error->hint[0] ? "; " : "", error->hint);
	else
		ql_error_print(stderr, "quicklog", error);
}

/*
 * A child gets no keys, so this comes first. The parent ends once the child has written to
 * *ready, or has ended.
 */
static bool detach(int *ready, struct ql_error *error)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	char byte;

	if (child < 0)
		return ql_fail(error, NULL, "cannot go to the background: %m");
	close(ends[child ? 1 : 0]);
	if (child)
		_exit(TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1 ? EXIT_SUCCESS :
									 EXIT_FAILURE);
	*ready = ends[1];
	setsid();
	return true;
}

static void announce(const struct options *options, int ready)
{
	int null;

	printf("mounted %s on ", options->journal.name);
	ql_escape_print_string(stdout, options->mountpoint);
	printf(", process %d\n", getpid());
	fflush(stdout);
	if (ready < 0)
		return;
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	is_in_background = true;
	(void)!write(ready, "", 1);
	close(ready);
	close(null);
}

static bool prepare_process(struct ql_error *error)
{
	if (!ql_fill_standard_streams(error))
		return false;
	ql_allow_many_files();
	ql_ignore_signals();
	signal(SIGQUIT, SIG_IGN);
	keeper_hold_hangups();
	return true;
}

static bool open_volume(struct volume *volume, const struct options *options,
			struct ql_error *error)
{
	int fd = open(options->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return ql_fail(error, "let this user read and write it", "cannot open %s: %m",
			       options->folder);
	return journal_prepare(fd, options->folder, error) &&
	       tree_open(&volume->tree, fd, options->folder, error) &&
	       journal_open(&volume->journal, &volume->tree, &options->journal, error) &&
	       tree_has_no_writers(&volume->tree, error);
}

/* While a stream is open and the handlers are not set, these would end it as a crash does. */
static void hold_stop_signals(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	pthread_sigmask(how, &set, NULL);
}

static bool serve(struct volume *volume, const struct options *options, int ready,
		  struct ql_error *error)
{
	struct fuse_session *session =
		session_open(volume_operations, volume, options->folder, options->mountpoint,
			     options->allows_others, error);
	struct keeper keeper;
	/* One may have come while the inventory was sealed. None can from now on. */
	bool ok = session && tree_has_no_writers(&volume->tree, error) &&
		  keeper_start(&keeper, volume, error);

	if (ok) {
		announce(options, ready);
		(void)!chdir("/");
		hold_stop_signals(SIG_UNBLOCK);
		ok = session_run(session, error);
		hold_stop_signals(SIG_BLOCK);
		keeper_stop(&keeper);
	}
	/* A mount that a signal ends is sealed by the time that it disappears. */
	if (!journal_stop(&volume->journal, error))
		ok = false;
	if (session)
		session_close(session);
	return ok;
}

int main(int argc, char **argv)
{
	static struct volume volume = { .lock = PTHREAD_MUTEX_INITIALIZER };
	static struct options options;
	struct ql_error error;
	int ready = -1;
	bool ok = prepare_process(&error) && options_read(&options, argc, argv, &error) &&
		  (!options.goes_to_background || detach(&ready, &error)) &&
		  ql_secrets_protect(&error);

	ql_secrets_lock_all();
	options.journal.warn = warn;
	ok = ok && open_volume(&volume, &options, &error);
	hold_stop_signals(SIG_BLOCK);
	ok = ok && journal_start(&volume.journal, &error) &&
	     serve(&volume, &options, ready, &error);
	if (!ok)
		warn(&error);
	ql_secrets_wipe_traces();
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
