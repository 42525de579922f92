/* SPDX-License-Identifier: MIT */
/*
 * Copies of one audit log, as a source of the verifier. Each log path is one copy. Each is verified
 * alone, the fullest log is assembled from all, and that is what the session and its gate judge.
 * A copy that is not sound by itself, or that differs, adds a finding: the whole log may be intact,
 * but the run is only if every copy is too.
 */
#ifndef QL_VERIFIER_COMPARE_SOURCE_H
#define QL_VERIFIER_COMPARE_SOURCE_H

#include "verifier/judge/options.h"

#define QL_COPIES_MAX 16U
#define QL_EDGE_SHOWN \
	1000U /* a copy that lacks more at one end is most often just older or newer */

enum ql_difference_kind {
	QL_DIFFERS_LACKS,
	QL_DIFFERS_CHANGED,
	QL_DIFFERS_ADDED, /* a line in a segment that is whole without it */
	QL_DIFFERS_BEFORE_START, /* these two are lacking too */
	QL_DIFFERS_AFTER_END,
	QL_DIFFERENCE_KINDS
};

struct ql_comparison {
	const char *copy; /* untrusted */
	uint64_t counts[QL_DIFFERENCE_KINDS];
	bool is_shown[QL_DIFFERENCE_KINDS];
};

struct ql_difference {
	const char *copy; /* untrusted */
	enum ql_difference_kind kind;
	const struct ql_judged *authentic; /* NULL for an added line */
	const struct ql_judged *line; /* the copy's own; NULL if it has none */
};

/* The source's options. The listener hears each copy's counts, and then its differences. */
struct ql_compare_options {
	const char *write_path; /* a new file for the assembled log, or NULL */
	bool shows_all; /* also past QL_EDGE_SHOWN */
	void (*comparison)(void *context, const struct ql_comparison *comparison);
	bool (*difference)(void *context, const struct ql_difference *difference); /* false stops */
	void *context;
};

void ql_compare_verify(struct ql_session *session);

#endif
