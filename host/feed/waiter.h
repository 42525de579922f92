/* SPDX-License-Identifier: MIT */
/*
 * Where every signer that is a command sleeps. A signal never interrupts signing: it is held, and
 * counted here. Whenever there is a lull, what the last work left in registers and on the stack is erased.
 */
#ifndef QL_HOST_FEED_WAITER_H
#define QL_HOST_FEED_WAITER_H

#include <stdint.h>

#include "common/base/error.h"

#define QL_NS_PER_MS 1000000ULL
#define QL_NS_PER_SECOND (1000 * QL_NS_PER_MS)
#define QL_WAIT_FOR_MAX 3U

struct ql_waiter {
	int signals;
	unsigned int stops; /* the signals so far that ask for an end */
	bool has_traces; /* the caller sets it after any work with keys or records */
};

/* Those that rotation scripts send, and those that would turn a failed write into a crash. */
void ql_ignore_signals(void);
/* That, and makes SIGTERM, SIGINT and SIGQUIT wait for ql_wait(). Call it before a stream opens. */
void ql_hold_signals(void);

bool ql_waiter_open(struct ql_waiter *waiter, struct ql_error *error);
void ql_waiter_close(struct ql_waiter *waiter);

/*
 * Waits for at most span_ns, and returns a bit for each descriptor that is readable. One that is
 * negative never is. Signals are looked at first, and then these in their order. So if input comes
 * last, all that was written before a stop or a request is seen with it.
 */
unsigned int ql_wait(struct ql_waiter *waiter, const int descriptors[QL_WAIT_FOR_MAX],
		     uint64_t span_ns);

uint64_t ql_monotonic_ns(void);

#endif
