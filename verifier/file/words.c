// SPDX-License-Identifier: MIT
#include "verifier/file/words.h"

static const struct ql_explanation still_running = {
	"still-running", "The signer was running when its keystream was copied."
};

const struct ql_vocabulary ql_file_words = {
	.causes = {
		[QL_CAUSE_EXTRA_BYTES] = {
			.name = "extra-bytes",
			.sentence = "The file holds more bytes here than its seals account for.",
			.measure = { "bytes", true },
			.explanations = { &ql_if_rewritten_in_transit, &ql_if_no_signer },
			.next_step = QL_COMPARE_COPIES,
		},
		[QL_CAUSE_FEWER_BYTES] = {
			.name = "fewer-bytes",
			.sentence = "The file holds fewer bytes here than its seals account for, or is absent.",
			.measure = { "bytes", true },
			.explanations = { &ql_if_file_left_out, &ql_if_rewritten_in_transit },
			.next_step = "Copy the seals first, and then all of the log's files. If the bytes are still absent, treat the host as compromised.",
		},
		[QL_CAUSE_RENAMED] = {
			.name = "renamed",
			.sentence = "The seals of $t are those of a log of another name, or of one whose name only the parent log can confirm.",
			.next_step = "Give the copy the name that the log has on its host, and add quicklog-parent.log. If it has that name there, the log was replaced.",
		},
		[QL_CAUSE_PIECES_SEALED] = {
			.name = "pieces-sealed",
			.sentence = "The burnt keystream $t shows seals that the log lacks.",
			.measure = { "pieces", false },
			.explanations = { &ql_if_file_left_out, &ql_if_witness_read_late },
			.next_step = "Copy the keystream first, and then all of the log's files. If the seals are still absent, the log was cut.",
		},
		[QL_CAUSE_PIECES_DESTROYED] = {
			.name = "pieces-destroyed",
			.sentence = "The burnt keystream $t was overwritten, and not by the signer, where it would show a cut.",
			.measure = { "pieces", false },
			.explanations = { &ql_if_rewritten_in_transit },
			.next_step = "Copy the keystream again. If it is the same and its disk is sound, treat the host as compromised.",
		},
		[QL_CAUSE_PIECES_TAKEN] = {
			.name = "pieces-taken",
			.sentence = "The signer had burnt keys beyond the last seal: records that it signed with them may be gone.",
			.explanations = { &still_running, &ql_if_crash },
			.next_step = "Stop the signer, and copy the keystream and the log again. After a crash, confirm it from another source.",
		},
	},
};
