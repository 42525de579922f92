/* SPDX-License-Identifier: MIT */
/* The logs under test, their streams' keys, and their seals in witnesses and receipts. */
#ifndef QL_VERIFIER_FILE_SUBJECTS_H
#define QL_VERIFIER_FILE_SUBJECTS_H

#include "verifier/file/check.h"
#include "verifier/file/keystream.h"
#include "verifier/judge/wrapped_roots.h"

/* One log under one line of the hosts file. */
struct ql_log_subject {
	const struct ql_enrolment *line;
	struct ql_enrolment *enrolment;
	char log[QL_LOG_NAME_MAX + 1];
	bool is_announced; /* by a parent that was read */
};

struct ql_subjects {
	struct ql_session *session;
	const char *only; /* the one log whose seals can be genuine, or NULL */
	struct ql_keystream_audit *keystream; /* in place of a key and a hosts file, or NULL */
	struct ql_log_subject *items;
	size_t count;
	struct ql_log_seal parsed; /* for the dialect: the seal that it read last */
};

/* Its context is a struct ql_subjects. */
extern const struct ql_dialect ql_log_dialect;

void ql_subjects_free(struct ql_subjects *subjects);

/* The log of that name on that line's host, added if need be. NULL once the run has stopped. */
struct ql_log_subject *ql_subjects_expect(struct ql_subjects *subjects,
					  const struct ql_enrolment *line, const char *log);
/* NULL if the seal names no log that is expected. Says nothing of whether it is genuine. */
struct ql_log_subject *ql_subjects_find(const struct ql_subjects *subjects,
					const struct ql_log_seal *seal);

/* The seal's stream if it is genuine, and then its log is expected. Else charges the keyring. */
struct ql_stream *ql_subjects_authenticate(struct ql_subjects *subjects,
					   const struct ql_log_seal *seal, const char *text,
					   size_t length, enum ql_refusal *refusal);

/* Room for one segment's keys. Erase it with ql_wipe(). */
struct ql_segment_keys {
	struct ql_log_keys keys;
	struct ql_block leaf;
	struct ql_keystream_supply supply;
};

/* A check of that seal's segment, good for one call. Its keys are NULL if there are no such. */
struct ql_log_check ql_subjects_check(const struct ql_subjects *subjects, struct ql_stream *stream,
				      const struct ql_log_seal *seal, struct ql_segment_keys *room);

#endif
