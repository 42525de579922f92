/* SPDX-License-Identifier: MIT */
/*
 * What one copy lacks or has changed, held against the authentic records of the assembled log. A
 * line of a damaged segment that equals its record is no difference, so of a segment with one
 * edit, only the edit is shown.
 */
#ifndef QL_VERIFIER_COMPARE_DIFFERENCES_H
#define QL_VERIFIER_COMPARE_DIFFERENCES_H

#include "verifier/compare/copy.h"
#include "verifier/compare/source.h"

/* Counts them, and tells the listener. False once the run has stopped. */
bool ql_differences_find(const struct ql_log_copy *whole, const struct ql_log_copy *copy,
			 const struct ql_compare_options *options,
			 struct ql_comparison *comparison);

#endif
