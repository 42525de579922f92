// SPDX-License-Identifier: MIT
#include "host/feed/feed.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/core/secret.h"
#include "common/format/file/chain.h"

#define NEVER UINT64_MAX
#define INPUT_IS_READY (1U << QL_SINK_SOCKETS)
/* While lingering: how long a stream stays open, and how often a successor is looked for. */
#define REVIEW_NS QL_NS_PER_SECOND

_Static_assert(QL_SINK_SOCKETS + 1 == QL_WAIT_FOR_MAX, "the sockets, and then the input");

enum phase {
	RUNNING,
	LINGERING, /* a signal has come, and the input is still open */
	STOPPED, /* with the input still open */
	AT_END, /* of the input */
};

struct feed {
	const struct ql_sink *sink;
	void *self;
	const struct ql_feed_options *options;
	struct ql_error *error;
	struct ql_waiter waiter;
	enum phase phase;
	char *buffer; /* holds the start of a line */
	size_t size;
	bool is_mid_line; /* the sink has the start of a line */
	uint64_t line_due_at; /* when the buffer is passed on as it is. All are monotonic ns */
	uint64_t tend_at, review_at, end_at;
};

static size_t capacity_of(const struct ql_sink *sink)
{
	return sink->record_max + sink->read_bytes;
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

	if (!feed->sink->flush(feed->self, feed->error))
		return false;
	for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		if (!confirm(feed))
			return false;
	return true;
}

/* Signs the buffer's first bytes, and leaves no copy of them in it. */
static bool pass_on(struct feed *feed, size_t size)
{
	bool ok;

	feed->is_mid_line = feed->buffer[size - 1] != '\n';
	ok = feed->sink->append(feed->self, feed->buffer, size,
				feed->is_mid_line && feed->phase != AT_END, feed->error) &&
	     (!feed->options->confirms || confirm_lines(feed, size));
	feed->size -= size;
	memmove(feed->buffer, feed->buffer + size, feed->size);
	if (feed->sink->is_secret)
		ql_wipe(feed->buffer + feed->size, size);
	if (!feed->size)
		feed->line_due_at = NEVER;
	feed->waiter.has_traces = true;
	return ok;
}

/* *left is the most to read, and falls by what was. */
static bool take_input(struct feed *feed, size_t *left)
{
	const struct ql_sink *sink = feed->sink;
	ssize_t got =
		read(STDIN_FILENO, feed->buffer + feed->size, QL_MIN(sink->read_bytes, *left));
	size_t whole = 0;
	const char *end;

	if (got <= 0) {
		*left = 0;
		feed->phase = got ? feed->phase : AT_END;
		return !got || errno == EAGAIN || errno == EINTR ||
		       ql_fail(feed->error, "pipe the log into this command",
			       "cannot read standard input: %m");
	}
	end = memrchr(feed->buffer + feed->size, '\n', (size_t)got);
	if (end)
		whole = (size_t)(end + 1 - feed->buffer);
	if (sink->line_wait_ms && (end || !feed->size))
		feed->line_due_at = ql_monotonic_ns() + sink->line_wait_ms * QL_NS_PER_MS;
	feed->size += (size_t)got;
	*left -= (size_t)got;
	whole += (feed->size - whole) / sink->record_max * sink->record_max;
	return !whole || pass_on(feed, whole);
}

static mode_t kind_of_input(void)
{
	struct stat status;

	return fstat(STDIN_FILENO, &status) ? 0 : status.st_mode & S_IFMT;
}

/* Takes what waits now, and no more: a busy writer must not put off a stop. */
static bool drain(struct feed *feed)
{
	int waiting = 0;

	if (kind_of_input() != S_IFREG)
		(void)ioctl(STDIN_FILENO, FIONREAD, &waiting);
	for (size_t left = (size_t)waiting; left;)
		if (!take_input(feed, &left))
			return false;
	return true;
}

static void linger_from(struct feed *feed, uint64_t now)
{
	feed->end_at = now + feed->options->linger_seconds * QL_NS_PER_SECOND;
}

/* Only a pipe or a socket has a program behind it that would lose lines. */
static bool take_signal(struct feed *feed)
{
	const bool lingers = feed->phase == RUNNING && feed->options->linger_seconds &&
			     (kind_of_input() == S_IFIFO || kind_of_input() == S_IFSOCK);

	feed->waiter.stops = 0;
	feed->phase = lingers ? LINGERING : STOPPED;
	feed->review_at = ql_monotonic_ns();
	linger_from(feed, feed->review_at);
	return drain(feed);
}

/* A successor shows that the service goes on, so that its old workers may still have lines. */
static bool review(struct feed *feed, uint64_t now)
{
	const struct ql_sink *sink = feed->sink;

	feed->review_at = now + REVIEW_NS;
	if (sink->state(feed->self).signs) {
		feed->waiter.has_traces = true;
		return feed->is_mid_line || sink->step_down(feed->self, feed->error);
	}
	if (feed->options->lingers_with_successor && sink->has_other_signer(feed->self))
		linger_from(feed, now);
	return true;
}

static bool tend(struct feed *feed)
{
	feed->tend_at = NEVER;
	/* Taking over again would keep the successor out. */
	if (feed->phase == LINGERING && !feed->sink->state(feed->self).signs)
		return true;
	feed->waiter.has_traces = true;
	return feed->sink->tend(feed->self, feed->error);
}

static bool do_what_is_due(struct feed *feed)
{
	const uint64_t now = ql_monotonic_ns();

	if ((now >= feed->line_due_at && !pass_on(feed, feed->size)) ||
	    (now >= feed->tend_at && !tend(feed)) || (now >= feed->review_at && !review(feed, now)))
		return false;
	if (now < feed->end_at)
		return true;
	feed->phase = STOPPED;
	return drain(feed);
}

static unsigned int wait_for_work(struct feed *feed)
{
	const struct ql_sink_state state = feed->sink->state(feed->self);
	const int descriptors[] = { state.sockets[0], state.sockets[1], STDIN_FILENO };
	const uint64_t now = ql_monotonic_ns();
	uint64_t next;

	feed->tend_at = QL_MIN(feed->tend_at, now + state.wait_ns);
	next = QL_MIN(QL_MIN(feed->tend_at, feed->line_due_at),
		      QL_MIN(feed->review_at, feed->end_at));
	return ql_wait(&feed->waiter, descriptors, next > now ? next - now : 0);
}

/* Input comes before requests, so that an answer covers all that was written before it was asked. */
static bool step(struct feed *feed)
{
	const unsigned int ready = wait_for_work(feed);
	size_t most = SIZE_MAX;

	if (feed->waiter.stops ? !take_signal(feed) :
				 (ready & INPUT_IS_READY) && !take_input(feed, &most))
		return false;
	for (size_t socket = 0; socket < QL_SINK_SOCKETS; socket++) {
		if (!(ready & 1U << socket))
			continue;
		feed->waiter.has_traces = true;
		if (!feed->sink->serve(feed->self, socket, feed->error))
			return false;
	}
	return feed->phase > LINGERING || do_what_is_due(feed);
}

bool ql_feed(const struct ql_sink *sink, void *self, const struct ql_feed_options *options,
	     struct ql_error *error)
{
	struct feed feed = { .sink = sink,
			     .self = self,
			     .options = options,
			     .error = error,
			     .line_due_at = NEVER,
			     .tend_at = NEVER,
			     .review_at = NEVER,
			     .end_at = NEVER };
	bool ok = ql_waiter_open(&feed.waiter, error) &&
		  (feed.buffer = ql_log_secret_new(capacity_of(sink), error)) &&
		  (!options->confirms || confirm(&feed));

	while (ok && feed.phase <= LINGERING)
		ok = step(&feed);
	ok = ok && (!feed.size || pass_on(&feed, feed.size));
	ql_log_secret_free(feed.buffer, capacity_of(sink));
	ql_waiter_close(&feed.waiter);
	return ok;
}
