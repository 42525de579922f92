/* SPDX-License-Identifier: MIT */
/*
 * An intruder can delete a file log and its sidecar, and give its name to the intact audit log.
 * All signers of a host answer the same nonce, and one collector may witness them all, so only
 * the auditor knows which log was meant. Nothing here can make a log pass: it only refuses.
 */
#ifndef QL_VERIFIER_AUDIT_STAND_IN_H
#define QL_VERIFIER_AUDIT_STAND_IN_H

#include "verifier/judge/session.h"

#define QL_ANY_SEAL_PREFIX "op=quicklog-"

/* Whether neither an option nor an operand says that an audit log is meant. */
bool ql_may_be_stand_in(const struct ql_verify_options *options);

/*
 * A dialect's takes_aside, for the marker above and a session's keyring. Stops the run at a seal
 * of a file log that has an operand's name.
 */
bool ql_stand_in_other_seal(void *keyring, const char *text, size_t size, size_t marker);

/* Once the logs are judged. */
void ql_stand_in_conclude(struct ql_session *session);

#endif
