// SPDX-License-Identifier: MIT
#include "verifier/file/slots.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/rotated_name.h"
#include "verifier/file/tree.h"
#include "verifier/file/words.h"
#include "verifier/result/ledger.h"

static size_t log_of(const struct ql_stream *stream)
{
	return stream->enrolment->host;
}

static bool share_stem(const struct ql_slot *a, const struct ql_slot *b)
{
	return strcmp(a->member->stem, b->member->stem) == 0;
}

/* Of the seals in a stem's sidecars, the first that has its name, or else the very first. */
static const struct ql_stream *choose_stream(const struct ql_slot *first, const struct ql_slot *end,
					     const struct ql_result *result)
{
	const struct ql_stream *chosen = NULL;
	char name[QL_LOG_NAME_MAX + 1];

	if (!ql_log_name_escape(name, basename(first->member->stem)))
		name[0] = '\0';
	for (const struct ql_slot *slot = first; slot < end; slot++) {
		size_t count = share_stem(slot, first) ? slot->seals.entries.count : 0;

		for (size_t i = 0; i < count; i++) {
			const struct ql_stream *stream = slot->seals.entries.items[i].stream;

			if (strcmp(result->hosts[log_of(stream)].log, name) == 0)
				return stream;
			chosen = chosen ? chosen : stream;
		}
	}
	return chosen;
}

/* They could vouch for bytes at any place in this log's past. */
static void drop_other_logs(struct ql_slot *slot, struct ql_session *session)
{
	struct ql_log_entries *entries = &slot->seals.entries;
	struct ql_extent others = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < entries->count; i++) {
		struct ql_log_entry *entry = &entries->items[i];

		if (log_of(entry->stream) == log_of(slot->stream)) {
			entries->items[kept++] = *entry;
		} else {
			ql_extent_add(&others, &entry->origin, 0);
			free(entry->text);
		}
	}
	entries->count = kept;
	if (others.count)
		ql_session_report(
			session,
			(struct ql_finding){ .kind = QL_OPEN_START,
					     .cause = QL_CAUSE_RENAMED,
					     .host = log_of(slot->stream),
					     .place = others.place,
					     .text = strdup(slot->member->stem) },
			&(struct ql_break){ .kinds = QL_BREAK_FORGED, .count = others.count });
}

static void choose_streams(struct ql_slot *slots, const struct ql_slot *end,
			   struct ql_session *session)
{
	for (struct ql_slot *first = slots; first < end; first++) {
		const struct ql_stream *stream;

		if (first->stream || !first->seals.entries.count)
			continue;
		stream = choose_stream(first, end, session->result);
		for (struct ql_slot *slot = slots; slot < end; slot++) {
			if (!slot->member->is_sidecar || !share_stem(slot, first))
				continue;
			slot->stream = stream;
			drop_other_logs(slot, session);
		}
	}
}

/* Of a log's stems, the first of each name speaks for it, and for what a rotation made of it. */
static bool speaks_for(const struct ql_slot *other, const struct ql_slot *slot)
{
	const char *name = basename(slot->member->stem), *stem = basename(other->member->stem);

	if (!other->stream || log_of(other->stream) != log_of(slot->stream))
		return false;
	if (strcmp(name, stem) == 0)
		return other < slot && share_stem(other, slot);
	return ql_is_rotated_from(name, stem);
}

static bool was_asked_for(const struct ql_slot *slots, const struct ql_slot *end,
			  const struct ql_slot *slot)
{
	for (const struct ql_slot *other = slots; other < end; other++)
		if (other->member->named_as && (other == slot || speaks_for(other, slot)))
			return true;
	return false;
}

/* An intruder could create a new log called auth.log.1, to pass for the past of auth.log. */
static void refuse_neighbour(struct ql_slot *slots, const struct ql_slot *end,
			     const struct ql_slot *first, struct ql_result *result)
{
	struct ql_error error;

	ql_error_set(&error, "if the host has such a log, name it too. Otherwise, suspect the host",
		     "%s is named like a rotated file, but has the seals of the log %s",
		     first->member->stem, result->hosts[log_of(first->stream)].log);
	ql_ledger_error(result, QL_PROBLEM_USAGE, &error);
	for (struct ql_slot *slot = slots; slot < end; slot++) {
		if (!share_stem(slot, first))
			continue;
		slot->stream = NULL;
		slot->is_done = true;
	}
}

static bool has_sidecar_here(const struct ql_slot *slots, const struct ql_slot *end,
			     const struct ql_slot *slot)
{
	for (const struct ql_slot *other = slots; other < end; other++)
		if (other->member->is_sidecar && share_stem(other, slot))
			return true;
	return false;
}

/* A stem's files go with the log of its seals. Those from elsewhere go by their name. */
static size_t find_log(const struct ql_slot *slots, const struct ql_slot *end,
		       const struct ql_slot *slot)
{
	bool is_stranger = slot->member->age[1] && !has_sidecar_here(slots, end, slot);
	const char *name = basename(slot->member->stem);

	for (const struct ql_slot *other = slots; other < end; other++)
		if (other->stream && (is_stranger ? !strcmp(basename(other->member->stem), name) :
						    share_stem(other, slot)))
			return log_of(other->stream);
	return QL_NONE;
}

void ql_slots_assign(struct ql_slot *slots, size_t count, struct ql_session *session)
{
	const struct ql_slot *end = slots + count;

	choose_streams(slots, end, session);
	for (const struct ql_slot *slot = slots; slot < end; slot++)
		if (slot->stream && !was_asked_for(slots, end, slot))
			refuse_neighbour(slots, end, slot, session->result);
	for (struct ql_slot *slot = slots; slot < end; slot++)
		slot->log = find_log(slots, end, slot);
}

void ql_slots_check_names(const struct ql_slot *slots, size_t count, struct ql_subjects *subjects)
{
	const struct ql_slot *end = slots + count;

	for (const struct ql_slot *slot = slots; slot < end; slot++) {
		const struct ql_member *member = slot->member;
		bool is_covered = !slot->stream;

		for (const struct ql_slot *other = slots; other < end && !is_covered; other++)
			is_covered = speaks_for(other, slot);
		if (!is_covered)
			ql_tree_check_name(subjects, slot->stream,
					   member->named_as ? member->named_as : member->stem);
	}
}
