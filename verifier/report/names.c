// SPDX-License-Identifier: MIT
#include "verifier/report/names.h"

const char *const ql_cause_names[QL_CAUSE_COUNT] = {
	[QL_CAUSE_SUM] = "sum",
	[QL_CAUSE_TRAILER] = "trailer",
	[QL_CAUSE_EXTRA_RECORDS] = "extra-records",
	[QL_CAUSE_FEWER_RECORDS] = "fewer-records",
	[QL_CAUSE_SKIPPED_SEGMENTS] = "skipped-segments",
	[QL_CAUSE_RECORD_ORDER] = "record-order",
	[QL_CAUSE_SEAL_ORDER] = "seal-order",
	[QL_CAUSE_FILE_ORDER] = "file-order",
	[QL_CAUSE_SEGMENT_TWICE] = "segment-twice",
	[QL_CAUSE_TWO_ROOTS] = "two-roots",
	[QL_CAUSE_TWO_SEALS] = "two-seals",
	[QL_CAUSE_MALFORMED_SEAL] = "malformed-seal",
	[QL_CAUSE_UNKNOWN_HOST] = "unknown-host",
	[QL_CAUSE_BAD_ROOT] = "bad-root",
	[QL_CAUSE_BAD_MAC] = "bad-mac",
	[QL_CAUSE_NO_ANSWER] = "no-answer",
	[QL_CAUSE_WITNESS_SEAL_ABSENT] = "witness-seal-absent",
	[QL_CAUSE_RECEIPT_SEAL_ABSENT] = "receipt-seal-absent",
	[QL_CAUSE_DROPPED] = "dropped",
	[QL_CAUSE_NO_CLOSE] = "no-close",
	[QL_CAUSE_SKIPPED_STREAMS] = "skipped-streams",
	[QL_CAUSE_RECORDS_AFTER_CLOSE] = "records-after-close",
	[QL_CAUSE_UNSIGNED_RECORDS] = "unsigned-records",
	[QL_CAUSE_REPEATED_STAMP] = "repeated-stamp",
	[QL_CAUSE_UNSIGNED_FILE] = "unsigned-file",
	[QL_CAUSE_START_UNPROVEN] = "start-unproven",
	[QL_CAUSE_RECEIPT_NOT_REACHED] = "receipt-not-reached",
	[QL_CAUSE_HOST_CHANGED] = "host-changed",
	[QL_CAUSE_NODE_CHANGED] = "node-changed",
	[QL_CAUSE_NODE_OF_OTHER_HOST] = "node-of-other-host",
	[QL_CAUSE_END_UNPROVEN] = "end-unproven",
	[QL_CAUSE_HOST_ABSENT] = "host-absent",
	[QL_CAUSE_EXTRA_BYTES] = "extra-bytes",
	[QL_CAUSE_FEWER_BYTES] = "fewer-bytes",
	[QL_CAUSE_ENDS_EARLY] = "ends-early",
	[QL_CAUSE_UNSEALED_BYTES] = "unsealed-bytes",
	[QL_CAUSE_RENAMED] = "renamed",
	[QL_CAUSE_WRITE_DIGEST] = "write-digest",
	[QL_CAUSE_BYTES_ABSENT] = "bytes-absent",
	[QL_CAUSE_BYTES_CUT] = "bytes-cut",
	[QL_CAUSE_BYTES_ADDED] = "bytes-added",
	[QL_CAUSE_FILE_ABSENT] = "file-absent",
	[QL_CAUSE_FILE_ADDED] = "file-added",
	[QL_CAUSE_FILE_MOVED] = "file-moved",
	[QL_CAUSE_FILE_REMOVED] = "file-removed",
	[QL_CAUSE_ENTRY] = "entry",
	[QL_CAUSE_RANGE_UNSIGNED] = "range-unsigned",
	[QL_CAUSE_PIECES_SEALED] = "pieces-sealed",
	[QL_CAUSE_PIECES_DESTROYED] = "pieces-destroyed",
	[QL_CAUSE_PIECES_TAKEN] = "pieces-taken",
};

const char *const ql_problem_names[QL_PROBLEM_KIND_COUNT] = {
	[QL_PROBLEM_EMPTY] = "empty",
	[QL_PROBLEM_UNSIGNED] = "unsigned",
	[QL_PROBLEM_WRONG_KEY] = "wrong-key",
	[QL_PROBLEM_HOST_NOT_ENROLLED] = "host-not-enrolled",
	[QL_PROBLEM_NO_GENUINE_SEAL] = "no-genuine-seal",
	[QL_PROBLEM_UNKNOWN_VERSION] = "unknown-version",
	[QL_PROBLEM_UNKNOWN_TYPE] = "unknown-type",
	[QL_PROBLEM_INTERPRETED] = "interpreted",
	[QL_PROBLEM_UNREADABLE] = "unreadable",
	[QL_PROBLEM_LIMIT] = "limit",
	[QL_PROBLEM_USAGE] = "usage",
	[QL_PROBLEM_HIDDEN_BYTES] = "hidden-bytes",
	[QL_PROBLEM_UNEXPLAINED] = "unexplained",
};

const char *const ql_uncovered_names[QL_UNCOVERED_REASON_COUNT] = {
	[QL_UNCOVERED_BEFORE_START] = "before-start",
	[QL_UNCOVERED_BETWEEN_STREAMS] = "between-streams",
	[QL_UNCOVERED_AFTER_END] = "after-end",
	[QL_UNCOVERED_SEAL_ABSENT] = "seal-absent",
	[QL_UNCOVERED_UNSIGNED_TYPE] = "unsigned-type",
	[QL_UNCOVERED_TORN_LINE] = "torn-line",
	[QL_UNCOVERED_MALFORMED_SEAL] = "malformed-seal",
	[QL_UNCOVERED_UNKNOWN_TYPE] = "unknown-type",
	[QL_UNCOVERED_NO_SEALS] = "no-seals",
};

const char *const ql_fate_names[] = {
	[QL_FATE_ALTERED] = "altered",	 [QL_FATE_REMOVED] = "removed",
	[QL_FATE_MOVED] = "moved",	 [QL_FATE_ADDED] = "added",
	[QL_FATE_REPEATED] = "repeated", [QL_FATE_UNPROVEN] = "unproven",
};

const char *const ql_role_names[] = {
	[QL_ROLE_LOG] = "log",	   [QL_ROLE_WITNESS] = "witness", [QL_ROLE_RECEIPT] = "receipt",
	[QL_ROLE_HOSTS] = "hosts", [QL_ROLE_KEY] = "key",
};

const char *const ql_span_names[] = {
	[QL_SPAN_AUTHENTIC] = "authentic",
	[QL_SPAN_UNPROVEN] = "unproven",
	[QL_SPAN_DAMAGED] = "damaged",
};

const char *const ql_proof_names[] = {
	[QL_PROOF_ENROLMENT] = "enrolment", [QL_PROOF_RECEIPT] = "receipt",
	[QL_PROOF_NONCE] = "nonce",	    [QL_PROOF_WITNESS] = "witness",
	[QL_PROOF_KEYSTREAM] = "keystream",
};

const char *const ql_waiver_names[] = {
	[QL_WAIVED_BY_PARTIAL] = "partial",
	[QL_WAIVED_BY_RECEIPT] = "receipt",
};
