/* SPDX-License-Identifier: MIT */
/* Small made-up histories, and one audit of such a history by the real gate. */
#ifndef QL_TESTS_GATE_SUPPORT_H
#define QL_TESTS_GATE_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "verifier/judge/gate.h"

#define SEALS_MAX 12
#define RECORDS 4 /* in each segment */
#define AFTER_CLOSE 6

/* A seal, and what lies before it. All zero but the position is an honest one. */
struct seal {
	uint8_t enrolment, stream, segment, root;
	bool closes, answers, is_unsound;
	uint8_t faults, dropped;
	uint32_t unproven;
	uint8_t text; /* stands for the bytes of those records */
};

struct log {
	struct seal seals[SEALS_MAX];
	size_t count;
};

struct receipt {
	struct seal seal;
	struct ql_break breaks[2 * SEALS_MAX];
	size_t count;
	bool has_unlisted;
	struct ql_point unlisted;
};

struct audit {
	struct ql_gate_policy policy;
	bool has_seals_apart;
	const struct receipt *receipt; /* this and the next may be NULL */
	const struct seal *witness;
};

#define PARTIAL .policy = { .allows_open_start = true, .allows_open_end = true }
#define LIVE .policy = { .allows_open_end = true }

struct ql_point point_of(const struct seal *seal);
struct ql_checked checked_of(const struct seal *seal);
bool is_same_seal(const struct seal *a, const struct seal *b);
bool holds(const struct log *log, const struct seal *seal);

/* Tells a new gate of the one log, with its file, up to its last seal. */
void start_audit(struct ql_gate *gate, const struct log *log, const struct audit *audit);
/* Tells it of the evidence, and concludes. */
void end_audit(struct ql_gate *gate, const struct log *log, const struct audit *audit);
struct receipt receipt_from(const struct ql_gate *gate, const struct log *log);

bool opens(const struct log *log, const struct audit *audit);
/* What an auditor keeps who accepts whatever he finds. */
struct receipt accept_all(const struct log *log, const struct audit *audit);
/* One of version 1. */
struct receipt bare_receipt(const struct seal *seal);

int run_rule_tests(void);
int run_model_tests(void);

#endif
