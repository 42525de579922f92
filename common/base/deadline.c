// SPDX-License-Identifier: MIT
#include "common/base/deadline.h"

#define FIRST_PAUSE_MS 2
#define LONGEST_PAUSE_MS 256

uint64_t ql_milliseconds_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

static uint64_t read_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return ql_milliseconds_of(now);
}

uint64_t ql_monotonic_ms(void)
{
	return read_ms(CLOCK_MONOTONIC);
}

struct ql_patience ql_patience_for(uint64_t seconds)
{
	return (struct ql_patience){ ql_monotonic_ms() + seconds * 1000, FIRST_PAUSE_MS };
}

bool ql_patience_pause(struct ql_patience *patience)
{
	if (ql_monotonic_ms() >= patience->deadline_ms)
		return false;
	nanosleep(&(struct timespec){ .tv_nsec = patience->pause_ms * 1000000L }, NULL);
	if (patience->pause_ms < LONGEST_PAUSE_MS)
		patience->pause_ms *= 2;
	return true;
}

uint64_t ql_time_of_day(void)
{
	return read_ms(CLOCK_REALTIME);
}
