// SPDX-License-Identifier: MIT
#include "common/format/file/keystream_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <openssl/sha.h>

#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/core/text.h"

#define MAGIC "quicklog-keystream-v"
#define SECTOR_BYTES 512 /* the header's line lies in one, so that it is written whole */
#define HEADER_BYTES 4096
#define CHECK_BYTES 4
#define CHUNK_BYTES 65536U
#define HINT_NEW "make a new pair with `quicklog keystream`"

static const char *const copy_names[] = { [QL_COPY_HOST] = "host", [QL_COPY_AUDITOR] = "auditor" };

static off_t offset_of(uint64_t piece)
{
	return (off_t)(HEADER_BYTES + piece * QL_BLOCK_BYTES);
}

static void format_header(char sector[SECTOR_BYTES], const struct ql_keystream_header *header)
{
	uint8_t check[SHA256_DIGEST_LENGTH] = { 0 };
	char *at = memset(sector, 0, SECTOR_BYTES);

	at = ql_put_string(ql_put_string(at, MAGIC "1 copy="), copy_names[header->copy]);
	at = ql_put_string(ql_put_string(at, " name="), header->name);
	at = ql_put_hex(ql_put_string(at, " id="), header->id, sizeof(header->id));
	at = ql_put_number(ql_put_string(at, " pieces="), header->pieces);
	at = ql_put_number(ql_put_string(at, " burnt="), header->burnt);
	at = ql_put_number(ql_put_string(at, " streams="), header->streams);
	at = ql_put_string(ql_put_string(at, " log="), header->log);
	SHA256((const uint8_t *)sector, (size_t)(at - sector), check);
	*ql_put_hex(ql_put_string(at, " check="), check, CHECK_BYTES) = '\n';
}

static bool scan_name(struct ql_scanner *scanner, char name[QL_NAME_MAX + 1])
{
	const char *start = scanner->at;
	size_t length = ql_scan_until(scanner, ' ');

	if (!ql_name_is_valid(start, length))
		return false;
	memcpy(name, start, length);
	name[length] = '\0';
	return true;
}

static bool scan_log(struct ql_scanner *scanner, char log[QL_LOG_NAME_MAX + 1])
{
	const char *start = scanner->at;
	int length = (int)ql_scan_until(scanner, ' ');

	snprintf(log, QL_LOG_NAME_MAX + 1, "%.*s", length, start);
	return !length || ql_log_name_is_valid(start, (size_t)length);
}

static bool parse_header(const char sector[SECTOR_BYTES], struct ql_keystream_header *header)
{
	struct ql_scanner in = { sector, sector + SECTOR_BYTES };
	char again[SECTOR_BYTES];

	if (ql_scan_string(&in, MAGIC "1 copy=host"))
		header->copy = QL_COPY_HOST;
	else if (ql_scan_string(&in, MAGIC "1 copy=auditor"))
		header->copy = QL_COPY_AUDITOR;
	if (!ql_scan_string(&in, " name=") || !scan_name(&in, header->name) ||
	    !ql_scan_string(&in, " id=") || !ql_scan_hex(&in, header->id, sizeof(header->id)) ||
	    !ql_scan_string(&in, " pieces=") ||
	    !ql_scan_number(&in, QL_KEYSTREAM_PIECES_MAX, &header->pieces) ||
	    !ql_scan_string(&in, " burnt=") ||
	    !ql_scan_number(&in, header->pieces, &header->burnt) ||
	    !ql_scan_string(&in, " streams=") ||
	    !ql_scan_number(&in, header->pieces - header->burnt, &header->streams) ||
	    !ql_scan_string(&in, " log=") || !scan_log(&in, header->log))
		return false;
	format_header(again, header);
	return memcmp(again, sector, SECTOR_BYTES) == 0;
}

static bool load_header(struct ql_keystream_file *file, struct ql_error *error)
{
	char sector[SECTOR_BYTES] = { 0 };
	struct stat status;

	if (fstat(file->fd, &status) || pread(file->fd, sector, sizeof(sector), 0) < 0)
		return ql_fail(error, "give the name of a keystream file", "cannot read %s: %m",
			       file->path);
	if (memcmp(sector, MAGIC, strlen(MAGIC)) != 0)
		return ql_fail(error, "give a file that `quicklog keystream` made",
			       "%s is not a keystream", file->path);
	if (memcmp(sector, MAGIC "1 ", strlen(MAGIC "1 ")) != 0)
		return ql_fail(error, "use a newer quicklog",
			       "%s is a keystream of an unknown version", file->path);
	if (!parse_header(sector, &file->header))
		return ql_fail(error, "copy it again, as a binary file, or " HINT_NEW,
			       "the header of the keystream %s is damaged", file->path);
	if (status.st_size != offset_of(file->header.pieces))
		return ql_fail(error, "copy it again, whole and as a binary file",
			       "the keystream %s has %lld bytes, and should have %lld", file->path,
			       (long long)status.st_size,
			       (long long)offset_of(file->header.pieces));
	return true;
}

bool ql_keystream_file_open(struct ql_keystream_file *file, const char *path, bool to_burn,
			    struct ql_error *error)
{
	int flags = (to_burn ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;

	*file = (struct ql_keystream_file){ .fd = open(path, flags), .path = path };
	if (file->fd < 0)
		return ql_fail(error, "check the name and the permissions",
			       "cannot open the keystream %s: %m", path);
	if (to_burn && flock(file->fd, LOCK_EX | LOCK_NB))
		ql_error_set(error, "a keystream serves one log: give each log its own",
			     "another signer is using the keystream %s", path);
	else if (load_header(file, error))
		return true;
	ql_keystream_file_close(file);
	return false;
}

void ql_keystream_file_close(struct ql_keystream_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

bool ql_keystream_file_is(const struct ql_keystream_file *file, enum ql_keystream_copy copy,
			  struct ql_error *error)
{
	if (file->header.copy == copy)
		return true;
	if (copy == QL_COPY_HOST)
		return ql_fail(
			error,
			"give the host's copy. The auditor's can forge the log: keep it off the host",
			"%s is the auditor's copy of the keystream", file->path);
	return ql_fail(error, "give the auditor's copy to --keystream, and this one to --burnt",
		       "%s is the host's copy of the keystream", file->path);
}

static bool is_whole(ssize_t count, size_t size)
{
	if (count >= 0 && (size_t)count != size)
		errno = EIO;
	return (size_t)count == size;
}

bool ql_keystream_read_burnt(const struct ql_keystream_file *file, uint64_t first,
			     struct ql_block *pieces, size_t count, struct ql_error *error)
{
	size_t size = count * sizeof(*pieces);

	return is_whole(pread(file->fd, pieces, size, offset_of(first)), size) ||
	       ql_fail(error, "check the disk", "cannot read the keystream %s: %m", file->path);
}

bool ql_keystream_read(const struct ql_keystream_file *file, uint64_t first,
		       struct ql_block *pieces, size_t count, struct ql_error *error)
{
	bool has_hole = false;

	if (!ql_keystream_read_burnt(file, first, pieces, count, error))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint8_t bits = 0;

		for (size_t at = 0; at < QL_BLOCK_BYTES; at++)
			bits |= pieces[i].bytes[at];
		has_hole |= !bits;
	}
	return !has_hole ||
	       ql_fail(error, "copy it again, whole, or " HINT_NEW,
		       "the keystream %s is damaged: a part of it is all zeros", file->path);
}

static bool write_durably(const struct ql_keystream_file *file, const void *data, size_t size,
			  off_t offset, struct ql_error *error)
{
	return (is_whole(pwrite(file->fd, data, size, offset), size) && !fdatasync(file->fd)) ||
	       ql_fail(error, "check the disk", "cannot burn the keystream %s: %m", file->path);
}

bool ql_keystream_overwrite(const struct ql_keystream_file *file, uint64_t first,
			    const struct ql_block *marks, size_t count, struct ql_error *error)
{
	return write_durably(file, marks, count * sizeof(*marks), offset_of(first), error);
}

bool ql_keystream_store_header(const struct ql_keystream_file *file, struct ql_error *error)
{
	char sector[SECTOR_BYTES];

	format_header(sector, &file->header);
	return write_durably(file, sector, sizeof(sector), 0, error);
}

static bool cannot_write(const struct ql_keystream_file *file, struct ql_error *error)
{
	if (errno == EEXIST)
		return ql_fail(error, "choose another name, or move that file away",
			       "%s exists, and is never overwritten", file->path);
	return ql_fail(error, "check that the folder exists, is writable and has room for --size",
		       "cannot write %s: %m", file->path);
}

/* The header comes last, so that what an interruption leaves is no keystream. */
static bool start_copy(struct ql_keystream_file *file, struct ql_error *error)
{
	file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0 ||
	    (fallocate(file->fd, 0, 0, offset_of(file->header.pieces)) && errno != EOPNOTSUPP) ||
	    lseek(file->fd, HEADER_BYTES, SEEK_SET) < 0)
		return cannot_write(file, error);
	return true;
}

static bool fill(struct ql_keystream_file copies[2], struct ql_error *error)
{
	uint64_t left = copies[0].header.pieces * QL_BLOCK_BYTES;
	uint8_t chunk[CHUNK_BYTES];
	bool ok = true;

	for (size_t size; ok && left; left -= size) {
		size = left < sizeof(chunk) ? (size_t)left : sizeof(chunk);
		ok = ql_random(chunk, size, error);
		for (int i = 0; ok && i < 2; i++)
			ok = ql_write_all(copies[i].fd, chunk, size) ||
			     cannot_write(&copies[i], error);
	}
	ql_wipe(chunk, sizeof(chunk));
	return ok;
}

static bool finish_copy(const struct ql_keystream_file *file, struct ql_error *error)
{
	return (!fsync(file->fd) && ql_keystream_store_header(file, error) &&
		ql_sync_parent(file->path)) ||
	       cannot_write(file, error);
}

bool ql_keystream_create(const char *host_path, const char *auditor_path,
			 struct ql_keystream_header *header, struct ql_error *error)
{
	struct ql_keystream_file copies[2] = { { .fd = -1, .path = host_path },
					       { .fd = -1, .path = auditor_path } };
	bool ok;

	if (!ql_random(header->id, sizeof(header->id), error))
		return false;
	copies[0].header = copies[1].header = *header;
	copies[0].header.copy = QL_COPY_HOST;
	copies[1].header.copy = QL_COPY_AUDITOR;
	ok = start_copy(&copies[0], error) && start_copy(&copies[1], error) &&
	     fill(copies, error) && finish_copy(&copies[1], error) &&
	     finish_copy(&copies[0], error);
	for (int i = 0; i < 2; i++) {
		if (!ok && copies[i].fd >= 0)
			unlink(copies[i].path);
		ql_keystream_file_close(&copies[i]);
	}
	return ok;
}

#define DOMAIN "quicklog v1 keystream "

/* The first size bytes of SHA-256(DOMAIN || use || piece || salt). salt may be NULL. */
static bool derive(struct ql_sha256 *sha256, char use, const struct ql_block *piece,
		   const uint8_t *salt, uint8_t *out, size_t size)
{
	uint8_t message[sizeof(DOMAIN) + QL_BLOCK_BYTES + QL_KEYSTREAM_SALT_BYTES] = DOMAIN;
	uint8_t digest[QL_SHA256_BYTES], *end;
	bool ok;

	message[strlen(DOMAIN)] = (uint8_t)use;
	end = mempcpy(message + sizeof(DOMAIN), piece, sizeof(*piece));
	if (salt)
		end = mempcpy(end, salt, QL_KEYSTREAM_SALT_BYTES);
	ok = ql_sha256_of(sha256, message, (size_t)(end - message), digest);
	if (ok)
		memcpy(out, digest, size);
	ql_wipe(message, sizeof(message));
	ql_wipe(digest, sizeof(digest));
	return ok;
}

bool ql_keystream_mark(struct ql_sha256 *sha256, enum ql_mark kind, const struct ql_block *piece,
		       struct ql_block *mark)
{
	return derive(sha256, (char)kind, piece, NULL, mark->bytes, sizeof(mark->bytes));
}

bool ql_keystream_root(struct ql_sha256 *sha256, const struct ql_keystream_header *header,
		       struct ql_label *label, struct ql_block *piece)
{
	memcpy(label->name, header->name, sizeof(label->name));
	memcpy(label->id, header->id, sizeof(label->id));
	memcpy(label->ephemeral, header->id, sizeof(header->id));
	/* In version 1 there is no salt, and the piece itself is the root. */
	if (ql_label_has_salt(label) &&
	    !derive(sha256, 'k', piece, label->ephemeral + QL_KEYSTREAM_ID_BYTES, piece->bytes,
		    sizeof(piece->bytes)))
		return false;
	return derive(sha256, 'r', piece, NULL, label->wrapped_root, sizeof(label->wrapped_root));
}
