/* SPDX-License-Identifier: MIT */
/*
 * Where the last audit stopped reading a log. A file is known by its first bytes, which renaming,
 * compression and copying leave alone. A bookmark is a hint: the receipt's seal must be found there.
 */
#ifndef QL_VERIFIER_FLEET_AUDIT_BOOKMARK_H
#define QL_VERIFIER_FLEET_AUDIT_BOOKMARK_H

#include "verifier/input/files.h"
#include "verifier/judge/hosts.h"

#define QL_SAMPLE_BYTES 256 /* less than any seal */

struct ql_bookmark {
	uint64_t head; /* of the file; 0 for no bookmark */
	uint64_t offset;
	uint64_t line;
};

/* A digest of QL_SAMPLE_BYTES of the file's text. 0 if it has too few, or cannot be read. */
uint64_t ql_sample_at(const struct ql_file *file, uint64_t offset);

struct ql_logs {
	struct ql_files files;
	uint64_t *heads; /* one for each file */
};

enum ql_opening { QL_LOGS_OPENED, QL_LOGS_NONE, QL_LOGS_FAILED };

/*
 * Opens a file, or a folder's logs, in the order in which to read them: from the oldest of the
 * bookmarks on, or all of them if there is none. Fails if a bookmark's file is not there.
 */
enum ql_opening ql_logs_open(struct ql_logs *logs, const char *path, const struct ql_hosts *hosts,
			     const struct ql_bookmark *bookmarks, size_t count,
			     struct ql_error *error);
void ql_logs_close(struct ql_logs *logs);

#endif
