// SPDX-License-Identifier: MIT
#include "verifier/judge/session.h"

#include <openssl/sha.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/cpu.h"
#include "verifier/input/seal_search.h"
#include "verifier/judge/ends.h"
#include "verifier/judge/receipt.h"
#include "verifier/result/ledger.h"

struct ql_subject {
	struct ql_enrolment enrolment;
	struct ql_subject *next;
};

static bool stop(struct ql_session *session, enum ql_problem_kind kind,
		 const struct ql_error *error)
{
	ql_ledger_stop(session->result, kind, error);
	return false;
}

static bool no_memory(struct ql_session *session)
{
	ql_ledger_no_memory(session->result);
	return false;
}

bool ql_session_open(struct ql_session *session, const struct ql_verify_options *options,
		     struct ql_result *result)
{
	const struct ql_backend *backend = ql_cpu_backend();
	struct ql_error error;

	*session = (struct ql_session){
		.options = options,
		.result = result,
		.archives.spool_folders = options->spool_folders,
		.gate.policy = { .needs_answer = options->nonce,
				 .allows_open_start = options->partial,
				 .allows_open_end = options->partial || options->allows_open_end },
		.evidence = { .keyring = &session->keyring,
			      .gate = &session->gate,
			      .hash = options->hash_inputs,
			      .until = options->until },
		.continuity = { .keyring = &session->keyring,
				.evidence = &session->evidence,
				.nonce = options->nonce },
	};
	if (!ql_ledger_open(result))
		return false;
	result->observer = options->observer;
	if (options->auditor)
		ql_key_id(&options->auditor->public, result->auditor_id);
	if (!backend) {
		ql_error_set(&error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
		return stop(session, QL_PROBLEM_USAGE, &error);
	}
	result->backend = backend->name;
	return ql_keyring_init(&session->keyring, backend, options->auditor,
			       options->auditor ? 1 + options->further_auditors : 0,
			       &session->hosts, result) ||
	       no_memory(session);
}

void ql_session_close(struct ql_session *session)
{
	ql_ledger_close(session->result);
	free(session->continuity.histories);
	ql_evidence_free(&session->evidence);
	ql_gate_free(&session->gate);
	ql_keyring_free(&session->keyring);
	ql_hosts_free(&session->hosts);
	ql_archives_close(&session->archives);
	for (struct ql_subject *next; session->subjects; session->subjects = next) {
		next = session->subjects->next;
		free(session->subjects);
	}
}

static bool some_key_fits(struct ql_session *session)
{
	char theirs[QL_ID_TEXT_SIZE], ours[QL_ID_TEXT_SIZE], host[QL_HOST_TEXT_SIZE];
	const struct ql_host *other = NULL;

	for (size_t i = 0; i < session->hosts.count; i++) {
		const struct ql_enrolment *enrolment = &session->hosts.enrolments[i];

		if (enrolment->host == QL_NONE)
			continue;
		if (ql_keyring_auditor(&session->keyring, &enrolment->line))
			return true;
		other = other ? other : &enrolment->line;
	}
	if (other)
		ql_ledger_problem(session->result,
				  &(struct ql_problem){
					  .kind = QL_PROBLEM_WRONG_KEY,
					  .text = ql_host_text(host, other->name, other->id),
					  .theirs = ql_id_text(theirs, other->auditor_id),
					  .ours = ql_id_text(ours, session->result->auditor_id),
					  .place = QL_NOWHERE,
				  });
	return !other;
}

static bool read_hosts(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	struct ql_error error;

	if (!(options->hosts_text ?
		      ql_hosts_parse(&session->hosts, options->hosts_text,
				     strlen(options->hosts_text), options->host, session->result,
				     &error) :
		      ql_hosts_load(&session->hosts, options->hosts_path, options->host,
				    options->hash_inputs, session->result, &error)))
		return stop(session, QL_PROBLEM_UNREADABLE, &error);
	/* The logs are still read, so that the report can say whose they are. */
	if (!session->result->host_count) {
		ql_error_set(&error,
			     "check the name, or add the line that `quicklog enroll` printed",
			     "--host %s is not in %s", options->host, options->hosts_path);
		ql_ledger_error(session->result, QL_PROBLEM_USAGE, &error);
	}
	if (options->nonce && session->result->host_count > 1) {
		ql_error_set(&error, "add --host NAME",
			     "--nonce is answered by one host, but %s lists %zu",
			     options->hosts_path, session->result->host_count);
		return stop(session, QL_PROBLEM_USAGE, &error);
	}
	return true;
}

bool ql_session_expect_hosts(struct ql_session *session)
{
	struct ql_result *result = session->result;

	if (!read_hosts(session))
		return false;
	session->continuity.histories = calloc(result->host_count + 1, sizeof(struct ql_history));
	session->evidence.logs = calloc(result->host_count + 1, sizeof(struct ql_log_evidence));
	if (!session->continuity.histories || !session->evidence.logs ||
	    !ql_gate_expect(&session->gate, result->host_count))
		return no_memory(session);
	return some_key_fits(session);
}

bool ql_session_load_hosts(struct ql_session *session)
{
	bool ok = read_hosts(session) && some_key_fits(session);

	session->result->host_count = 0;
	return ok;
}

/* Keeps the array if there is no memory. The new element is all zero. */
static void *with_one_more(void *array, size_t count, size_t size, bool *ok)
{
	char *larger = reallocarray(array, count + 1, size);

	if (!larger) {
		*ok = false;
		return array;
	}
	memset(larger + count * size, 0, size);
	return larger;
}

static bool add_host(struct ql_session *session, const struct ql_host *line, const char *log)
{
	struct ql_result *result = session->result;
	size_t count = result->host_count;
	bool ok = true;

	result->hosts = with_one_more(result->hosts, count, sizeof(*result->hosts), &ok);
	session->continuity.histories =
		with_one_more(session->continuity.histories, count, sizeof(struct ql_history), &ok);
	session->evidence.logs =
		with_one_more(session->evidence.logs, count, sizeof(struct ql_log_evidence), &ok);
	if (!ok || !ql_gate_expect(&session->gate, 1) ||
	    (log && !(result->hosts[count].log = strdup(log))))
		return false;
	memcpy(result->hosts[count].name, line->name, sizeof(line->name));
	result->host_count++;
	return true;
}

struct ql_enrolment *ql_session_expect_log(struct ql_session *session, const struct ql_host *line,
					   const char *log, struct ql_enrolment *earlier)
{
	struct ql_subject *subject;

	if (session->subject_count == QL_SUBJECTS_MAX) {
		ql_ledger_limit(session->result, "verify them in parts",
				"the inputs name more than %u logs", QL_SUBJECTS_MAX);
		return NULL;
	}
	subject = malloc(sizeof(*subject));
	if (!subject || (!earlier && !add_host(session, line, log))) {
		free(subject);
		no_memory(session);
		return NULL;
	}
	subject->enrolment = (struct ql_enrolment){
		.line = *line,
		.number = QL_HOSTS_MAX + session->subject_count++,
		.host = earlier ? earlier->host : session->result->host_count - 1,
		.is_first = !earlier,
		.is_last = true,
		.earlier = earlier,
	};
	if (earlier) {
		earlier->is_last = false;
		earlier->later = &subject->enrolment;
	}
	subject->next = session->subjects;
	session->subjects = subject;
	return &subject->enrolment;
}

static bool load_witness(void *context, const char *path)
{
	struct ql_session *session = context;

	ql_evidence_load(&session->evidence, path, QL_ROLE_WITNESS);
	return !session->result->stopped_early;
}

bool ql_session_load_evidence(struct ql_session *session, const struct ql_dialect *dialect,
			      void *context)
{
	const struct ql_verify_options *options = session->options;
	struct ql_error error;

	session->gate.rules = dialect->rules;
	session->evidence.dialect = dialect;
	session->evidence.context = context;
	if (options->since_path)
		ql_evidence_load(&session->evidence, options->since_path, QL_ROLE_RECEIPT);
	for (size_t i = 0; i < options->witness_count && !session->result->stopped_early; i++)
		if (!ql_witness_walk(options->witness_paths[i], load_witness, session, &error))
			stop(session, QL_PROBLEM_UNREADABLE, &error);
	if (options->add_evidence && !session->result->stopped_early) {
		options->add_evidence(session);
		ql_evidence_sort(&session->evidence);
	}
	return !session->result->stopped_early;
}

void ql_session_add(struct ql_session *session, struct ql_segment *segment)
{
	const struct ql_enrolment *enrolment = segment->seal.stream->enrolment;
	const struct ql_seal *seal = &segment->claim->seal;
	const char *nonce = session->options->nonce;
	struct ql_checked checked =
		ql_evidence_checked(&session->evidence, segment->seal.stream, seal);

	/* An older enrolment's keys may be in an intruder's hands. */
	checked.answers = nonce && enrolment->is_last && strcmp(nonce, seal->nonce) == 0;
	checked.is_sound = segment->is_sound;
	checked.size = segment->size;
	session->evidence.logs[enrolment->host].enrolment = enrolment;
	ql_continuity_add(&session->continuity, segment,
			  ql_gate_segment(&session->gate, &checked, &segment->before.unproven));
	session->result->seals++;
}

void ql_session_tail(struct ql_session *session, size_t host, const struct ql_interlude *tail,
		     bool is_apart)
{
	ql_gate_tail(&session->gate, host, &tail->unproven, is_apart);
	ql_interlude_join(&session->continuity.histories[host].tail, tail);
}

struct ql_gatherer ql_session_gatherer(const struct ql_session *session)
{
	return (struct ql_gatherer){ .result = session->result,
				     .hashes = session->options->wants_receipt ||
					       session->evidence.kept_count };
}

void ql_session_file_read(struct ql_session *session, size_t input, uint64_t size)
{
	struct ql_problem problem = { .kind = QL_PROBLEM_HIDDEN_BYTES, .place = QL_NOWHERE };

	if (input == QL_NONE || session->result->stopped_early)
		return;
	problem.count = session->result->inputs[input].hidden_bytes;
	problem.place.input = problem.place.start_input = input;
	ql_gate_file(&session->gate, size, problem.count);
	if (problem.count)
		ql_ledger_problem(session->result, &problem);
}

struct ql_break ql_break_of(enum ql_break_kind kind, uint64_t count, const void *identity,
			    size_t size)
{
	struct ql_break found = { .kinds = kind, .count = count };

	SHA256(identity, size, found.digest);
	return found;
}

void ql_session_report(struct ql_session *session, struct ql_finding finding,
		       const struct ql_break *found)
{
	ql_report(session->result, finding, ql_gate_break(&session->gate, finding.host, found));
}

void ql_session_end_evidence(struct ql_session *session, size_t host, struct ql_end_evidence end)
{
	session->continuity.histories[host].end = end;
	if (end.proof)
		ql_gate_attest_end(&session->gate, host);
}

uint64_t ql_session_count(struct ql_session *session, struct ql_stream *stream, uint64_t first,
			  uint64_t count)
{
	uint64_t fresh = count - ql_ranges_overlap(&stream->counted, first, first + count);

	if (fresh)
		ql_keyring_note(&session->keyring, &stream->counted, first, first + count);
	session->result->verified += fresh;
	session->result->hosts[stream->enrolment->host].verified += fresh;
	return fresh;
}

void ql_session_uncovered(struct ql_session *session, size_t host, enum ql_uncovered_reason reason,
			  const struct ql_extent *records)
{
	ql_ledger_uncovered(session->result, reason, NULL, records);
	session->result->uncovered += records->count;
	if (host != QL_NONE)
		ql_continuity_uncovered(&session->continuity, host, records);
}

void ql_session_conclude(struct ql_session *session)
{
	struct ql_result *result = session->result;

	/* What was not read is not known to be absent, nor to be whole. */
	if (!result->stopped_early) {
		ql_evidence_attest_all(&session->evidence);
		ql_gate_conclude(&session->gate);
	}
	ql_continuity_finish(&session->continuity);
	ql_ends_conclude(&session->continuity);
	for (size_t i = 0; i < result->host_count; i++)
		result->hosts[i].grounds.gate_is_open = ql_gate_log_opens(&session->gate, i);
	result->grounds.gate_is_open = ql_gate_opens(&session->gate);
}

static bool has_bare_cr_lines(const struct ql_text_line *first)
{
	const char *end = memchr(first->text, '\r', first->length);

	return end && (first->is_cut || !first->has_end) &&
	       memmem(end, (size_t)(first->text + first->length - end), QL_RECEIPT_MARKER,
		      strlen(QL_RECEIPT_MARKER));
}

/* A seal that is not genuine, or stands inside a stream, is a break. Other lines prove nothing. */
bool ql_session_read_seals(struct ql_session *session, const struct ql_file *file, size_t input,
			   bool is_final, size_t longest, ql_seal_line_fn *visit, void *context)
{
	struct ql_result *result = session->result;
	struct ql_origin origin = { .input = (uint32_t)input };
	struct ql_line_reader lines = { 0 };
	struct ql_text_line line;
	struct ql_error error;
	struct ql_reader *reader =
		ql_reader_open(file, is_final && session->options->hash_inputs, &error);
	int got = reader && ql_reader_lines(reader, &lines, longest, &error) ? 1 : -1;

	while (got > 0 && !result->stopped_early &&
	       (got = ql_lines_next(&lines, &line, &error)) > 0) {
		if (!origin.line++ && has_bare_cr_lines(&line)) {
			ql_error_set(&error,
				     "verify the original, or convert it with tr '\\r' '\\n'",
				     "the lines of %s end in CR alone", file->path);
			got = -1;
		} else if (!visit(context, &line, &origin)) {
			break;
		}
	}
	if (is_final)
		result->inputs[input].lines = origin.line;
	if (got < 0 ||
	    (!got && is_final && !ql_reader_describe(reader, &result->inputs[input], &error)))
		stop(session, ql_reader_problem(reader), &error);
	else if (!got && is_final)
		ql_session_file_read(session, input, 0);
	ql_lines_close(&lines);
	ql_reader_close(reader);
	return !got && !result->stopped_early;
}
