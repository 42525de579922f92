/* SPDX-License-Identifier: MIT */
/*
 * The record in which a host states that auditd discarded records. The kernel cannot count that
 * loss, since it delivered them. The statement is an ordinary user-space record, signed like any other.
 */
#ifndef QL_COMMON_FORMAT_DISCARD_STATEMENT_H
#define QL_COMMON_FORMAT_DISCARD_STATEMENT_H

#include "common/core/types.h"

#define QL_STATEMENT_TYPE 1121 /* TRUSTED_APP */
#define QL_STATEMENT_SIZE 160

enum ql_discard_cause { QL_DISCARD_SUSPENDED, QL_DISCARD_DISK_FULL, QL_DISCARD_NO_LOG };

struct ql_discard_statement {
	enum ql_discard_cause cause;
	uint64_t stream;
	uint64_t first, last; /* the segments that may lack records or their seal */
};

/* What the sender puts in the record. Returns out. */
char *ql_discard_statement_format(char out[QL_STATEMENT_SIZE],
				  const struct ql_discard_statement *statement);

/* Whether a record of QL_STATEMENT_TYPE, from "audit(" on, is such a statement by root. */
bool ql_discard_statement_parse(const char *text, size_t length,
				struct ql_discard_statement *statement);

#endif
