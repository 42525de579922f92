/* SPDX-License-Identifier: MIT */
/* The hosts file: whose seals can be genuine, and who is expected. */
#ifndef QL_VERIFIER_JUDGE_HOSTS_H
#define QL_VERIFIER_JUDGE_HOSTS_H

#include "common/format/hosts_line.h"
#include "verifier/result/result.h"

#define QL_HOSTS_MAX 1000000U
#define QL_HOST_TEXT_SIZE (QL_NAME_MAX + 1 + QL_ID_TEXT_SIZE)

/* One line of the file. Of two for the same name, the later is the newer. */
struct ql_enrolment {
	struct ql_host line;
	size_t number; /* among the file's hosts, from 0 */
	size_t host; /* index into the result's hosts, or QL_NONE if the name is not expected */
	bool is_first; /* of its name */
	bool is_last;
	const struct ql_enrolment *earlier, *later; /* of the same log, or NULL */
};

struct ql_hosts {
	struct ql_enrolment *enrolments; /* by name, then by number */
	size_t count;
};

/* Adds the file's lines. only is the one name to expect, or NULL. Fills in the result's hosts. */
bool ql_hosts_parse(struct ql_hosts *hosts, const char *text, size_t size, const char *only,
		    struct ql_result *result, struct ql_error *error);
/* The text of a hosts file, however it was saved. The caller frees it, also after a failure. */
bool ql_hosts_read(const char *path, bool hash, char **text, size_t *size, struct ql_input *input,
		   struct ql_error *error);
bool ql_hosts_load(struct ql_hosts *hosts, const char *path, const char *only, bool hash,
		   struct ql_result *result, struct ql_error *error);
void ql_hosts_free(struct ql_hosts *hosts);

/* NULL if there is no such line. id may be NULL, for the name's first line. */
const struct ql_enrolment *ql_hosts_find(const struct ql_hosts *hosts, const char *name,
					 const uint8_t *id);

/* "name:id". Returns out. */
char *ql_host_text(char out[QL_HOST_TEXT_SIZE], const char *name, const uint8_t *id);
/* A few lines' name:id, for a message: those of the given name if there are any. */
void ql_hosts_describe(const struct ql_hosts *hosts, const char *name, char *out, size_t size);

#endif
