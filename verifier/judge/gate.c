// SPDX-License-Identifier: MIT
/*
 * The rules by which `intact` is earned: the chain, its two ends, the evidence, the tiling, and
 * where unsigned records may lie. Every departure from a whole history is a break, and a break
 * shuts the gate unless the receipt lists that very one. tests/gate takes each condition here out
 * in turn, and wants a test to fail.
 */
#include "verifier/judge/gate.h"

#include <string.h>

#include "common/base/array.h"

#define UNSOUND (QL_BREAK_SHORT | QL_BREAK_ALTERED)
#define CRASH (QL_BREAK_UNCLOSED | QL_BREAK_MISSING_STREAM)

struct entry {
	struct ql_break is;
	enum ql_leave leave;
	bool waits_for_fault;
	bool is_listed; /* one that was met: the receipt has it */
	bool was_met; /* one that is listed: this log has it */
};

struct entries {
	struct entry *items;
	size_t count;
};

struct ql_gate_log {
	/* From the receipt. */
	struct ql_checked receipt;
	struct entries listed;
	size_t last_match; /* breaks come in the order of their list */
	struct ql_point unlisted;
	bool has_receipt;
	bool has_unlisted;
	bool needs_whole_past;

	/* From the log. */
	bool is_present;
	bool lacks_file;
	bool tail_is_apart;
	struct ql_point first;
	struct ql_checked newest;
	uint64_t most_records;
	uint64_t spare_faults;
	size_t next_unpaid;
	struct entries met;
	uint64_t tail_records;

	/* Of its two ends. */
	struct ql_point witnessed; /* the newest */
	bool starts_at_origin;
	bool starts_at_receipt;
	bool is_answered;
	bool has_witnessed_end;
	bool has_attested_end;
};

struct ql_gate_root {
	size_t log;
	struct ql_point stream;
	uintptr_t root;
};

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_streams(struct ql_point a, struct ql_point b)
{
	int order = compare(a.enrolment, b.enrolment);

	return order ? order : compare(a.stream, b.stream);
}

int ql_point_compare(struct ql_point a, struct ql_point b)
{
	int order = compare_streams(a, b);

	return order ? order : compare(a.segment, b.segment);
}

static bool is_through(struct ql_point point, struct ql_point last)
{
	return ql_point_compare(point, last) <= 0;
}

static bool is_same(struct ql_point a, struct ql_point b)
{
	return ql_point_compare(a, b) == 0;
}

void ql_gate_free(struct ql_gate *gate)
{
	for (size_t i = 0; i < gate->log_count; i++) {
		free(gate->logs[i].listed.items);
		free(gate->logs[i].met.items);
	}
	free(gate->logs);
	free(gate->roots);
	*gate = (struct ql_gate){ 0 };
}

/* Notes a failure, so that what could not be kept cannot be overlooked. */
static void *kept(struct ql_gate *gate, void *memory)
{
	gate->has_forgotten |= !memory;
	return memory;
}

bool ql_gate_expect(struct ql_gate *gate, size_t count)
{
	struct ql_gate_log *logs =
		kept(gate, reallocarray(gate->logs, gate->log_count + count + 1, sizeof(*logs)));

	if (!logs)
		return false;
	memset(logs + gate->log_count, 0, count * sizeof(*logs));
	gate->logs = logs;
	gate->log_count += count;
	return true;
}

void ql_gate_need_whole_past(struct ql_gate *gate, size_t log)
{
	gate->logs[log].needs_whole_past = true;
}

static void append(struct ql_gate *gate, struct entries *entries, struct entry entry)
{
	struct entry *items = NULL;

	if (entries->count < QL_BREAKS_MAX)
		items = ql_array_grow(entries->items, entries->count, sizeof(*items));
	if (!kept(gate, items))
		return;
	entries->items = items;
	items[entries->count++] = entry;
}

void ql_gate_receipt(struct ql_gate *gate, const struct ql_checked *seal)
{
	struct ql_gate_log *log = &gate->logs[seal->log];

	if (is_through(log->receipt.at, seal->at))
		log->receipt = *seal;
	log->has_receipt = true;
}

void ql_gate_list(struct ql_gate *gate, size_t log, const struct ql_break *accepted)
{
	append(gate, &gate->logs[log].listed, (struct entry){ .is = *accepted });
}

void ql_gate_unlisted(struct ql_gate *gate, size_t index, struct ql_point through)
{
	struct ql_gate_log *log = &gate->logs[index];

	if (is_through(log->unlisted, through))
		log->unlisted = through;
	log->has_unlisted = true;
}

void ql_gate_files(struct ql_gate *gate, uint64_t count)
{
	gate->files_listed += count;
}

void ql_gate_file(struct ql_gate *gate, uint64_t size, uint64_t hidden)
{
	gate->files_read++;
	gate->size_read += size;
	gate->size_hidden += hidden;
}

void ql_gate_cover(struct ql_gate *gate, uint64_t size)
{
	gate->size_covered += size;
}

void ql_gate_stray(struct ql_gate *gate, uint64_t size)
{
	gate->size_covered += size;
	gate->size_stray += size;
}

static bool has_same_bytes(const struct ql_break *a, const struct ql_break *b)
{
	return a->count == b->count && memcmp(a->digest, b->digest, sizeof(a->digest)) == 0;
}

/* Rotation has taken the seal before, and maybe the first of the unproven records with it. */
static bool is_rest_of(const struct ql_break *found, const struct ql_break *listed)
{
	if (!found->count)
		return true;
	if (!(found->kinds & UNSOUND) != !(listed->kinds & UNSOUND))
		return false;
	return found->count < listed->count || has_same_bytes(found, listed);
}

static bool is_match(const struct ql_break *found, const struct ql_break *listed)
{
	if (found->kinds == QL_BREAK_ABSENT)
		return listed->kinds == QL_BREAK_ABSENT && is_through(listed->from, found->at) &&
		       is_through(found->at, listed->at);
	if (found->kinds > QL_BREAK_TWO_ROOTS)
		return found->kinds == listed->kinds && has_same_bytes(found, listed);
	if (!is_same(found->at, listed->at))
		return false;
	if (found->kinds == QL_BREAK_TWO_ROOTS)
		return found->kinds == listed->kinds && found->count <= listed->count;
	if (!found->has_from)
		return (listed->kinds & QL_CHAIN_BREAKS) && is_rest_of(found, listed);
	return found->kinds == listed->kinds && listed->has_from &&
	       is_same(found->from, listed->from) && has_same_bytes(found, listed);
}

static bool is_listed(struct ql_gate_log *log, const struct ql_break *found)
{
	for (size_t tried = 0; tried < log->listed.count; tried++) {
		size_t i = (log->last_match + tried) % log->listed.count;

		if (is_match(found, &log->listed.items[i].is)) {
			log->listed.items[i].was_met = true;
			log->last_match = i;
			return true;
		}
	}
	return false;
}

static bool is_unlisted(const struct ql_gate_log *log, struct ql_point point)
{
	return log->has_unlisted && is_through(point, log->unlisted);
}

static enum ql_leave meet(struct ql_gate *gate, struct ql_gate_log *log, struct entry entry)
{
	entry.is_listed = is_listed(log, &entry.is);
	if (entry.is_listed) {
		entry.leave = QL_LEAVE_BY_RECEIPT;
		entry.waits_for_fault = false;
	}
	append(gate, &log->met, entry);
	return entry.leave;
}

static void note_root(struct ql_gate *gate, const struct ql_checked *seal)
{
	struct ql_gate_root *roots;

	if (gate->root_count && gate->roots[gate->root_count - 1].root == seal->root)
		return;
	roots = kept(gate, ql_array_grow(gate->roots, gate->root_count, sizeof(*roots)));
	if (!roots)
		return;
	gate->roots = roots;
	roots[gate->root_count++] = (struct ql_gate_root){
		seal->log, { seal->at.enrolment, seal->at.stream, 0 }, seal->root
	};
}

static unsigned int flaws_of_segment(const struct ql_checked *seal, uint64_t unproven)
{
	if (seal->is_sound)
		return 0;
	return unproven < seal->records ? QL_BREAK_SHORT : QL_BREAK_ALTERED;
}

/* What keeps a seal from being the very next after the one before. */
static unsigned int flaws_of_step(const struct ql_checked *before, const struct ql_checked *seal)
{
	unsigned int kinds = 0;

	if (is_through(seal->at, before->at))
		return QL_BREAK_ORDER;
	if (seal->root == before->root)
		return before->closes || seal->at.segment != before->at.segment + 1 ?
			       QL_BREAK_SKIPPED :
			       0;
	if (seal->at.segment)
		kinds |= QL_BREAK_SKIPPED;
	if (!before->closes)
		kinds |= QL_BREAK_UNCLOSED;
	if (seal->at.enrolment != before->at.enrolment)
		kinds |= QL_BREAK_ENROLMENT;
	else if (seal->at.stream != before->next_stream)
		kinds |= QL_BREAK_MISSING_STREAM;
	return kinds;
}

/*
 * A receipt without a list says only that some accident was accepted. So it allows what an
 * accident leaves behind, and nothing larger: a crash's last records, and a fault's short segment.
 */
static void allow_accident(const struct ql_gate_log *log, struct entry *entry)
{
	unsigned int kinds = entry->is.kinds;

	if (kinds & (QL_BREAK_ALTERED | QL_BREAK_SKIPPED | QL_BREAK_ORDER))
		return;
	if ((kinds & QL_BREAK_UNSIGNED) &&
	    (!(kinds & CRASH) || entry->is.count > QL_MAX(log->most_records, QL_CRASH_RECORDS)))
		return;
	if (kinds & QL_BREAK_SHORT)
		entry->waits_for_fault = true;
	else
		entry->leave = QL_LEAVE_BY_RECEIPT;
}

/* A fault is often counted only in a later seal. One after the receipt could have been staged. */
static void count_faults(struct ql_gate_log *log, const struct ql_checked *seal, uint64_t before)
{
	if (seal->faults > before && is_unlisted(log, seal->at))
		log->spare_faults += seal->faults - before;
	for (; log->spare_faults && log->next_unpaid < log->met.count; log->next_unpaid++) {
		struct entry *entry = &log->met.items[log->next_unpaid];

		if (entry->waits_for_fault) {
			entry->leave = QL_LEAVE_BY_RECEIPT;
			log->spare_faults--;
		}
	}
}

static struct entry entry_at(const struct ql_checked *seal, const struct ql_unproven *unproven)
{
	struct entry entry = { .is = { .at = seal->at, .count = unproven->records } };

	memcpy(entry.is.digest, unproven->digest, sizeof(entry.is.digest));
	return entry;
}

static unsigned int follow(struct ql_gate *gate, struct ql_gate_log *log,
			   const struct ql_checked *before, const struct ql_checked *seal,
			   const struct ql_unproven *unproven)
{
	struct entry entry = entry_at(seal, unproven);
	bool goes_on = seal->root == before->root;
	unsigned int kinds =
		flaws_of_step(before, seal) | flaws_of_segment(seal, unproven->records);

	if (seal->is_sound &&
	    unproven->records > (before->closes ? gate->rules.records_after_close : 0))
		kinds |= QL_BREAK_UNSIGNED;
	if (seal->dropped > (goes_on ? before->dropped : 0))
		kinds |= QL_BREAK_DROPPED;
	entry.is.kinds = kinds;
	entry.is.has_from = true;
	entry.is.from = before->at;
	if (is_unlisted(log, seal->at))
		allow_accident(log, &entry);
	if (kinds)
		meet(gate, log, entry);
	/* A seal that is replayed must not count its faults again. */
	if (!(kinds & QL_BREAK_ORDER))
		count_faults(log, seal, goes_on ? before->faults : 0);
	return kinds;
}

/*
 * Before the first seal there may be what rotation or an excerpt leaves of one segment, or what precedes a
 * stream. Any more would be a past that nobody signed, put in place of one that was.
 */
static unsigned int flaws_of_lead(const struct ql_gate *gate, const struct ql_checked *seal,
				  uint64_t records)
{
	if (!records ||
	    (records < seal->records &&
	     (seal->is_sound || gate->rules.has_seals_inline || gate->policy.allows_open_start)))
		return 0;
	if (!seal->is_sound)
		return flaws_of_segment(seal, records);
	if (seal->at.segment)
		return QL_BREAK_UNSIGNED;
	return seal->at.stream && records > gate->rules.records_after_close ? QL_BREAK_UNSIGNED : 0;
}

static unsigned int begin(struct ql_gate *gate, struct ql_gate_log *log,
			  const struct ql_checked *seal, const struct ql_unproven *unproven)
{
	unsigned int kinds = flaws_of_lead(gate, seal, unproven->records);
	struct entry entry = entry_at(seal, kinds ? unproven : &(struct ql_unproven){ 0 });

	/* Counters are known to have been 0 only where a stream opens. */
	if (seal->opens && seal->dropped)
		kinds |= QL_BREAK_DROPPED;
	entry.is.kinds = kinds;
	/* Nothing that is left says how the stream before ended. */
	if (!(kinds & UNSOUND) && !seal->at.segment) {
		if (is_unlisted(log, seal->at))
			entry.leave = QL_LEAVE_BY_RECEIPT;
		else if (gate->policy.allows_open_start && kinds == QL_BREAK_UNSIGNED)
			entry.leave = QL_LEAVE_BY_POLICY;
	}
	if (kinds)
		meet(gate, log, entry);
	if (seal->opens)
		count_faults(log, seal, 0);
	return kinds;
}

static bool is_origin(const struct ql_checked *seal)
{
	return seal->is_first_enrolment && !seal->at.stream && !seal->at.segment;
}

unsigned int ql_gate_segment(struct ql_gate *gate, const struct ql_checked *seal,
			     const struct ql_unproven *before)
{
	struct ql_gate_log *log = &gate->logs[seal->log];
	struct ql_unproven unproven = *before;
	unsigned int kinds;

	gate->size_covered += seal->size + before->size;
	/* What seemed to be the tail was none. */
	unproven.records += log->tail_records;
	log->tail_records = 0;
	log->most_records = QL_MAX(log->most_records, seal->records);
	if (log->is_present) {
		kinds = follow(gate, log, &log->newest, seal, &unproven);
	} else if (log->has_receipt && seal->is_sound && !flaws_of_step(&log->receipt, seal)) {
		/* Seals that are kept apart are pruned apart, and can go before their records do. */
		if (!gate->rules.has_seals_inline && unproven.records < seal->records)
			unproven = (struct ql_unproven){ 0 };
		kinds = follow(gate, log, &log->receipt, seal, &unproven);
		log->starts_at_receipt = true;
	} else {
		kinds = begin(gate, log, seal, &unproven);
		log->starts_at_origin = seal->is_sound && is_origin(seal);
	}
	if (!log->is_present)
		log->first = seal->at;
	log->is_present = true;
	log->is_answered |= seal->answers;
	if (!(kinds & QL_BREAK_ORDER)) {
		log->newest = *seal;
		note_root(gate, seal);
	}
	return kinds;
}

void ql_gate_tail(struct ql_gate *gate, size_t log, const struct ql_unproven *tail, bool is_apart)
{
	gate->size_covered += tail->size;
	gate->logs[log].tail_records += tail->records;
	gate->logs[log].tail_is_apart |= is_apart && tail->records;
}

enum ql_leave ql_gate_break(struct ql_gate *gate, size_t index, const struct ql_break *found)
{
	struct ql_gate_log *log = &gate->logs[index];
	struct entry entry = { .is = *found };

	entry.is.at = log->newest.at;
	if (found->kinds == QL_BREAK_EXCERPT && gate->policy.allows_open_start)
		return QL_LEAVE_BY_POLICY;
	/* The crash that left them is a break of its own. */
	if (found->kinds == QL_BREAK_LEFTOVER && log->has_unlisted)
		entry.leave = QL_LEAVE_BY_RECEIPT;
	return meet(gate, log, entry);
}

enum ql_leave ql_gate_gone(struct ql_gate *gate, size_t log, bool was_audited)
{
	if (gate->logs[log].has_receipt && was_audited)
		return QL_LEAVE_BY_RECEIPT;
	if (gate->policy.allows_open_start)
		return QL_LEAVE_BY_POLICY;
	gate->logs[log].lacks_file = true;
	return QL_LEAVE_REFUSED;
}

/* A cut takes many seals, and is one break. */
static void note_absent(struct ql_gate *gate, struct ql_gate_log *log, struct ql_point at)
{
	struct ql_break absent = { QL_BREAK_ABSENT, true, at, at, 1, { 0 } };
	struct ql_break *last = log->met.count ? &log->met.items[log->met.count - 1].is : NULL;

	if (is_listed(log, &absent))
		return;
	if (last && last->kinds == QL_BREAK_ABSENT && !compare_streams(last->at, at) &&
	    is_through(last->at, at)) {
		last->at = at;
		last->count++;
	} else {
		append(gate, &log->met, (struct entry){ .is = absent });
	}
}

void ql_gate_attest(struct ql_gate *gate, const struct ql_checked *seal, unsigned int by,
		    bool is_in_log)
{
	struct ql_gate_log *log = &gate->logs[seal->log];

	note_root(gate, seal);
	if ((by & QL_MAY_LEAD) && !is_through(seal->at, log->newest.at))
		return;
	/* Rotation removes the oldest files. */
	if (!is_in_log && is_through(log->first, seal->at))
		note_absent(gate, log, seal->at);
	if ((by & QL_BY_RECEIPT) && is_in_log && is_same(seal->at, log->receipt.at))
		log->starts_at_receipt = true;
	if ((by & QL_BY_WITNESS) && is_through(log->witnessed, seal->at)) {
		log->witnessed = seal->at;
		log->has_witnessed_end = is_in_log;
	}
}

void ql_gate_attest_end(struct ql_gate *gate, size_t log)
{
	gate->logs[log].has_attested_end = true;
}

static int compare_numbers(const struct ql_gate_root *a, const struct ql_gate_root *b)
{
	int order = compare(a->log, b->log);

	return order ? order : compare_streams(a->stream, b->stream);
}

static int compare_roots(const void *left, const void *right)
{
	const struct ql_gate_root *a = left, *b = right;
	int order = compare_numbers(a, b);

	return order ? order : compare(a->root, b->root);
}

/* Whoever restores a host's old state can open a stream again, and tell another story in it. */
void ql_gate_conclude(struct ql_gate *gate)
{
	struct ql_gate_root *roots = gate->roots;

	if (gate->root_count)
		qsort(roots, gate->root_count, sizeof(*roots), compare_roots);
	for (size_t i = 0, end; i < gate->root_count; i = end) {
		struct ql_break twice = { .kinds = QL_BREAK_TWO_ROOTS, .at = roots[i].stream };

		for (end = i + 1;
		     end < gate->root_count && !compare_numbers(&roots[i], &roots[end]); end++)
			twice.count += roots[end].root != roots[end - 1].root;
		if (twice.count)
			meet(gate, &gate->logs[roots[i].log], (struct entry){ .is = twice });
	}
	gate->is_concluded = true;
}

static enum ql_leave unless_allowed(bool is_allowed)
{
	return is_allowed ? QL_LEAVE_BY_POLICY : QL_LEAVE_REFUSED;
}

static enum ql_leave about_start(const struct ql_gate *gate, const struct ql_gate_log *log)
{
	bool lacks_past = log->needs_whole_past && (log->first.stream || log->first.segment);

	if (log->starts_at_origin || (log->starts_at_receipt && !lacks_past))
		return QL_LEAVE_NOT_NEEDED;
	return unless_allowed(gate->policy.allows_open_start);
}

static enum ql_leave about_end(const struct ql_gate *gate, const struct ql_gate_log *log)
{
	if (gate->policy.needs_answer)
		return log->is_answered ? QL_LEAVE_NOT_NEEDED : QL_LEAVE_REFUSED;
	if (log->has_witnessed_end || log->has_attested_end)
		return QL_LEAVE_NOT_NEEDED;
	return unless_allowed(gate->policy.allows_open_end);
}

/* A running signer is ahead of its last seal, in the file that it was writing. */
static enum ql_leave about_tail(const struct ql_gate *gate, const struct ql_gate_log *log)
{
	if (log->tail_is_apart && !gate->rules.has_seals_inline)
		return QL_LEAVE_REFUSED;
	if (log->newest.closes && log->tail_records > gate->rules.records_after_close)
		return QL_LEAVE_REFUSED;
	return QL_LEAVE_NOT_NEEDED;
}

/* A loss may show only at a later seal than its break, so the answer is for the latest break. */
static enum ql_leave about_seal(const struct ql_gate_log *log, struct ql_point seal)
{
	for (size_t i = log->met.count; i--;) {
		const struct entry *entry = &log->met.items[i];

		if (!(entry->is.kinds & QL_CHAIN_BREAKS) || !is_through(entry->is.at, seal))
			continue;
		if (is_same(entry->is.at, seal) ||
		    (entry->leave == QL_LEAVE_BY_RECEIPT && is_through(seal, log->receipt.at)))
			return entry->leave;
		break;
	}
	return QL_LEAVE_REFUSED;
}

enum ql_leave ql_gate_ask(const struct ql_gate *gate, size_t index, enum ql_gate_topic topic,
			  const struct ql_point *seal)
{
	const struct ql_gate_log *log = &gate->logs[index];

	switch (topic) {
	case QL_ABOUT_START:
		return about_start(gate, log);
	case QL_ABOUT_TAIL:
		return about_tail(gate, log);
	case QL_ABOUT_END:
		return about_end(gate, log);
	default:
		return about_seal(log, *seal);
	}
}

static bool is_tiled(const struct ql_gate *gate)
{
	return gate->files_read == gate->files_listed && !gate->size_hidden &&
	       gate->size_covered == gate->size_read;
}

bool ql_gate_log_opens(const struct ql_gate *gate, size_t index)
{
	const struct ql_gate_log *log = &gate->logs[index];

	for (size_t i = 0; i < log->met.count; i++)
		if (!log->met.items[i].leave)
			return false;
	return gate->is_concluded && !gate->has_forgotten && is_tiled(gate) && log->is_present &&
	       !log->lacks_file && about_start(gate, log) && about_tail(gate, log) &&
	       about_end(gate, log);
}

bool ql_gate_opens(const struct ql_gate *gate)
{
	for (size_t i = 0; i < gate->log_count; i++)
		if (!ql_gate_log_opens(gate, i))
			return false;
	return gate->log_count && !gate->size_stray;
}

/* A break that this audit would have met, and did not, was mended. It must not come back. */
static bool was_mended(const struct ql_gate_log *log, const struct entry *listed)
{
	return (listed->is.kinds & QL_CHAIN_BREAKS) && !listed->was_met &&
	       !is_through(listed->is.at, log->first) && is_through(listed->is.at, log->newest.at);
}

bool ql_gate_each_break(const struct ql_gate *gate, size_t index,
			void (*list)(void *context, const struct ql_break *each), void *context,
			struct ql_point *unlisted)
{
	const struct ql_gate_log *log = &gate->logs[index];

	for (size_t i = 0; i < log->listed.count; i++)
		if (!was_mended(log, &log->listed.items[i]))
			list(context, &log->listed.items[i].is);
	for (size_t i = 0; i < log->met.count; i++)
		if (!log->met.items[i].is_listed)
			list(context, &log->met.items[i].is);
	/* All that follows the first seal is on the list now. */
	*unlisted = is_through(log->unlisted, log->first) ? log->unlisted : log->first;
	return log->has_unlisted && !log->starts_at_origin;
}
