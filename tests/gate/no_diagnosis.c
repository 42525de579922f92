// SPDX-License-Identifier: MIT
/*
 * Linked in with --wrap, this makes a quicklog in which no finding and no problem counts. Whatever
 * then keeps a log from exit 0 is the gate alone.
 */
#include "verifier/result/result.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name for it
void __wrap_ql_grounds_object(struct ql_grounds *grounds, enum ql_verdict verdict);

void __wrap_ql_grounds_object(struct ql_grounds *grounds, enum ql_verdict verdict)
{
	(void)grounds;
	(void)verdict;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
