/* SPDX-License-Identifier: MIT */
/* The entries of a mount's journal, as docs/specification/mount.md defines them. */
#ifndef QL_COMMON_FORMAT_FILE_JOURNAL_ENTRY_H
#define QL_COMMON_FORMAT_FILE_JOURNAL_ENTRY_H

#include "common/base/sha256.h"
#include "common/format/file/seal.h"

#define QL_MOUNT_LOG_PREFIX "mount/"

#define QL_MOUNT_PATH_MAX 1024U /* without the NUL */
#define QL_MOUNT_NAMES_MAX 65536U /* of files and folders, at one time */
#define QL_MOUNT_WRITE_MAX (1U << 20)
#define QL_MOUNT_SIZE_MAX (1ULL << 62)
#define QL_ENTRY_MAX (3 * QL_MOUNT_PATH_MAX + 128)

enum ql_mount_entry_kind {
	QL_ENTRY_WRITE,
	QL_ENTRY_MOUNT, /* begins the inventory */
	QL_ENTRY_FILE,
	QL_ENTRY_READY, /* ends it */
	QL_ENTRY_CREATE, /* these three are sealed before they are carried out */
	QL_ENTRY_RENAME,
	QL_ENTRY_REMOVE,
	QL_ENTRY_DONE, /* one of these two follows each of them */
	QL_ENTRY_FAILED,
	QL_ENTRY_KIND_COUNT
};

struct ql_mount_entry {
	enum ql_mount_entry_kind kind;
	uint64_t file;
	uint64_t offset;
	uint64_t length; /* of a write, or of a file in the inventory */
	uint64_t time; /* in milliseconds */
	uint64_t uid;
	uint8_t digest[QL_SHA256_BYTES];
	const char *path; /* below the folder */
};

/* One line, with its line feed and no NUL. Returns its length. */
size_t ql_mount_entry_format(char out[QL_ENTRY_MAX], const struct ql_mount_entry *entry);

enum ql_mount_entry_syntax { QL_ENTRY_WELL_FORMED, QL_ENTRY_MALFORMED, QL_ENTRY_UNKNOWN_VERSION };

/* entry->path will point to path, which never leads out of the folder, or into the journal's. */
enum ql_mount_entry_syntax ql_mount_entry_parse(const char *line, size_t length,
						struct ql_mount_entry *entry,
						char path[QL_MOUNT_PATH_MAX + 1]);

/* The seal on the first line of a journal's sidecar. Nothing says that it is genuine. */
bool ql_mount_first_seal(int fd, struct ql_log_seal *seal);

#endif
