/* SPDX-License-Identifier: MIT */
/*
 * Notices what only the host can know, and has the kernel sign a record of it: that the log was
 * replaced under auditd, or that auditd discarded records.
 *
 * A loss is stated only on a sign from auditd or its disk, and never because the log has a hole.
 * Otherwise each deletion would excuse itself.
 */
#ifndef QL_PLUGIN_LOG_GUARD_H
#define QL_PLUGIN_LOG_GUARD_H

#include "auditd-plugin/messenger.h"
#include "auditd-plugin/seal_feed.h"
#include "common/format/discard_statement.h"
#include "host/audit/auditd_config.h"

/* From a sign that auditd discards until that is stated for the last time. */
struct discard_spell {
	bool is_open;
	enum ql_discard_cause cause;
	struct ql_seal before; /* the newest seal in the log when it began */
	bool has_end;
	struct ql_seal end; /* the first seal since auditd writes again */
	unsigned int unstated_seals;
};

struct log_guard {
	struct messenger *messenger;
	struct ql_seal newest;
	struct ql_seal newest_at_last_look;
	struct discard_spell spell;
	uint64_t unwritten_since_ms; /* 0 while auditd has the log open */

	uint64_t renamed_since_ms; /* 0 while the file has the log's name */
	uint64_t position_at_last_look;
	bool replacement_is_stated;
};

/* newest is the seal behind which the feed starts, or all zero. */
void guard_init(struct log_guard *guard, struct messenger *messenger, const struct ql_seal *newest);

/* Call these two in the order of the log's lines, for this host's seals and DAEMON_RESUME. */
void guard_note_seal(struct log_guard *guard, const struct ql_seal *seal);
void guard_note_resumption(struct log_guard *guard);

/* After the feed has caught up. is_awaited if a command is about to ask for a seal. */
bool guard_look(struct log_guard *guard, const struct seal_feed *feed,
		const struct ql_auditd_config *auditd, bool is_awaited, struct ql_error *error);

#endif
