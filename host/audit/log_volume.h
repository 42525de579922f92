/* SPDX-License-Identifier: MIT */
/* How much room auditd has left, and how soon its rotation will delete a record that is logged now. */
#ifndef QL_HOST_AUDIT_LOG_VOLUME_H
#define QL_HOST_AUDIT_LOG_VOLUME_H

#include "host/audit/auditd_config.h"

struct ql_log_volume {
	bool is_full;
	bool is_low; /* under auditd's space_left */
	uint64_t free_mib;
	bool has_rotated;
	uint64_t bytes_per_hour; /* 0 if the log is too young to tell */
	uint64_t
		reach; /* in seconds, at that rate; 0 if it is unknown, or auditd deletes no file */
};

struct ql_log_volume ql_log_volume_measure(const struct ql_auditd_config *auditd);

#endif
