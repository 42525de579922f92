// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/witnesses.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/file.h"
#include "common/format/file/seal.h"
#include "verifier/audit/scheme.h"
#include "verifier/audit/source.h"
#include "verifier/fleet/audit/strangers.h"
#include "verifier/result/ledger.h"

/* A seal that was half written lies within this many bytes of the end, even if it is escaped. */
#define UNFINISHED_BYTES (8 * QL_LOG_SEAL_MAX)
#define ANY_SEAL_PREFIX "op=quicklog-"

struct gathering {
	struct ql_audit_run *run;
	const char *path;
	struct ql_result *result;
};

static void pile_up(struct gathering *gathering, const struct ql_enrolment *enrolment,
		    bool is_of_other_logs, const struct ql_record *seal)
{
	struct ql_audit_run *run = gathering->run;
	const struct ql_member *member = &run->roster.members[enrolment->host];
	struct ql_error error;

	if (!member->is_ours ||
	    ql_spool_add(&run->witnessed, ql_pile_of(run, member, is_of_other_logs), seal->text,
			 seal->length))
		return;
	ql_error_set(&error, "make room there", "cannot sort the witness seals in %s: %m",
		     run->options->state);
	ql_ledger_stop(gathering->result, QL_PROBLEM_LIMIT, &error);
}

/* One that names no listed host is no stranger's: a keystream has no line in the hosts file. */
static void sort_log_seal(struct gathering *gathering, const char *text, size_t size, size_t marker)
{
	const struct ql_enrolment *enrolment;
	struct ql_log_seal seal;
	struct ql_record found;

	if (gathering->run->options->is_combined ||
	    !ql_seal_text_around(text, size, marker, QL_LOG_SEAL_MAX, &found) ||
	    ql_log_seal_parse((const char *)found.text, found.length, &seal) != QL_SEAL_WELL_FORMED)
		return;
	enrolment = ql_hosts_find(&gathering->run->roster.hosts, seal.base.label.name,
				  seal.base.label.id);
	if (enrolment)
		pile_up(gathering, enrolment, true, &found);
}

/* Stands in for a dialect's parser, and keeps the seals from the session: they are checked later. */
static bool sort_seal(void *context, const char *text, size_t size, size_t marker,
		      struct ql_claim *claim, ql_time *time)
{
	struct gathering *gathering = context;
	const struct ql_label *label = &claim->seal.label;
	const struct ql_enrolment *enrolment;

	if (!ql_kernel_dialect.parse(NULL, text, size, marker, claim, time)) {
		sort_log_seal(gathering, text, size, marker);
		return false;
	}
	enrolment = ql_hosts_find(&gathering->run->roster.hosts, label->name, label->id);
	if (enrolment)
		pile_up(gathering, enrolment, false, &claim->text);
	else
		ql_strangers_note_witnessed(gathering->run, label, gathering->path);
	return false;
}

static void sort_file(struct ql_session *session, const struct ql_file *file,
		      struct gathering *gathering)
{
	static const struct ql_dialect sorter = { .marker = ANY_SEAL_PREFIX, .parse = sort_seal };

	gathering->result = session->result;
	session->evidence.dialect = &sorter;
	session->evidence.context = gathering;
	ql_evidence_read(&session->evidence, file, QL_ROLE_WITNESS);
}

static bool is_plain(const struct ql_file *file)
{
	struct ql_error ignored;
	struct ql_reader *reader = ql_reader_open(file, false, &ignored);
	uint64_t offset = 1;
	size_t size;
	bool plain = reader && ql_reader_reserve(reader, 0, &offset, &size) && !offset;

	ql_reader_close(reader);
	return plain;
}

/* The last bytes as they are stored; for a compressed file those are its checksum. */
static uint64_t stored_tail(const struct ql_file *file, bool *ends_line)
{
	uint8_t tail[QL_SAMPLE_BYTES];
	size_t size = file->end < sizeof(tail) ? file->end : sizeof(tail);
	struct ql_error ignored;

	if (!size || !ql_source_read_at(file, tail, size, file->end - size, &ignored))
		return 0;
	*ends_line = tail[size - 1] == '\n';
	return ql_digest(tail, size);
}

/* A compressed file does not grow, so it needs no offset. */
static struct ql_witness_mark mark_of(const struct ql_file *file)
{
	struct ql_witness_mark mark = { .head = ql_sample_at(file, 0), .size = file->end };
	bool ends_line = false;
	uint64_t offset = file->end;

	if (!mark.head)
		return mark;
	mark.tail = stored_tail(file, &ends_line);
	if (!ends_line)
		offset = offset > UNFINISHED_BYTES ? offset - UNFINISHED_BYTES : 0;
	if (offset >= QL_SAMPLE_BYTES && is_plain(file)) {
		mark.offset = offset;
		mark.before = ql_sample_at(file, offset - QL_SAMPLE_BYTES);
	}
	return mark;
}

/* Sets where to go on. False if nothing is new. */
static bool seek_news(struct ql_file *file, const struct ql_witness_mark *mark,
		      const struct ql_marks *marks)
{
	for (size_t at = ql_index_get(&marks->by_head, mark->head); at != QL_NONE;
	     at = marks->items[at].sibling) {
		const struct ql_witness_mark *old = &marks->items[at];

		if (old->size == mark->size && old->tail == mark->tail &&
		    old->offset == mark->offset && old->before == mark->before)
			return false;
		if (old->offset >= QL_SAMPLE_BYTES && old->offset > file->skip &&
		    old->before == ql_sample_at(file, old->offset - QL_SAMPLE_BYTES))
			file->skip = old->offset;
	}
	return true;
}

static void fail(struct ql_audit_run *run, struct ql_fleet_finding finding)
{
	run->lacks_witnesses = true;
	ql_findings_put(&run->results->findings, finding);
}

static bool read_news(struct gathering *gathering, const struct ql_file *file)
{
	const struct ql_verify_options options = { 0 };
	struct ql_session session;
	struct ql_result result;
	bool ok;

	gathering->path = file->path;
	if (ql_session_open(&session, &options, &result))
		sort_file(&session, file, gathering);
	ql_session_close(&session);
	ok = !result.stopped_early;
	if (ok)
		gathering->run->witness_bytes +=
			result.inputs[0].bytes - (result.inputs[0].compression ? 0 : file->skip);
	else
		fail(gathering->run,
		     ql_concern_new(QL_UNCHECKED, NULL, file->path, "witness: %s",
				    result.problem_count ? result.problems[0].text : file->path));
	ql_result_free(&result);
	return ok;
}

static bool gather_file(void *context, const char *path)
{
	struct gathering *gathering = context;
	struct ql_audit_run *run = gathering->run;
	struct ql_error error;
	struct ql_file file;
	struct ql_witness_mark mark;

	if (!ql_source_open(&file, path, &error)) {
		fail(run, ql_concern_of_error(NULL, &error));
		return true;
	}
	mark = mark_of(&file);
	if ((!seek_news(&file, &mark, &run->shard.marks) || read_news(gathering, &file)) &&
	    mark.head)
		ql_marks_add(&run->new_marks, mark);
	ql_source_close(&file);
	return true;
}

static void gather_path(struct gathering *gathering, const char *path)
{
	struct ql_error error;

	if (!ql_witness_walk(path, gather_file, gathering, &error))
		fail(gathering->run, ql_concern_of_error(NULL, &error));
}

/* A file that is away for a day need not be read again when it is back. */
static void keep_old_marks(struct ql_audit_run *run)
{
	size_t fresh = run->new_marks.count;

	for (size_t i = 0; i < run->shard.marks.count; i++)
		if (ql_index_get(&run->new_marks.by_head, run->shard.marks.items[i].head) >= fresh)
			ql_marks_add(&run->new_marks, run->shard.marks.items[i]);
}

void ql_witnesses_gather(struct ql_audit_run *run)
{
	struct gathering gathering = { .run = run };

	for (size_t i = 0; i < run->options->witness_count; i++)
		gather_path(&gathering, run->options->witness_paths[i]);
	if (run->lacks_witnesses)
		keep_old_marks(run);
}
