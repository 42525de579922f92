/* SPDX-License-Identifier: MIT */
/*
 * The thread that follows auditd's log, and sends each seal to the outbox, to the file with the
 * newest seal, and to syslog.
 *
 * The outbox is also its saved position: after a restart it goes on behind the outbox's last seal.
 * Of several exporters, only the one that holds the lock writes to the outbox and to syslog, and
 * guards the log.
 */
#ifndef QL_PLUGIN_EXPORTER_H
#define QL_PLUGIN_EXPORTER_H

#include "auditd-plugin/log_guard.h"
#include "auditd-plugin/outbox.h"
#include "auditd-plugin/seal_feed.h"
#include "host/audit/auditd_config.h"

struct exporter {
	const char *log_option; /* NULL for the log that auditd.conf names */
	const char *export_path;
	struct messenger *messenger;
	int stop; /* once this is readable, the thread reads to the log's end and returns */

	int lock;
	bool leads;
	int callers; /* the socket on which commands await a round */
	struct ql_auditd_config auditd;
	struct stat auditd_file;
	char own_name[QL_NAME_MAX + 1];
	struct seal_feed feed;
	struct log_guard guard;
	struct outbox outbox;
	struct ql_seal_text unwritten; /* the newest seal, until export_path holds it */
	struct ql_error last_warning;
};

/* The thread's function. Set the first four fields, and leave the others zero. */
void *exporter_run(void *exporter);

#endif
