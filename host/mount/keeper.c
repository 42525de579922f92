// SPDX-License-Identifier: MIT
#include "host/mount/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define WRITE_BACK_FILES 64

enum { END, HANGUPS, ASKERS, BELL, WATCHED };

static sigset_t only_hangup(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	return set;
}

void keeper_hold_hangups(void)
{
	const sigset_t set = only_hangup();

	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static void rotate(struct keeper *keeper)
{
	struct journal *journal = &keeper->volume->journal;
	struct signalfd_siginfo signal;
	struct ql_error error;

	if (read(keeper->hangups, &signal, sizeof(signal)) > 0 && !journal_rotate(journal, &error))
		journal->options.warn(&error);
}

/*
 * Writes wait while a seal's files are synced. So the disk gets a head start, outside the lock, and
 * little is left by then. This awaits no result, and so uses up no report of an error.
 */
static void start_write_back(struct volume *volume)
{
	struct node *nodes[WRITE_BACK_FILES];
	size_t count = journal_hold_unsynced(&volume->journal, nodes, WRITE_BACK_FILES);

	pthread_mutex_unlock(&volume->lock);
	for (size_t i = 0; i < count; i++)
		sync_file_range(nodes[i]->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	pthread_mutex_lock(&volume->lock);
	for (size_t i = 0; i < count; i++)
		node_release(nodes[i], 1);
}

static void *keep(void *context)
{
	struct keeper *keeper = context;
	struct volume *volume = keeper->volume;
	struct pollfd watched[WATCHED] = {
		[END] = { keeper->end, .events = POLLIN },
		[HANGUPS] = { keeper->hangups, .events = POLLIN },
		[ASKERS] = { .events = POLLIN },
		[BELL] = { volume->journal.bell, .events = POLLIN },
	};

	while (!watched[END].revents) {
		int wait;

		pthread_mutex_lock(&volume->lock);
		if (watched[BELL].revents)
			start_write_back(volume);
		if (watched[HANGUPS].revents)
			rotate(keeper);
		wait = journal_tend(&volume->journal, watched[ASKERS].revents);
		watched[ASKERS].fd = volume->journal.writer ? volume->journal.listener : -1;
		pthread_mutex_unlock(&volume->lock);
		poll(watched, WATCHED, wait);
	}
	return NULL;
}

/* The other signals must reach the thread that waits for requests. */
bool keeper_start(struct keeper *keeper, struct volume *volume, struct ql_error *error)
{
	const sigset_t hangup = only_hangup();
	sigset_t all, before;

	*keeper = (struct keeper){ .volume = volume,
				   .hangups = signalfd(-1, &hangup, SFD_CLOEXEC | SFD_NONBLOCK),
				   .end = eventfd(0, EFD_CLOEXEC) };
	if (keeper->hangups >= 0 && keeper->end >= 0) {
		sigfillset(&all);
		pthread_sigmask(SIG_BLOCK, &all, &before);
		errno = pthread_create(&keeper->thread, NULL, keep, keeper);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
		if (!errno)
			return true;
	}
	return ql_fail(error, "raise the limits on threads and open files",
		       "cannot start a thread: %m");
}

void keeper_stop(struct keeper *keeper)
{
	eventfd_write(keeper->end, 1);
	pthread_join(keeper->thread, NULL);
}
