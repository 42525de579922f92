// SPDX-License-Identifier: MIT
#include "host/file/feed.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "host/file/relay.h"

#define BUFFER_BYTES (1U << 20)
#define READ_BYTES (256U << 10)
#define QUIET_MS 20

_Static_assert(BUFFER_BYTES > QL_LOG_RECORD_MAX, "the buffer holds a whole record");

struct feed {
	struct ql_shared_log *log;
	const struct ql_feed_options *options;
	struct ql_error *error;
	char *buffer; /* holds the start of a line */
	size_t size;
	uint64_t line_due_at; /* when that is signed as it is */
	uint64_t tend_at;
	uint64_t end_at; /* 0 before the first signal */
	bool has_ended;
	bool has_traces;
	bool has_warned;
};

static sigset_t ending_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	return signals;
}

/* A rotation is noticed without SIGHUP. The other two become errors of the write. */
void ql_feed_hold_signals(void)
{
	sigset_t signals = ending_signals();

	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static bool confirm(struct feed *feed)
{
	return ql_write_all(STDOUT_FILENO, "OK\n", strlen("OK\n")) ||
	       ql_fail(feed->error, "leave out --confirm, unless the answers are read",
		       "cannot confirm a line: %m");
}

static bool confirm_lines(struct feed *feed, size_t size)
{
	const char *at = feed->buffer, *end = at + size;

	if (feed->log->writer && !ql_log_writer_flush(feed->log->writer, feed->error))
		return false;
	for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		if (!confirm(feed))
			return false;
	return true;
}

/* Signs the buffer's first bytes, and leaves no copy of them in it. */
static bool pass_on(struct feed *feed, size_t size)
{
	bool ok = ql_shared_log_append(feed->log, feed->buffer, size, feed->error) &&
		  (!feed->options->confirms || confirm_lines(feed, size));

	feed->size -= size;
	memmove(feed->buffer, feed->buffer + size, feed->size);
	if (feed->log->settings.encrypt)
		ql_wipe(feed->buffer + feed->size, size);
	feed->has_traces = true;
	return ok;
}

/* *left is the most to read, and falls by what was. */
static bool take_input(struct feed *feed, size_t *left)
{
	size_t room = BUFFER_BYTES - feed->size, whole = 0;
	ssize_t got = read(STDIN_FILENO, feed->buffer + feed->size, room < *left ? room : *left);
	const char *end;

	if (got < 0)
		return errno == EAGAIN || errno == EINTR ||
		       ql_fail(feed->error, "pipe the log into this command",
			       "cannot read standard input: %m");
	end = memrchr(feed->buffer + feed->size, '\n', (size_t)got);
	if (end)
		whole = (size_t)(end + 1 - feed->buffer);
	if (end || !feed->size)
		feed->line_due_at = ql_monotonic_ms() + feed->log->settings.delay_ms;
	feed->size += (size_t)got;
	feed->has_ended = !got;
	*left -= (size_t)got;
	if (feed->size - whole >= QL_LOG_RECORD_MAX)
		whole += QL_LOG_RECORD_MAX;
	return !whole || pass_on(feed, whole);
}

/* What a program has written to the pipe is logged as far as it knows. */
static bool drain(struct feed *feed)
{
	struct stat status;
	int waiting = 0;
	size_t left;

	if (fstat(STDIN_FILENO, &status) == 0 && !S_ISREG(status.st_mode))
		(void)ioctl(STDIN_FILENO, FIONREAD, &waiting);
	for (left = (size_t)waiting; left && !feed->has_ended;) {
		size_t before = left;

		if (!take_input(feed, &left))
			return false;
		feed->has_ended |= left == before;
	}
	feed->has_ended = true;
	return true;
}

/* A full disk must not end a signer that has nothing to write. The next record decides. */
static bool tend(struct feed *feed)
{
	struct ql_shared_log *log = feed->log;
	struct ql_error error;
	bool ok;

	if (feed->size && ql_monotonic_ms() >= feed->line_due_at && !pass_on(feed, feed->size))
		return false;
	if (ql_monotonic_ms() < feed->tend_at)
		return true;
	ok = log->writer ? ql_log_writer_tend(log->writer, &error) : ql_shared_log_try(log, &error);
	if (!ok && !feed->has_warned)
		feed->options->warn(&error);
	feed->has_warned = !ok;
	return true;
}

static int wait_ms(struct feed *feed)
{
	uint64_t now = ql_monotonic_ms(), next = now + (uint64_t)ql_shared_log_wait_ms(feed->log);

	if (feed->tend_at <= now || next < feed->tend_at)
		feed->tend_at = next;
	next = feed->tend_at;
	if (feed->size && feed->line_due_at < next)
		next = feed->line_due_at;
	if (feed->end_at && feed->end_at < next)
		next = feed->end_at;
	if (feed->has_traces && now + QUIET_MS < next)
		return QUIET_MS;
	return next > now ? (int)(next - now) : 0;
}

static void take_signal(struct feed *feed, int signals)
{
	struct signalfd_siginfo ignored;

	(void)!read(signals, &ignored, sizeof(ignored));
	feed->end_at = ql_monotonic_ms() + (feed->end_at ? 0 : feed->options->linger_ms);
}

static bool step(struct feed *feed, int signals)
{
	struct ql_shared_log *log = feed->log;
	struct pollfd sources[] = { { .fd = STDIN_FILENO, .events = POLLIN },
				    { .fd = log->listener, .events = POLLIN },
				    { .fd = signals, .events = POLLIN } };
	int ready = poll(sources, QL_COUNT(sources), wait_ms(feed));
	size_t most = READ_BYTES;

	if (ready < 0 && errno != EINTR)
		return ql_fail(feed->error, NULL, "cannot wait for input: %m");
	if (sources[2].revents)
		take_signal(feed, signals);
	if (feed->end_at && ql_monotonic_ms() >= feed->end_at)
		return drain(feed);
	if (sources[0].revents && !take_input(feed, &most))
		return false;
	if (sources[1].revents)
		ql_relay_serve(log->listener, log->writer, log->settings.encrypt);
	feed->has_traces |= sources[1].revents != 0;
	if (!tend(feed))
		return false;
	/* The kernel's copy of the registers, and libc's own, may hold a key or a part of a line. */
	if (!ready && feed->has_traces) {
		ql_secrets_wipe_traces();
		feed->has_traces = false;
	}
	return true;
}

bool ql_feed(struct ql_shared_log *log, const struct ql_feed_options *options,
	     struct ql_error *error)
{
	struct feed feed = { .log = log, .options = options, .error = error };
	sigset_t ending = ending_signals();
	int signals = signalfd(-1, &ending, SFD_CLOEXEC);
	bool ok = signals >= 0 || ql_fail(error, NULL, "cannot wait for signals: %m");

	ok = ok && (feed.buffer = ql_log_secret_new(BUFFER_BYTES, error)) &&
	     (!options->confirms || confirm(&feed));
	while (ok && !feed.has_ended)
		ok = step(&feed, signals);
	ok = ok && (!feed.size || pass_on(&feed, feed.size));
	ql_log_secret_free(feed.buffer, BUFFER_BYTES);
	if (signals >= 0)
		close(signals);
	return ok;
}
