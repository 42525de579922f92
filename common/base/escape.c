// SPDX-License-Identifier: MIT
#include "common/base/escape.h"

#include <string.h>

#include "common/core/text.h"

#define PIECE_MAX 4

static bool is_visible(uint32_t code)
{
	static const uint32_t hidden[][2] = {
		{ 0x0000, 0x001f },   { 0x007f, 0x009f }, { 0x00ad, 0x00ad }, { 0x061c, 0x061c },
		{ 0x180e, 0x180e },   { 0x200b, 0x200f }, { 0x2028, 0x202e }, { 0x2060, 0x206f },
		{ 0xd800, 0xdfff },   { 0xfeff, 0xfeff }, { 0xfff9, 0xfffb }, { 0xfffe, 0xffff },
		{ 0xe0000, 0xe007f },
	};

	for (size_t i = 0; i < QL_COUNT(hidden); i++)
		if (code >= hidden[i][0] && code <= hidden[i][1])
			return false;
	return code <= 0x10ffff;
}

/* The length of the first character if it may be shown, else 0. */
static size_t visible_length(const uint8_t *text, size_t length)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t size = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
	uint32_t code = text[0] & (0x7fU >> size);

	if (text[0] < 0x80)
		return is_visible(text[0]);
	if (text[0] < 0xc0 || text[0] >= 0xf8 || size > length)
		return 0;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= smallest[size] && is_visible(code) ? size : 0;
}

/* Consumes one character or bad byte, and returns the length of its safe form. */
static size_t next_piece(struct ql_scanner *text, char piece[PIECE_MAX])
{
	const uint8_t *bytes = (const uint8_t *)text->at;
	size_t size = visible_length(bytes, (size_t)(text->end - text->at));

	if (size) {
		memcpy(piece, bytes, size);
		text->at += size;
		return size;
	}
	text->at++;
	return (size_t)(ql_put_hex(ql_put_string(piece, "\\x"), bytes, 1) - piece);
}

void ql_escape_print(FILE *out, const char *text, size_t length)
{
	struct ql_scanner rest = { text, text + length };
	char buffer[1024];
	size_t used = 0;

	/* In batches, because stderr has no buffer. */
	while (rest.at < rest.end) {
		used += next_piece(&rest, buffer + used);
		if (used > sizeof(buffer) - PIECE_MAX || rest.at == rest.end) {
			fwrite(buffer, 1, used, out);
			used = 0;
		}
	}
}

void ql_escape_print_string(FILE *out, const char *string)
{
	ql_escape_print(out, string, strlen(string));
}

char *ql_escape(char *out, size_t size, const char *text, size_t length)
{
	struct ql_scanner rest = { text, text + length };
	size_t used = 0;

	while (rest.at < rest.end) {
		char piece[PIECE_MAX];
		size_t count = next_piece(&rest, piece);

		if (used + count >= size)
			break;
		memcpy(out + used, piece, count);
		used += count;
	}
	out[used] = '\0';
	return out;
}
