/* SPDX-License-Identifier: MIT */
/* What must hold among a host's logs: each that was born is there, and under its own name. */
#ifndef QL_VERIFIER_FILE_TREE_H
#define QL_VERIFIER_FILE_TREE_H

#include "verifier/file/subjects.h"

/* Makes the log expected, if this is a parent's record of its birth. */
void ql_tree_note_record(struct ql_subjects *subjects, const struct ql_authentic *authentic);

/* Once the parents are read: a finding if the files at stem are not those of the stream's log. */
void ql_tree_check_name(struct ql_subjects *subjects, const struct ql_stream *stream,
			const char *stem);

/*
 * Expects a log of each expected host that has none, each parent from its start, and beside
 * a parent the logs of the receipt.
 */
void ql_tree_conclude(struct ql_subjects *subjects, const char *any_stem);

#endif
