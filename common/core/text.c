// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "text.h"

#define DECIMAL_DIGITS_MAX 20

char *ql_put_string(char *out, const char *string)
{
	while (*string)
		*out++ = *string++;
	return out;
}

char *ql_put_number(char *out, uint64_t number)
{
	char *end = out + 1;

	for (uint64_t power = 10; number >= power && end < out + DECIMAL_DIGITS_MAX; power *= 10)
		end++;
	for (char *digit = end; digit > out; number /= 10)
		*--digit = (char)('0' + number % 10);
	return end;
}

static inline void put_eight_digits(char *out, const uint8_t *bytes)
{
	uint64_t digits = ql_hex_word(bytes);

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	digits = __builtin_bswap64(digits);
#endif
	__builtin_memcpy(out, &digits, sizeof(digits));
}

char *ql_put_hex(char *out, const uint8_t *bytes, size_t count)
{
	for (; count >= 4; count -= 4, bytes += 4, out += 8)
		put_eight_digits(out, bytes);
	for (; count; count--) {
		const uint8_t one[4] = { *bytes++ };
		char digits[8];

		put_eight_digits(digits, one);
		*out++ = digits[0];
		*out++ = digits[1];
	}
	return out;
}

int ql_hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if (digit >= 'a' && digit <= 'f')
		return digit - 'a' + 10;
	return -1;
}

bool ql_scan_string(struct ql_scanner *scanner, const char *string)
{
	const char *at = scanner->at;

	for (; *string; string++, at++) {
		if (at == scanner->end || *at != *string)
			return false;
	}
	scanner->at = at;
	return true;
}

static size_t count_digits(const struct ql_scanner *scanner)
{
	const char *at = scanner->at;

	while (at < scanner->end && *at >= '0' && *at <= '9')
		at++;
	return (size_t)(at - scanner->at);
}

bool ql_scan_number(struct ql_scanner *scanner, uint64_t max, uint64_t *number)
{
	size_t digits = count_digits(scanner);
	uint64_t value = 0;

	if (digits == 0 || (digits > 1 && scanner->at[0] == '0'))
		return false;
	for (size_t i = 0; i < digits; i++) {
		uint64_t digit = (uint64_t)(scanner->at[i] - '0');

		if (digit > max || value > (max - digit) / 10)
			return false;
		value = value * 10 + digit;
	}
	scanner->at += digits;
	*number = value;
	return true;
}

bool ql_scan_hex(struct ql_scanner *scanner, uint8_t *bytes, size_t count)
{
	if ((size_t)(scanner->end - scanner->at) / 2 < count)
		return false;
	for (size_t i = 0; i < count; i++) {
		int high = ql_hex_value(scanner->at[2 * i]);
		int low = ql_hex_value(scanner->at[2 * i + 1]);

		if (high < 0 || low < 0)
			return false;
		bytes[i] = (uint8_t)(high << 4 | low);
	}
	scanner->at += 2 * count;
	return true;
}

static bool scan_digits(struct ql_scanner *scanner, size_t most)
{
	size_t digits = count_digits(scanner);

	if (digits == 0 || digits > most)
		return false;
	scanner->at += digits;
	return true;
}

bool ql_scan_stamp(struct ql_scanner *scanner)
{
	struct ql_scanner trial = *scanner;

	if (!ql_scan_string(&trial, "audit(") || !scan_digits(&trial, DECIMAL_DIGITS_MAX) ||
	    !ql_scan_string(&trial, ".") || !scan_digits(&trial, 3) ||
	    !ql_scan_string(&trial, ":") || !scan_digits(&trial, 10) ||
	    !ql_scan_string(&trial, "): "))
		return false;
	*scanner = trial;
	return true;
}

size_t ql_scan_until(struct ql_scanner *scanner, char stop)
{
	const char *start = scanner->at;

	while (scanner->at < scanner->end && *scanner->at != stop)
		scanner->at++;
	return (size_t)(scanner->at - start);
}
