// SPDX-License-Identifier: MIT
#include "auditd-plugin/log_guard.h"

#include <string.h>
#include <sys/vfs.h>

#include "common/base/deadline.h"
#include "common/format/keys.h"
#include "host/audit/auditd_process.h"
#include "host/audit/control.h"
#include "host/audit/netlink.h"

#define UNWRITTEN_MS \
	400 /* for less, auditd also lets go of its log as it starts, ends or rotates */
#define RESTATED_SEALS 16 /* a statement counts only within 64 seals of the hole */

void guard_init(struct log_guard *guard, struct messenger *messenger, const struct ql_seal *newest)
{
	*guard = (struct log_guard){
		.messenger = messenger,
		.newest = *newest,
		.newest_at_last_look = *newest,
	};
}

static bool is_same_stream(const struct ql_label *a, const struct ql_label *b)
{
	return a->stream == b->stream && memcmp(a->id, b->id, sizeof(a->id)) == 0;
}

static bool is_of_open_stream(const struct ql_seal *seal, const struct ql_signer_status *signer)
{
	char host[sizeof(signer->host)], id[QL_ID_TEXT_SIZE];

	snprintf(host, sizeof(host), "%s:%s", seal->label.name, ql_id_text(id, seal->label.id));
	return seal->label.stream == signer->stream && strcmp(host, signer->host) == 0;
}

static void begin_spell(struct log_guard *guard, enum ql_discard_cause cause,
			const struct ql_seal *before)
{
	if (!guard->spell.is_open)
		guard->spell = (struct discard_spell){ .is_open = true,
						       .cause = cause,
						       .before = *before };
	guard->spell.has_end = false;
}

void guard_note_seal(struct log_guard *guard, const struct ql_seal *seal)
{
	struct discard_spell *spell = &guard->spell;

	guard->newest = *seal;
	spell->unstated_seals++;
	/* A statement speaks only of the stream that signs it, and that one is over. */
	if (spell->has_end && !is_same_stream(&spell->end.label, &seal->label))
		*spell = (struct discard_spell){ 0 };
	/* A full disk takes a line now and then, so there a seal does not show that the loss is over. */
	if (spell->is_open && !spell->has_end && spell->cause != QL_DISCARD_DISK_FULL) {
		spell->has_end = true;
		spell->end = *seal;
	}
}

/* A script may resume auditd so soon that no look finds it suspended. */
void guard_note_resumption(struct log_guard *guard)
{
	begin_spell(guard, QL_DISCARD_SUSPENDED, &guard->newest);
}

/* Each action that suspends auditd also closes its log. */
static bool is_unwritten(struct log_guard *guard, const struct seal_feed *feed, bool writes_logs,
			 bool is_awaited)
{
	const uint64_t now = ql_monotonic_ms();

	if ((feed->log.file < 0 ? writes_logs : feed_writer(feed) != WRITER_NONE) ||
	    !ql_auditd_pid()) {
		guard->unwritten_since_ms = 0;
		return false;
	}
	if (!guard->unwritten_since_ms)
		guard->unwritten_since_ms = now;
	return is_awaited || now - guard->unwritten_since_ms >= UNWRITTEN_MS;
}

/* Opens or prolongs a spell if auditd discards just now. */
static bool discards(struct log_guard *guard, const struct seal_feed *feed, bool writes_logs,
		     bool is_awaited)
{
	struct statfs disk;

	if (is_unwritten(guard, feed, writes_logs, is_awaited)) {
		begin_spell(guard, writes_logs ? QL_DISCARD_SUSPENDED : QL_DISCARD_NO_LOG,
			    &guard->newest);
		return true;
	}
	if (fstatfs(feed->log.file, &disk) || !ql_auditd_disk_is_full(&disk))
		return false;
	begin_spell(guard, QL_DISCARD_DISK_FULL, &guard->newest_at_last_look);
	guard->spell.cause = QL_DISCARD_DISK_FULL;
	return true;
}

static bool state_spell(struct log_guard *guard, bool is_over, struct ql_error *error)
{
	struct discard_spell *spell = &guard->spell;
	struct ql_discard_statement statement = { .cause = spell->cause };
	struct ql_signer_status signer;
	char text[QL_STATEMENT_SIZE];
	struct ql_seal_text seal;
	struct ql_error ignored;
	struct ql_seal sealed;

	/* The first segment may lack records before its stream is opened, so the spell waits for that. */
	if (!ql_control_status(&signer, &ignored) || signer.state != QL_SIGNER_OPEN)
		return true;
	if (spell->has_end && !is_of_open_stream(&spell->end, &signer)) {
		*spell = (struct discard_spell){ 0 };
		return true;
	}
	statement.stream = signer.stream;
	statement.first =
		is_of_open_stream(&spell->before, &signer) ? spell->before.segment + 1 : 0;
	statement.last = spell->has_end ? spell->end.segment : signer.segment;
	/* In the damaged segment itself, nothing would prove the statement. */
	if (ql_control_seal(NULL, &seal, &ignored) && !spell->has_end &&
	    ql_seal_parse(seal.text, strlen(seal.text), &sealed) == QL_SEAL_WELL_FORMED)
		statement.last = sealed.segment;
	if (!ql_audit_state(ql_discard_statement_format(text, &statement), error))
		return false;
	spell->unstated_seals = 0;
	if (!is_over)
		return true;
	*spell = (struct discard_spell){ 0 };
	messenger_warn(guard->messenger, text);
	/* It counts only once it is sealed. If this fails, the next tick does that. */
	(void)ql_control_seal(NULL, &seal, &ignored);
	return true;
}

static bool look_for_discards(struct log_guard *guard, const struct seal_feed *feed,
			      bool writes_logs, bool is_awaited, struct ql_error *error)
{
	const bool goes_on = discards(guard, feed, writes_logs, is_awaited);

	guard->newest_at_last_look = guard->newest;
	if (!goes_on)
		return !guard->spell.is_open || state_spell(guard, true, error);
	/* auditd may write again before the next look. If it does not, it discards this too. */
	if ((is_awaited || guard->spell.unstated_seals >= RESTATED_SEALS) &&
	    !state_spell(guard, false, error))
		return false;
	return ql_fail(error, "`quicklog status` says why, and how to resume",
		       "auditd discards records, so no seal leaves this host");
}

static bool is_replaced(struct log_guard *guard, const struct seal_feed *feed)
{
	const bool has_grown = feed->log.position != guard->position_at_last_look;
	const uint64_t now = ql_monotonic_ms();
	char link[64];

	guard->position_at_last_look = feed->log.position;
	if (!feed->has_lost_name) {
		guard->renamed_since_ms = 0;
		guard->replacement_is_stated = false;
		return false;
	}
	if (!guard->renamed_since_ms)
		guard->renamed_since_ms = now;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", feed->log.file);
	return guard->replacement_is_stated || !ql_has_rotated_name(link, feed->path) ||
	       (has_grown && now - guard->renamed_since_ms > QL_ROTATION_SECONDS * UINT64_C(1000));
}

static bool look_for_replacement(struct log_guard *guard, const struct seal_feed *feed,
				 struct ql_error *error)
{
	struct ql_seal_text seal;
	struct ql_error ignored;
	struct stat original;

	if (!is_replaced(guard, feed) || fstat(feed->log.file, &original))
		return true;
	if (!guard->replacement_is_stated) {
		if (!ql_replacement_state(&original, error))
			return false;
		guard->replacement_is_stated = true;
		/* A witness now gets a seal that the file with the log's name will never hold. */
		(void)ql_control_seal(NULL, &seal, &ignored);
	}
	ql_replacement_describe(feed->path, &original, error);
	return false;
}

bool guard_look(struct log_guard *guard, const struct seal_feed *feed,
		const struct ql_auditd_config *auditd, bool is_awaited, struct ql_error *error)
{
	/* The recorder discards nothing. It waits, and the kernel counts what overflows meanwhile. */
	const bool is_written =
		auditd->is_recorder ||
		look_for_discards(guard, feed, auditd->writes_logs, is_awaited, error);

	return look_for_replacement(guard, feed, error) && is_written;
}
