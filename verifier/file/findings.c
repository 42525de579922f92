// SPDX-License-Identifier: MIT
#include "verifier/file/findings.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/secret.h"
#include "verifier/file/words.h"
#include "verifier/result/ledger.h"

/* The entries from findings->next on that one stretch of unsealed bytes stands in place of. */
struct stretch {
	const struct ql_extent *unsealed;
	uint64_t size;
	const struct ql_log_entry *absent; /* the first with bytes, none of which was found */
	uint64_t absent_bytes;
	uint64_t absent_records;
	uint64_t skipped_bytes; /* that their signer found in the file, and did not sign */
	bool is_listed;
};

static struct ql_session *session_of(const struct ql_file_findings *findings)
{
	return findings->subjects->session;
}

static const struct ql_log_entry *entry_at(const struct ql_file_findings *findings, size_t index)
{
	return index < findings->layout->entries.count ? &findings->layout->entries.items[index] :
							 NULL;
}

static ql_time time_of(const struct ql_log_entry *entry)
{
	return ql_record_time(&(struct ql_record){ (const uint8_t *)entry->text,
						   (uint32_t)strlen(entry->text), 0 });
}

static uint64_t size_of(const struct ql_extent *unsealed)
{
	return unsealed->place.end_byte - unsealed->place.first_byte;
}

static bool follows_directly(const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	return entry->stream == before->stream && entry->segment == before->segment + 1;
}

/* The bytes between two seals' ranges, by their own word. */
static uint64_t gap_before(const struct ql_file_findings *findings,
			   const struct ql_log_entry *entry, const struct ql_log_entry *before)
{
	const struct ql_part *parts = findings->layout->parts;
	uint64_t end = 0;

	if (before && parts[before->part].file == parts[entry->part].file &&
	    (before->part == entry->part || before->part >= findings->pruned_parts))
		end = ql_log_entry_end(before);
	return entry->range.offset > end ? entry->range.offset - end : 0;
}

static struct ql_finding finding_of(const struct ql_log_entry *entry, enum ql_kind kind,
				    enum ql_cause cause, const struct ql_place *place)
{
	struct ql_sighting seal = { .stream = entry->stream, .segment = entry->segment };

	seal.place = place->input == QL_NONE ? ql_place_at(&entry->origin, 0) : *place;
	seal.place.last_time = time_of(entry);
	if (!seal.place.first_time)
		seal.place.first_time = seal.place.last_time;
	return ql_finding_at(kind, cause, &seal);
}

static struct ql_finding counting(struct ql_finding finding, uint64_t expected, uint64_t found)
{
	finding.expected = expected;
	finding.found = found;
	return finding;
}

/* Past the continuity check, where a fault would excuse it: faults concern only seals. */
static void report(const struct ql_file_findings *findings, struct ql_finding finding)
{
	ql_ledger_finding(session_of(findings)->result, &finding);
}

/* segment has its place, state and damages. */
static void add(struct ql_file_findings *findings, const struct ql_log_entry *entry,
		struct ql_segment *segment)
{
	const struct ql_sidecar_listener *listener = findings->listener;
	struct ql_claim claim = { .text = { (const uint8_t *)entry->text,
					    (uint32_t)strlen(entry->text), QL_LOG_SEAL_TYPE } };
	ql_time time = time_of(entry);
	struct ql_log_seal seal;

	ql_log_entry_parse(entry, &seal);
	claim.seal = seal.base;
	if (segment->place.input == QL_NONE)
		segment->place = ql_place_at(&entry->origin, time);
	segment->place.first_time =
		entry->records && findings->latest ? time_of(findings->latest) : time;
	segment->place.last_time = time;
	segment->claim = &claim;
	segment->before = ql_interludes_take(&findings->interludes,
					     (size_t)(entry - findings->layout->entries.items));
	segment->records = segment->state == QL_SPAN_UNPROVEN ? 0 : entry->records;
	segment->seal = (struct ql_sighting){ .stream = entry->stream,
					      .segment = entry->segment,
					      .closes = entry->closes,
					      .place = ql_place_at(&entry->origin, time) };
	ql_session_add(session_of(findings), segment);
	if (listener->seal)
		listener->seal(listener->context, segment, &seal);
	segment->claim = NULL;
	findings->has_added = true;
	if (!entry->is_stray)
		findings->latest = entry;
}

static void list_unsealed(struct ql_file_findings *findings, const struct ql_extent *unsealed,
			  const struct ql_log_entry *after)
{
	const struct ql_log_entry *before = findings->has_added ? findings->latest : NULL;
	enum ql_uncovered_reason reason = QL_UNCOVERED_SEAL_ABSENT;

	if (!before)
		reason = QL_UNCOVERED_BEFORE_START;
	else if (!after)
		reason = QL_UNCOVERED_AFTER_END;
	else if (after->stream != before->stream)
		reason = QL_UNCOVERED_BETWEEN_STREAMS;
	ql_session_uncovered(session_of(findings), QL_NONE, reason, unsealed);
}

/* A gap that a crash or a skipped seal explains has a finding for that. */
static void note_gap(struct ql_file_findings *findings, struct stretch *stretch,
		     const struct ql_log_entry *entry, struct ql_segment *segment)
{
	const struct ql_log_entry *before = findings->latest;
	uint64_t gap = entry->is_stray ? 0 : gap_before(findings, entry, before);

	if (!gap)
		return;
	if (!stretch->is_listed)
		list_unsealed(findings, stretch->unsealed, entry);
	stretch->is_listed = true;
	if (before && (before->closes || follows_directly(entry, before) ||
		       before->stream->enrolment->host != entry->stream->enrolment->host))
		segment->damages[segment->damage_count++].finding = counting(
			finding_of(entry, QL_UNSEALED, QL_CAUSE_UNSEALED_BYTES,
				   stretch->size ? &stretch->unsealed->place : &QL_NOWHERE),
			0, gap);
}

/* Rotation removes the oldest files. Their seals go with them, as in an audit log. */
static void pass_over_pruned(struct ql_file_findings *findings, size_t end)
{
	const struct ql_layout *layout = findings->layout;

	for (size_t i = findings->next; i < end && !findings->has_started; i++) {
		const struct ql_log_entry *entry = entry_at(findings, i);
		const struct ql_part *part = &layout->parts[entry->part];

		if (!ql_log_entry_has_bytes(entry))
			continue;
		if (part->file != QL_NONE && (!part->is_tentative || part->end > end))
			break;
		findings->next = i + 1;
		findings->latest = entry;
		findings->pruned_parts = entry->part + 1;
	}
}

/* found is the entry at end, if it was. */
static struct stretch measure(struct ql_file_findings *findings, size_t end,
			      const struct ql_log_entry *found, const struct ql_extent *unsealed)
{
	struct stretch stretch = { .unsealed = unsealed, .size = size_of(unsealed) };
	const struct ql_log_entry *before;

	pass_over_pruned(findings, end);
	before = findings->latest;
	for (size_t i = findings->next; i < end + (found != NULL); i++) {
		const struct ql_log_entry *entry = entry_at(findings, i);

		if (entry->is_stray)
			continue;
		stretch.skipped_bytes += gap_before(findings, entry, before);
		before = entry;
		if (entry == found || !entry->range.length)
			continue;
		stretch.absent = stretch.absent ? stretch.absent : entry;
		stretch.absent_bytes += entry->range.length;
		stretch.absent_records += entry->records;
	}
	/* Bytes in place of a segment are damaged, not uncovered. */
	stretch.is_listed = stretch.absent;
	return stretch;
}

static struct ql_finding damage_of(const struct stretch *stretch)
{
	const struct ql_place *place = &stretch->unsealed->place;
	uint64_t expected = stretch->absent_bytes + stretch->skipped_bytes;
	uint64_t records = stretch->absent_records, lines = stretch->unsealed->count;
	const struct ql_log_entry *entry = stretch->absent;

	if (stretch->size == expected || (lines == records && !stretch->skipped_bytes))
		return counting(finding_of(entry, QL_ALTERED, QL_CAUSE_SUM, place), records,
				stretch->skipped_bytes ? records : lines);
	if (stretch->size < expected)
		return counting(finding_of(entry, QL_MISSING, QL_CAUSE_FEWER_BYTES, place),
				expected, stretch->size);
	return counting(finding_of(entry, QL_INSERTED, QL_CAUSE_EXTRA_BYTES, place), expected,
			stretch->size);
}

/* Call once the gate has heard of the seal: a receipt may list just this loss. */
static void report_loss(const struct ql_file_findings *findings, const struct stretch *stretch)
{
	const struct ql_log_entry *entry = stretch->absent;

	ql_report_at(
		&session_of(findings)->continuity,
		counting(finding_of(entry, QL_LOST, QL_CAUSE_ENDS_EARLY, &stretch->unsealed->place),
			 stretch->absent_bytes, stretch->size),
		entry->stream, entry->segment);
}

/* Adds the entries before end, none of whose bytes were found. is_lost: an accident explains it. */
static void settle(struct ql_file_findings *findings, size_t end, struct stretch *stretch,
		   bool is_lost)
{
	for (; findings->next < end; findings->next++) {
		const struct ql_log_entry *entry = entry_at(findings, findings->next);
		bool has_bytes = entry->range.length;
		struct ql_segment segment = {
			.place = has_bytes && !entry->is_stray ? stretch->unsealed->place :
								 QL_NOWHERE,
			.is_sound = !has_bytes,
			.whole = !has_bytes,
			.state = has_bytes ? QL_SPAN_DAMAGED : QL_SPAN_AUTHENTIC,
		};

		note_gap(findings, stretch, entry, &segment);
		if (entry == stretch->absent && !is_lost)
			report(findings, damage_of(stretch));
		findings->has_started |= ql_log_entry_has_bytes(entry);
		add(findings, entry, &segment);
		if (entry == stretch->absent && is_lost)
			report_loss(findings, stretch);
	}
	if (stretch->absent) {
		session_of(findings)->result->damaged += stretch->unsealed->count;
		findings->is_shifted = true;
	}
}

struct delivery {
	const struct ql_sidecar_listener *listener;
	struct ql_result *result;
	struct ql_authentic authentic;
};

static bool deliver(void *context, const struct ql_record *record)
{
	struct delivery *delivery = context;
	struct ql_error error;

	delivery->authentic.record = *record;
	if (delivery->listener->record(delivery->listener->context, &delivery->authentic))
		return true;
	ql_error_set(&error, "check where it goes, and that there is free space",
		     "cannot write the records: %m");
	ql_ledger_stop(delivery->result, QL_PROBLEM_UNREADABLE, &error);
	return false;
}

static void hand_out(struct ql_file_findings *findings, const struct ql_log_entry *entry,
		     const uint8_t *bytes)
{
	struct delivery delivery = { findings->listener, session_of(findings)->result, { 0 } };
	struct ql_segment_keys room;
	struct ql_log_check check;
	struct ql_log_seal seal;
	struct ql_error error;

	ql_log_entry_parse(entry, &seal);
	delivery.authentic = (struct ql_authentic){ .host = seal.base.label.name, .log = seal.log };
	check = ql_subjects_check(findings->subjects, entry->stream, &seal, &room);
	if (seal.encrypted && !findings->cipher && !(findings->cipher = ql_cipher_new())) {
		ql_ledger_no_memory(delivery.result);
	} else if (!ql_log_open_records(&check, bytes, findings->cipher, deliver, &delivery)) {
		ql_error_set(&error, "only a holder of its keys can do that: suspect the host",
			     "%s has a signed record that does not decrypt", seal.log);
		ql_ledger_error(delivery.result, QL_PROBLEM_UNREADABLE, &error);
	}
	ql_wipe(&room, sizeof(room));
}

static void count_authentic(struct ql_file_findings *findings, const struct ql_log_entry *entry,
			    const uint8_t *bytes)
{
	struct ql_session *session = session_of(findings);

	/* Continuity has noted each segment that was added before, also from another log's files. */
	if (ql_ranges_overlap(&entry->stream->sealed, entry->segment, entry->segment + 1))
		return;
	session->result->verified += entry->records;
	session->result->hosts[entry->stream->enrolment->host].verified += entry->records;
	if (findings->listener->record)
		hand_out(findings, entry, bytes);
}

/*
 * A support tool keeps a file's last bytes. With --partial, the segments before the cut count as
 * pruned, and what is left of the one that it went through is uncovered. Returns what remains of
 * unsealed.
 */
static struct ql_extent pass_over_cut(struct ql_file_findings *findings, size_t end,
				      const struct ql_extent *unsealed)
{
	struct ql_segment segment = { .place = unsealed->place, .state = QL_SPAN_UNPROVEN };
	struct ql_extent rest = { .place = unsealed->place };
	const struct ql_log_entry *cut;

	while (end > findings->next && !ql_log_entry_has_bytes(entry_at(findings, end - 1)))
		end--;
	if (!session_of(findings)->options->partial || findings->has_started ||
	    !findings->lacks_start || end == findings->next)
		return *unsealed;
	cut = entry_at(findings, end - 1);
	if (size_of(unsealed) >= cut->range.length)
		return *unsealed;
	list_unsealed(findings, unsealed, cut);
	ql_interludes_begin_mid_line(&findings->interludes);
	findings->pruned_parts = cut->part;
	findings->has_started = true;
	findings->next = end;
	add(findings, cut, &segment);
	rest.place.first_byte = rest.place.end_byte;
	return rest;
}

void ql_file_findings_found(struct ql_file_findings *findings, size_t index,
			    const struct ql_extent *passed, const struct ql_place *place,
			    const uint8_t *bytes)
{
	const struct ql_log_entry *entry = entry_at(findings, index);
	const struct ql_extent rest = pass_over_cut(findings, index, passed), *unsealed = &rest;
	struct stretch stretch = measure(findings, index, entry, unsealed);
	struct ql_segment segment = {
		.place = *place, .is_sound = true, .size = entry->range.length, .whole = true
	};
	bool is_longer = stretch.size > stretch.skipped_bytes;

	if (!stretch.absent && stretch.size != stretch.skipped_bytes &&
	    (is_longer || !findings->is_shifted)) {
		report(findings,
		       counting(finding_of(entry, is_longer ? QL_INSERTED : QL_MISSING,
					   is_longer ? QL_CAUSE_EXTRA_BYTES : QL_CAUSE_FEWER_BYTES,
					   &unsealed->place),
				stretch.skipped_bytes, stretch.size));
		session_of(findings)->result->damaged += unsealed->count;
		stretch.is_listed = findings->is_shifted = true;
	}
	settle(findings, index, &stretch, false);
	note_gap(findings, &stretch, entry, &segment);
	count_authentic(findings, entry, bytes);
	add(findings, entry, &segment);
	findings->has_started = true;
	findings->next = index + 1;
}

/* A signer that went on to another file had sealed all that it wrote to this one. */
static void note_surplus(struct ql_file_findings *findings, const struct ql_extent *unsealed,
			 uint64_t size)
{
	const struct ql_log_entry *before = findings->latest,
				  *after = entry_at(findings, findings->next);

	if (after && follows_directly(after, before))
		report(findings, counting(finding_of(before, QL_INSERTED, QL_CAUSE_EXTRA_BYTES,
						     &unsealed->place),
					  0, size));
}

/* A copy of a live log that was taken before its sidecar's ends before the seals do. */
static bool seals_lead(const struct ql_file_findings *findings, const struct stretch *stretch,
		       size_t end)
{
	const struct ql_log_entry *last = entry_at(findings, end - 1);

	return end == findings->layout->entries.count && !last->closes &&
	       last->stream == stretch->absent->stream && last->part == stretch->absent->part;
}

/* What a copytruncate kept may hold no sealed byte, but is not the last and live one. */
static bool was_truncated(const struct ql_layout *layout, size_t end, enum ql_file_end file)
{
	if (file == QL_END_ABSENT ? !layout->has_bare_copy :
				    file == QL_END_LIVE && end == layout->entries.count)
		return false;
	return ql_layout_may_be_cut(layout, end);
}

void ql_file_findings_end_file(struct ql_file_findings *findings, size_t end,
			       const struct ql_extent *passed, enum ql_file_end file)
{
	const struct ql_verify_options *options = session_of(findings)->options;
	const struct ql_extent rest = pass_over_cut(findings, end, passed), *unsealed = &rest;
	struct stretch stretch = measure(findings, end, NULL, unsealed);
	bool is_cut = stretch.absent &&
		      stretch.size < stretch.absent->range.length + stretch.skipped_bytes;
	bool leads = is_cut && file == QL_END_LIVE && seals_lead(findings, &stretch, end);

	/* Then the proof of the end decides, as if the sidecar had been cut there too. */
	if (leads && (options->nonce || options->witness_count)) {
		end = (size_t)(stretch.absent - findings->layout->entries.items);
		stretch.absent = NULL;
		settle(findings, end, &stretch, false);
		list_unsealed(findings, unsealed, NULL);
		findings->next = findings->layout->entries.count;
		return;
	}
	settle(findings, end, &stretch,
	       leads || (is_cut && was_truncated(findings->layout, end, file)));
	if (!stretch.is_listed)
		list_unsealed(findings, unsealed, entry_at(findings, end));
	if (!stretch.absent && stretch.size > stretch.skipped_bytes && findings->has_added)
		note_surplus(findings, unsealed, stretch.size - stretch.skipped_bytes);
	findings->is_shifted = findings->lacks_start = false;
}

/* If a stream ends unclosed before the next sealed bytes, the file is that crash's leftover. */
size_t ql_file_findings_after_stray_file(const struct ql_file_findings *findings)
{
	const struct ql_log_entry *entry, *after;

	for (size_t i = findings->next; findings->has_added && (after = entry_at(findings, i + 1));
	     i++) {
		entry = entry_at(findings, i);
		if (entry->range.length || entry->range.offset)
			break;
		if (after->stream != entry->stream && !entry->closes)
			return i + 1;
	}
	return findings->next;
}

void ql_file_findings_stray_file(struct ql_file_findings *findings,
				 const struct ql_extent *unsealed, bool is_oldest)
{
	if (is_oldest || !findings->has_added) {
		ql_session_uncovered(session_of(findings), QL_NONE, QL_UNCOVERED_BEFORE_START,
				     unsealed);
	} else if (unsealed->count) {
		list_unsealed(findings, unsealed, entry_at(findings, findings->next));
	}
}

/* If all was pruned, the last seal still shows that the log is there, and how far it went. */
void ql_file_findings_close(struct ql_file_findings *findings)
{
	const struct ql_log_entry *last = findings->latest;
	struct ql_segment segment = { .place = QL_NOWHERE, .state = QL_SPAN_UNPROVEN };
	struct ql_interlude tail;

	if (!findings->has_added && last && !session_of(findings)->result->stopped_early)
		add(findings, last, &segment);
	ql_interludes_place(&findings->interludes, SIZE_MAX);
	tail = ql_interludes_take(&findings->interludes, SIZE_MAX);
	if (findings->latest)
		ql_session_tail(session_of(findings), findings->latest->stream->enrolment->host,
				&tail, findings->has_tail_apart);
	ql_interludes_free(&findings->interludes);
	ql_cipher_free(findings->cipher);
}
