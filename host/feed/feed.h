/* SPDX-License-Identifier: MIT */
/*
 * The loop under `sign` and `public sign`: standard input, ticks, requests and signals. What a
 * program has written to the pipe is logged as far as it knows, so none of it may be left behind.
 *
 * A signal therefore does not end the input. Apache sends one to its old logger while old workers
 * still write, and systemd to all of a service at once. The stream is closed at once, so that a
 * SIGKILL finds nothing open, and later lines go to the log's next signer, or into a new stream.
 */
#ifndef QL_HOST_FEED_FEED_H
#define QL_HOST_FEED_FEED_H

#include "host/feed/waiter.h"

#define QL_LINGER_DEFAULT_SECONDS 30U
#define QL_TAKE_OVER_MS 250U
#define QL_SINK_SOCKETS 2U

struct ql_sink_state {
	bool signs; /* it has a stream open. Otherwise another process may */
	int sockets[QL_SINK_SOCKETS]; /* on which requests come, or -1 */
	uint64_t wait_ns; /* until it is to be tended */
};

/* A log. A false from any of these ends the loop. */
struct ql_sink {
	size_t record_max; /* a longer line is passed on in pieces of this size */
	size_t read_bytes;
	uint64_t line_wait_ms; /* for the end of a line; 0 if there is no limit */
	bool is_secret; /* no copy of a line may stay */

	struct ql_sink_state (*state)(void *self);
	/* is_cut_short: the last line has no LF, and the input has not ended there. */
	bool (*append)(void *self, const char *bytes, size_t size, bool is_cut_short,
		       struct ql_error *error);
	/* Returns once what was appended may be confirmed. */
	bool (*flush)(void *self, struct ql_error *error);
	/* Seals what is due, and follows rotations; or takes over, if no other process signs. */
	bool (*tend)(void *self, struct ql_error *error);
	bool (*serve)(void *self, size_t socket, struct ql_error *error);
	/* Closes the stream, and leaves the log to others. append() can open another. */
	bool (*step_down)(void *self, struct ql_error *error);
	bool (*has_other_signer)(void *self);
};

struct ql_feed_options {
	bool confirms; /* writes "OK" to standard output at the start, and for each line */
	uint64_t linger_seconds; /* after a first signal, the longest wait for the input to end */
	bool lingers_with_successor; /* that time starts anew while another signer has the log */
};

/* Call ql_hold_signals() first. The caller opens and closes the log. */
bool ql_feed(const struct ql_sink *sink, void *self, const struct ql_feed_options *options,
	     struct ql_error *error);

#endif
