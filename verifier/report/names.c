// SPDX-License-Identifier: MIT
#include "verifier/report/names.h"

#include "verifier/result/lapse.h"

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
	[QL_SPAN_UNPROTECTED] = "unprotected",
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

const char *const ql_lapse_names[] = {
	[QL_LAPSE_AUDITING_OFF] = "auditing-off",   [QL_LAPSE_RULES_REMOVED] = "rules-removed",
	[QL_LAPSE_STREAM_CLOSED] = "stream-closed", [QL_LAPSE_RULES_RELOADED] = "rules-reloaded",
	[QL_LAPSE_RULES_ADDED] = "rules-added",
};

const char *const ql_lapse_end_names[] = {
	[QL_LAPSE_UNDONE] = "undoing",
	[QL_LAPSE_BY_NEXT_RECORD] = "next-record",
	[QL_LAPSE_BY_REBOOT] = "reboot",
};
