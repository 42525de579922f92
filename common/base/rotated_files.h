/* SPDX-License-Identifier: MIT */
/* A file and its rotated copies: NAME.3, NAME-20260131 and the like, compressed or not. */
#ifndef QL_COMMON_BASE_ROTATED_FILES_H
#define QL_COMMON_BASE_ROTATED_FILES_H

#include "common/base/file.h"
#include "common/base/rotated_name.h"

#define QL_SIGNATURES_SUFFIX ".sig"

struct ql_rotated_file {
	char *path;
	struct stat status;
	uint64_t birth; /* as ql_birth_of() gives it */
	char age[NAME_MAX + 2]; /* what a rotation added to its name, behind one letter */
	bool is_live;
	bool is_compressed;
	bool is_being_compressed;
};

/* Oldest first. */
struct ql_rotated {
	struct ql_rotated_file *members;
	size_t count;
};

/* Of path with suffix behind it, as they were at one instant. Free it even after a failure. */
bool ql_rotated_list(struct ql_rotated *set, const char *path, const char *suffix,
		     struct ql_error *error);
void ql_rotated_free(struct ql_rotated *set);

/*
 * If path is a link, sets other to the live name by which the files behind it rotate: "pod/0.log"
 * for a link to that, and "access.log" for one to "access-20260131.log". False if it is none.
 */
bool ql_link_rotates_as(const char *path, char other[PATH_MAX]);

/* -1, with errno ENOENT, if it has been renamed since. */
int ql_rotated_open(const struct ql_rotated_file *member);

/* When the file was created, in milliseconds since 1970. 0 if its file system does not say. */
uint64_t ql_birth_of(int fd);

#endif
