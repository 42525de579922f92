// SPDX-License-Identifier: MIT
#include "host/store/cursor_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <openssl/sha.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/core/secret.h"

#define MAGIC "quicklog-cursor\n"
#define VERSION_WITH_CURSOR 1
#define VERSION_WITH_REFERENCE 2
#define VERSION_IN_TEE 3
#define SECTOR_BYTES 512
#define LOCK_SECONDS 30
#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

#define HINT_ENROL "run `quicklog enroll AUDITOR.pub`, with --state for a folder of your own"
#define HINT_DAMAGED \
	"run `quicklog enroll --force AUDITOR.pub`, and add the new line to the hosts file. Never restore a cursor from a backup"

/* One sector, so that a power cut leaves either the old content or the new. Little-endian. */
struct sector {
	char magic[sizeof(MAGIC) - 1];
	uint64_t version;
	uint64_t next;
	char name[QL_NAME_MAX];
	struct ql_public_key host;
	struct ql_public_key auditor;
	struct ql_machine machine;
	struct ql_block levels[QL_TREE_LEVELS];
	struct ql_tpm_reference reference; /* zeros, unless the levels are */
	uint8_t checksum[SHA256_DIGEST_LENGTH];
};

_Static_assert(sizeof(struct sector) == SECTOR_BYTES, "the cursor fills one sector");

struct cursor_file {
	struct ql_cursor_store store; /* first, so that one pointer is both */
	int fd; /* -1 if there is no such file */
	char path[PATH_MAX];
};

static bool compute_checksum(const struct sector *sector, uint8_t sum[SHA256_DIGEST_LENGTH])
{
	return SHA256((const uint8_t *)sector, offsetof(struct sector, checksum), sum) != NULL;
}

static bool has_reference(const struct sector *sector)
{
	return le64toh(sector->version) == VERSION_WITH_REFERENCE;
}

static bool check_sector(const struct sector *sector, ssize_t size, const char *path,
			 struct ql_error *error)
{
	uint8_t sum[SHA256_DIGEST_LENGTH];
	bool has_magic = memcmp(sector->magic, MAGIC, sizeof(sector->magic)) == 0;

	if (size != SECTOR_BYTES || !has_magic || !compute_checksum(sector, sum) ||
	    !ql_equal(sum, sector->checksum, sizeof(sum)))
		return ql_fail(error, HINT_DAMAGED, "the cursor %s is damaged", path);
	if (!sector->version || le64toh(sector->version) > VERSION_IN_TEE)
		return ql_fail(error, "install the release of quicklog that wrote it",
			       "the cursor %s is of a newer format", path);
	if (!ql_name_is_valid(sector->name, strnlen(sector->name, sizeof(sector->name))) ||
	    le64toh(sector->next) > QL_TREE_LEAVES ||
	    (has_reference(sector) && sector->reference.device[QL_TPM_DEVICE_SIZE - 1]))
		return ql_fail(error, HINT_DAMAGED, "the cursor %s is damaged", path);
	return true;
}

static enum ql_store_content load(const struct cursor_file *file, struct sector *sector,
				  struct ql_error *error)
{
	static const struct sector blank;
	ssize_t size = 0;

	*sector = blank;
	if (file->fd >= 0)
		size = pread(file->fd, sector, sizeof(*sector), 0);
	if (size < 0) {
		ql_error_set(error, "check the disk", "cannot read %s: %m", file->path);
		return QL_STORE_UNREADABLE;
	}
	/* A power cut during the first enrolment leaves an empty file, or zeros. */
	if (ql_equal(sector, &blank, sizeof(blank))) {
		ql_error_set(error, HINT_ENROL,
			     "this host is not enrolled: there is no cursor in %s", file->path);
		return QL_STORE_EMPTY;
	}
	return check_sector(sector, size, file->path, error) ? QL_STORE_ENROLLED :
							       QL_STORE_UNREADABLE;
}

/* In place: a rename would leave the old cursor on the disk. */
static bool save(const struct cursor_file *file, struct sector *sector,
		 const struct ql_cursor *cursor, struct ql_error *error)
{
	sector->next = htole64(cursor->next);
	memcpy(sector->levels, cursor->levels, sizeof(sector->levels));
	if (compute_checksum(sector, sector->checksum) && lseek(file->fd, 0, SEEK_SET) == 0 &&
	    ql_write_all(file->fd, sector, sizeof(*sector)) && fsync(file->fd) == 0)
		return true;
	return ql_fail(error, "check the disk and its free space", "cannot write %s: %m",
		       file->path);
}

static enum ql_store_content describe(struct ql_cursor_store *store,
				      struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	struct sector sector;
	enum ql_store_content content = load((struct cursor_file *)store, &sector, error);

	if (content == QL_STORE_ENROLLED) {
		char name[QL_NAME_MAX + 1] = "";

		memcpy(name, sector.name, sizeof(sector.name));
		ql_host_init(&enrolment->host, name, &sector.host, &sector.auditor);
		enrolment->auditor = sector.auditor;
		enrolment->machine = sector.machine;
		enrolment->next_stream = le64toh(sector.next);
		enrolment->is_in_tee = le64toh(sector.version) == VERSION_IN_TEE;
	}
	ql_wipe(&sector, sizeof(sector));
	return content;
}

static bool save_enrolment(const struct cursor_file *file,
			   const struct ql_stored_enrolment *enrolment,
			   const struct ql_cursor *cursor, const struct ql_tpm_reference *reference,
			   struct ql_error *error)
{
	struct sector sector = {
		.version = htole64(reference ? VERSION_WITH_REFERENCE : VERSION_WITH_CURSOR),
		.host = enrolment->host.key,
		.auditor = enrolment->auditor,
		.machine = enrolment->machine,
	};
	bool ok;

	memcpy(sector.magic, MAGIC, sizeof(sector.magic));
	memcpy(sector.name, enrolment->host.name, strlen(enrolment->host.name));
	if (reference)
		sector.reference = *reference;
	else if (enrolment->is_in_tee)
		sector.version = htole64(VERSION_IN_TEE);
	ok = save(file, &sector, cursor, error);
	ql_wipe(&sector, sizeof(sector));
	return ok;
}

static bool enrol(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		  const struct ql_cursor *cursor, struct ql_error *error)
{
	return save_enrolment((struct cursor_file *)store, enrolment, cursor, NULL, error);
}

bool ql_cursor_file_refer(struct ql_cursor_store *store,
			  const struct ql_stored_enrolment *enrolment,
			  const struct ql_tpm_reference *reference, struct ql_error *error)
{
	static const struct ql_cursor none;

	return save_enrolment((struct cursor_file *)store, enrolment, &none, reference, error);
}

/* For a damaged sector, whose version may be what is damaged. */
static bool looks_like_reference(const struct sector *sector)
{
	static const struct sector blank;

	return sector->reference.device[0] &&
	       ql_equal(sector->levels, blank.levels, sizeof(blank.levels));
}

bool ql_cursor_file_reference(struct ql_cursor_store *store, struct ql_tpm_reference *reference)
{
	struct ql_error unused;
	struct sector sector;
	const bool is_sound =
		load((struct cursor_file *)store, &sector, &unused) == QL_STORE_ENROLLED;
	const bool found = has_reference(&sector) || (!is_sound && looks_like_reference(&sector));

	*reference = is_sound && found ? sector.reference : (struct ql_tpm_reference){ 0 };
	ql_wipe(&sector, sizeof(sector));
	return found;
}

int ql_cursor_file_lock(const struct ql_cursor_store *store)
{
	return ((const struct cursor_file *)store)->fd;
}

static bool advance(const struct cursor_file *file, const struct ql_backend *backend,
		    struct sector *sector, struct ql_block *leaf, struct ql_error *error)
{
	struct ql_cursor cursor = { .next = le64toh(sector->next) };
	bool ok;

	memcpy(cursor.levels, sector->levels, sizeof(cursor.levels));
	if (has_reference(sector))
		ok = ql_fail(error, NULL, "the cursor of %s is in a TPM", file->path);
	else if (le64toh(sector->version) == VERSION_IN_TEE)
		ok = ql_fail(
			error,
			"enrol the kernel without --tee, and the file logs in another --state folder",
			"the keys of %s are in the TEE, which signs only file logs", file->path);
	else if (ql_cursor_take(backend, &cursor, leaf))
		ok = save(file, sector, &cursor, error);
	else
		ok = ql_fail(error, HINT_DAMAGED, "the cursor %s has no stream left", file->path);
	ql_wipe(&cursor, sizeof(cursor));
	return ok;
}

static bool take(struct ql_cursor_store *store, const struct ql_backend *backend, uint64_t *stream,
		 struct ql_block *leaf, struct ql_error *error)
{
	const struct cursor_file *file = (struct cursor_file *)store;
	struct sector sector;
	bool ok = load(file, &sector, error) == QL_STORE_ENROLLED;

	*stream = le64toh(sector.next);
	ok = ok && advance(file, backend, &sector, leaf, error);
	if (!ok)
		ql_wipe(leaf, sizeof(*leaf));
	ql_wipe(&sector, sizeof(sector));
	return ok;
}

static void close_file(struct ql_cursor_store *store)
{
	struct cursor_file *file = (struct cursor_file *)store;

	if (file->fd >= 0)
		close(file->fd);
	free(file);
}

static bool cursor_path(char path[PATH_MAX], const char *folder)
{
	char default_folder[PATH_MAX];

	return ql_path_join(path, folder ? folder : ql_system_path(default_folder, QL_STATE_FOLDER),
			    QL_CURSOR_FILE_NAME);
}

static bool create(struct cursor_file *file)
{
	if (!ql_make_parent(file->path))
		return false;
	file->fd = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (file->fd < 0 || fchmod(file->fd, 0600))
		return false;
	ql_ask_for_writes_in_place(file->fd);
	return ql_sync_parent(file->path);
}

static bool open_descriptor(struct cursor_file *file, enum ql_store_access access)
{
	if (access == QL_STORE_CREATE)
		return create(file);
	file->fd = open(file->path, (access == QL_STORE_INSPECT ? O_RDONLY : O_RDWR) | O_CLOEXEC);
	return file->fd >= 0 || errno == ENOENT;
}

static bool lock(const struct cursor_file *file, int kind, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(LOCK_SECONDS);

	while (file->fd >= 0 && flock(file->fd, kind | LOCK_NB))
		if (errno != EWOULDBLOCK || !ql_patience_pause(&patience))
			return ql_fail(error,
				       "let the other quicklog command finish, and try again",
				       "cannot lock %s", file->path);
	return true;
}

struct ql_cursor_store *ql_cursor_file_open(const char *folder, enum ql_store_access access,
					    struct ql_error *error)
{
	struct cursor_file *file = malloc(sizeof(*file));

	if (!file) {
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	*file = (struct cursor_file){ .store = { describe, enrol, take, close_file }, .fd = -1 };
	if (!cursor_path(file->path, folder) || !open_descriptor(file, access))
		ql_error_set(
			error,
			errno == EACCES || errno == EPERM ?
				"run this as root, or as the state folder's owner" :
				"check that the state folder is on a mounted, writable file system",
			"cannot open %s: %m", file->path);
	else if (lock(file, access == QL_STORE_INSPECT ? LOCK_SH : LOCK_EX, error))
		return &file->store;
	close_file(&file->store);
	return NULL;
}

static enum ql_cursor_medium medium_of(uint32_t file_system, int flags)
{
	switch (file_system) {
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
		return QL_MEDIUM_VOLATILE;
	case BTRFS_SUPER_MAGIC:
		return flags & FS_NOCOW_FL ? QL_MEDIUM_IN_PLACE : QL_MEDIUM_COPY_ON_WRITE;
	case ZFS_MAGIC:
	case BCACHEFS_MAGIC:
	case F2FS_SUPER_MAGIC:
	case NILFS_SUPER_MAGIC:
		return QL_MEDIUM_COPY_ON_WRITE;
	default:
		return QL_MEDIUM_IN_PLACE;
	}
}

enum ql_cursor_medium ql_medium_of_file(int fd)
{
	struct statfs file_system = { 0 };
	int flags = 0;

	(void)fstatfs(fd, &file_system);
	(void)ioctl(fd, FS_IOC_GETFLAGS, &flags);
	return medium_of((uint32_t)file_system.f_type, flags);
}

enum ql_cursor_medium ql_cursor_file_medium(const char *folder)
{
	char path[PATH_MAX];
	int fd = cursor_path(path, folder) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	enum ql_cursor_medium medium = fd < 0 ? QL_MEDIUM_IN_PLACE : ql_medium_of_file(fd);

	if (fd >= 0)
		close(fd);
	return medium;
}
