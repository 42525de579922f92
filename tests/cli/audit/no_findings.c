// SPDX-License-Identifier: MIT
/*
 * Linked in with --wrap, this makes a quicklog whose verifier reports nothing, and in which nothing
 * objects. Whatever then keeps an audit from exit 0 is the gate alone.
 */
#include "verifier/result/ledger.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void __wrap_ql_grounds_object(struct ql_grounds *grounds, enum ql_verdict verdict);
void __wrap_ql_ledger_finding(struct ql_result *result, struct ql_finding *finding);
void __wrap_ql_ledger_problem(struct ql_result *result, const struct ql_problem *problem);

void __wrap_ql_grounds_object(struct ql_grounds *grounds, enum ql_verdict verdict)
{
	(void)grounds;
	(void)verdict;
}

void __wrap_ql_ledger_finding(struct ql_result *result, struct ql_finding *finding)
{
	(void)result;
	ql_finding_free(finding);
}

void __wrap_ql_ledger_problem(struct ql_result *result, const struct ql_problem *problem)
{
	(void)result;
	(void)problem;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
