/* SPDX-License-Identifier: MIT */
/* Whether the names of a log's files tell the order in which their bytes were signed. */
#ifndef QL_VERIFIER_FILE_ORDER_H
#define QL_VERIFIER_FILE_ORDER_H

#include "verifier/file/layout.h"

/* is_proven says of each file whether a segment was found in it: a mere match is a guess. */
void ql_order_check(const struct ql_layout *layout, const bool *is_proven,
		    struct ql_result *result);

#endif
