/* SPDX-License-Identifier: MIT */
/*
 * A file that was compressed, and then removed, as logrotate does it. Its text still lies in the
 * compressed file, so its signed writes are checked there. That the one file was made from the
 * other is a guess from their names, which only proposes these bytes.
 */
#ifndef QL_VERIFIER_MOUNT_PACKED_H
#define QL_VERIFIER_MOUNT_PACKED_H

#include "verifier/mount/copy.h"

struct ql_unpacked {
	struct ql_found_file text; /* under the removed file's path */
	bool has_hidden_bytes; /* that yield no text, or follow an error; zgrep may show them */
};

/*
 * Decompresses packed into an unlinked file, to one byte past the signed size at most. NULL if the
 * text has neither the first nor the last write of file, or if the run has stopped.
 */
struct ql_unpacked *ql_unpack(struct ql_copy *copy, const struct ql_found_file *packed,
			      const struct ql_signed_file *file, const char *const *spool_folders);
void ql_unpacked_free(struct ql_unpacked *unpacked);

#endif
