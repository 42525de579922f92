/* SPDX-License-Identifier: MIT */
/*
 * The gate: the only code that can grant `intact`. It is told what the schemes have checked and
 * what lay between, as counters and extents, and it opens only if those add up to a whole history.
 * It knows no kind of log, and sees no text, place or time. Whatever it is not told counts
 * against the log, so a source that forgets a step can only keep the gate shut.
 *
 * Call in this order: expect, then receipt and list, then the logs' files, segments and tails,
 * then attest, then conclude.
 */
#ifndef QL_VERIFIER_JUDGE_GATE_H
#define QL_VERIFIER_JUDGE_GATE_H

#include "common/core/types.h"

#define QL_BREAKS_MAX 65536U /* in one log, and in its receipt */
#define QL_BREAK_DIGEST_BYTES 32
#define QL_CRASH_RECORDS 1024U /* a crash may leave so many, or as many as a segment has held */

/* A seal's place in its log's history. Older and newer go by these three, in this order. */
struct ql_point {
	uint64_t enrolment;
	uint64_t stream;
	uint64_t segment;
};

/* A seal that a scheme has found genuine. */
struct ql_checked {
	size_t log;
	struct ql_point at;
	uintptr_t root; /* the same for two seals only if one root made both */
	uint64_t next_stream; /* the number that follows, if the stream ends here */
	uint64_t records;
	uint64_t faults;
	uint64_t dropped;
	bool is_first_enrolment;
	bool opens;
	bool closes;
	bool answers; /* the auditor's nonce, under the log's last enrolment */
	bool is_sound; /* its records lie directly before it, and are those that it signed */
	uint64_t size; /* of what the check vouches for, in the unit of ql_gate_file() */
};

/* What lies in a log and in no sound segment. All zero is nothing. */
struct ql_unproven {
	uint64_t records;
	uint64_t size;
	uint8_t digest[QL_BREAK_DIGEST_BYTES];
};

/* The ways in which a history can fall short of whole. One break may have several. */
enum ql_break_kind {
	/* Between a seal and the one before. */
	QL_BREAK_DROPPED = 1 << 0,
	QL_BREAK_ENROLMENT = 1 << 1,
	QL_BREAK_UNCLOSED = 1 << 2,
	QL_BREAK_MISSING_STREAM = 1 << 3,
	QL_BREAK_UNSIGNED = 1 << 4,
	QL_BREAK_SHORT = 1 << 5,
	QL_BREAK_ALTERED = 1 << 6,
	QL_BREAK_SKIPPED = 1 << 7,
	QL_BREAK_ORDER = 1 << 8,
	/* Against the seals that were kept elsewhere. */
	QL_BREAK_ABSENT = 1 << 9,
	QL_BREAK_TWO_ROOTS = 1 << 10,
	/* Found by a source, and known by their count and digest. */
	QL_BREAK_FORGED = 1 << 11, /* seals that are not genuine */
	QL_BREAK_REPEAT = 1 << 12, /* an unsigned record poses as part of a signed event */
	QL_BREAK_NAME = 1 << 13, /* a name or label, which nobody signed, misleads */
	QL_BREAK_EXCERPT = 1 << 14, /* the same, where that is natural in an excerpt */
	QL_BREAK_LEFTOVER = 1 << 15, /* bytes whose signatures a crash lost */
	QL_BREAK_CUT = 1 << 16, /* other evidence than a seal shows that records are gone */
};

#define QL_BREAK_KINDS 17
#define QL_CHAIN_BREAKS ((unsigned int)QL_BREAK_ABSENT - 1)

/* Whether the gate lets something pass, and why. */
enum ql_leave { QL_LEAVE_REFUSED, QL_LEAVE_NOT_NEEDED, QL_LEAVE_BY_RECEIPT, QL_LEAVE_BY_POLICY };

struct ql_break {
	unsigned int kinds;
	bool has_from; /* false at a log's first seal */
	struct ql_point from; /* the seal before, or the first that is absent */
	struct ql_point at;
	uint64_t count;
	uint8_t digest[QL_BREAK_DIGEST_BYTES];
};

/* What this kind of log holds that nobody signs. */
struct ql_gate_rules {
	uint64_t records_after_close;
	bool has_seals_inline; /* among its records, so that rotation can cut a segment in two */
};

/* What the auditor asks for, or does without. */
struct ql_gate_policy {
	bool needs_answer;
	bool allows_open_start;
	bool allows_open_end;
};

enum ql_attester {
	QL_BY_WITNESS = 1 << 0,
	QL_BY_RECEIPT = 1 << 1,
	QL_MAY_LEAD = 1 << 2, /* the log may have been copied before this seal was made */
};

struct ql_gate_log;
struct ql_gate_root;

/* Set the first two, and zero the rest. */
struct ql_gate {
	struct ql_gate_rules rules;
	struct ql_gate_policy policy;

	struct ql_gate_log *logs;
	size_t log_count;
	struct ql_gate_root *roots;
	size_t root_count;
	uint64_t files_listed, files_read;
	uint64_t size_read, size_covered, size_hidden, size_stray;
	bool is_concluded;
	bool has_forgotten; /* for lack of memory, or past QL_BREAKS_MAX */
};

void ql_gate_free(struct ql_gate *gate);

/* Adds so many logs, which are numbered from 0. Each must be there. False if memory ran out. */
bool ql_gate_expect(struct ql_gate *gate, size_t count);
/* For a log whose old records are still needed: no receipt stands in for them. */
void ql_gate_need_whole_past(struct ql_gate *gate, size_t log);

/* An earlier audit reached this seal. */
void ql_gate_receipt(struct ql_gate *gate, const struct ql_checked *seal);
/* And accepted this break. */
void ql_gate_list(struct ql_gate *gate, size_t log, const struct ql_break *accepted);
/* And kept no list up to this point. */
void ql_gate_unlisted(struct ql_gate *gate, size_t log, struct ql_point through);

/* Each file that is listed must be read, and each unit of its size must then be accounted for. */
void ql_gate_files(struct ql_gate *gate, uint64_t count);
/* hidden counts stored bytes that did not reach the check. A unit is a byte, or a parsed line. */
void ql_gate_file(struct ql_gate *gate, uint64_t size, uint64_t hidden);
/* What another signed digest proves, or what this kind of log may hold anywhere. */
void ql_gate_cover(struct ql_gate *gate, uint64_t size);
/* What belongs to no expected log. It spoils the whole, but no single log. */
void ql_gate_stray(struct ql_gate *gate, uint64_t size);

/* The log's next seal, and what lies between it and the last. Returns the kinds of its break. */
unsigned int ql_gate_segment(struct ql_gate *gate, const struct ql_checked *seal,
			     const struct ql_unproven *before);
/* What follows the log's latest seal. No seal speaks of the file of one that is_apart. */
void ql_gate_tail(struct ql_gate *gate, size_t log, const struct ql_unproven *tail, bool is_apart);
/* A break that only the source can see. Its kinds, count and digest are read. */
enum ql_leave ql_gate_break(struct ql_gate *gate, size_t log, const struct ql_break *found);
/* Signed bytes were removed openly. was_audited: they were signed before the receipt's seal. */
enum ql_leave ql_gate_gone(struct ql_gate *gate, size_t log, bool was_audited);

/* A seal that was kept elsewhere, and whether the log holds that very one. by is of ql_attester. */
void ql_gate_attest(struct ql_gate *gate, const struct ql_checked *seal, unsigned int by,
		    bool is_in_log);
/* Other evidence than a seal proves that the signer made none after the log's last. */
void ql_gate_attest_end(struct ql_gate *gate, size_t log);
void ql_gate_conclude(struct ql_gate *gate);

enum ql_gate_topic { QL_ABOUT_START, QL_ABOUT_SEAL, QL_ABOUT_TAIL, QL_ABOUT_END };

/* The one question of the diagnosis. seal is read only for QL_ABOUT_SEAL: all up to that seal. */
enum ql_leave ql_gate_ask(const struct ql_gate *gate, size_t log, enum ql_gate_topic topic,
			  const struct ql_point *seal);

bool ql_gate_log_opens(const struct ql_gate *gate, size_t log);
bool ql_gate_opens(const struct ql_gate *gate);

/*
 * For the next receipt: calls list for each break that it must hold. Returns whether an earlier
 * part of the log stays without a list, and then through which seal.
 */
bool ql_gate_each_break(const struct ql_gate *gate, size_t log,
			void (*list)(void *context, const struct ql_break *each), void *context,
			struct ql_point *unlisted);

int ql_point_compare(struct ql_point a, struct ql_point b);

#endif
