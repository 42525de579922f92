/* SPDX-License-Identifier: MIT */
/*
 * A secret in one sector, with a magic line, a version and a checksum. It is overwritten in place:
 * a power cut leaves the old content or the new, and no rename leaves an old key on the disk.
 */
#ifndef QL_COMMON_FORMAT_PUBLIC_SECRET_FILE_H
#define QL_COMMON_FORMAT_PUBLIC_SECRET_FILE_H

#include <limits.h>

#include "common/base/error.h"

#define QL_SECTOR_BYTES 512
#define QL_SECRET_BYTES_MAX 440

struct ql_secret_file {
	const char *kind; /* "signer", for NAME.signer */
	const char *path;
	int fd;
};

/* Never overwrites. The file is left open, and empty. */
bool ql_secret_file_create(struct ql_secret_file *file, const char *kind, const char *path,
			   struct ql_error *error);
/* To write is to hold the file's lock, until it is closed. */
bool ql_secret_file_open(struct ql_secret_file *file, const char *kind, const char *path,
			 bool to_write, struct ql_error *error);
/* False only if another process holds the lock. */
bool ql_secret_file_is_free(const char *path, struct ql_error *error);
void ql_secret_file_close(struct ql_secret_file *file);

bool ql_secret_file_load(const struct ql_secret_file *file, void *secret, size_t size,
			 struct ql_error *error);
/* Returns once it is on the disk. */
bool ql_secret_file_save(const struct ql_secret_file *file, const void *secret, size_t size,
			 struct ql_error *error);

/* "NAME.signer" gives "NAME" and the suffix; any other path gets the suffix added. */
bool ql_beside_signer(char out[PATH_MAX], const char *signer, const char *suffix);

#endif
