// SPDX-License-Identifier: MIT
#include "verifier/compare/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "verifier/audit/source.h"
#include "verifier/audit/words.h"
#include "verifier/compare/assemble.h"
#include "verifier/compare/differences.h"
#include "verifier/result/ledger.h"

#define UNNAMED "the assembled log"

/* text: the copy. found: the records that differ */
#define QL_CAUSE_COPY_DIFFERS QL_AUDIT_CAUSES_END
#define QL_CAUSE_COPY_FLAWED (QL_AUDIT_CAUSES_END + 1)
#define QL_CAUSE_COPY_SHORTER (QL_AUDIT_CAUSES_END + 2)

static const struct ql_explanation other_period = {
	"other-period",
	"The copies were made at different times, or keep different numbers of files."
};

static const struct ql_vocabulary words = {
	.base = &ql_audit_words,
	.intact = "The copies agree, and every record in them is authentic and in order.",
	.tampered = "Not every copy is what the kernel signed.",
	.causes = {
		[QL_CAUSE_COPY_DIFFERS] = {
			.name = "copy-differs",
			.sentence = "The copy $t is not the log that the copies prove together.",
			.measure = { "records", false },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = "Read the records that it lacks or has changed: they are what somebody hid. `quicklog verify` on that copy tells who was there.",
		},
		[QL_CAUSE_COPY_FLAWED] = {
			.name = "copy-flawed",
			.sentence = "The copy $t does not verify, and no other copy proves a record that it lacks there.",
			.next_step = "Run `quicklog verify` on that copy.",
		},
		[QL_CAUSE_COPY_SHORTER] = {
			.name = "copy-shorter",
			.sentence = "The copy $t starts later or ends earlier than another.",
			.measure = { "records", false },
			.explanations = { &other_period },
			.next_step = "If it should reach that far, it was cut: read those records. Otherwise pass --partial.",
		},
	},
};

struct run {
	struct ql_session *session;
	const struct ql_compare_options *options;
	struct ql_log_copy copies[QL_COPIES_MAX], whole;
	size_t count;
};

/* The hosts file may be a pipe, so the copies' own sessions get what was read from it. */
static char *hosts_text(const struct ql_hosts *hosts)
{
	char *text = calloc(hosts->count + 1, QL_HOSTS_LINE_SIZE + 1), *end = text;

	for (size_t i = 0; text && i < hosts->count; i++) {
		end += strcspn(ql_hosts_line_format(end, &hosts->enrolments[i].line), "\n");
		*end++ = '\n';
	}
	return text;
}

static bool read_copies(struct run *run)
{
	const struct ql_verify_options *options = run->session->options;
	char *hosts = hosts_text(&run->session->hosts);
	bool ok = hosts;

	if (!hosts)
		ql_ledger_no_memory(run->session->result);
	for (; ok && run->count < options->log_count; run->count++) {
		run->copies[run->count] =
			(struct ql_log_copy){ run->session,
					      .name = options->log_paths[run->count] };
		ok = ql_log_copy_read(&run->copies[run->count], hosts);
	}
	free(hosts);
	return ok;
}

static bool cannot_write(const struct run *run, const char *path)
{
	struct ql_error error;

	ql_error_set(&error,
		     errno == EEXIST ? "choose another name: a log is never replaced" :
				       "check the folder, and that there is free space",
		     "cannot write %s: %m", path);
	ql_ledger_stop(run->session->result,
		       errno == EEXIST ? QL_PROBLEM_USAGE : QL_PROBLEM_UNREADABLE, &error);
	return false;
}

/* Through a second descriptor, so that the first is left for reading what was written. */
static bool write_whole(struct run *run, int fd)
{
	const char *path = run->options->write_path;
	const int second = dup(fd);
	FILE *out = second < 0 ? NULL : fdopen(second, "w");
	bool ok = out && ql_assemble(out, run->session, run->copies, run->count) && !ferror(out);

	if (out)
		ok &= !fclose(out);
	else if (second >= 0)
		close(second);
	return ok && (!path || (!fsync(fd) && ql_sync_parent(path)));
}

static bool check_whole(struct run *run, struct ql_file *file)
{
	struct ql_session *session = run->session;
	const struct ql_verify_options *given = session->options;
	struct ql_verify_options options = *given;

	run->whole = (struct ql_log_copy){ session, .name = file->path };
	if (!ql_log_copy_begin(&run->whole))
		return false;
	options.format = QL_FORMAT_AUDIT;
	options.json_field = NULL;
	options.judged = ql_log_copy_hear;
	options.authentic_context = &run->whole;
	session->options = &options;
	ql_source_measure(file);
	ql_audit_logs_check(session, &(struct ql_files){ .items = file, .count = 1 });
	session->options = given;
	return ql_log_copy_end(&run->whole);
}

static bool assemble_and_check(struct run *run)
{
	const char *path = run->options->write_path;
	struct ql_file file = {
		.path = (char *)(path ? path : UNNAMED),
		.fd = path ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) :
			     ql_file_open_unlinked(run->session->options->spool_folders),
		.seekable = true,
	};
	bool ok;

	if (file.fd < 0)
		return cannot_write(run, file.path);
	ok = write_whole(run, file.fd) || cannot_write(run, file.path);
	if (!ok && path)
		unlink(path);
	ok = ok && check_whole(run, &file);
	close(file.fd);
	return ok;
}

/* Only for a copy that the verifier has objected to, or that differs inside its own period. */
static enum ql_kind kind_of_flaw(const struct ql_log_copy *copy,
				 const struct ql_comparison *comparison)
{
	if (!copy->has_seals)
		return QL_TRUNCATED;
	if (copy->verdict != QL_INTACT)
		return copy->worst_kind;
	return comparison->counts[QL_DIFFERS_CHANGED] ? QL_ALTERED : QL_LOST;
}

static void report_copy(const struct run *run, const struct ql_log_copy *copy,
			const struct ql_comparison *comparison)
{
	const uint64_t *counts = comparison->counts;
	const uint64_t inside =
		counts[QL_DIFFERS_LACKS] + counts[QL_DIFFERS_CHANGED] + counts[QL_DIFFERS_ADDED];
	const uint64_t outside = counts[QL_DIFFERS_BEFORE_START] + counts[QL_DIFFERS_AFTER_END];
	struct ql_result *result = run->session->result;
	struct ql_finding finding = { .host = QL_NONE,
				      .place = QL_NOWHERE,
				      .found = inside + outside };

	/* Its own gate must have opened too. If it is unverifiable, a problem says why. */
	result->grounds.gate_is_open &= copy->verdict == QL_INTACT;
	if (copy->verdict == QL_UNVERIFIABLE && (copy->has_seals || result->problem_count))
		return;
	if (copy->verdict != QL_INTACT || inside) {
		finding.kind = kind_of_flaw(copy, comparison);
		finding.cause =
			inside || !copy->has_seals ? QL_CAUSE_COPY_DIFFERS : QL_CAUSE_COPY_FLAWED;
	} else if (outside) {
		finding.kind = counts[QL_DIFFERS_AFTER_END] ? QL_OPEN_END : QL_OPEN_START;
		finding.cause = QL_CAUSE_COPY_SHORTER;
		finding.waiver = run->session->options->partial ? QL_WAIVED_BY_PARTIAL : QL_COUNTS;
	} else {
		return;
	}
	finding.text = strdup(copy->name);
	ql_ledger_finding(result, &finding);
}

static void compare_copies(struct run *run)
{
	struct ql_result *result = run->session->result;
	struct ql_comparison comparison;
	char text[PATH_MAX + 32];

	snprintf(text, sizeof(text), "%s, which is %s",
		 run->options->write_path ? run->options->write_path : UNNAMED,
		 ql_verdict_name(ql_result_verdict(result)));
	ql_ledger_caveat(result, (struct ql_caveat){
					 .sentence = "The counts and hosts here are those of $t.",
					 .text = text });
	for (size_t i = 0; i < run->count; i++) {
		if (!ql_differences_find(&run->whole, &run->copies[i], run->options, &comparison))
			return;
		report_copy(run, &run->copies[i], &comparison);
	}
}

void ql_compare_verify(struct ql_session *session)
{
	struct run run = { session, .options = session->options->source_options };
	const char *path = run.options->write_path;
	struct stat status;

	session->result->vocabulary = &words;
	if (session->options->log_count > QL_COPIES_MAX) {
		ql_ledger_limit(session->result,
				"each operand is one copy: name a folder, and not its files",
				"more than %u copies were given", QL_COPIES_MAX);
		return;
	}
	if (path && !lstat(path, &status)) {
		errno = EEXIST;
		cannot_write(&run, path);
		return;
	}
	if (ql_session_expect_hosts(session) &&
	    ql_session_load_evidence(session, &ql_kernel_dialect, &session->keyring) &&
	    read_copies(&run) && assemble_and_check(&run))
		compare_copies(&run);
	for (size_t i = 0; i < run.count; i++)
		ql_log_copy_free(&run.copies[i]);
	ql_log_copy_free(&run.whole);
}
