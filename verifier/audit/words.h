/* SPDX-License-Identifier: MIT */
/* What reports say of the kernel's audit log, and the causes that only it has. */
#ifndef QL_VERIFIER_AUDIT_WORDS_H
#define QL_VERIFIER_AUDIT_WORDS_H

#include "verifier/result/words.h"

#define QL_CAUSE_NODE_CHANGED (QL_CAUSE_OWN + 0) /* open-start. text: the node before, or "" */
#define QL_CAUSE_NODE_OF_OTHER_HOST (QL_CAUSE_OWN + 1) /* open-start. text: that host's name */
#define QL_CAUSE_REPEATED_STAMP (QL_CAUSE_OWN + 2) /* unsealed. found: events */
/* unprotected. found: seconds */
#define QL_CAUSE_AUDITING_OFF (QL_CAUSE_OWN + 3)
#define QL_CAUSE_RULES_REMOVED (QL_CAUSE_OWN + 4)
#define QL_CAUSE_STREAM_CLOSED (QL_CAUSE_OWN + 5)
#define QL_AUDIT_CAUSES_END (QL_CAUSE_OWN + 6)

extern const struct ql_vocabulary ql_audit_words;

#endif
