// SPDX-License-Identifier: MIT
#include "lib/quicklog.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "host/file/shared.h"

#define KEEPER_STACK_BYTES (1U << 20)

_Static_assert(QUICKLOG_SEAL_SIZE > QL_LOG_SEAL_MAX, "a seal fits");

struct quicklog {
	pthread_mutex_t lock; /* over shared */
	struct ql_shared_log shared;
	pthread_t keeper;
	int stop; /* an eventfd */
	bool is_inherited;
	struct quicklog *next;
};

/* Lives on the stack of quicklog_open(), until the keeper posts done. */
struct opening {
	struct quicklog *log;
	const char *state, *path, *name;
	struct ql_error *error;
	bool ok;
	sem_t done;
};

static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER; /* taken before a log's */
static struct quicklog *all_logs;
static bool has_fork_handlers;

/* With every log at rest, no thread's stack holds a key that the child could keep. */
static void before_fork(void)
{
	pthread_mutex_lock(&all_lock);
	for (struct quicklog *log = all_logs; log; log = log->next)
		pthread_mutex_lock(&log->lock);
}

static void in_parent(void)
{
	for (struct quicklog *log = all_logs; log; log = log->next)
		pthread_mutex_unlock(&log->lock);
	pthread_mutex_unlock(&all_lock);
}

static void forget(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* A child that outlives its parent must not keep the next signer waiting. */
static void in_child(void)
{
	for (struct quicklog *log = all_logs; log; log = log->next) {
		log->is_inherited = true;
		forget(&log->shared.log_state.lock);
		forget(&log->shared.listener);
	}
	in_parent();
}

static bool enlist(struct quicklog *log)
{
	bool ok;

	pthread_mutex_lock(&all_lock);
	ok = has_fork_handlers =
		has_fork_handlers || pthread_atfork(before_fork, in_parent, in_child) == 0;
	log->next = all_logs;
	all_logs = log;
	pthread_mutex_unlock(&all_lock);
	return ok;
}

static void discard(struct quicklog *log)
{
	struct quicklog **link = &all_logs;

	pthread_mutex_lock(&all_lock);
	while (*link != log)
		link = &(*link)->next;
	*link = log->next;
	pthread_mutex_unlock(&all_lock);
	forget(&log->stop);
	pthread_mutex_destroy(&log->lock);
	free(log);
}

static int conclude(bool ok, const struct ql_error *error, struct quicklog_error *out)
{
	if (!ok && out) {
		snprintf(out->cause, sizeof(out->cause), "%s", error->cause);
		snprintf(out->hint, sizeof(out->hint), "%s", error->hint);
	}
	return ok ? 0 : -1;
}

/* What fails here is tried again, and fails the next call that depends on it. */
static bool keep_once(struct quicklog *log)
{
	struct ql_shared_log *shared = &log->shared;
	struct pollfd sources[] = { { .fd = log->stop, .events = POLLIN }, { .events = POLLIN } };
	uint64_t most = shared->settings.delay_ms;
	struct ql_error ignored;
	int wait;

	sources[1].fd = shared->listener;
	wait = ql_shared_log_wait_ms(shared);
	pthread_mutex_unlock(&log->lock);
	poll(sources, QL_COUNT(sources), most && most < (uint64_t)wait ? (int)most : wait);
	pthread_mutex_lock(&log->lock);
	if (sources[0].revents)
		return false;
	if (sources[1].revents)
		ql_log_serve(shared->listener, shared->writer, shared->settings.encrypt);
	if (shared->writer)
		ql_log_writer_tend(shared->writer, &ignored);
	else
		ql_shared_log_try(shared, &ignored);
	return true;
}

/* It also opens the log, because erasing the traces of that takes more stack than a caller has. */
static void *keep(void *argument)
{
	struct opening *opening = argument;
	struct quicklog *log = opening->log;
	bool ok;

	pthread_mutex_lock(&log->lock);
	ok = opening->ok = ql_shared_log_open(&log->shared, opening->state, opening->path,
					      opening->name, opening->error);
	sem_post(&opening->done);
	while (ok)
		ok = keep_once(log);
	pthread_mutex_unlock(&log->lock);
	return NULL;
}

static bool start_keeper(struct opening *opening)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	int failure;

	sigfillset(&all);
	sem_init(&opening->done, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, KEEPER_STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(&opening->log->keeper, &attributes, keep, opening);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	while (!failure && sem_wait(&opening->done))
		continue;
	sem_destroy(&opening->done);
	if (failure)
		return ql_fail(opening->error, "raise the limit on processes",
			       "cannot start a thread: %s", strerror(failure));
	if (!opening->ok)
		pthread_join(opening->log->keeper, NULL);
	return opening->ok;
}

static struct quicklog *open_log(struct opening *opening, const struct quicklog_options *options)
{
	struct quicklog *log = opening->log = calloc(1, sizeof(*log));

	if (!log) {
		ql_error_set(opening->error, NULL, "out of memory");
		return NULL;
	}
	pthread_mutex_init(&log->lock, NULL);
	log->shared.log_state.lock = log->shared.listener = -1;
	log->shared.settings =
		(struct ql_log_settings){ .encrypt = options->encrypt,
					  .segment_records = options->segment_records,
					  .delay_ms = options->delay_ms,
					  .tick_ms = options->tick_ms };
	log->stop = eventfd(0, EFD_CLOEXEC);
	if (!enlist(log) || log->stop < 0)
		ql_error_set(opening->error, "raise the limits on open files and memory",
			     "cannot open %s: out of resources", opening->path);
	else if (start_keeper(opening))
		return log;
	discard(log);
	return NULL;
}

struct quicklog *quicklog_open(const char *state, const char *path,
			       const struct quicklog_options *options, struct quicklog_error *error)
{
	static const struct quicklog_options defaults = { .size = sizeof(defaults) };
	struct ql_error cause;
	struct opening opening = { .state = state, .path = path, .error = &cause };
	struct quicklog *log = NULL;
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	options = options ? options : &defaults;
	if (!path || options->size != sizeof(*options) ||
	    options->segment_records > QL_SEGMENT_MAX) {
		ql_error_set(&cause, "see quicklog.h", "quicklog_open: %s",
			     path ? "the options' size or segment_records is wrong" : "no path");
	} else {
		opening.name = options->name;
		log = open_log(&opening, options);
	}
	conclude(log, &cause, error);
	pthread_setcancelstate(cancellation, NULL);
	return log;
}

static bool is_usable(const struct quicklog *log, struct ql_error *error)
{
	if (!log)
		return ql_fail(error, "check what quicklog_open() returned", "the log is NULL");
	return !log->is_inherited ||
	       ql_fail(error, "open the log again in this process",
		       "a child process has no keys for %s", log->shared.log_state.path);
}

/* A thread that was cancelled in a write would leave the lock held and its record unsigned. */
static int enter(struct quicklog *log)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&log->lock);
	return cancellation;
}

static void leave(struct quicklog *log, int cancellation)
{
	pthread_mutex_unlock(&log->lock);
	pthread_setcancelstate(cancellation, NULL);
}

int quicklog_append(struct quicklog *log, const void *bytes, size_t size,
		    struct quicklog_error *error)
{
	struct ql_error cause;
	bool ok = is_usable(log, &cause);

	if (ok) {
		int cancellation = enter(log);

		ok = ql_shared_log_append(&log->shared, bytes, size, &cause);
		leave(log, cancellation);
	}
	return conclude(ok, &cause, error);
}

int quicklog_seal(struct quicklog *log, const char *nonce, char seal[QUICKLOG_SEAL_SIZE],
		  struct quicklog_error *error)
{
	struct ql_error cause;
	bool ok = is_usable(log, &cause) &&
		  (!nonce || ql_nonce_is_valid(nonce, strlen(nonce)) ||
		   ql_fail(&cause, "draw one as `openssl rand -hex 16` does",
			   "a nonce takes 16 to 64 lower-case hex digits"));

	if (ok) {
		int cancellation = enter(log);

		ok = ql_shared_log_ask(&log->shared, nonce ? nonce : "", seal, &cause);
		leave(log, cancellation);
	}
	return conclude(ok, &cause, error);
}

int quicklog_close(struct quicklog *log, struct quicklog_error *error)
{
	struct ql_error cause;
	int cancellation;
	bool ok;

	if (!log)
		return 0;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (!log->is_inherited) {
		eventfd_write(log->stop, 1);
		pthread_join(log->keeper, NULL);
	}
	pthread_mutex_lock(&log->lock);
	ok = ql_shared_log_close(&log->shared, &cause) || log->is_inherited;
	pthread_mutex_unlock(&log->lock);
	discard(log);
	pthread_setcancelstate(cancellation, NULL);
	return conclude(ok, &cause, error);
}

const char *quicklog_version(void)
{
	return QL_VERSION;
}
