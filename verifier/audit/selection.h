/* SPDX-License-Identifier: MIT */
/*
 * Which of the listed files of an audit log are read. A candidate is read only if its seals join
 * those of the others, and a copy is not read twice. Leaving a file out can only leave seals
 * without their records, so a wrong choice here cannot make a log pass.
 */
#ifndef QL_VERIFIER_AUDIT_SELECTION_H
#define QL_VERIFIER_AUDIT_SELECTION_H

#include "verifier/audit/survey.h"

/* Closes the others, and notes them in files. Returns how many are left, in their former order. */
size_t ql_select_files(struct ql_survey **all, size_t count, struct ql_files *files);

#endif
