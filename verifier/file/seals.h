/* SPDX-License-Identifier: MIT */
/* Reads sidecars: keeps their genuine seals, and reports their other lines. */
#ifndef QL_VERIFIER_FILE_SEALS_H
#define QL_VERIFIER_FILE_SEALS_H

#include "verifier/file/folder.h"
#include "verifier/file/subjects.h"
#include "verifier/judge/wrapped_roots.h"

#define QL_ENTRIES_MAX (1U << 21) /* in all sidecars */

/* A genuine seal. */
struct ql_log_entry {
	struct ql_stream *stream;
	char *text;
	uint64_t segment;
	struct ql_log_range range;
	uint32_t records;
	bool closes;
	bool is_stray; /* no newer than one before it, so that it has no place in the files */
	size_t part;
	struct ql_origin origin; /* in its sidecar */
};

struct ql_log_entries {
	struct ql_log_entry *items;
	size_t count;
};

/* What is known of one sidecar. */
struct ql_seals {
	struct ql_log_entries entries;
	struct ql_extent forged, malformed, interleaved, future;
	enum ql_refusal refusal; /* of the first forged one */
	struct ql_label claimed; /* likewise */
};

/* Makes each log that has a genuine seal in the sidecar expected. */
void ql_seals_survey(struct ql_subjects *subjects, const struct ql_member *sidecar);

/* *room is how many more seals may be kept. */
void ql_seals_read(struct ql_seals *seals, struct ql_subjects *subjects,
		   const struct ql_member *sidecar, size_t *room);
/* genuine is a seal of the same log, or NULL. Returns whether it has explained why there is none. */
bool ql_seals_report(const struct ql_seals *seals, struct ql_session *session,
		     const struct ql_log_entry *genuine);

void ql_log_entry_parse(const struct ql_log_entry *entry, struct ql_log_seal *seal);
/* Whether these, as many as its range has, are the bytes that it signed. */
bool ql_log_entry_is_sound(struct ql_subjects *subjects, const struct ql_log_entry *entry,
			   const uint8_t *bytes);
void ql_log_entries_free(struct ql_log_entries *entries);

#endif
