// SPDX-License-Identifier: MIT
#include "verifier/judge/session.h"

#include <string.h>

#include "common/base/array.h"
#include "common/base/cpu.h"
#include "verifier/judge/ends.h"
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
		.evidence = { .keyring = &session->keyring,
			      .hash = options->hash_inputs,
			      .until = options->until },
		.continuity = { .keyring = &session->keyring,
				.evidence = &session->evidence,
				.nonce = options->nonce,
				.partial = options->partial },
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
	ql_keyring_free(&session->keyring);
	ql_hosts_free(&session->hosts);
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
	return session->continuity.histories ? some_key_fits(session) : no_memory(session);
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
	if (session->evidence.receipts)
		session->evidence.receipts = with_one_more(session->evidence.receipts, count,
							   sizeof(struct ql_receipt_seal), &ok);
	if (!ok || (log && !(result->hosts[count].log = strdup(log))))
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
	};
	if (earlier)
		earlier->is_last = false;
	subject->next = session->subjects;
	session->subjects = subject;
	return &subject->enrolment;
}

bool ql_session_load_evidence(struct ql_session *session, const struct ql_dialect *dialect,
			      void *context)
{
	const struct ql_verify_options *options = session->options;

	session->evidence.dialect = dialect;
	session->evidence.context = context;
	if (options->since_path)
		ql_evidence_load(&session->evidence, options->since_path, QL_ROLE_RECEIPT);
	for (size_t i = 0; i < options->witness_count && !session->result->stopped_early; i++)
		ql_evidence_load(&session->evidence, options->witness_paths[i], QL_ROLE_WITNESS);
	return !session->result->stopped_early;
}

void ql_session_add(struct ql_session *session, struct ql_segment *segment)
{
	const struct ql_history *history =
		&session->continuity.histories[segment->seal.stream->enrolment->host];

	if (!segment->before_in_node)
		segment->before_in_node = &history->latest;
	ql_continuity_add(&session->continuity, segment);
	session->result->seals++;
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
	ql_continuity_finish(&session->continuity);
	ql_ends_conclude(&session->continuity);
}
