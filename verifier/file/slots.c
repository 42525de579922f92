// SPDX-License-Identifier: MIT
#include "verifier/file/slots.h"

#include <search.h>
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
	return a->first_of_stem == b->first_of_stem;
}

static int compare_stems(const void *a, const void *b)
{
	return strcmp(((const struct ql_slot *)a)->member->file.stem,
		      ((const struct ql_slot *)b)->member->file.stem);
}

static void keep(void *slot)
{
	(void)slot;
}

/* From the last slot back, so that each list is in the slots' order. */
static bool link_stems(struct ql_slot *slots, size_t count)
{
	void *by_stem = NULL;
	bool ok = true;

	for (size_t i = count; ok && i--;) {
		struct ql_slot **later = tsearch(&slots[i], &by_stem, compare_stems);

		ok = later;
		if (later && *later != &slots[i]) {
			slots[i].next_of_stem = *later;
			*later = &slots[i];
		}
	}
	tdestroy(by_stem, keep);
	for (struct ql_slot *first = slots; first < slots + count; first++)
		for (struct ql_slot *slot = first; slot && !slot->first_of_stem;
		     slot = slot->next_of_stem)
			slot->first_of_stem = first;
	return ok;
}

/* Of the seals in a stem's sidecars, the first that has its name, or else the very first. */
static const struct ql_stream *choose_stream(const struct ql_slot *first,
					     const struct ql_result *result)
{
	const struct ql_stream *chosen = NULL;
	char name[QL_LOG_NAME_MAX + 1];

	if (!ql_log_name_escape(name, basename(first->member->file.stem)))
		name[0] = '\0';
	for (const struct ql_slot *slot = first; slot; slot = slot->next_of_stem) {
		for (size_t i = 0; i < slot->seals.entries.count; i++) {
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
					     .text = strdup(slot->member->file.stem) },
			&(struct ql_break){ .kinds = QL_BREAK_FORGED, .count = others.count });
}

static void choose_streams(struct ql_slot *slots, const struct ql_slot *end,
			   struct ql_session *session)
{
	for (struct ql_slot *first = slots; first < end; first++) {
		const struct ql_stream *stream;

		if (first->stream || !first->seals.entries.count)
			continue;
		stream = choose_stream(first, session->result);
		for (struct ql_slot *slot = first->first_of_stem; slot; slot = slot->next_of_stem) {
			if (!slot->member->is_sidecar)
				continue;
			slot->stream = stream;
			drop_other_logs(slot, session);
		}
	}
}

/* Of a log's stems, the first of each name speaks for it, and for what a rotation made of it. */
static bool speaks_for(const struct ql_slot *other, const struct ql_slot *slot)
{
	const char *name = basename(slot->member->file.stem),
		   *stem = basename(other->member->file.stem);

	if (!other->stream || log_of(other->stream) != log_of(slot->stream))
		return false;
	if (strcmp(name, stem) == 0)
		return other < slot && share_stem(other, slot);
	return ql_is_rotated_from(name, stem);
}

static bool was_asked_for(const struct ql_slot *slots, const struct ql_slot *end,
			  const struct ql_slot *slot)
{
	for (const struct ql_slot *other = slots; !slot->member->named_as && other < end; other++)
		if (other->member->named_as && speaks_for(other, slot))
			return true;
	return slot->member->named_as;
}

/* An intruder could create a new log called auth.log.1, to pass for the past of auth.log. */
static void refuse_neighbour(const struct ql_slot *first, struct ql_result *result)
{
	struct ql_error error;

	ql_error_set(&error, "if the host has such a log, name it too. Otherwise, suspect the host",
		     "%s is named like a rotated file, but has the seals of the log %s",
		     first->member->file.stem, result->hosts[log_of(first->stream)].log);
	ql_ledger_error(result, QL_PROBLEM_USAGE, &error);
	for (struct ql_slot *slot = first->first_of_stem; slot; slot = slot->next_of_stem) {
		slot->stream = NULL;
		slot->is_done = true;
	}
}

/* A stem's files go with the log of its seals. Those from elsewhere go by their name. */
static void find_log(const struct ql_slot *slots, const struct ql_slot *end, struct ql_slot *first)
{
	const char *name = basename(first->member->file.stem);
	size_t own = QL_NONE, by_name = QL_NONE;
	bool has_sidecar = false;

	for (const struct ql_slot *slot = first; slot; slot = slot->next_of_stem) {
		has_sidecar |= slot->member->is_sidecar;
		own = slot->stream ? log_of(slot->stream) : own;
	}
	for (const struct ql_slot *other = slots; !has_sidecar && by_name == QL_NONE && other < end;
	     other++)
		if (other->stream && strcmp(basename(other->member->file.stem), name) == 0)
			by_name = log_of(other->stream);
	for (struct ql_slot *slot = first; slot; slot = slot->next_of_stem)
		slot->log = slot->member->file.age[1] && !has_sidecar ? by_name : own;
}

static bool link_logs(struct ql_slot *slots, size_t count, size_t log_count)
{
	struct ql_slot **last = calloc(log_count + 1, sizeof(void *));

	if (!last)
		return false;
	for (struct ql_slot *slot = slots; slot < slots + count; slot++) {
		if (slot->log == QL_NONE)
			continue;
		slot->first_of_log = last[slot->log] ? last[slot->log]->first_of_log : slot;
		if (last[slot->log])
			last[slot->log]->next_of_log = slot;
		last[slot->log] = slot;
	}
	free(last);
	return true;
}

void ql_slots_assign(struct ql_slot *slots, size_t count, struct ql_session *session)
{
	const struct ql_slot *end = slots + count;

	if (!link_stems(slots, count)) {
		ql_ledger_no_memory(session->result);
		return;
	}
	choose_streams(slots, end, session);
	for (const struct ql_slot *slot = slots; slot < end; slot++)
		if (slot->stream && !was_asked_for(slots, end, slot))
			refuse_neighbour(slot, session->result);
	for (struct ql_slot *slot = slots; slot < end; slot++)
		if (slot == slot->first_of_stem)
			find_log(slots, end, slot);
	if (!link_logs(slots, count, session->result->host_count))
		ql_ledger_no_memory(session->result);
}

void ql_slots_check_names(const struct ql_slot *slots, size_t count, struct ql_subjects *subjects)
{
	for (const struct ql_slot *slot = slots; slot < slots + count; slot++) {
		const struct ql_member *member = slot->member;
		bool is_covered = !slot->stream;

		for (const struct ql_slot *other = slot->first_of_log; other && !is_covered;
		     other = other->next_of_log)
			is_covered = speaks_for(other, slot);
		if (!is_covered)
			ql_tree_check_name(subjects, slot->stream,
					   member->named_as ? member->named_as : member->file.stem);
	}
}
