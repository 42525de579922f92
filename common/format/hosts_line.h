/* SPDX-License-Identifier: MIT */
/* One line of a hosts file: "quicklog-host-v1 NAME:ID KEY AUDITOR-ID". */
#ifndef QL_COMMON_FORMAT_HOSTS_LINE_H
#define QL_COMMON_FORMAT_HOSTS_LINE_H

#include "common/format/keys.h"

#define QL_HOSTS_LINE_SIZE 192 /* with the NUL */

struct ql_host {
	char name[QL_NAME_MAX + 1];
	uint8_t id[QL_ID_BYTES];
	struct ql_public_key key;
	uint8_t auditor_id[QL_ID_BYTES];
};

enum ql_hosts_line {
	QL_HOSTS_LINE_HOST,
	QL_HOSTS_LINE_BLANK, /* or a comment */
	QL_HOSTS_LINE_MALFORMED,
	QL_HOSTS_LINE_UNKNOWN_VERSION,
};

/* name must be valid. */
void ql_host_init(struct ql_host *host, const char *name, const struct ql_public_key *key,
		  const struct ql_public_key *auditor);

/* A string with no line end. Returns out. */
char *ql_hosts_line_format(char out[QL_HOSTS_LINE_SIZE], const struct ql_host *host);

/*
 * Accepts a UTF-8 byte-order mark, a line end, extra blanks and a trailing "# comment". An id that
 * is not the key's is malformed. The last two results set error, without a file name or line.
 */
enum ql_hosts_line ql_hosts_line_parse(const char *text, size_t length, struct ql_host *host,
				       struct ql_error *error);

#endif
