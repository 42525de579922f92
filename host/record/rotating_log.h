/* SPDX-License-Identifier: MIT */
/*
 * The recorder's files, named and rotated as auditd's are: FILE, then FILE.1 and so on, the oldest
 * of which is deleted. No file passes the size limit, and no line is split between two.
 */
#ifndef QL_HOST_RECORD_ROTATING_LOG_H
#define QL_HOST_RECORD_ROTATING_LOG_H

#include "common/base/append_file.h"
#include "host/audit/auditd_config.h"

struct ql_rotating_log {
	struct ql_output file;
	uint64_t size_limit;
	unsigned int file_limit;
	bool is_mid_line;
};

bool ql_rotating_log_open(struct ql_rotating_log *log, const struct ql_auditd_config *settings,
			  struct ql_error *error);

/*
 * Appends whole lines, of less than a mebibyte together. Returns how many bytes it took, and sets
 * error if that is not all. The caller then tries again with the rest.
 */
size_t ql_rotating_log_append(struct ql_rotating_log *log, const char *lines, size_t size,
			      struct ql_error *error);

#endif
