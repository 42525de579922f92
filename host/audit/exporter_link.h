/* SPDX-License-Identifier: MIT */
/*
 * How a command has the exporter catch up before it asks for a seal. A log that ends with that seal
 * then holds the statement of any loss before it, without which the hole would look like tampering.
 *
 * The command connects to a socket, and the exporter hangs up when it is done. No byte is sent.
 */
#ifndef QL_HOST_AUDIT_EXPORTER_LINK_H
#define QL_HOST_AUDIT_EXPORTER_LINK_H

#define QL_EXPORTER_FOLDER "/run/quicklog"

/* For the one exporter that leads. A socket that never blocks and admits only root, or -1. */
int ql_exporter_listen(void);

/* Returns at once if no exporter runs, and within seconds if it is stuck. */
void ql_exporter_await_round(void);

#endif
