// SPDX-License-Identifier: MIT
#include "verifier/file/tree.h"

#include <limits.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/rotated_name.h"
#include "verifier/file/words.h"
#include "verifier/result/ledger.h"

void ql_tree_note_record(struct ql_subjects *subjects, const struct ql_authentic *authentic)
{
	const struct ql_record *record = &authentic->record;
	const size_t prefix = strlen(QL_BIRTH_PREFIX);
	const char *text = (const char *)record->text;
	char name[QL_LOG_NAME_MAX + 1];
	struct ql_log_subject *subject;

	if (strcmp(authentic->log, QL_PARENT_LOG) != 0 || record->length <= prefix ||
	    memcmp(text, QL_BIRTH_PREFIX, prefix) != 0 ||
	    !ql_log_name_is_valid(text + prefix, record->length - prefix - 1))
		return;
	snprintf(name, sizeof(name), "%.*s", (int)(record->length - prefix - 1), text + prefix);
	subject = ql_subjects_expect(
		subjects, ql_hosts_find(&subjects->session->hosts, authentic->host, NULL), name);
	if (subject)
		subject->is_announced = true;
}

/* Whether the name is that of the path's last parts, as many as it has itself. */
static bool ends_path(const char *path, const char *name)
{
	const char *start = basename(path);
	char escaped[QL_LOG_NAME_MAX + 1];

	for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
		if (start == path)
			return false;
		for (start--; start > path && start[-1] != '/';)
			start--;
	}
	return ql_log_name_escape(escaped, start) && strcmp(escaped, name) == 0;
}

/*
 * An intruder can have any new name born, so a file must determine its log's name. One with folders
 * in it counts only beside the parent, which would show the true log as absent.
 */
static bool is_name_of(const struct ql_log_subject *subject, const char *stem)
{
	char folder[PATH_MAX], real[PATH_MAX], path[PATH_MAX];

	if (!strchr(subject->log, '/'))
		return ends_path(stem, subject->log);
	snprintf(folder, sizeof(folder), "%.*s.", (int)(basename(stem) - stem), stem);
	return subject->is_announced && realpath(folder, real) &&
	       ql_path_join(path, real, basename(stem)) && ends_path(path, subject->log);
}

void ql_tree_check_name(struct ql_subjects *subjects, const struct ql_stream *stream,
			const char *stem)
{
	struct ql_finding finding = { .kind = QL_OPEN_START,
				      .cause = QL_CAUSE_RENAMED,
				      .host = stream->enrolment->host,
				      .place = QL_NOWHERE };
	struct ql_break misnamed;
	bool is_excerpt;

	for (size_t i = finding.host; i < subjects->count; i++)
		if (subjects->items[i].enrolment->host == finding.host &&
		    is_name_of(&subjects->items[i], stem))
			return;
	for (size_t i = 0; i < subjects->count; i++) {
		const struct ql_log_subject *subject = &subjects->items[i];

		if (strcmp(subject->line->line.name, stream->enrolment->line.name) != 0 ||
		    !is_name_of(subject, stem))
			continue;
		/* Under another log's name, it was not the auditor who renamed the copy. */
		if (strchr(subject->log, '/') ||
		    strcmp(subject->log,
			   basename(subjects->session->result->hosts[finding.host].log)) != 0)
			finding.kind = QL_ALTERED;
	}
	/* A rotated file that is named alone is an excerpt. */
	is_excerpt = finding.kind == QL_OPEN_START &&
		     ql_is_rotated_from(basename(stem),
					subjects->session->result->hosts[finding.host].log);
	misnamed = ql_break_of(is_excerpt ? QL_BREAK_EXCERPT : QL_BREAK_NAME, 1, basename(stem),
			       strlen(basename(stem)));
	finding.text = strdup(stem);
	ql_session_report(subjects->session, finding, &misnamed);
}

/* A receipt accepts a gap in the parent's past, and the birth of a deleted log could be in it. */
static void expect_audited_logs(struct ql_subjects *subjects, const struct ql_enrolment *line)
{
	const struct ql_evidence *evidence = &subjects->session->evidence;
	struct ql_log_seal seal;

	for (size_t i = 0; i < evidence->kept_count; i++) {
		const char *text = evidence->kept[i].text;

		if (ql_log_seal_parse(text, strlen(text), &seal) == QL_SEAL_WELL_FORMED &&
		    strcmp(seal.base.label.name, line->line.name) == 0)
			ql_subjects_expect(subjects, line, seal.log);
	}
}

static bool has_a_log(const struct ql_subjects *subjects, const struct ql_enrolment *line)
{
	for (size_t i = 0; i < subjects->count; i++)
		if (subjects->items[i].line == line)
			return true;
	return false;
}

void ql_tree_conclude(struct ql_subjects *subjects, const char *any_stem)
{
	struct ql_session *session = subjects->session;
	char name[QL_LOG_NAME_MAX + 1];

	for (size_t i = 0; i < subjects->count; i++) {
		const struct ql_log_subject *subject = &subjects->items[i];

		if (!subject->line->is_first || strcmp(subject->log, QL_PARENT_LOG) != 0)
			continue;
		/* Any of its records may tell of a log that has since been deleted. */
		ql_gate_need_whole_past(&session->gate, subject->enrolment->host);
		expect_audited_logs(subjects, subject->line);
	}
	if (!ql_log_name_escape(name, basename(any_stem)))
		snprintf(name, sizeof(name), QL_PARENT_LOG);
	/* Otherwise one host's log could stand in for another's. */
	for (size_t i = 0; i < session->hosts.count && !session->result->stopped_early; i++) {
		const struct ql_enrolment *line = &session->hosts.enrolments[i];

		if (line->host != QL_NONE && line->is_first && !has_a_log(subjects, line))
			ql_subjects_expect(subjects, line, subjects->only ? subjects->only : name);
	}
}
