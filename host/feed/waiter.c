// SPDX-License-Identifier: MIT
#include "host/feed/waiter.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "common/base/secrets.h"
#include "common/core/types.h"

#define LULL_NS (20 * QL_NS_PER_MS)

static sigset_t ending_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGQUIT);
	return signals;
}

/* A rotation is noticed without a signal. */
void ql_ignore_signals(void)
{
	static const int ignored[] = { SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ };

	for (size_t i = 0; i < QL_COUNT(ignored); i++)
		signal(ignored[i], SIG_IGN);
}

void ql_hold_signals(void)
{
	const sigset_t signals = ending_signals();

	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGHUP, SIG_IGN);
	ql_ignore_signals();
}

bool ql_waiter_open(struct ql_waiter *waiter, struct ql_error *error)
{
	const sigset_t signals = ending_signals();

	*waiter = (struct ql_waiter){ .signals = signalfd(-1, &signals, SFD_CLOEXEC),
				      .has_traces = true };
	return waiter->signals >= 0 ||
	       ql_fail(error, "raise `ulimit -n`", "cannot wait for signals: %m");
}

void ql_waiter_close(struct ql_waiter *waiter)
{
	if (waiter->signals >= 0)
		close(waiter->signals);
}

unsigned int ql_wait(struct ql_waiter *waiter, const int descriptors[QL_WAIT_FOR_MAX],
		     uint64_t span_ns)
{
	/* Erasing the kernel's copy of the registers takes a sleep, so it awaits a lull. */
	const bool awaits_lull = waiter->has_traces && span_ns > LULL_NS;
	const uint64_t span = awaits_lull ? LULL_NS : span_ns;
	const struct timespec timeout = { (time_t)(span / QL_NS_PER_SECOND),
					  (long)(span % QL_NS_PER_SECOND) };
	struct pollfd watched[1 + QL_WAIT_FOR_MAX] = { { waiter->signals, .events = POLLIN } };
	struct signalfd_siginfo which;
	unsigned int ready = 0;

	for (size_t i = 0; i < QL_WAIT_FOR_MAX; i++)
		watched[1 + i] = (struct pollfd){ descriptors[i], .events = POLLIN };
	if (!ppoll(watched, QL_COUNT(watched), &timeout, NULL) && awaits_lull) {
		ql_secrets_wipe_traces();
		waiter->has_traces = false;
	}
	waiter->stops += watched[0].revents && read(waiter->signals, &which, sizeof(which)) > 0;
	for (size_t i = 0; i < QL_WAIT_FOR_MAX; i++)
		ready |= (watched[1 + i].revents ? 1U : 0U) << i;
	return ready;
}

uint64_t ql_monotonic_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * QL_NS_PER_SECOND + (uint64_t)time.tv_nsec;
}
