/* SPDX-License-Identifier: MIT */
/*
 * The members of tar and zip archives, as files. "case.zip/var/log/audit/" is a folder like any
 * other to those who list and open through here. No member is ever written under its own name:
 * those that are needed go into one unlinked spool. quicklog-unpack does the parsing, so that
 * an archive from an intruder is never parsed beside the auditor's key.
 */
#ifndef QL_VERIFIER_INPUT_ARCHIVE_H
#define QL_VERIFIER_INPUT_ARCHIVE_H

#include "common/base/folder.h"
#include "verifier/input/stored.h"

#define QL_NESTING_MAX 3
#define QL_MEMBERS_MAX 1000000U

struct ql_archive;

/* Set spool_folders, or leave it NULL for the usual ones, and zero the rest. */
struct ql_archives {
	const char *const *spool_folders;
	int spool;
	bool has_spool;
	struct ql_archive *newest;
};

/* Close their files first. */
void ql_archives_close(struct ql_archives *archives);

/* Whether text starts as a tar or zip archive does. */
bool ql_starts_archive(const uint8_t *text, size_t size);

/* Opens each archive that path names or leads through. */
bool ql_archives_enter(struct ql_archives *archives, const char *path, struct ql_error *error);
/* Whether path is such an archive, or lies in one. */
bool ql_archives_hold(const struct ql_archives *archives, const char *path);
/* Whether it is a member, and not a folder. */
bool ql_archives_have_file(const struct ql_archives *archives, const char *path);

/* The members in a folder, which ends in a slash: their names, or with is_deep all their paths. */
bool ql_archives_list(const struct ql_archives *archives, const char *folder, bool is_deep,
		      struct ql_folder *names);
bool ql_archives_open(struct ql_archives *archives, struct ql_file *file, const char *path,
		      struct ql_error *error);

/* Called with each member of a rotated file, which it takes over. name is the member's. */
typedef bool ql_member_fn(void *context, struct ql_file *member, const char *name, bool is_only,
			  struct ql_error *error);

/* Hands out all members of a file that stands among a log's rotations. */
bool ql_archives_unpack(struct ql_archives *archives, const struct ql_file *file,
			ql_member_fn *take, void *context, struct ql_error *error);

/* Makes file an empty one at the spool's end. Each append to file->fd must raise file->end. */
bool ql_archives_spool(struct ql_archives *archives, struct ql_file *file, struct ql_error *error);

#endif
