/* SPDX-License-Identifier: MIT */
/*
 * What the audit remembers of one host. Receipt and findings share a file, and so move together:
 * no kill can leave a receipt that has passed a finding which was not saved.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_STATE_H
#define QL_VERIFIER_FLEET_AUDIT_STATE_H

#include "common/format/seal_line.h"
#include "verifier/fleet/audit/bookmark.h"
#include "verifier/fleet/audit/log_state.h"
#include "verifier/fleet/audit/store.h"
#include "verifier/fleet/report/lapses.h"

#define QL_STREAMS_KEPT 16U

/* A witness seal that is newer than the receipt. */
struct ql_ahead {
	struct ql_seal_text seal;
	ql_time seen;
};

/* How far the logs hold one root's seals. */
struct ql_stream_end {
	uint64_t enrolment; /* among the host's, from 0 */
	uint64_t number;
	uint64_t root; /* the first bytes of its eph: two roots of one number are two streams */
	uint64_t end; /* the number after its last segment */
};

/* The newest few, oldest first. */
struct ql_stream_ends {
	struct ql_stream_end items[QL_STREAMS_KEPT];
	size_t count;
};

/* In place of an earlier word on that stream. */
void ql_stream_ends_note(struct ql_stream_ends *ends, struct ql_stream_end stream);
/* 0 if the stream is not among them. */
uint64_t ql_stream_ends_find(const struct ql_stream_ends *ends, struct ql_stream_end stream);

struct ql_host_state {
	struct ql_seal_text receipt; /* empty before the first genuine seal */
	char *breaks; /* the lines of the receipt's list, or NULL. A finding stands for each */
	bool lacks_list; /* of the findings that were stored without one; until all is read again */
	struct ql_bookmark bookmark; /* of the receipt's line */
	bool is_active; /* in a combined log: its receipt moved when any last did */
	bool is_absent;
	bool needs_whole; /* reading from the start failed, and is still owed */
	char nonce[QL_NONCE_MAX + 1]; /* the last answered one that was judged */
	char unanswered[QL_NONCE_MAX + 1]; /* the last unanswered one that was reported */

	/* By the auditor's clock. */
	ql_time checked;
	ql_time full_check;
	ql_time heard; /* a seal newer than all before, anywhere */
	ql_time advanced; /* the receipt */
	ql_time proven; /* an end, further on than before */
	/* By the host's. */
	ql_time held_from;
	ql_time proven_through;

	struct ql_ahead *ahead; /* oldest first */
	size_t ahead_count;
	struct ql_stream_ends streams;
	struct ql_lapse_list lapses;
	struct ql_log_states logs; /* all but the audit log */
	struct ql_findings findings;
};

/* Without a file, the state is empty. Free it also after a failure. */
bool ql_host_state_load(struct ql_host_state *state, const char *folder, const char *name,
			struct ql_error *error);
/* By the store's next flush at the latest. name must last until then. */
bool ql_host_state_save(const struct ql_host_state *state, struct ql_state_folder *store,
			const char *name, struct ql_error *error);
/* A time that a wrong clock once put in the future would keep every alarm off until then. */
void ql_host_state_clamp(struct ql_host_state *state, ql_time now);
void ql_host_state_free(struct ql_host_state *state);

/* The text of a receipt with that seal and list, which may be NULL. The caller frees it. */
char *ql_receipt_of(const char *seal, const char *breaks);

void ql_ahead_insert(struct ql_host_state *state, size_t at, const struct ql_ahead *ahead);
void ql_ahead_remove(struct ql_host_state *state, size_t at);
/* The newest seal that is known, from the logs or a witness; "" for none. */
const char *ql_host_state_newest(const struct ql_host_state *state);

#endif
