/* SPDX-License-Identifier: MIT */
/* A first look at one file of an audit log: where its seals and stamps claim that it belongs. */
#ifndef QL_VERIFIER_AUDIT_SURVEY_H
#define QL_VERIFIER_AUDIT_SURVEY_H

#include "verifier/input/files.h"
#include "verifier/judge/hosts.h"
#include "verifier/result/place.h"

#define QL_HOSTS_NOTED 16

/* A seal's claim to its place. It is not checked: a forged one fails verification wherever it is. */
struct ql_landmark {
	const struct ql_enrolment *enrolment;
	uint64_t stream, segment;
	uint32_t records;
};

struct ql_survey {
	struct ql_file file;
	size_t given; /* its place among the arguments */
	const struct ql_hosts *hosts;
	const struct ql_survey *original; /* that it is a copy of, or NULL */
	bool to_the_end;
	struct ql_landmark firsts[QL_HOSTS_NOTED]; /* each host's first seal */
	size_t host_count;
	struct ql_landmark last;
	size_t lone_host; /* of a file without node names, plus one; else 0 */
	uint64_t head, tail; /* records before its first seal and after its last */
	uint64_t sealed_records; /* as its seals count them */
	bool has_stamps; /* of records */
	struct ql_stamp first_stamp, last_stamp;
};

/* Reads up to its first seal. A file that cannot be read is reported when its turn comes. */
void ql_survey_start(struct ql_survey *survey);
/* Reads all of it, once. */
void ql_survey_finish(struct ql_survey *survey);

/* NULL if the survey has met no seal of that host. */
const struct ql_landmark *ql_survey_first_of(const struct ql_survey *survey, size_t host);
int ql_compare_landmarks(const struct ql_landmark *a, const struct ql_landmark *b);

#endif
