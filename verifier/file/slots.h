/* SPDX-License-Identifier: MIT */
/* Which log each file goes with. An intruder can have any new name born, so no file has two. */
#ifndef QL_VERIFIER_FILE_SLOTS_H
#define QL_VERIFIER_FILE_SLOTS_H

#include "verifier/file/seals.h"

/* What is known of one file. */
struct ql_slot {
	const struct ql_member *member;
	struct ql_seals seals; /* if it is a sidecar */
	const struct ql_stream *stream; /* any of its stem's log, or NULL */
	size_t log; /* the subject that it goes with, or QL_NONE */
	struct ql_slot *first_of_stem, *next_of_stem;
	struct ql_slot *first_of_log, *next_of_log;
	bool is_done;
};

/* Once the sidecars are read. Reports the seals and files of other logs, and leaves them out. */
void ql_slots_assign(struct ql_slot *slots, size_t count, struct ql_session *session);
/* Once the parents are read: a finding for each stem that is not named as its log. */
void ql_slots_check_names(const struct ql_slot *slots, size_t count, struct ql_subjects *subjects);

#endif
