/* SPDX-License-Identifier: MIT */
/* A host's timeline and its gaps between streams, each within its limit. */
#ifndef QL_VERIFIER_RESULT_TIMELINE_H
#define QL_VERIFIER_RESULT_TIMELINE_H

#include "verifier/result/result.h"

void ql_timeline_add(struct ql_result *result, struct ql_host_result *host, struct ql_span span);
void ql_timeline_gap(struct ql_result *result, struct ql_host_result *host,
		     const struct ql_gap *gap);

#endif
