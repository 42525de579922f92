/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writing and strictly reading the format's words, numbers and hex. */
#ifndef QL_CORE_TEXT_H
#define QL_CORE_TEXT_H

#include "types.h"

/* Each writes no NUL, and returns the end of what it wrote. The caller provides the room. */
char *ql_put_string(char *out, const char *string);
char *ql_put_number(char *out, uint64_t number);
char *ql_put_hex(char *out, const uint8_t *bytes, size_t count);

/* Eight hex digits, the first in the lowest byte. No branch or table: a tag may be secret. */
static inline uint64_t ql_hex_word(const uint8_t bytes[4])
{
	const uint64_t each_byte = 0x0101010101010101;
	uint64_t spread = bytes[0] | (uint64_t)bytes[1] << 16 | (uint64_t)bytes[2] << 32 |
			  (uint64_t)bytes[3] << 48;
	uint64_t values = (spread >> 4 | spread << 8) & 0x0f * each_byte;
	uint64_t is_letter = (values + 6 * each_byte) >> 4 & each_byte;

	return values + '0' * each_byte + is_letter * ('a' - '0' - 10);
}

struct ql_scanner {
	const char *at;
	const char *end;
};

/* Each consumes what it accepts, and nothing if it returns false. */
bool ql_scan_string(struct ql_scanner *scanner, const char *string);
/* Decimal, with no sign and no leading zero. */
bool ql_scan_number(struct ql_scanner *scanner, uint64_t max, uint64_t *number);
/* Exactly 2 * count lower-case digits. Not for secrets: it branches on them. */
bool ql_scan_hex(struct ql_scanner *scanner, uint8_t *bytes, size_t count);
/* "audit(seconds.millis:serial): " */
bool ql_scan_stamp(struct ql_scanner *scanner);

/* Consumes up to the first stop character, or the end. Returns the number of bytes. */
size_t ql_scan_until(struct ql_scanner *scanner, char stop);

/* The value of a lower-case hex digit, or -1. */
int ql_hex_value(char digit);

#endif
