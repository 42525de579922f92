// SPDX-License-Identifier: MIT
#include "common/format/public/secret_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/core/secret.h"
#include "common/format/public/hash.h"

#define VERSION 1
#define LOCK_SECONDS 5
#define SIGNER_SUFFIX ".signer"

struct sector {
	char magic[32];
	uint64_t version;
	uint8_t secret[QL_SECRET_BYTES_MAX];
	struct ql_hash checksum;
};

_Static_assert(sizeof(struct sector) == QL_SECTOR_BYTES, "a secret fills one sector");

static void start_sector(const struct ql_secret_file *file, struct sector *sector)
{
	*sector = (struct sector){ .version = htole64(VERSION) };
	snprintf(sector->magic, sizeof(sector->magic), "quicklog-public-%s\n", file->kind);
}

bool ql_secret_file_create(struct ql_secret_file *file, const char *kind, const char *path,
			   struct ql_error *error)
{
	*file = (struct ql_secret_file){ kind, path, -1 };
	if (!ql_file_create(path, "", 0, 0600, error) ||
	    !ql_secret_file_open(file, kind, path, true, error))
		return false;
	ql_ask_for_writes_in_place(file->fd);
	return true;
}

static bool fail_in_use(const char *path, struct ql_error *error)
{
	return ql_fail(error, "stop the other process. Each log needs a key of its own",
		       "%s is in use", path);
}

bool ql_secret_file_open(struct ql_secret_file *file, const char *kind, const char *path,
			 bool to_write, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(LOCK_SECONDS);

	*file = (struct ql_secret_file){ kind, path,
					 open(path, (to_write ? O_RDWR : O_RDONLY) | O_CLOEXEC) };
	if (file->fd < 0)
		return ql_fail(error,
			       "check the path and its owner; `quicklog public keygen` makes it",
			       "cannot open %s: %m", path);
	while (to_write && flock(file->fd, LOCK_EX | LOCK_NB))
		if (errno != EWOULDBLOCK || !ql_patience_pause(&patience))
			return fail_in_use(path, error);
	return true;
}

bool ql_secret_file_is_free(const char *path, struct ql_error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool is_locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return !is_locked || fail_in_use(path, error);
}

void ql_secret_file_close(struct ql_secret_file *file)
{
	if (file->path && file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

static bool check_sector(const struct ql_secret_file *file, const struct sector *sector,
			 ssize_t size, struct ql_error *error)
{
	struct sector expected;

	start_sector(file, &expected);
	if (size < 0)
		return ql_fail(error, "check the path and the disk", "cannot read %s: %m",
			       file->path);
	if (memcmp(sector->magic, expected.magic, sizeof(expected.magic)) != 0)
		return ql_fail(error,
			       "give the file of that name that `quicklog public keygen` wrote",
			       "%s is not a NAME.%s file", file->path, file->kind);
	ql_hash_plain(sector, offsetof(struct sector, checksum), &expected.checksum);
	if (size != QL_SECTOR_BYTES ||
	    !ql_equal(&expected.checksum, &sector->checksum, QL_HASH_BYTES))
		return ql_fail(error,
			       "make new keys for a new log. Never restore a signer from a backup",
			       "%s is damaged", file->path);
	return sector->version == expected.version ||
	       ql_fail(error, "use a newer quicklog", "%s is of a newer format", file->path);
}

bool ql_secret_file_load(const struct ql_secret_file *file, void *secret, size_t size,
			 struct ql_error *error)
{
	struct sector sector = { 0 };
	bool ok = check_sector(file, &sector, pread(file->fd, &sector, sizeof(sector), 0), error);

	if (ok)
		memcpy(secret, sector.secret, size);
	ql_wipe(&sector, sizeof(sector));
	return ok;
}

bool ql_secret_file_save(const struct ql_secret_file *file, const void *secret, size_t size,
			 struct ql_error *error)
{
	struct sector sector;
	bool ok;

	start_sector(file, &sector);
	memcpy(sector.secret, secret, size);
	ql_hash_plain(&sector, offsetof(struct sector, checksum), &sector.checksum);
	ok = pwrite(file->fd, &sector, sizeof(sector), 0) == QL_SECTOR_BYTES &&
	     !fdatasync(file->fd);
	ql_wipe(&sector, sizeof(sector));
	return ok || ql_fail(error, "check the disk and its free space", "cannot write %s: %m",
			     file->path);
}

bool ql_beside_signer(char out[PATH_MAX], const char *signer, const char *suffix)
{
	const char *dot = strrchr(signer, '.');
	size_t stem = dot && !strcmp(dot, SIGNER_SUFFIX) ? (size_t)(dot - signer) : strlen(signer);

	return snprintf(out, PATH_MAX, "%.*s%s", (int)stem, signer, suffix) < PATH_MAX;
}
