// SPDX-License-Identifier: MIT
#include "verifier/mount/words.h"

#define COPY_AGAIN \
	"Copy the folder again: from a snapshot, or the journal's seals first, then the journal, then the files. If this stays, find out what changed it."
#define FIND_WRITER "Do not trust these bytes. Find out what reached the folder past the mount."

static const struct ql_explanation copy_raced = {
	"copy-raced", "The folder was written to or rotated while it was being copied."
};
static const struct ql_explanation past_the_mount = {
	"past-the-mount",
	"A program changed the folder directly, as it can while nothing is mounted."
};

const struct ql_vocabulary ql_mount_words = {
	.base = &ql_file_words,
	.causes = {
		[QL_CAUSE_WRITE_DIGEST] = {
			.name = "write-digest",
			.sentence = "These bytes are not the ones that were written.",
			.measure = { "writes", false },
			.explanations = { &copy_raced, &ql_if_rewritten_in_transit },
			.next_step = "Trust none of these bytes. Preserve the files, and compare them with a copy kept elsewhere.",
		},
		[QL_CAUSE_BYTES_ABSENT] = {
			.name = "bytes-absent",
			.sentence = "These bytes were signed, but the file ends before them.",
			.explanations = { &copy_raced, &past_the_mount },
			.next_step = COPY_AGAIN,
		},
		[QL_CAUSE_BYTES_CUT] = {
			.name = "bytes-cut",
			.sentence = "These bytes were signed, and later the mount found the file cut short before them.",
			.explanations = { &past_the_mount },
			.next_step = FIND_WRITER,
		},
		[QL_CAUSE_BYTES_ADDED] = {
			.name = "bytes-added",
			.sentence = "These bytes were not written through the mount.",
			.explanations = { &past_the_mount },
			.next_step = FIND_WRITER,
		},
		[QL_CAUSE_FILE_ABSENT] = {
			.name = "file-absent",
			.sentence = "This file is gone, and was not removed through the mount.",
			.explanations = { &copy_raced, &past_the_mount, &ql_if_file_left_out },
			.next_step = COPY_AGAIN,
		},
		[QL_CAUSE_FILE_ADDED] = {
			.name = "file-added",
			.sentence = "This file was not made through the mount.",
			.explanations = { &past_the_mount },
			.next_step = FIND_WRITER,
		},
		[QL_CAUSE_FILE_MOVED] = {
			.name = "file-moved",
			.sentence = "This file holds what the journal has under the name $t.",
			.explanations = { &copy_raced, &past_the_mount },
			.next_step = COPY_AGAIN,
		},
		[QL_CAUSE_FILE_REMOVED] = {
			.name = "file-removed",
			.sentence = "This file was removed through the mount, so its bytes cannot be checked.",
			.measure = { "by user", false },
			.explanations = { &ql_if_rotated_away },
			.next_step = "Confirm that the removal was planned: an intruder can remove a file too. With --since, a file that an earlier audit covered is accepted.",
		},
		[QL_CAUSE_ENTRY] = {
			.name = "entry",
			.sentence = "The journal holds signed entries that no mount makes.",
			.measure = { "entries", false },
			.next_step = "Something other than the mount has used its keys: treat the host as compromised.",
		},
		[QL_CAUSE_RANGE_UNSIGNED] = {
			.name = "range-unsigned",
			.sentence = "No sealed entry covers these bytes.",
			.explanations = { &copy_raced, &ql_if_crash },
			.next_step = "Do not rely on these bytes. If the mount is running, copy the folder again.",
		},
	},
};

const struct ql_vocabulary ql_range_words = {
	.base = &ql_mount_words,
	.intact = "The bytes in the range are authentic.",
};
