// SPDX-License-Identifier: MIT
#include "verifier/file/source.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/file/slots.h"
#include "verifier/file/tree.h"
#include "verifier/file/walk.h"
#include "verifier/file/words.h"
#include "verifier/result/ledger.h"

struct run {
	struct ql_subjects subjects;
	const struct ql_sidecar_listener *listener;
	struct ql_members members;
	struct ql_slot *slots;
	struct ql_keystream_audit keystream;
};

static bool open_members(struct run *run, const char *const *paths, size_t count)
{
	struct ql_error error;

	ql_members_close(&run->members);
	if (ql_members_open(&run->members, run->subjects.session, paths, count, &error))
		return run->members.count;
	ql_ledger_stop(run->subjects.session->result, QL_PROBLEM_UNREADABLE, &error);
	return false;
}

/* A keystream stands for a hosts file of one line. */
static bool load_keystream(struct run *run)
{
	struct ql_session *session = run->subjects.session;

	run->subjects.keystream = &run->keystream;
	if (!ql_keystream_audit_open(&run->keystream, session))
		return false;
	session->hosts.enrolments = malloc(sizeof(struct ql_enrolment));
	if (!session->hosts.enrolments) {
		ql_ledger_no_memory(session->result);
		return false;
	}
	session->hosts.enrolments[session->hosts.count++] = (struct ql_enrolment){
		.line = run->keystream.host, .is_first = true, .is_last = true
	};
	return true;
}

/* The evidence needs to know the logs, and a live sidecar must be read after the evidence. */
static bool survey(struct run *run, const char *const *paths, size_t count)
{
	const struct ql_verify_options *options = run->subjects.session->options;

	if (!options->since_path && !options->witness_count && !options->add_evidence)
		return true;
	if (!open_members(run, paths, count))
		return false;
	for (size_t i = 0; i < run->members.count; i++)
		if (run->members.items[i].is_sidecar)
			ql_seals_survey(&run->subjects, &run->members.items[i]);
	return !run->subjects.session->result->stopped_early;
}

static bool read_sidecars(struct run *run)
{
	struct ql_result *result = run->subjects.session->result;
	size_t room = QL_ENTRIES_MAX;

	ql_gate_files(&run->subjects.session->gate, run->members.count);
	run->slots = calloc(run->members.count, sizeof(*run->slots));
	if (!run->slots)
		ql_ledger_no_memory(result);
	for (size_t i = 0; run->slots && i < run->members.count && !result->stopped_early; i++) {
		struct ql_slot *slot = &run->slots[i];

		slot->member = &run->members.items[i];
		if (slot->member->is_sidecar)
			ql_seals_read(&slot->seals, &run->subjects, slot->member, &room);
	}
	return run->slots && !result->stopped_early;
}

static int compare_first_seals(const void *a, const void *b)
{
	const struct ql_slot *left = *(struct ql_slot *const *)a,
			     *right = *(struct ql_slot *const *)b;
	const struct ql_log_entry *ours = left->seals.entries.items,
				  *theirs = right->seals.entries.items;
	const int order =
		ql_compare_positions(ours->stream, ours->segment, theirs->stream, theirs->segment);

	return order ? order : (left > right) - (left < right);
}

/* Moves the entries of a log's sidecars to the layout, by the first seal of each. */
static bool join_entries(struct ql_slot *first, size_t slot_count, struct ql_log_entries *all)
{
	struct ql_slot **sidecars = calloc(slot_count, sizeof(void *));
	size_t count = 0, total = 0;

	for (struct ql_slot *slot = first; sidecars && slot; slot = slot->next_of_log) {
		total += slot->seals.entries.count;
		if (slot->seals.entries.count)
			sidecars[count++] = slot;
	}
	all->items = total ? calloc(total, sizeof(*all->items)) : NULL;
	if (all->items)
		qsort(sidecars, count, sizeof(void *), compare_first_seals);
	for (size_t i = 0; all->items && i < count; i++) {
		struct ql_log_entries *more = &sidecars[i]->seals.entries;

		memcpy(all->items + all->count, more->items, more->count * sizeof(*more->items));
		all->count += more->count;
		more->count = 0;
	}
	free(sidecars);
	return all->count;
}

static bool hear_record(void *context, const struct ql_authentic *authentic)
{
	struct run *run = context;

	ql_tree_note_record(&run->subjects, authentic);
	return !run->listener->record || run->listener->record(run->listener->context, authentic);
}

static void hear_seal(void *context, const struct ql_segment *segment,
		      const struct ql_log_seal *seal)
{
	struct run *run = context;

	if (run->subjects.keystream)
		ql_keystream_audit_saw(&run->keystream, seal);
	if (run->listener->seal)
		run->listener->seal(run->listener->context, segment, seal);
}

static size_t count_slots(const struct ql_slot *slot)
{
	size_t count = 1;

	while ((slot = slot->next_of_log))
		count++;
	return count;
}

static void check_log(struct run *run, struct ql_slot *first)
{
	const size_t log = first->log, slot_count = count_slots(first);
	struct ql_session *session = run->subjects.session;
	bool is_parent = strcmp(session->result->hosts[log].log, QL_PARENT_LOG) == 0;
	struct ql_sidecar_listener listener = { .seal = hear_seal, .context = run };
	struct ql_layout layout = { &run->subjects, &run->members.files,
				    .files = calloc(slot_count, sizeof(void *)) };
	struct ql_file_findings findings = { &run->subjects, &layout, &listener,
					     .interludes.gatherer = ql_session_gatherer(session) };

	if (is_parent || run->listener->record)
		listener.record = hear_record;
	if (!layout.files || !join_entries(first, slot_count, &layout.entries))
		ql_ledger_no_memory(session->result);
	for (struct ql_slot *slot = first; layout.entries.count && layout.files && slot;
	     slot = slot->next_of_log) {
		slot->is_done = true;
		if (slot->member->is_sidecar)
			ql_seals_report(&slot->seals, session, layout.entries.items);
		else
			layout.files[layout.file_count++] = slot->member;
	}
	if (!session->result->stopped_early && ql_layout_plan(&layout, session->result))
		ql_walk_log(&findings);
	ql_file_findings_close(&findings);
	ql_layout_free(&layout);
}

/* The files of a stem that has no genuine seal. */
static void refuse_stem(struct run *run, const struct ql_member *first)
{
	struct ql_session *session = run->subjects.session;
	struct ql_problem problem = { .kind = QL_PROBLEM_UNSIGNED, .place = QL_NOWHERE };
	bool is_explained = false;

	for (struct ql_slot *slot = run->slots; slot < run->slots + run->members.count; slot++) {
		if (strcmp(slot->member->file.stem, first->file.stem) != 0)
			continue;
		slot->is_done = true;
		if (slot->member->is_sidecar)
			is_explained |= ql_seals_report(&slot->seals, session, NULL);
	}
	problem.place.input = problem.place.start_input =
		ql_ledger_input(session->result, first->file.path, QL_ROLE_LOG);
	if (!is_explained)
		ql_ledger_problem(session->result, &problem);
}

static size_t first_own(const struct run *run)
{
	size_t first = 0;

	while (first + 1 < run->members.count && run->members.items[first].file.is_candidate)
		first++;
	return first;
}

static void check_logs(struct run *run)
{
	const struct ql_result *result = run->subjects.session->result;

	ql_slots_assign(run->slots, run->members.count, run->subjects.session);
	for (size_t i = 0; i < run->members.count && !result->stopped_early; i++) {
		const struct ql_slot *slot = &run->slots[i];

		if (!slot->is_done && slot->log == QL_NONE)
			refuse_stem(run, slot->member);
		else if (!slot->is_done)
			check_log(run, slot->first_of_log);
	}
	ql_files_report(&run->members.files, run->subjects.session->result);
	if (!run->listener->log && !result->stopped_early)
		ql_slots_check_names(run->slots, run->members.count, &run->subjects);
	ql_tree_conclude(&run->subjects, run->members.items[first_own(run)].file.stem);
	if (run->subjects.keystream && run->subjects.count)
		ql_keystream_audit_conclude(&run->keystream,
					    run->subjects.items[0].enrolment->host);
}

void ql_sidecar_check(struct ql_session *session, const char *const *paths, size_t count,
		      const struct ql_sidecar_listener *listener)
{
	struct run run = { .subjects = { .session = session, .only = listener->log },
			   .listener = listener };

	if ((session->options->keystream_path ? load_keystream(&run) :
						ql_session_load_hosts(session)) &&
	    survey(&run, paths, count) &&
	    ql_session_load_evidence(session, &ql_log_dialect, &run.subjects) &&
	    open_members(&run, paths, count) && read_sidecars(&run))
		check_logs(&run);
	for (size_t i = 0; run.slots && i < run.members.count; i++)
		ql_log_entries_free(&run.slots[i].seals.entries);
	free(run.slots);
	ql_members_close(&run.members);
	ql_subjects_free(&run.subjects);
	ql_keystream_audit_close(&run.keystream);
	session->evidence.context = NULL;
}

void ql_sidecar_verify(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	const struct ql_sidecar_listener listener = { .record = options->authentic,
						      .context = options->authentic_context };

	session->result->vocabulary = &ql_file_words;
	ql_sidecar_check(session, options->log_paths, options->log_count, &listener);
	ql_session_conclude(session);
}
