/* SPDX-License-Identifier: MIT */
/*
 * A hole: a stretch of one host's log in which the seals and records do not follow each other as
 * they were signed, up to the next sound segment. Its findings share it, since one wipe damages
 * many segments. What seals prove is kept apart from what is only inferred from the records.
 */
#ifndef QL_VERIFIER_RESULT_HOLE_H
#define QL_VERIFIER_RESULT_HOLE_H

#include "verifier/result/result.h"

#define QL_SERIAL_RANGES_MAX 256U /* these three for each hole */
#define QL_LOGINS_LISTED_MAX 16U
#define QL_HOLE_FINDINGS_MAX 8U
#define QL_EVENT_TEXT_MAX 512U

/* An authentic record, which stands for its event. */
struct ql_event {
	uint16_t type;
	uint16_t length; /* 0 if there is none */
	bool is_cut;
	uint8_t text[QL_EVENT_TEXT_MAX]; /* untrusted */
};

/* What shows a thing. Anyone could have written an unproven line. */
enum ql_basis { QL_BASIS_NONE, QL_BASIS_UNPROVEN, QL_BASIS_AUTHENTIC };

/* A login session. Its strings are untrusted, and may be empty. */
struct ql_login {
	uint32_t auid;
	uint32_t ses;
	enum ql_basis basis; /* of these two */
	enum ql_basis start_basis; /* of the rest */
	ql_time start;
	char account[40];
	char address[48];
	char terminal[24];
	char program[64];
};

struct ql_serial_range {
	uint32_t first;
	uint32_t last;
};

/* What a hole shows that speaks for or against an accident. */
enum ql_sign {
	QL_SIGN_RECONFIGURED = 1 << 0, /* auditd says that it started, or read its settings */
	QL_SIGN_TORN = 1 << 1, /* a line is garbled, holds NULs, or runs into another */
	QL_SIGN_STREAM_DIES = 1 << 2, /* no sound segment of the stream follows, and no close */
	QL_SIGN_RECENT = 1 << 3, /* a fault that excuses it could still be counted */
	QL_SIGN_SPANS_FILES = 1 << 4,
	QL_SIGN_AT_BOOT = 1 << 5, /* unsigned lines may stand in for records that are gone */
	QL_SIGN_YOUNG_LOG = 1 << 6, /* a lone file starts hours after a witnessed seal */
};

enum ql_hole_site { QL_HOLE_INSIDE, QL_HOLE_AT_START, QL_HOLE_AT_END, QL_HOLE_EVERYWHERE };

struct ql_hole {
	size_t host;
	enum ql_hole_site site;
	bool counts; /* a finding in it counts towards the verdict */
	bool is_described; /* the logs are read, and nothing below will change */
	size_t findings[QL_HOLE_FINDINGS_MAX]; /* those listed, until the ledger sorts them */
	size_t finding_count;

	/* Proven. The times are those of the nearest authentic records or genuine seals. */
	struct ql_toll toll;
	ql_time first_time, last_time;
	struct ql_event before, after;

	/* Inferred. */
	unsigned int signs;
	struct ql_serial_range *absent; /* in the log's order */
	size_t absent_count;
	uint64_t absent_serials; /* listed or not */
	uint64_t absent_left_out; /* ranges */
	ql_time absent_after, absent_before; /* the stamps next to the first and the last of them */
	bool has_unproven_lines; /* whose stamps were believed */
	struct ql_login *logins; /* active across it */
	size_t login_count;
	bool has_more_logins;
};

/* NULL past the limit, or if there is no memory. It is then number result->hole_count. */
struct ql_hole *ql_hole_add(struct ql_result *result, size_t host);
void ql_hole_free(struct ql_hole *hole);
/* NULL if the finding has none. */
struct ql_hole *ql_hole_of(const struct ql_result *result, const struct ql_finding *finding);

void ql_toll_add(struct ql_toll *total, const struct ql_toll *more);
/* Of the holes that count, but for what precedes a log's start: rotation removes that too. */
struct ql_toll ql_result_toll(const struct ql_result *result);

#endif
