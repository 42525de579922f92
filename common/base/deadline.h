/* SPDX-License-Identifier: MIT */
/* Bounded waits, on a clock that does not step. */
#ifndef QL_COMMON_BASE_DEADLINE_H
#define QL_COMMON_BASE_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct ql_patience {
	uint64_t deadline_ms;
	unsigned int pause_ms;
};

struct ql_patience ql_patience_for(uint64_t seconds);

/* Sleeps a little longer at each call. False, at once, when the time is up. */
bool ql_patience_pause(struct ql_patience *patience);

uint64_t ql_milliseconds_of(struct timespec time);
uint64_t ql_monotonic_ms(void);
/* The clock that does step: milliseconds since 1970. */
uint64_t ql_time_of_day(void);

#endif
