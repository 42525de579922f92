/* SPDX-License-Identifier: MIT */
/* Seals that were kept away from the host: in witness files, and in the last audit's receipt. */
#ifndef QL_VERIFIER_JUDGE_EVIDENCE_H
#define QL_VERIFIER_JUDGE_EVIDENCE_H

#include "common/core/record.h"
#include "verifier/input/seal_search.h"
#include "verifier/judge/gate.h"
#include "verifier/judge/keyring.h"

/* A well-formed seal. */
struct ql_claim {
	struct ql_seal seal;
	struct ql_record text;
	uint64_t offset; /* of its line, in a log */
	struct ql_stream
		*proven_in; /* set if it is genuine, and the run before it is its segment */
};

struct ql_attested {
	uint64_t segment;
	uint64_t fingerprint; /* of its text */
	ql_time time;
	uint32_t input;
	uint32_t records; /* that it counts */
	uint32_t serial;
	bool in_witness : 1;
	bool in_receipt : 1;
	bool may_lead : 1; /* if it is newer than all seals in the logs, it counts for nothing */
	bool in_log : 1;
	bool contradicted : 1; /* the log has another genuine seal for its segment */
};

struct ql_receipt_seal {
	struct ql_stream *stream; /* NULL if the receipt has no seal of this host */
	struct ql_seal seal;
	ql_time time;
};

/* What is kept for each expected log. */
struct ql_log_evidence {
	const struct ql_enrolment *enrolment; /* of a seal in the logs, if they have one */
	struct ql_receipt_seal receipt;
};

/* What is particular to one kind of log: its rules, and how its seals are found in any text. */
struct ql_dialect {
	struct ql_gate_rules rules;
	enum ql_cause after_close; /* names what follows a close seal unsigned */
	/* The numbers that an honest next stream can have. NULL if it is always one more. */
	struct ql_range (*next_streams)(uint64_t stream, uint64_t segment, bool closes);

	const char *marker; /* in each seal, at most QL_STAMP_MAX bytes from its start */
	const char *receipt_prefix; /* stands before each seal in a receipt */
	/* Deals with a marker that starts no seal, such as a key for later ones. May be NULL. */
	bool (*takes_aside)(void *context, const char *text, size_t size, size_t marker);
	/* Reads the seal around text[marker], of at most QL_SEAL_TEXT_MAX bytes. */
	bool (*parse)(void *context, const char *text, size_t size, size_t marker,
		      struct ql_claim *claim, ql_time *time);
	/* Whether it claims to be of a log under test. If not, a receipt passes it on unchecked. */
	bool (*expects)(void *context, const struct ql_claim *claim);
	/* Its stream, if that is known already, so that a repeat costs no check. May be NULL. */
	struct ql_stream *(*find)(void *context, const struct ql_claim *claim);
	/* Its stream, if it is genuine. Charges the keyring if it is not. */
	struct ql_stream *(*authenticate)(void *context, const struct ql_claim *claim);
};

struct ql_kept_seal {
	char *text;
	const struct ql_enrolment *enrolment; /* NULL if it is not of an expected log */
	struct ql_checked checked; /* if it is */
	bool has_list;
	char *lines; /* that follow it */
	size_t lines_length;
};

struct ql_evidence {
	struct ql_keyring *keyring;
	struct ql_gate *gate;
	const struct ql_dialect *dialect;
	void *context; /* for the dialect */
	ql_time until; /* or 0 */
	bool hash;
	struct ql_log_evidence *logs; /* one for each host */
	bool has_heading; /* the receipt's seals from here on list their breaks */
	struct ql_kept_seal *kept; /* each seal in the receipt, for the next receipt */
	size_t kept_count;
};

/* A file that cannot be used stops the run. */
void ql_evidence_load(struct ql_evidence *evidence, const char *path, enum ql_role role);
/* One seal, as if it stood in that input. Returns its stream if it is genuine. Sort after the last. */
const struct ql_stream *ql_evidence_add(struct ql_evidence *evidence, size_t input,
					const struct ql_claim *claim, bool may_lead);
void ql_evidence_sort(struct ql_evidence *evidence);
/* As ql_evidence_load(), from a file that is open. */
void ql_evidence_read(struct ql_evidence *evidence, const struct ql_file *file, enum ql_role role);
/* As ql_evidence_load(), from a string that stands for that input. Sort after the last. */
void ql_evidence_read_text(struct ql_evidence *evidence, size_t input, const char *text);
void ql_evidence_free(struct ql_evidence *evidence);

/* The host's seal in the receipt, or NULL. */
const struct ql_receipt_seal *ql_evidence_receipt(const struct ql_evidence *evidence, size_t host);
struct ql_range ql_evidence_next_streams(const struct ql_evidence *evidence,
					 const struct ql_stream *stream, uint64_t segment,
					 bool closes);
/* A genuine seal, as the gate sees it. Nothing is said of its records, or of the nonce. */
struct ql_checked ql_evidence_checked(const struct ql_evidence *evidence,
				      const struct ql_stream *stream, const struct ql_seal *seal);
/* Once the logs are read, tells the gate of every seal that was kept elsewhere. */
void ql_evidence_attest_all(const struct ql_evidence *evidence);

/* The stream's first attested seal for this segment or a later one, as an index. */
size_t ql_attested_from(const struct ql_stream *stream, uint64_t segment);
/* Whether a witness or the receipt holds this very seal. */
bool ql_evidence_holds(const struct ql_stream *stream, uint64_t segment,
		       const struct ql_record *text);
/* Notes that the logs hold this genuine seal. Returns its entry, if it is attested. */
const struct ql_attested *ql_evidence_match(struct ql_stream *stream, const struct ql_claim *claim);

/* Makes a finding if the seal, which is genuine, gives its stream's number a second root. */
void ql_check_root(struct ql_keyring *keyring, struct ql_stream *stream, uint64_t segment,
		   const char *node, const struct ql_place *place);

#endif
