/* SPDX-License-Identifier: MIT */
/* What a caller asks of a verification. Nothing here changes during a run. */
#ifndef QL_VERIFIER_JUDGE_OPTIONS_H
#define QL_VERIFIER_JUDGE_OPTIONS_H

#include "common/core/backend.h"
#include "common/format/keys.h"
#include "verifier/result/result.h"

#define QL_JOBS_MAX 64U

/* An authentic record: the very bytes that were verified, without a trailer. */
struct ql_authentic {
	const char *host;
	const char *log; /* a file log's name, and then the record has its line end; else NULL */
	const char *node; /* untrusted, and not signed; NULL if the line has none */
	struct ql_record record;
};

/* Called once for each record, in the logs' order, never concurrently. False stops the run. */
typedef bool ql_authentic_fn(void *context, const struct ql_authentic *authentic);

enum ql_status { QL_STATUS_AUTHENTIC, QL_STATUS_DAMAGED, QL_STATUS_UNCOVERED, QL_STATUS_SEAL };

struct ql_stream;

/* A record of an audit log as it was judged, or a genuine seal. Nothing in it outlasts the call. */
struct ql_judged {
	enum ql_status status;
	const char *host; /* NULL if the line's node has no genuine seal */
	const char *node; /* untrusted, and not signed; may be NULL */
	struct ql_record record; /* its type is 0 if the line gives none that is known */
	uint32_t trailer_length; /* of an authentic record's trailer, which follows its text */
	const char *path; /* untrusted */
	uint64_t line;
	const struct ql_stream *stream; /* NULL for an uncovered line */
	uint64_t segment;
	uint32_t index; /* of an authentic record, from 1 */
};

/* As ql_authentic_fn. A line that is never signed may come before the segment that it lies in. */
typedef bool ql_judged_fn(void *context, const struct ql_judged *judged);

struct ql_session;

/* Reads one kind of log, and hands its segments to the session. */
typedef void ql_source_fn(struct ql_session *session);

/* Bytes of one file of a sealed folder. */
struct ql_range_request {
	const char *path; /* below the folder; NULL for all files */
	uint64_t first;
	uint64_t end; /* the first after them, or UINT64_MAX */
};

/* What the auditor says that the logs are. */
enum ql_format {
	QL_FORMAT_UNSAID, /* a file log if it has a sidecar, and otherwise an audit log */
	QL_FORMAT_AUDIT,
	QL_FORMAT_SHIPPED, /* an audit log's lines, behind a syslog prefix or in json_field */
};

struct ql_verify_options {
	ql_source_fn *source; /* NULL: the one that the logs call for */
	const void *source_options;

	const struct ql_key_pair *auditor; /* NULL only for a source that needs no key */
	size_t further_auditors; /* that follow it in an array */
	const char *hosts_path;
	const char *hosts_text; /* if set, a string that is read in place of that file */
	const char *host; /* this and the pointers below may be NULL */
	const char *keystream_path; /* the auditor's copy, in place of auditor and hosts_path */
	const char *burnt_path; /* the host's */
	const char *mount; /* the name of the sealed folder that is the one log path */
	struct ql_range_request range;
	const char *nonce;
	const char *since_path;
	const char *const *witness_paths;
	size_t witness_count;
	ql_source_fn *add_evidence; /* hands in receipts and witness seals that are in no file */
	ql_time until; /* witness seals with later stamps are left out; 0 for none */
	const char *const *log_paths; /* files, directories, or "-" */
	size_t log_count;
	enum ql_format format;
	const char *json_field;
	bool numbers_rise; /* in the names of rotated files, a higher number is newer */
	const char *audit_option; /* one that was given, and that only audit logs can take */
	bool has_max_gap;
	uint64_t max_gap; /* in milliseconds: a longer lapse is a finding */
	bool partial;
	bool allows_open_end; /* as partial does, but the start must still be proven */
	bool hash_inputs;
	unsigned int jobs; /* 1 to QL_JOBS_MAX */

	bool wants_receipt; /* left in the result if the verdict is intact, or with accept */
	bool accept;
	const char *const *spool_folders; /* for an unlinked file; best first, ended by NULL */

	const struct ql_observer *observer;
	ql_progress_fn *progress;
	void *progress_context;
	ql_authentic_fn *authentic;
	void *authentic_context;
	ql_judged_fn *judged; /* for an audit log, in place of authentic, and with its context */
};

#endif
