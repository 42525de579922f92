/* SPDX-License-Identifier: MIT */
/* The verification of auditd's logs, which the kernel signed. */
#ifndef QL_VERIFIER_AUDIT_SOURCE_H
#define QL_VERIFIER_AUDIT_SOURCE_H

#include "verifier/input/files.h"
#include "verifier/judge/session.h"

/* The kernel's seals in witnesses and receipts. Its context is a keyring. */
extern const struct ql_dialect ql_kernel_dialect;

void ql_audit_logs_verify(struct ql_session *session);
/* Its last step, for a source that has read the evidence and opened the logs itself. */
void ql_audit_logs_check(struct ql_session *session, const struct ql_files *files);

#endif
