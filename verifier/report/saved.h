/* SPDX-License-Identifier: MIT */
/*
 * Where a receipt or a report may be saved. One forgotten name turns `--html logs/audit.log*` into
 * an order to overwrite the evidence, and the run may fail before it has learnt what its inputs
 * are. So the file itself decides: only an empty one, or an earlier output of the same kind, is
 * replaced, and never one that its name or its neighbours show to be part of a log.
 */
#ifndef QL_VERIFIER_REPORT_SAVED_H
#define QL_VERIFIER_REPORT_SAVED_H

#include "common/base/error.h"

#define QL_METRICS_OPENING "# HELP quicklog_audit_"

enum ql_saved_kind { QL_SAVED_RECEIPT, QL_SAVED_PAGE, QL_SAVED_METRICS, QL_SAVED_RESULTS };

struct ql_saved {
	enum ql_saved_kind kind;
	const char *path;
	const char *since; /* the receipt from which the run started, or NULL */
};

/* Ask before the work, so that a mistake costs no time. */
bool ql_saved_may_replace(const struct ql_saved *saved, struct ql_error *error);
/* Fails if path is the file at input. input may be NULL, or "-" for standard input. */
bool ql_saved_spares(const struct ql_saved *saved, const char *input, struct ql_error *error);
/* Asks again, and then replaces the file atomically. Who may read it stays the same. */
bool ql_saved_write(const struct ql_saved *saved, const void *data, size_t size,
		    struct ql_error *error);

#endif
