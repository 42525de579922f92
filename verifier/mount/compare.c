// SPDX-License-Identifier: MIT
#include "verifier/mount/compare.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/rotated_name.h"
#include "common/format/file/seal.h"
#include "verifier/mount/coverage.h"
#include "verifier/mount/packed.h"
#include "verifier/mount/placement.h"
#include "verifier/mount/words.h"
#include "verifier/result/ledger.h"

/* Neighbouring bytes with the same fault, which become one finding. */
struct run {
	enum ql_kind kind;
	enum ql_cause cause;
	uint64_t first, end; /* there is none if they are equal */
	uint64_t count;
	ql_time first_time, last_time;
};

struct subject {
	const struct ql_signed_file *file;
	struct ql_found_file *found; /* or NULL */
	struct ql_unpacked
		*unpacked; /* for a removed file that lives on compressed: what was found */
	size_t input; /* plus 1; 0 until it has one */
	struct run run;
};

struct judge {
	const struct ql_verify_options *options;
	const struct ql_journal_standing *standing;
	struct ql_result *result;
	struct ql_replay *replay;
	struct ql_copy copy;
	struct ql_mount_coverage coverage;
	struct subject *subjects;
	/*
	 * The copy cannot be older than this moment. What was sealed later it may honestly lack, and
	 * an intruder gains nothing by that: he could have cut the journal there as well.
	 */
	uint64_t proven;
	bool names_in_flux; /* a running mount's copy has caught a rotation */
	const struct ql_signed_file *only; /* with a range */
	uint64_t first, end;
};

static size_t add_input(struct judge *judge, const char *path)
{
	const char *folder = judge->copy.folder;
	size_t length = strlen(folder), input = QL_NONE;
	char *joined;

	if (asprintf(&joined, "%s%s%s", folder, length && folder[length - 1] == '/' ? "" : "/",
		     path) < 0) {
		ql_ledger_no_memory(judge->result);
		return input;
	}
	input = ql_ledger_input(judge->result, joined, QL_ROLE_LOG);
	free(joined);
	return input;
}

static size_t input_of(struct judge *judge, struct subject *subject)
{
	if (subject->unpacked)
		subject = &judge->subjects[subject->file->packed->index];
	if (!subject->input)
		subject->input = 1 + add_input(judge, subject->found ? subject->found->path :
								       subject->file->path);
	return subject->input - 1;
}

static struct ql_place place_of(size_t input, uint64_t first, uint64_t end, ql_time time)
{
	return (struct ql_place){ .input = input,
				  .start_input = input,
				  .first_time = time,
				  .last_time = time,
				  .has_bytes = end > first,
				  .first_byte = first,
				  .end_byte = end };
}

static struct ql_finding finding_at(const struct judge *judge, enum ql_kind kind,
				    enum ql_cause cause, struct ql_place place)
{
	return (struct ql_finding){
		.kind = kind, .cause = cause, .host = judge->standing->host, .place = place
	};
}

static struct ql_finding about_file(struct judge *judge, struct subject *subject, enum ql_kind kind,
				    enum ql_cause cause)
{
	const struct ql_signed_file *file = subject->file;

	return finding_at(judge, kind, cause,
			  place_of(input_of(judge, subject), 0, file->size, file->time));
}

static void report(struct judge *judge, struct ql_finding finding)
{
	ql_ledger_finding(judge->result, &finding);
}

static void end_run(struct judge *judge, struct subject *subject)
{
	struct run *run = &subject->run;
	struct ql_finding finding;

	if (run->first == run->end)
		return;
	finding = finding_at(
		judge, run->kind, run->cause,
		place_of(input_of(judge, subject), run->first, run->end, run->first_time));
	finding.place.last_time = run->last_time;
	finding.found = run->count;
	report(judge, finding);
	*run = (struct run){ 0 };
}

static void accuse(struct judge *judge, struct subject *subject, enum ql_kind kind,
		   enum ql_cause cause, const struct ql_stretch *bytes)
{
	struct run *run = &subject->run;
	uint64_t end = bytes->offset + bytes->length;

	if (run->kind != kind || run->cause != cause || bytes->offset < run->first ||
	    bytes->offset > run->end)
		end_run(judge, subject);
	if (run->first == run->end)
		*run = (struct run){ kind, cause, bytes->offset, end, .first_time = bytes->time };
	run->end = QL_MAX(run->end, end);
	run->last_time = bytes->time;
	run->count++;
}

static void list_uncovered(struct judge *judge, enum ql_uncovered_reason reason,
			   struct ql_place place)
{
	const struct ql_extent extent = { 1, place };

	ql_ledger_uncovered(judge->result, reason, NULL, &extent);
	judge->result->uncovered++;
}

/*
 * Whether an addition would be tampering, if the journal were whole. It must still count then: an
 * intruder can damage the journal where a receipt accepts that, or make it seem to go on.
 */
static bool may_hide_addition(const struct judge *judge)
{
	const struct ql_replay *replay = judge->replay;

	return replay->is_blind || (replay->is_closed && replay->has_gone_on);
}

/* Whoever asks about a range must not be told "intact" of bytes that nothing covers. */
static void leave_uncovered(struct judge *judge, struct subject *subject,
			    enum ql_uncovered_reason reason, const struct ql_stretch *bytes,
			    bool has_changed)
{
	uint64_t end = bytes->offset + bytes->length;

	list_uncovered(judge, reason,
		       place_of(input_of(judge, subject), bytes->offset, end, bytes->time));
	if (judge->only || has_changed ||
	    (reason != QL_UNCOVERED_BEFORE_START && may_hide_addition(judge)))
		accuse(judge, subject, QL_LOST, QL_CAUSE_RANGE_UNSIGNED, bytes);
}

static bool is_in_flux(const struct judge *judge, const struct ql_signed_file *file)
{
	return file->is_in_flux || judge->replay->has_gone_on;
}

static bool is_sure_of_name(const struct judge *judge, const struct ql_signed_file *file)
{
	return !judge->replay->is_blind && !judge->names_in_flux && !is_in_flux(judge, file) &&
	       file->named <= judge->proven;
}

/* Returns the part that the file has. */
static struct ql_stretch check_presence(struct judge *judge, struct subject *subject,
					struct ql_stretch bytes)
{
	uint64_t end = bytes.offset + bytes.length, size = subject->found->size;
	struct ql_stretch absent = bytes;
	bool is_sure = bytes.moment <= judge->proven && !subject->found->is_doubtful &&
		       (subject->file->first_write.length || is_sure_of_name(judge, subject->file));

	if (end <= size)
		return bytes;
	absent.offset = QL_MAX(bytes.offset, size);
	absent.length = end - absent.offset;
	accuse(judge, subject, is_sure ? QL_MISSING : QL_LOST, QL_CAUSE_BYTES_ABSENT, &absent);
	bytes.length -= absent.length;
	return bytes;
}

static void hand_on(struct judge *judge, const uint8_t *bytes, const struct ql_stretch *write)
{
	const struct ql_verify_options *options = judge->options;
	uint64_t first = QL_MAX(write->offset, judge->first);
	uint64_t end = QL_MIN(write->offset + write->length, judge->end);
	const struct ql_authentic authentic = {
		.host = judge->result->hosts[judge->standing->host].name,
		.log = judge->result->hosts[judge->standing->host].log,
		.record = { bytes + (first - write->offset), (uint32_t)(end - first),
			    QL_LOG_RECORD_TYPE },
	};

	if (judge->only && options->authentic &&
	    !options->authentic(options->authentic_context, &authentic))
		ql_ledger_limit(judge->result, "check where the output goes",
				"cannot write the authentic bytes");
}

static void check_write(struct judge *judge, struct subject *subject,
			const struct ql_stretch *write)
{
	const uint8_t *bytes = ql_copy_match(&judge->copy, subject->found, write, judge->end);
	struct ql_result *result = judge->result;
	uint64_t *verified = &result->hosts[judge->standing->host].verified;

	if (bytes) {
		ql_coverage_write(&judge->coverage, write);
		hand_on(judge, bytes, write);
		return;
	}
	if (result->stopped_early)
		return;
	if (check_presence(judge, subject, *write).length == write->length)
		accuse(judge, subject, subject->found->is_doubtful ? QL_LOST : QL_ALTERED,
		       QL_CAUSE_WRITE_DIGEST, write);
	/* Its entry was counted as an authentic record. */
	result->verified -= result->verified > 0;
	*verified -= *verified > 0;
	result->damaged++;
}

static bool clip(const struct judge *judge, struct ql_stretch *bytes)
{
	uint64_t first = QL_MAX(bytes->offset, judge->first);
	uint64_t end = QL_MIN(bytes->offset + bytes->length, judge->end);

	if (first >= end)
		return false;
	if (bytes->kind != QL_STRETCH_WRITTEN) {
		bytes->offset = first;
		bytes->length = end - first;
	}
	return true;
}

static void check_stretch(struct judge *judge, struct ql_stretch bytes)
{
	struct subject *subject = &judge->subjects[bytes.file];
	bool has_changed = false;

	if ((judge->only && judge->only != subject->file) || !clip(judge, &bytes))
		return;
	/* What the compressor did not read went with the file, and its removal counts for that. */
	if (subject->unpacked && bytes.offset >= subject->found->size &&
	    bytes.kind != QL_STRETCH_ADDED && bytes.kind != QL_STRETCH_CUT)
		return;
	/* Where the crash that left these bytes still counts, it is finding enough. */
	if (subject->found && bytes.kind != QL_STRETCH_WRITTEN)
		has_changed = !ql_coverage_unsigned(&judge->coverage, subject->found, &bytes) &&
			      !judge->result->hosts[judge->standing->host].grounds.objections;
	if (bytes.kind == QL_STRETCH_ADDED) {
		accuse(judge, subject, QL_INSERTED, QL_CAUSE_BYTES_ADDED, &bytes);
	} else if (bytes.kind == QL_STRETCH_CUT) {
		accuse(judge, subject, judge->replay->is_blind ? QL_LOST : QL_MISSING,
		       QL_CAUSE_BYTES_CUT, &bytes);
	} else if (subject->found && bytes.kind == QL_STRETCH_WRITTEN) {
		check_write(judge, subject, &bytes);
	} else if (subject->found) {
		bytes = check_presence(judge, subject, bytes);
		if (bytes.length)
			leave_uncovered(judge, subject,
					bytes.kind == QL_STRETCH_INHERITED ?
						QL_UNCOVERED_BEFORE_START :
						QL_UNCOVERED_BETWEEN_STREAMS,
					&bytes, has_changed && bytes.kind == QL_STRETCH_UNSEALED);
	}
}

static void check_stretches(struct judge *judge)
{
	FILE *spool = judge->replay->spool;
	struct ql_stretch bytes;
	bool ok = !fflush(spool) && !fseek(spool, 0, SEEK_SET);

	while (ok && !judge->result->stopped_early &&
	       fread_unlocked(&bytes, sizeof(bytes), 1, spool) == 1)
		if (bytes.file < judge->replay->file_count)
			check_stretch(judge, bytes);
	if (!ok || ferror(spool))
		ql_replay_spool_failed(judge->replay);
}

/* Nothing is written after a close, so only then does a surplus prove anything. */
static bool is_settled(const struct judge *judge)
{
	return judge->replay->is_closed && !may_hide_addition(judge);
}

static void check_surplus(struct judge *judge, struct subject *subject)
{
	const struct ql_signed_file *file = subject->file;
	uint64_t end = judge->only && judge->end != UINT64_MAX ? judge->end : subject->found->size;
	struct ql_stretch bytes = { .kind = QL_STRETCH_ADDED,
				    .offset = file->size,
				    .length = end - file->size,
				    .time = judge->replay->time };

	if (end <= file->size || !clip(judge, &bytes))
		return;
	if (is_settled(judge))
		accuse(judge, subject, QL_INSERTED, QL_CAUSE_BYTES_ADDED, &bytes);
	else
		leave_uncovered(judge, subject, QL_UNCOVERED_AFTER_END, &bytes, false);
}

/* Root can remove a file through the mount too, so it counts unless its writes were audited. */
static void report_removal(struct judge *judge, struct subject *subject)
{
	const struct ql_journal_standing *standing = judge->standing;
	struct ql_finding finding = about_file(judge, subject, QL_REMOVED, QL_CAUSE_FILE_REMOVED);

	finding.found = subject->file->uid;
	ql_report(judge->result, finding,
		  ql_coverage_removed(&judge->coverage,
				      subject->file->last_write.moment <= standing->audited));
}

static bool has_moved(const struct subject *subject)
{
	return subject->found && strcmp(subject->found->path, subject->file->path) != 0;
}

static void check_name(struct judge *judge, struct subject *subject)
{
	const struct ql_signed_file *file = subject->file;
	struct ql_finding finding;

	if (file->was_added)
		report(judge, about_file(judge, subject, QL_INSERTED, QL_CAUSE_FILE_ADDED));
	if (file->fate == QL_FILE_REMOVED) {
		report_removal(judge, subject);
	} else if (!subject->found) {
		bool is_sure = file->fate == QL_FILE_VANISHED ? !judge->replay->is_blind :
								is_sure_of_name(judge, file);

		report(judge, about_file(judge, subject, is_sure ? QL_MISSING : QL_LOST,
					 QL_CAUSE_FILE_ABSENT));
	} else if (has_moved(subject)) {
		finding = about_file(judge, subject, is_settled(judge) ? QL_REORDERED : QL_LOST,
				     QL_CAUSE_FILE_MOVED);
		finding.text = strdup(file->path);
		report(judge, finding);
	}
}

static bool is_hidden(const char *path)
{
	return *path == '.' || strstr(path, "/.");
}

/* Some loggers do rotate like this, so it is no finding. */
static bool was_set_aside(const struct judge *judge, const struct ql_signed_file *file)
{
	const struct ql_signed_file *successor = ql_replay_find(judge->replay, file->first_path);
	const char *first = basename(file->first_path), *last = basename(file->path);
	size_t stem = ql_rotation_of(first).stem_length;
	bool is_rotated = strcmp(first, last) != 0 && ql_rotation_of(last).stem_length == stem &&
			  strncmp(first, last, stem) == 0;

	return successor && successor != file &&
	       (!(is_rotated || (strcmp(first, last) != 0 && ql_is_rotated_from(last, first))) ||
		is_hidden(file->path) != is_hidden(file->first_path));
}

#define RENAMING "$p was first called $t, and got its name through the mount at $w."

static void note_renaming(struct judge *judge, const struct ql_signed_file *file, size_t index)
{
	struct ql_input *input = &judge->result->inputs[index];
	struct ql_caveat note = { .sentence = RENAMING,
				  .place = ql_place_of_input(index),
				  .text = file->first_path,
				  .time = file->time };

	free(input->first_name);
	input->first_name = strdup(file->first_path);
	if (was_set_aside(judge, file)) {
		input->mark = "set_aside";
		note.sentence = RENAMING
			" That is no usual name for a rotation, and another file has taken its place: read both.";
	}
	ql_ledger_caveat(judge->result, note);
}

static void describe_input(struct judge *judge, struct subject *subject)
{
	const struct ql_signed_file *file = subject->file;
	size_t index = input_of(judge, subject);
	struct ql_input *input = index == QL_NONE ? NULL : &judge->result->inputs[index];

	if (!input)
		return;
	input->bytes = subject->found ? subject->found->bytes_read : 0;
	if (file->first_path)
		note_renaming(judge, file, index);
	if (file != judge->only || !subject->found)
		return;
	judge->result->vocabulary = &ql_range_words;
	ql_ledger_caveat(
		judge->result,
		(struct ql_caveat){
			.sentence = "Beside the journal, only this was checked: $p.",
			.place = place_of(
				index, judge->first,
				QL_MIN(judge->end, QL_MAX(file->size, subject->found->size)), 0),
		});
}

/* It was complete before its original was removed, so it can have no live tail. */
static void check_unpacked(struct judge *judge, struct subject *subject)
{
	const struct ql_signed_file *file = subject->file;
	const uint64_t size = subject->found->size;
	const bool has_more = size > file->size || subject->unpacked->has_hidden_bytes;
	struct ql_signed_file kept = *file;

	kept.size = QL_MIN(size, file->size);
	ql_coverage_file(&judge->coverage, &kept, has_more ? NULL : subject->found);
	if (has_more)
		accuse(judge, subject,
		       judge->replay->is_blind || subject->found->is_doubtful ? QL_LOST :
										QL_INSERTED,
		       QL_CAUSE_BYTES_ADDED,
		       &(struct ql_stretch){
			       .offset = kept.size, .length = 1, .time = file->time });
	end_run(judge, subject);
	if (file->was_added)
		report(judge, about_file(judge, subject, QL_INSERTED, QL_CAUSE_FILE_ADDED));
	if (file->first_path && was_set_aside(judge, file) && input_of(judge, subject) != QL_NONE)
		note_renaming(judge, file, input_of(judge, subject));
	if (size < file->size) {
		struct subject original = { .file = file };

		report_removal(judge, &original);
	}
}

static void check_file(struct judge *judge, struct subject *subject)
{
	if (subject->file->fate != QL_FILE_REMOVED || subject->file->was_added)
		ql_coverage_file(&judge->coverage, subject->file, subject->found);
	if (subject->found)
		check_surplus(judge, subject);
	end_run(judge, subject);
	check_name(judge, subject);
	if (subject->found)
		describe_input(judge, subject);
}

static void check_stranger(struct judge *judge, const struct ql_found_file *found)
{
	struct ql_place place = place_of(add_input(judge, found->path), 0, found->size, 0);

	ql_coverage_stranger(&judge->coverage, found);
	if (found->fd < 0)
		list_uncovered(judge, QL_UNCOVERED_NO_SEALS, place);
	else if (is_settled(judge))
		report(judge, finding_at(judge, QL_INSERTED, QL_CAUSE_FILE_ADDED, place));
	else if (may_hide_addition(judge))
		report(judge, finding_at(judge, QL_LOST, QL_CAUSE_RANGE_UNSIGNED, place));
	else
		list_uncovered(judge, QL_UNCOVERED_AFTER_END, place);
}

static bool pair_up(struct judge *judge)
{
	const struct ql_replay *replay = judge->replay;

	judge->subjects = calloc(replay->file_count + 1, sizeof(*judge->subjects));
	if (!judge->subjects) {
		ql_ledger_no_memory(judge->result);
		return false;
	}
	for (size_t i = 0; i < replay->file_count; i++)
		judge->subjects[i].file = replay->files[i];
	ql_place_files(&judge->copy, replay, judge->proven, judge->only);
	for (size_t i = 0; i < judge->copy.count; i++) {
		struct ql_found_file *found = &judge->copy.files[i];

		found->bytes_read = 0;
		if (!found->holds)
			continue;
		found->is_doubtful |= is_in_flux(judge, found->holds);
		judge->subjects[found->holds->index].found = found;
		judge->names_in_flux |=
			!replay->is_closed && has_moved(&judge->subjects[found->holds->index]);
	}
	return !judge->result->stopped_early;
}

static bool lives_on_packed(const struct ql_signed_file *file)
{
	return file->fate == QL_FILE_REMOVED && file->packed && file->packed->fate == QL_FILE_KEPT;
}

/* A compressed file that the copy has only in part is a finding of its own. */
static bool unpack(struct judge *judge)
{
	for (size_t i = 0; i < judge->replay->file_count && !judge->result->stopped_early; i++) {
		struct subject *subject = &judge->subjects[i];
		const struct ql_signed_file *file = subject->file;
		const struct ql_found_file *packed =
			lives_on_packed(file) ? judge->subjects[file->packed->index].found : NULL;

		if (packed && packed->size >= file->packed->size)
			subject->unpacked = ql_unpack(&judge->copy, packed, file,
						      judge->options->spool_folders);
		if (subject->unpacked)
			subject->found = &subject->unpacked->text;
	}
	return !judge->result->stopped_early;
}

static bool choose_range(struct judge *judge)
{
	const struct ql_range_request *range = &judge->options->range;
	const struct ql_found_file *found;
	struct ql_error error;
	uint64_t size;

	if (!range->path)
		return true;
	judge->only = ql_replay_find(judge->replay, range->path);
	judge->first = range->first;
	judge->end = range->end;
	found = ql_copy_find(&judge->copy, range->path);
	size = QL_MAX(judge->only ? judge->only->size : 0, found ? found->size : 0);
	if (!judge->only)
		ql_error_set(
			&error,
			"give its path below the folder, or verify the whole folder to see what became of it",
			"the journal has no file %s", range->path);
	else if (range->first > size || (range->end != UINT64_MAX && range->end > size))
		ql_error_set(&error, "give a range within it; bytes count from 0",
			     "%s has only %" PRIu64 " bytes", range->path, size);
	else
		return true;
	ql_ledger_error(judge->result, QL_PROBLEM_USAGE, &error);
	return false;
}

static bool exists(void *copy, const char *path)
{
	return ql_copy_find(copy, path);
}

/* Whoever asks about one name must hear what became of each file that had it. */
static void check_if_asked(struct judge *judge, struct subject *subject)
{
	const struct ql_signed_file *file = subject->file;

	if (judge->only && !file->had_watched_path)
		return;
	if (judge->only && file != judge->only &&
	    (file->fate == QL_FILE_KEPT || lives_on_packed(file)))
		describe_input(judge, subject);
	else if (subject->unpacked)
		check_unpacked(judge, subject);
	else
		check_file(judge, subject);
}

static void check_all(struct judge *judge)
{
	judge->coverage.is_range = judge->only;
	judge->coverage.first = judge->first;
	judge->coverage.end = judge->end;
	check_stretches(judge);
	for (size_t i = 0; i < judge->replay->file_count && !judge->result->stopped_early; i++)
		check_if_asked(judge, &judge->subjects[i]);
	for (size_t i = 0; i < judge->copy.count && !judge->result->stopped_early; i++)
		if (!judge->only && !judge->copy.files[i].holds)
			check_stranger(judge, &judge->copy.files[i]);
}

static bool check_journal(struct judge *judge)
{
	struct ql_finding finding = finding_at(judge, QL_ALTERED, QL_CAUSE_ENTRY, QL_NOWHERE);
	struct ql_error error;

	finding.found = judge->replay->impossible;
	if (finding.found)
		report(judge, finding);
	/* The next inventory would pass off what orphans signed as having always been there. */
	if (judge->replay->mounted && !judge->replay->orphans)
		return true;
	ql_error_set(&error, "add the journal's older files, back to where a mount began",
		     "the journal does not begin with an authentic list of the files in %s",
		     judge->copy.folder);
	ql_ledger_error(judge->result, QL_PROBLEM_UNREADABLE, &error);
	return judge->replay->mounted;
}

void ql_mount_judge(struct ql_session *session, const char *folder, struct ql_replay *replay,
		    const struct ql_journal_standing *standing)
{
	struct judge judge = {
		.options = session->options,
		.coverage = { .session = session, .copy = &judge.copy, .host = standing->host },
		.standing = standing,
		.result = replay->result,
		.replay = replay,
		.copy = { .result = replay->result, .folder = folder },
		.proven = replay->is_closed ? UINT64_MAX :
					      QL_MAX(replay->mounted, standing->attested),
		.end = UINT64_MAX,
	};
	bool is_compared = false;

	if (check_journal(&judge) && ql_copy_open(&judge.copy)) {
		/* An announcement without its conclusion may have been carried out mid-copy. */
		ql_replay_unsealed(replay, &replay->pending);
		ql_tail_read(&standing->tail, replay);
		ql_replay_settle(replay, exists, &judge.copy);
		is_compared =
			choose_range(&judge) && pair_up(&judge) && (judge.only || unpack(&judge));
	}
	if (is_compared)
		check_all(&judge);
	/* The folder itself is owed too, and only a journal that makes sense can account for it. */
	ql_gate_files(&session->gate, 1);
	if (is_compared && !replay->impossible && !replay->orphans)
		ql_gate_file(&session->gate, 0, 0);
	for (size_t i = 0; judge.subjects && i < replay->file_count; i++)
		ql_unpacked_free(judge.subjects[i].unpacked);
	free(judge.subjects);
	ql_copy_close(&judge.copy);
}
