// SPDX-License-Identifier: MIT
#include "verifier/audit/stand_in.h"

#include <string.h>
#include <sys/stat.h>

#include "common/base/rotated_name.h"
#include "common/format/file/seal.h"
#include "verifier/input/seal_search.h"
#include "verifier/result/ledger.h"

/* A file log is always named as a file, since its sidecar is found by that name. */
static bool means_audit_log(const char *path)
{
	struct stat status;

	return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0 ||
	       strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
	       strcasestr(basename(path), "audit") || !*basename(path) ||
	       (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

bool ql_may_be_stand_in(const struct ql_verify_options *options)
{
	for (size_t i = 0; i < options->log_count; i++)
		if (means_audit_log(options->log_paths[i]))
			return false;
	return options->format == QL_FORMAT_UNSAID;
}

static void refuse(struct ql_result *result, const char *path, const char *reason)
{
	struct ql_error error;

	ql_error_set(
		&error, "if an audit log is meant, add --format audit",
		"%s %s: either it was renamed, or a file log and its sidecar were removed and an audit log was put in their place",
		path, reason);
	ql_ledger_stop(result, QL_PROBLEM_USAGE, &error);
}

bool ql_stand_in_other_seal(void *keyring, const char *text, size_t size, size_t marker)
{
	struct ql_session *session =
		(struct ql_session *)((char *)keyring - offsetof(struct ql_session, keyring));
	const struct ql_verify_options *options = session->options;
	char name[QL_LOG_NAME_MAX + 1];
	struct ql_log_seal seal;
	struct ql_record found;

	if (size - marker >= strlen(QL_SEAL_PREFIX) &&
	    memcmp(text + marker, QL_SEAL_PREFIX, strlen(QL_SEAL_PREFIX)) == 0)
		return false;
	if (!ql_seal_text_around(text, size, marker, QL_LOG_SEAL_MAX, &found) ||
	    ql_log_seal_parse((const char *)found.text, found.length, &seal) != QL_SEAL_WELL_FORMED)
		return true;
	for (size_t i = 0; i < options->log_count && !session->result->stopped_early; i++)
		if (ql_log_name_escape(name, basename(options->log_paths[i])) &&
		    ql_is_rotated_from(name, basename(seal.log)))
			refuse(session->result, options->log_paths[i],
			       "has no sidecar, but the evidence has seals of a file log of that name");
	return true;
}

static bool is_proven_by_nonce_alone(const struct ql_result *result)
{
	bool is_answered = false;

	for (size_t i = 0; i < result->input_count; i++)
		if (result->inputs[i].role == QL_ROLE_WITNESS && result->inputs[i].genuine_seals)
			return false;
	for (size_t i = 0; i < result->host_count; i++)
		is_answered |= result->hosts[i].end_proof == QL_PROOF_NONCE;
	return is_answered;
}

/* With the kernel's own witness or --partial it is no error, since the auditor chose those. */
static void note_other_name(struct ql_result *result)
{
	for (size_t i = 0; ql_result_verdict(result) == QL_INTACT && i < result->input_count; i++) {
		if (result->inputs[i].role != QL_ROLE_LOG ||
		    means_audit_log(result->inputs[i].path))
			continue;
		ql_ledger_caveat(
			result,
			(struct ql_caveat){
				.sentence =
					"$p was read as the kernel's audit log. If it should be a log of `quicklog sign`, it was replaced: name its .seals file too.",
				.place = ql_place_of_input(i),
			});
		return;
	}
}

void ql_stand_in_conclude(struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;

	if (ql_may_be_stand_in(options) && is_proven_by_nonce_alone(session->result))
		refuse(session->result, options->log_paths[0],
		       "holds an audit log, but its name does not say so");
	if (options->format == QL_FORMAT_UNSAID)
		note_other_name(session->result);
}
