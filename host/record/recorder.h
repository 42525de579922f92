/* SPDX-License-Identifier: MIT */
/*
 * Writes the audit log in auditd's place, from the multicast group.
 *
 * It never discards a record. While its disk fails it reads no more, so that the records wait in
 * its socket, where the kernel counts any that overflow.
 */
#ifndef QL_HOST_RECORD_RECORDER_H
#define QL_HOST_RECORD_RECORDER_H

#include "common/base/error.h"

/* Runs until TERM or INT. `warn` is called once for each spell of trouble that it waits out. */
bool ql_record(int (*warn)(const struct ql_error *trouble), struct ql_error *error);

#endif
