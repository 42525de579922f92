// SPDX-License-Identifier: MIT
#include "host/patience.h"

#include <time.h>

#define FIRST_PAUSE_MS 2
#define LONGEST_PAUSE_MS 256

static uint64_t read_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

struct ql_patience ql_patience_for(uint64_t seconds)
{
	return (struct ql_patience){ read_ms(CLOCK_MONOTONIC) + seconds * 1000, FIRST_PAUSE_MS };
}

bool ql_patience_pause(struct ql_patience *patience)
{
	if (read_ms(CLOCK_MONOTONIC) >= patience->deadline_ms)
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
