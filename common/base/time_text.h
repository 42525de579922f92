/* SPDX-License-Identifier: MIT */
/* Times and durations as people give them on a command line. */
#ifndef QL_COMMON_BASE_TIME_TEXT_H
#define QL_COMMON_BASE_TIME_TEXT_H

#include <stdint.h>

#include "common/base/error.h"

/*
 * RFC 3339, a time as reports and `date -Is` print it, or @SECONDS; in milliseconds since 1970,
 * never 0. A time without a zone is refused: a wrong guess would shift it by hours.
 */
bool ql_time_parse(const char *text, uint64_t *millis, struct ql_error *error);

/* A whole number with one of the units s, m, h and d, or several such, as in 1h30m. */
bool ql_duration_parse(const char *text, uint64_t *millis, struct ql_error *error);

#endif
