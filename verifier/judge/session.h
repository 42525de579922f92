/* SPDX-License-Identifier: MIT */
/*
 * One verification, as every source sees it. A source names its subjects, has the evidence read,
 * checks its segments and adds them in the log's order. From here each goes to the gate, which
 * decides whether the log is whole, and then to the diagnosis, which says where it is not.
 */
#ifndef QL_VERIFIER_JUDGE_SESSION_H
#define QL_VERIFIER_JUDGE_SESSION_H

#include "verifier/input/archive.h"
#include "verifier/judge/continuity.h"
#include "verifier/judge/options.h"

#define QL_SUBJECTS_MAX 4096U

struct ql_subject;

struct ql_session {
	const struct ql_verify_options *options;
	struct ql_result *result;
	struct ql_archives archives;
	struct ql_hosts hosts;
	struct ql_keyring keyring;
	struct ql_gate gate;
	struct ql_evidence evidence;
	struct ql_continuity continuity;

	struct ql_subject *subjects;
	size_t subject_count;
};

/* A false or NULL from any call here means that the result says why, and the run is over. */

bool ql_session_open(struct ql_session *session, const struct ql_verify_options *options,
		     struct ql_result *result);
void ql_session_close(struct ql_session *session);

/* Reads the hosts file, and expects an audit log of each of its names, or of options->host. */
bool ql_session_expect_hosts(struct ql_session *session);
/* Reads it into session->hosts, and expects nothing. A line that --host leaves out has no host. */
bool ql_session_load_hosts(struct ql_session *session);

/*
 * Expects a log: one entry in result->hosts, which may move. Its streams name the returned
 * enrolment. line gives the name and id that reports show; log is its name, or NULL. With earlier,
 * the same log goes on under a newer enrolment instead. Stream 0, segment 0 of a log's first
 * enrolment proves its start.
 */
struct ql_enrolment *ql_session_expect_log(struct ql_session *session, const struct ql_host *line,
					   const char *log, struct ql_enrolment *earlier);

/* Reads the receipt and the witnesses. Do it before a live log is read: it has their seals then. */
bool ql_session_load_evidence(struct ql_session *session, const struct ql_dialect *dialect,
			      void *context);

/*
 * Adds a genuine seal with what was found at it, and counts the seal. Of its claim, only text and
 * the seal's tags, segment, records, why, faults, dropped and nonce are read.
 */
void ql_session_add(struct ql_session *session, struct ql_segment *segment);
/* What follows the host's latest seal. No seal speaks of the file of one that is_apart. */
void ql_session_tail(struct ql_session *session, size_t host, const struct ql_interlude *tail,
		     bool is_apart);
struct ql_gatherer ql_session_gatherer(const struct ql_session *session);
/* An input that was given to ql_gate_files() is read to its end, and described. */
void ql_session_file_read(struct ql_session *session, size_t input, uint64_t size);

/* A break that only a source can see. identity tells it from others of its kind and count. */
struct ql_break ql_break_of(enum ql_break_kind kind, uint64_t count, const void *identity,
			    size_t size);
/* Tells the gate of such a break, and enters the finding that describes it. */
void ql_session_report(struct ql_session *session, struct ql_finding finding,
		       const struct ql_break *found);
void ql_session_end_evidence(struct ql_session *session, size_t host, struct ql_end_evidence end);

/* Counts a stream's authentic records from number first (from 0), each once. Returns the new ones. */
uint64_t ql_session_count(struct ql_session *session, struct ql_stream *stream, uint64_t first,
			  uint64_t count);
/* Lists and counts what no seal covers. host may be QL_NONE. */
void ql_session_uncovered(struct ql_session *session, size_t host, enum ql_uncovered_reason reason,
			  const struct ql_extent *records);

/* Once the logs are read: settles what waited, judges each start and end, and asks the gate. */
void ql_session_conclude(struct ql_session *session);

/* False to hear no more. */
typedef bool ql_seal_line_fn(void *context, const struct ql_text_line *line,
			     const struct ql_origin *origin);

/*
 * Hands out the lines of a file that holds a log's seals. With is_final, it then describes that
 * input and tells the gate of it; otherwise input may be QL_NONE. Returns whether it got to the end.
 */
bool ql_session_read_seals(struct ql_session *session, const struct ql_file *file, size_t input,
			   bool is_final, size_t longest, ql_seal_line_fn *visit, void *context);

#endif
