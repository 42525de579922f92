/* SPDX-License-Identifier: MIT */
/* The thread that finds seals in auditd's log, syncs it, and only then exports them. */
#ifndef QL_PLUGIN_EXPORTER_H
#define QL_PLUGIN_EXPORTER_H

#include <stdatomic.h>

#include "auditd-plugin/messenger.h"
#include "auditd-plugin/outbox.h"
#include "host/audit/audit_log.h"

struct exporter {
	struct queue queue;
	struct ql_seal_text storage[QUEUE_ENTRIES];
	atomic_bool reload; /* any thread may set it: auditd.conf is then read again */

	const char *log_option; /* NULL for the log that auditd.conf names */
	const char *export_path;
	struct messenger *messenger;
	struct outbox outbox;
	struct ql_audit_log log;
	struct ql_error last_warning;
};

void exporter_init(struct exporter *exporter, const char *log_option, const char *export_path,
		   struct messenger *messenger);
/* The thread's function. Ends when the queue is closed and empty. */
void *exporter_run(void *exporter);

#endif
