/* SPDX-License-Identifier: MIT */
/* What the host's copy of a keystream says. Its header is not believed: only its marks are. */
#ifndef QL_VERIFIER_FILE_KEYSTREAM_BURNS_H
#define QL_VERIFIER_FILE_KEYSTREAM_BURNS_H

#include "common/format/file/keystream_file.h"
#include "verifier/judge/ranges.h"

/*
 * Numbers of pieces. Those in none of the sets are unburnt, spare, or a stream's own. Each stream of
 * the keystream's life adds a range, so only the newest are kept: more than one log can have.
 */
struct ql_burns {
	struct ql_ranges sealed;
	struct ql_ranges taken;
	struct ql_ranges destroyed; /* neither the piece nor a mark of it */
	uint64_t known_from; /* ranges before this piece may have been dropped */
};

/* burns starts all zero. */
bool ql_burns_read(struct ql_burns *burns, const struct ql_keystream_file *original,
		   const char *burnt_path, struct ql_sha256 *sha256, struct ql_error *error);
void ql_burns_free(struct ql_burns *burns);

#endif
