/* SPDX-License-Identifier: MIT */
/*
 * What a verification found: plain data, from which every report is drawn.
 * Strings end in NUL and belong to the result. Those marked "untrusted" hold
 * any other bytes, and must be escaped before they are shown.
 */
#ifndef QL_VERIFIER_RESULT_RESULT_H
#define QL_VERIFIER_RESULT_RESULT_H

#include "common/core/seal.h"

/* The limits. Whatever a list leaves out is still counted, and still decides the verdict. */
#define QL_LINE_MAX 32768U
#define QL_NODES_MAX 4096U /* or twice the lines of the hosts file, if that is more */
#define QL_SEAL_TEXT_MAX 1024U /* for any kind of log */
#define QL_NODE_NAME_MAX 255U
#define QL_FINDINGS_MAX 1000U
#define QL_RECORDS_NAMED_MAX 32U /* for each finding */
#define QL_UNCOVERED_LISTED_MAX 1000U
#define QL_PROBLEMS_MAX 100U
#define QL_TIMELINE_MAX 256U /* for each host; beyond it, neighbours merge into the worse state */
#define QL_GAPS_MAX 256U /* for each host */
#define QL_EXPANSION_MAX 250U /* unproven bytes that one compressed byte may yield, after 64 MiB */

#define QL_NONE SIZE_MAX /* in place of an index */

/* The values are the exit codes. */
enum ql_verdict { QL_INTACT, QL_TAMPERED, QL_UNVERIFIABLE, QL_INCOMPLETE };

/* What a verdict rests on. All zero is unverifiable: only the gate can make it intact. */
struct ql_grounds {
	bool gate_is_open;
	unsigned int objections; /* a bit for each verdict that a finding or a problem calls for */
};

/* Milliseconds since 1970, as a stamp claims them; 0 if unknown. At most the year 9999. */
typedef uint64_t ql_time;

/*
 * Lines, counted from 1 in each input after decompression; 0 where it has none. A place may start
 * in an earlier input; its lines and bytes are its part in the last one.
 */
struct ql_place {
	size_t input; /* index into inputs, or QL_NONE: there is no place */
	uint64_t first_line;
	uint64_t last_line;
	size_t start_input; /* where it starts: input and first_line, unless it spans inputs */
	uint64_t start_line;
	ql_time first_time;
	ql_time last_time;
	bool has_bytes;
	uint64_t first_byte; /* from 0 */
	uint64_t end_byte; /* the first after it */
};

/* Names a seal. */
struct ql_position {
	uint8_t id[QL_ID_BYTES];
	uint64_t stream;
	uint64_t segment;
	ql_time time;
	uint64_t root; /* the first bytes of its eph, big-endian: one number may have two roots */
};

enum ql_role { QL_ROLE_LOG, QL_ROLE_WITNESS, QL_ROLE_RECEIPT, QL_ROLE_HOSTS, QL_ROLE_KEY };

struct ql_input {
	char *path; /* untrusted; "-" for standard input */
	enum ql_role role;
	const char *compression; /* "gzip", "xz", "zstd", "bzip2", ..., or NULL */
	uint64_t bytes; /* read, as stored */
	uint64_t text_bytes; /* that they yielded, those that were skipped too */
	uint64_t
		hidden_bytes; /* stored, but neither text nor permitted framing: no check saw them */
	uint64_t lines;
	uint64_t genuine_seals;
	uint64_t ignored_seals; /* in a witness: not genuine, and so ignored */
	uint64_t first_ignored_line;
	uint64_t lookalikes; /* lines inside socket addresses that ausearch reads as records */
	uint64_t first_lookalike_line;
	uint64_t later_seals; /* in a witness: left out by --until */
	char *first_name; /* untrusted; if the file is known to have been renamed, else NULL */
	const char
		*mark; /* the name of a caveat on it, which the JSON report sets to true; or NULL */
	bool has_sha256; /* only if the options asked for it */
	uint8_t sha256[32]; /* of the bytes read, as stored */
};

enum ql_kind {
	QL_ALTERED,
	QL_INSERTED,
	QL_MISSING,
	QL_REORDERED,
	QL_DUPLICATE,
	QL_FORGED_SEAL,
	QL_TRUNCATED,
	QL_LOST,
	QL_UNCLOSED,
	QL_MISSING_STREAM,
	QL_UNSEALED,
	QL_OPEN_START,
	QL_OPEN_END,
	QL_REMOVED,
	QL_UNPROTECTED,
	QL_KIND_COUNT
};

/*
 * Which rule made a finding. "e, f" says what its expected and found count, if anything.
 * A rule that only one kind of log has is in that source's words.h.
 */
enum ql_cause {
	/* altered, inserted, missing, reordered; or lost, in their place */
	QL_CAUSE_SUM, /* altered: the sum differs. e, f: records */
	QL_CAUSE_TRAILER, /* altered: wrong trailers. e, f: records */
	QL_CAUSE_EXTRA_RECORDS, /* inserted. e, f: records */
	QL_CAUSE_FEWER_RECORDS, /* missing. e, f: records */
	QL_CAUSE_SKIPPED_SEGMENTS, /* missing. e, f: segment numbers */
	QL_CAUSE_RECORD_ORDER, /* reordered. e, f: records */
	QL_CAUSE_SEAL_ORDER, /* reordered: the seal is older than `other`, which precedes it */
	QL_CAUSE_FILE_ORDER, /* reordered. text: the path of a file that was signed before it */
	/* duplicate */
	QL_CAUSE_SEGMENT_TWICE,
	QL_CAUSE_TWO_ROOTS, /* the place may be in a witness or receipt */
	/* forged-seal. f: seals */
	QL_CAUSE_MALFORMED_SEAL,
	QL_CAUSE_UNKNOWN_HOST, /* text: the name:id that it claims */
	QL_CAUSE_BAD_ROOT,
	QL_CAUSE_BAD_MAC,
	/* truncated. `other` is the newest seal of one root that the log lacks; the place is the last seal */
	QL_CAUSE_NO_ANSWER, /* to the nonce; no `other` */
	QL_CAUSE_WITNESS_SEAL_ABSENT, /* f: such seals. text: the witness's path */
	QL_CAUSE_RECEIPT_SEAL_ABSENT,
	QL_CAUSE_TWO_SEALS, /* the log has another genuine seal for that segment */
	/* lost */
	QL_CAUSE_DROPPED, /* e, f: the counter before and after */
	/* unclosed: `position` is the stream's last seal, `other` the next stream's first */
	QL_CAUSE_NO_CLOSE,
	/* missing-stream. e, f: stream numbers */
	QL_CAUSE_SKIPPED_STREAMS,
	/* unsealed. f: records */
	QL_CAUSE_RECORDS_AFTER_CLOSE,
	QL_CAUSE_UNSIGNED_RECORDS, /* anywhere else */
	QL_CAUSE_UNSIGNED_FILE, /* text: the path of a signed file; no f */
	/* open-start */
	QL_CAUSE_START_UNPROVEN,
	QL_CAUSE_RECEIPT_NOT_REACHED, /* the log starts after the receipt's seal, `other` */
	QL_CAUSE_HOST_CHANGED, /* within a node. text: the name:id before */
	/* open-end */
	QL_CAUSE_END_UNPROVEN,
	QL_CAUSE_HOST_ABSENT,
	/* Where seals give byte ranges. e, f: bytes */
	QL_CAUSE_ENDS_EARLY, /* lost: a rotation or a live copy explains it */
	QL_CAUSE_UNSEALED_BYTES, /* unsealed */
	QL_CAUSE_OWN, /* the first of a source's own */
	QL_CAUSE_COUNT = QL_CAUSE_OWN + 24
};

enum ql_fate {
	QL_FATE_ALTERED,
	QL_FATE_REMOVED,
	QL_FATE_MOVED,
	QL_FATE_ADDED,
	QL_FATE_REPEATED,
	QL_FATE_UNPROVEN, /* groups whose tags cannot tell which of their records is at fault */
};

/* Where a stream has trailers: one record, or a run of them. */
struct ql_named_record {
	enum ql_fate fate;
	uint32_t index; /* in its segment, from 1; 0 if unknown */
	uint32_t count;
	size_t input;
	uint64_t line; /* for removed records, the line that follows the hole */
	ql_time time;
	uint64_t segment;
	bool is_among_segments; /* its finding reaches over several */
};

/* What the seals prove about the signed records. Each count is a lower bound. */
struct ql_toll {
	uint64_t gone;
	uint64_t changed;
	uint64_t added; /* lines that were not signed there */
	uint64_t seals_gone;
	bool may_be_more; /* or else the first two are exact */
};

/* Why a finding does not count towards the verdict. */
enum ql_waiver { QL_COUNTS, QL_WAIVED_BY_PARTIAL, QL_WAIVED_BY_RECEIPT };

struct ql_finding {
	enum ql_kind kind;
	enum ql_cause cause;
	enum ql_waiver waiver;
	size_t host; /* index into hosts, or QL_NONE */
	const char *node; /* untrusted; NULL if the lines have none */
	struct ql_place place;
	bool has_position;
	bool has_other;
	struct ql_position position; /* the seal at which it was found */
	struct ql_position other;
	uint64_t
		breaks_off; /* of absent seals: the number after the last that the log has before */
	uint64_t first_root; /* of two roots: the one that was met before position's */
	uint64_t expected;
	uint64_t found;
	char *text; /* untrusted; see the causes. May be NULL */
	bool has_nul_bytes; /* its lines hold a run of NULs, as a power cut leaves */
	bool was_unsynced; /* lost, because a crash followed the rotation of its file */
	bool was_discarded; /* lost, because the host has stated that auditd discarded records there */
	bool stamps_are_grouped; /* the lines look sorted by event, as ausearch prints them */
	struct ql_named_record *records;
	size_t record_count;
	uint64_t records_left_out;
	uint64_t attested_records; /* that the absent seals of a cut count */
	size_t hole; /* its number among the result's, from 1; or 0 */
	bool is_sequel; /* it shows no more than that a seal before it is gone */
	/* Of the findings that were folded into it. */
	uint64_t recurrences;
	uint64_t other_causes; /* a bit for each */
	unsigned int other_kinds; /* likewise */
	bool is_folded; /* into another, and listed only so that programs get its numbers */
};

enum ql_uncovered_reason {
	QL_UNCOVERED_BEFORE_START, /* before the first whole segment */
	QL_UNCOVERED_BETWEEN_STREAMS,
	QL_UNCOVERED_AFTER_END, /* after the last seal */
	QL_UNCOVERED_SEAL_ABSENT, /* in a stream, where seals are missing or out of order */
	QL_UNCOVERED_UNSIGNED_TYPE, /* DAEMON_*, EOE with text, 1329 */
	QL_UNCOVERED_TORN_LINE, /* a file's last line, without LF */
	QL_UNCOVERED_MALFORMED_SEAL,
	QL_UNCOVERED_UNKNOWN_TYPE, /* a segment that an unknown type name keeps from being checked */
	QL_UNCOVERED_NO_SEALS, /* a node with no genuine seal */
	QL_UNCOVERED_REASON_COUNT
};

struct ql_uncovered {
	enum ql_uncovered_reason reason;
	const char *node; /* untrusted; may be NULL */
	struct ql_place place;
	uint64_t records;
	bool shares_stamp; /* with a signed record near it: it can hide that event from ausearch */
};

/* Why something is unverifiable. */
enum ql_problem_kind {
	QL_PROBLEM_EMPTY, /* the logs hold no record */
	QL_PROBLEM_UNSIGNED, /* no seal. node: set if only that node lacks them. count: records */
	QL_PROBLEM_WRONG_KEY, /* theirs: the hosts file's auditor id; ours: the key's. text: name:id */
	QL_PROBLEM_HOST_NOT_ENROLLED, /* theirs: the log's name:id; ours: the hosts file's, a few */
	QL_PROBLEM_NO_GENUINE_SEAL, /* seals of an enrolled host, but none is right. count: seals */
	QL_PROBLEM_UNKNOWN_VERSION,
	QL_PROBLEM_UNKNOWN_TYPE, /* text: the name. count: lines */
	QL_PROBLEM_INTERPRETED, /* the output of ausearch -i */
	QL_PROBLEM_UNREADABLE, /* text: a whole message, with the path, cause and next step */
	QL_PROBLEM_LIMIT, /* text: likewise */
	QL_PROBLEM_USAGE, /* text: likewise */
	QL_PROBLEM_HIDDEN_BYTES, /* count: bytes */
	QL_PROBLEM_UNEXPLAINED, /* the gate is shut, and nothing else says why */
	QL_PROBLEM_KIND_COUNT
};

struct ql_problem {
	enum ql_problem_kind kind;
	const char *node; /* this and the next three are untrusted, and may be NULL */
	char *text;
	char *theirs;
	char *ours;
	uint64_t count;
	struct ql_place place;
};

enum ql_proof {
	QL_PROOF_NONE,
	QL_PROOF_ENROLMENT, /* start: stream 0's segment 0 */
	QL_PROOF_RECEIPT, /* start */
	QL_PROOF_NONCE, /* end */
	QL_PROOF_WITNESS, /* end */
	QL_PROOF_KEYSTREAM, /* end */
};

/* In rising order of badness. */
enum ql_span_state { QL_SPAN_AUTHENTIC, QL_SPAN_UNPROTECTED, QL_SPAN_UNPROVEN, QL_SPAN_DAMAGED };

/* In the log's order. Clocks step, so times need not rise. */
struct ql_span {
	enum ql_span_state state;
	ql_time first_time;
	ql_time last_time;
	uint64_t records;
};

/* The unprotected time between two streams. */
struct ql_gap {
	struct ql_position before; /* the last seal of one */
	struct ql_position after; /* the first seal of the next */
	bool closed;
	uint64_t records; /* uncovered */
};

/* Where reading can take up again. */
struct ql_spot {
	size_t input;
	uint64_t line;
	uint64_t
		offset; /* of the line, in the input's text; too low after a line over QL_LINE_MAX */
};

struct ql_lapse;

/* One expected name, or one log of it. */
struct ql_host_result {
	char name[QL_NAME_MAX + 1];
	char *log; /* untrusted; NULL for the audit log */
	const char *node; /* untrusted; of its last seal. May be NULL */
	struct ql_grounds grounds;
	uint64_t findings; /* about its seals and lines: listed, folded or not */
	bool present; /* the logs hold a genuine seal of it; if not, all below is zero */
	uint32_t tags; /* in its last stream */
	struct ql_position first; /* its oldest and newest seals in the logs */
	struct ql_position last;
	enum ql_proof start_proof;
	enum ql_proof end_proof;
	ql_time from; /* of the first authentic record, or the receipt's seal if that is the proof */
	struct ql_position through; /* the seal that proves the end, else last */
	uint64_t verified;
	uint64_t seals;
	uint64_t streams;
	uint64_t faults; /* how far the counters rose */
	uint64_t dropped;
	struct ql_span *timeline;
	size_t span_count;
	struct ql_gap *gaps;
	size_t gap_count;
	uint64_t gaps_left_out;
	struct ql_lapse *lapses; /* in the order in which they began; see lapse.h */
	size_t lapse_count;
	uint64_t lapses_left_out;
	char *last_seal; /* the text of last, for the receipt */
	struct ql_spot last_spot;
};

/* A source's caveat about the check. In sentence, $p is the place, $t the text and $w the time. */
struct ql_caveat {
	const char *name; /* for programs that ask; may be NULL */
	const char *sentence;
	struct ql_place place;
	char *text; /* untrusted; may be NULL */
	ql_time time;
};

/* The lines look like the output of ausearch --raw. */
#define QL_CAVEAT_AUSEARCH "from_ausearch"

struct ql_hole;
struct ql_result;
struct ql_vocabulary;

/* Hears all that is entered, whether or not the result's lists have room for it. */
struct ql_observer {
	void (*finding)(void *context, const struct ql_result *result,
			const struct ql_finding *finding);
	void (*problem)(void *context, const struct ql_result *result,
			const struct ql_problem *problem);
	void *context;
};

struct ql_result {
	const struct ql_observer *observer; /* or NULL */
	struct ql_grounds grounds;
	const struct ql_vocabulary *vocabulary; /* the source's; see words.h */
	const char *backend;
	uint8_t auditor_id[QL_ID_BYTES]; /* of the first key */

	/* Counts of records; seals are left out. */
	uint64_t verified;
	uint64_t damaged; /* in damaged segments, and not authentic */
	uint64_t uncovered;
	uint64_t seals; /* genuine, in the logs */
	uint64_t shared_stamps; /* uncovered lines with shares_stamp, listed or not */
	uint64_t nodes_left_out; /* by --host */
	uint64_t lines_left_out;
	bool stopped_early; /* a limit or a read error kept part of the logs from being read */

	struct ql_input *inputs; /* the logs come in the order in which they were checked */
	size_t input_count;
	struct ql_host_result *hosts; /* in the order of the hosts file */
	size_t host_count;
	struct ql_finding *findings; /* in the logs' order; those without a place last */
	size_t finding_count;
	uint64_t findings_left_out;
	uint64_t kind_counts[QL_KIND_COUNT]; /* listed or not, but without those folded */
	uint64_t folded_counts[QL_KIND_COUNT]; /* findings that stand for that kind too */
	struct ql_hole **holes; /* see hole.h */
	size_t hole_count;
	struct ql_toll toll_left_out; /* of those that are not listed */
	struct ql_uncovered *uncovered_ranges;
	size_t uncovered_range_count;
	uint64_t uncovered_ranges_left_out;
	struct ql_problem *problems;
	size_t problem_count;
	uint64_t problems_left_out;
	struct ql_caveat *caveats; /* a few, and at most one more for each input */
	size_t caveat_count;

	char *receipt; /* its text, for the caller to store; NULL if none may be written */

	char **nodes; /* owns the strings that the node fields point to */
	size_t node_count;
};

/* Bytes as stored. total is 0 if unknown. Called a few times a second, never concurrently. */
typedef void ql_progress_fn(void *context, uint64_t done, uint64_t total);

/* The worst objection; without one, intact if the gate is open. */
enum ql_verdict ql_verdict_of(const struct ql_grounds *grounds);
enum ql_verdict ql_result_verdict(const struct ql_result *result);
/* All that the diagnosis can do to a verdict. */
void ql_grounds_object(struct ql_grounds *grounds, enum ql_verdict verdict);

const char *ql_verdict_name(enum ql_verdict verdict);
const char *ql_kind_name(enum ql_kind kind);
/* QL_TAMPERED or QL_INCOMPLETE. */
enum ql_verdict ql_kind_class(enum ql_kind kind);
enum ql_verdict ql_worse_verdict(enum ql_verdict a, enum ql_verdict b);

bool ql_result_has_caveat(const struct ql_result *result, const char *name);

/* Frees what the result owns, and zeroes it. */
void ql_result_free(struct ql_result *result);

#endif
