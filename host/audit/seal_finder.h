/* SPDX-License-Identifier: MIT */
/*
 * Finds a seal in auditd's files. It goes from the newest line backwards, so that its cost depends
 * on the seal's age and not on the log's size.
 */
#ifndef QL_HOST_AUDIT_SEAL_FINDER_H
#define QL_HOST_AUDIT_SEAL_FINDER_H

#include <sys/types.h>

#include "common/format/seal_line.h"

enum ql_finder_state {
	QL_FINDER_SEARCHING,
	QL_FINDER_FOUND,
	QL_FINDER_PASSED, /* older seals came, so the log lacks this one */
	QL_FINDER_GAVE_UP, /* after very many bytes without any seal */
};

struct ql_seal_finder {
	enum ql_finder_state state;
	off_t end; /* once the search is over: where the line that ended it ends */

	const struct ql_seal_text *wanted;
	struct ql_seal fields;
	unsigned int older_seals;
	off_t budget;
};

/* If wanted is empty, the search goes on for as long as it meets seals. */
void ql_seal_finder_init(struct ql_seal_finder *finder, const struct ql_seal_text *wanted);
/* Searches a file's first size bytes. Give the files newest first. Sets errno if it fails. */
bool ql_seal_finder_search(struct ql_seal_finder *finder, int fd, off_t size);

#endif
