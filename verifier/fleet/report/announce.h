/* SPDX-License-Identifier: MIT */
/*
 * Hands one finding to syslog, or to the operator's command. Its texts come from hosts and their
 * logs, so they travel only as data: one escaped line, or JSON on standard input. None reaches a
 * command line or the environment.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_ANNOUNCE_H
#define QL_VERIFIER_FLEET_REPORT_ANNOUNCE_H

#include "verifier/fleet/report/findings.h"

struct ql_syslog {
	int socket; /* -1 at first */
	bool is_stream;
};

/* False if it should be tried again later. syslog(3) would not say. A machine may have no syslog. */
bool ql_announce_to_syslog(struct ql_syslog *syslog, const struct ql_fleet_finding *finding);
void ql_syslog_close(struct ql_syslog *syslog);

/* True if `sh -c command` exits 0 in time. What it prints goes to standard error. */
bool ql_announce_to_command(const char *command, const struct ql_fleet_finding *finding,
			    struct ql_error *error);

#endif
