// SPDX-License-Identifier: MIT
#include "verifier/mount/source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/core/text.h"
#include "verifier/file/source.h"
#include "verifier/mount/compare.h"
#include "verifier/mount/words.h"
#include "verifier/result/ledger.h"

struct reading {
	struct ql_session *session;
	struct ql_replay replay;
	struct ql_journal_standing standing;
	const struct ql_stream *stream; /* of the latest seal */
	uint64_t segment;
	/* A segment's entries wait for its seal, which says whose ids they use. */
	FILE *waiting;
	char *entries;
	size_t size;
};

/* Without a range, what `cat` prints is the journal. */
static bool hear_record(void *context, const struct ql_authentic *authentic)
{
	struct reading *reading = context;
	const struct ql_verify_options *options = reading->session->options;

	if (!fwrite_unlocked(authentic->record.text, authentic->record.length, 1, reading->waiting))
		ql_ledger_no_memory(reading->session->result);
	return options->range.path || !options->authentic ||
	       options->authentic(options->authentic_context, authentic);
}

static void replay_waiting(struct reading *reading, uint64_t end)
{
	if (fflush(reading->waiting)) {
		ql_ledger_no_memory(reading->session->result);
		return;
	}
	for (size_t at = 0, length; at < reading->size; at += length) {
		length = ql_log_record_length((const uint8_t *)reading->entries + at,
					      reading->size - at, QL_LOG_RECORD_MAX);
		ql_replay_entry(&reading->replay, reading->entries + at, length);
	}
	ql_tail_follow(&reading->standing.tail, reading->entries, reading->size, end);
	rewind(reading->waiting);
}

static void note_evidence(struct reading *reading, const struct ql_segment *segment)
{
	const struct ql_session *session = reading->session;
	const struct ql_sighting *seal = &segment->seal;
	size_t host = seal->stream->enrolment->host;
	const struct ql_sighting *answer = &session->continuity.histories[host].answer;
	const struct ql_receipt_seal *receipt = ql_evidence_receipt(&session->evidence, host);

	if (ql_evidence_match(seal->stream, segment->claim) ||
	    (answer->stream == seal->stream && answer->segment == seal->segment))
		reading->standing.attested = reading->replay.moment;
	if (receipt && ql_compare_positions(seal->stream, seal->segment, receipt->stream,
					    receipt->seal.segment) <= 0)
		reading->standing.audited = reading->replay.moment;
}

static void hear_seal(void *context, const struct ql_segment *segment,
		      const struct ql_log_seal *fields)
{
	struct reading *reading = context;
	struct ql_replay *replay = &reading->replay;
	const struct ql_sighting *seal = &segment->seal;
	bool follows =
		seal->segment == (seal->stream == reading->stream ? reading->segment + 1 : 0);

	if (!reading->stream)
		reading->standing.host = seal->stream->enrolment->host;
	/* One folder has one host. */
	replay->impossible += seal->stream->enrolment->host != reading->standing.host;
	replay->is_blind |= replay->mounted && (!follows || segment->state != QL_SPAN_AUTHENTIC);
	if (seal->stream != reading->stream)
		ql_replay_leave_stream(replay);
	replay_waiting(reading, fields->range.offset + fields->range.length);
	reading->stream = seal->stream;
	reading->segment = seal->segment;
	note_evidence(reading, segment);
	ql_replay_seal(replay, fields->base.why, seal->place.last_time);
}

static bool is_usable(const struct ql_verify_options *options, char journal[PATH_MAX],
		      struct ql_error *error)
{
	struct stat status;

	if (!ql_name_is_valid(options->mount, strlen(options->mount)))
		return ql_fail(error, "give the name that `quicklog mount` printed",
			       "'%s' cannot name a mount", options->mount);
	if (options->log_count != 1 || stat(options->log_paths[0], &status) ||
	    !S_ISDIR(status.st_mode) ||
	    !ql_path_join(journal, options->log_paths[0], QL_MOUNT_JOURNAL))
		return ql_fail(error, "give a copy of the whole folder, with its " QL_MOUNT_FOLDER,
			       "--mount takes one folder");
	return !options->range.path || !options->wants_receipt ||
	       ql_fail(error, "verify the whole folder for a receipt",
		       "a receipt would vouch for what --range leaves unchecked");
}

static bool open_spool(struct reading *reading)
{
	int fd = ql_file_open_unlinked(reading->session->options->spool_folders);

	reading->replay.spool = fd < 0 ? NULL : fdopen(fd, "w+");
	if (reading->replay.spool)
		return true;
	ql_replay_spool_failed(&reading->replay);
	if (fd >= 0)
		close(fd);
	return false;
}

static void explain_other_name(struct ql_result *result, const char *journal, const char *log)
{
	char path[PATH_MAX + sizeof(QL_SIDECAR_SUFFIX)];
	struct ql_log_seal seal;
	struct ql_error error;
	int fd;

	snprintf(path, sizeof(path), "%s" QL_SIDECAR_SUFFIX, journal);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return;
	if (ql_mount_first_seal(fd, &seal) && strcmp(seal.log, log) != 0) {
		ql_error_set(&error,
			     "check --mount. An intruder can also put another folder in its place",
			     "the journal claims to be %s, and not %s", seal.log, log);
		ql_ledger_error(result, QL_PROBLEM_USAGE, &error);
	}
	close(fd);
}

static void check(struct reading *reading, const char *journal)
{
	struct ql_session *session = reading->session;
	const struct ql_verify_options *options = session->options;
	char log[sizeof(QL_MOUNT_LOG_PREFIX) + QL_NAME_MAX];
	const struct ql_sidecar_listener listener = { hear_record, hear_seal, reading, log };

	snprintf(log, sizeof(log), QL_MOUNT_LOG_PREFIX "%s", options->mount);
	reading->standing.tail.path = journal;
	ql_sidecar_check(session, &journal, 1, &listener);
	if (!reading->stream)
		explain_other_name(session->result, journal, log);
	else if (!session->result->stopped_early)
		ql_mount_judge(session, options->log_paths[0], &reading->replay,
			       &reading->standing);
	ql_session_conclude(session);
}

void ql_mount_verify(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	struct reading reading = { .session = session,
				   .replay = { session->result,
					       .watched_path = options->range.path } };
	char journal[PATH_MAX];
	struct ql_error error;

	session->result->vocabulary = &ql_mount_words;
	if (!is_usable(options, journal, &error)) {
		ql_ledger_stop(session->result, QL_PROBLEM_USAGE, &error);
		return;
	}
	if (!open_spool(&reading))
		return;
	reading.waiting = open_memstream(&reading.entries, &reading.size);
	if (reading.waiting) {
		check(&reading, journal);
		fclose(reading.waiting);
	} else {
		ql_ledger_no_memory(session->result);
	}
	free(reading.entries);
	fclose(reading.replay.spool);
	ql_replay_free(&reading.replay);
}

/* A name may hold colons, so only what looks like a range is taken for one. */
bool ql_range_request_parse(const char *text, char path[PATH_MAX], struct ql_range_request *request,
			    struct ql_error *error)
{
	const char *colon = strrchr(text, ':'), *end = text + strlen(text);
	struct ql_scanner in = { colon ? colon + 1 : end, end };
	uint64_t first = 0, last = UINT64_MAX - 1;

	*request = (struct ql_range_request){ .path = path, .end = UINT64_MAX };
	if (ql_scan_number(&in, QL_MOUNT_SIZE_MAX, &first) && ql_scan_string(&in, "-") &&
	    (in.at == end || (ql_scan_number(&in, QL_MOUNT_SIZE_MAX, &last) && in.at == end))) {
		end = colon;
		request->first = first;
		request->end = last + 1;
	}
	while (strncmp(text, "./", 2) == 0)
		text += 2;
	snprintf(path, PATH_MAX, "%.*s", (int)(end - text), text);
	return request->first < request->end ||
	       ql_fail(error, "give FILE:FIRST-LAST, with bytes counted from 0",
		       "the range ends before it starts");
}
