/* SPDX-License-Identifier: MIT */
/* Turns what was found in a log's files, and what was not, into segments and findings. */
#ifndef QL_VERIFIER_FILE_FINDINGS_H
#define QL_VERIFIER_FILE_FINDINGS_H

#include "verifier/file/interludes.h"
#include "verifier/file/layout.h"
#include "verifier/file/source.h"

/* Start with the first three fields and the gatherer, and zeros. */
struct ql_file_findings {
	struct ql_subjects *subjects;
	const struct ql_layout *layout;
	const struct ql_sidecar_listener *listener;
	struct ql_interludes interludes;
	bool has_tail_apart; /* unsigned bytes have followed in a later file */
	size_t next; /* the first entry that is not settled */
	const struct ql_log_entry *latest; /* settled or pruned, and not stray */
	size_t pruned_parts;
	bool has_started; /* a segment with bytes has been settled, so nothing more is pruned */
	bool has_added;
	bool lacks_start; /* the current file does not begin with its first segment's first record */
	bool is_shifted; /* by damage that was reported, in the current file */
	struct ql_cipher *cipher;
};

enum ql_file_end { QL_END_ABSENT, QL_END_ROTATED, QL_END_LIVE }; /* by the file's name */

/* In all of these, passed or unsealed is the bytes that no segment was found in; its count is their lines. */

/* The entry's bytes are authentic, and lie at place, right behind passed. */
void ql_file_findings_found(struct ql_file_findings *findings, size_t entry,
			    const struct ql_extent *passed, const struct ql_place *place,
			    const uint8_t *bytes);
/* The file of the entries before end has ended with passed. */
void ql_file_findings_end_file(struct ql_file_findings *findings, size_t end,
			       const struct ql_extent *passed, enum ql_file_end file);
/* A file that no part was matched with. is_oldest: no matched one is older by its name. */
void ql_file_findings_stray_file(struct ql_file_findings *findings,
				 const struct ql_extent *unsealed, bool is_oldest);
/* The entry before which a file without seals belongs, if it comes next. */
size_t ql_file_findings_after_stray_file(const struct ql_file_findings *findings);
void ql_file_findings_close(struct ql_file_findings *findings);

#endif
