// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/collection.h"

#include <string.h>
#include <sys/stat.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "verifier/fleet/collect/collected.h"
#include "verifier/fleet/collect/notes.h"

/* Only the host's last line can answer, so an answer from before a new enrolment proves nothing. */
static bool is_superseded(const struct ql_member *member, const char *answer)
{
	uint64_t line = ql_rank_of(member, answer).line;

	return line && line <= member->last->number;
}

static bool read_answer(const char *folder, struct ql_collected *collected, struct ql_error *error)
{
	char path[PATH_MAX];
	struct stat status;

	*collected = (struct ql_collected){ 0 };
	if (!ql_path_join(path, folder, QL_COLLECTED_NAME) || stat(path, &status))
		return true;
	if (!S_ISREG(status.st_mode))
		return ql_fail(error, "remove it from the archive", "%s is not a regular file",
			       path);
	return ql_collected_read(folder, collected, error);
}

/*
 * The ids hold the last nonce that was answered. So a host that fails every five minutes is one
 * finding, and an acceptance ends when it has answered again. An unanswered nonce is reported
 * once even if a later one was answered: the host was there, and withheld it.
 */
static void take_note(struct ql_job *job, enum ql_note_kind kind, const struct ql_note *note,
		      const struct ql_collected *collected)
{
	const char *name = job->member->name;
	bool stands = strcmp(note->answered, collected->nonce) == 0;
	struct ql_fleet_finding finding;

	job->was_collected = true;
	if (kind == QL_NOTE_REPLACED) {
		finding = ql_concern_new(QL_REPLACED, name, note->text,
					 "Its log was replaced while it was being written: %s",
					 note->text);
		finding.is_lasting = true;
		ql_findings_put(&job->notes, finding);
	} else if (kind == QL_NOTE_UNREACHABLE && stands) {
		ql_findings_put(&job->notes, ql_concern_new(QL_UNREACHABLE, name, note->answered,
							    "It was not reached: %s", note->text));
	} else if (kind == QL_NOTE_UNANSWERED &&
		   (stands || strcmp(note->nonce, job->state.unanswered) != 0)) {
		ql_findings_put(&job->notes,
				ql_concern_new(QL_UNANSWERED, name, note->answered,
					       "It did not answer a nonce: %s", note->text));
		memcpy(job->state.unanswered, note->nonce, sizeof(note->nonce));
	}
}

/* A nonce proves an end once. Later its answer lies before the bookmark, or is pruned. */
void ql_collection_take(struct ql_audit_run *run, struct ql_job *job, const char *folder)
{
	struct ql_findings *findings = &run->results->findings;
	struct ql_collected collected;
	struct ql_error error;
	struct ql_note note;

	if (!read_answer(folder, &collected, &error))
		ql_findings_put(findings, ql_concern_of_error(job->member->name, &error));
	job->was_collected = collected.present;
	if (collected.present && strcmp(collected.nonce, job->state.nonce) != 0 &&
	    !is_superseded(job->member, collected.seal.text)) {
		memcpy(job->nonce, collected.nonce, sizeof(job->nonce));
		job->asked = (ql_time)QL_MAX(collected.time, 0) * 1000;
	}
	for (enum ql_note_kind kind = 0; kind < QL_NOTE_KINDS; kind++)
		if (!ql_note_read(folder, kind, &note, &error))
			ql_findings_put(findings, ql_concern_of_error(job->member->name, &error));
		else if (note.present)
			take_note(job, kind, &note, &collected);
}
