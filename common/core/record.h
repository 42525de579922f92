/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which records are signed, how they are rewritten first, and their trailers. */
#ifndef QL_CORE_RECORD_H
#define QL_CORE_RECORD_H

#include "backend.h"

#define QL_RECORD_MAX 8600U
#define QL_TRAILER_TAG_BYTES 8
/* " qtag=" 13 digits "." 5 digits "." 16 hex digits */
#define QL_TRAILER_MAX 42

static inline bool ql_type_is_signed(unsigned int type)
{
	if (type >= 1300 && type <= 1899)
		return type != 1320 && type != 1329; /* EOE and REPLACE */
	return type == 1005 || type == 1006 || (type >= 1100 && type <= 1199) || type == 2000 ||
	       (type >= 2100 && type <= 2999);
}

/* Rewrites text in place so that auditd finds nothing to change. Returns the new length. */
size_t ql_record_rewrite_bytewise(uint8_t *text, size_t length);

/* The same, but quick for a record that needs no change, as nearly all do. */
static inline size_t ql_record_rewrite(const struct ql_backend *backend, uint8_t *text,
				       size_t length)
{
	if (length && length <= QL_RECORD_MAX && text[length - 1] != ' ' &&
	    !backend->has_control_byte(text, length))
		return length;
	return ql_record_rewrite_bytewise(text, length);
}

/* tag has QL_TRAILER_TAG_BYTES. Writes at most QL_TRAILER_MAX bytes and no NUL, and returns their number. */
size_t ql_trailer_format(char *out, uint64_t segment, uint32_t index, const uint8_t *tag);

#endif
