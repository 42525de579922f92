/* SPDX-License-Identifier: MIT */
/*
 * Text that is safe to show: valid UTF-8 with no control characters. Untrusted
 * bytes reach a report only through here, so every format escapes them alike.
 */
#ifndef QL_VERIFIER_REPORT_PHRASE_H
#define QL_VERIFIER_REPORT_PHRASE_H

#include "verifier/result/result.h"

/* Room for two paths of PATH_MAX bytes, all of them escaped. */
#define QL_PHRASE_MAX 36864

struct ql_phrase {
	size_t length;
	char text[QL_PHRASE_MAX];
};

/* Empties the phrase, and returns it. */
struct ql_phrase *ql_phrase_reset(struct ql_phrase *phrase);

/* Each appends, and returns the whole text. */
const char *ql_say(struct ql_phrase *phrase, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
const char *ql_say_untrusted(struct ql_phrase *phrase, const char *untrusted);
/* The same for a record's text, which has no NUL at its end. */
const char *ql_say_bytes(struct ql_phrase *phrase, const uint8_t *untrusted, size_t length);
/* "12,345" */
const char *ql_say_number(struct ql_phrase *phrase, uint64_t number);
/* "1 record", "2 records" */
const char *ql_say_count(struct ql_phrase *phrase, uint64_t count, const char *noun);
const char *ql_say_hex(struct ql_phrase *phrase, const uint8_t *bytes, size_t count);
/* "2026-12-25 10:29:35.759 UTC" */
const char *ql_say_time(struct ql_phrase *phrase, ql_time time);
const char *ql_say_rfc3339(struct ql_phrase *phrase, ql_time time);
const char *ql_say_times(struct ql_phrase *phrase, ql_time first, ql_time last);
/* "2 h 5 min", "0.250 s" */
const char *ql_say_duration(struct ql_phrase *phrase, uint64_t milliseconds);
/* "stream 7, segment 12" */
const char *ql_say_position(struct ql_phrase *phrase, const struct ql_position *position);
/* "audit.log, lines 3-9", and its bytes if it has them */
const char *ql_say_place(struct ql_phrase *phrase, const struct ql_result *result,
			 const struct ql_place *place);
const char *ql_say_path(struct ql_phrase *phrase, const struct ql_result *result, size_t input);

#endif
