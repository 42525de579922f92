// SPDX-License-Identifier: MIT
#include "verifier/public/words.h"

const struct ql_vocabulary ql_public_words = {
	.subject = "Log",
	.causes = {
		[QL_CAUSE_BAD_MAC] = {
			.sentence = "A seal or key entry was changed or made up: $t.",
		},
		[QL_CAUSE_NO_ANSWER] = {
			.next_step = "Run `quicklog public seal` with a fresh nonce, then copy the signatures and the log again. If the answer is still absent, treat the host as compromised.",
		},
		[QL_CAUSE_DROPPED] = {
			.sentence = "The signer lost its place, because the log was truncated or its files were rotated away: lines may have gone by unsigned.",
			.next_step = "Rotate by renaming, not with copytruncate. Otherwise find out why the signer was away or behind: an intruder can stop it too.",
		},
		[QL_CAUSE_END_UNPROVEN] = {
			.next_step = "Pass the --nonce that `quicklog public seal` or `sign` was given, or a --witness file that was kept off the host.",
		},
	},
	.problem_steps = {
		[QL_PROBLEM_WRONG_KEY] = "Pass this log's NAME.pub. If that is what you passed, an intruder has replaced the log.",
	},
};
