// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "record.h"

#include "text.h"

#define CUT_MARK " quicklog_cut="
#define CUT_MARK_MAX (sizeof(CUT_MARK) - 1 + 20)
#define GROUP_SEPARATOR 0x1d /* auditd puts it before its enrichment */

static void blank_separators(uint8_t *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\0' || text[i] == '\n' || text[i] == '\r' ||
		    text[i] == GROUP_SEPARATOR)
			text[i] = ' ';
	}
}

static size_t cut(uint8_t *text, size_t length)
{
	char *mark = (char *)text + QL_RECORD_MAX - CUT_MARK_MAX;

	return (size_t)(ql_put_number(ql_put_string(mark, CUT_MARK), length) - (char *)text);
}

size_t ql_record_rewrite_bytewise(uint8_t *text, size_t length)
{
	if (length > QL_RECORD_MAX)
		length = cut(text, length);
	blank_separators(text, length);
	while (length && text[length - 1] == ' ')
		length--;
	return length;
}

size_t ql_trailer_format(char *out, uint64_t segment, uint32_t index, const uint8_t *tag)
{
	static const char key[] = " qtag=";
	char *end;

	__builtin_memcpy(out, key, sizeof(key) - 1);
	end = ql_put_number(out + sizeof(key) - 1, segment);
	*end++ = '.';
	end = ql_put_number(end, index);
	*end++ = '.';
	return (size_t)(ql_put_hex(end, tag, QL_TRAILER_TAG_BYTES) - out);
}
