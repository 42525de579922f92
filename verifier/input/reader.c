// SPDX-License-Identifier: MIT
#include "verifier/input/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "verifier/input/unpacker.h"

#define BUFFER_BYTES 65536
#define FREE_EXPANSION (64ULL << 20)
#define STAMP_OPENING 0x617564697428ULL /* "audit(" */
#define STAMP_OPENING_BYTES 6

enum encoding { BYTES, UTF16_LITTLE, UTF16_BIG };

/* Bytes that were read to be looked at, and are handed out first. */
struct lookahead {
	uint8_t bytes[8];
	size_t size;
};

struct ql_reader {
	const struct ql_file *file;
	uint64_t stored;
	uint64_t text_bytes;
	bool has_ended;
	EVP_MD_CTX *digest;
	const struct ql_codec *codec;
	struct ql_unpacker *unpacker;
	enum encoding encoding;
	struct lookahead stored_ahead, plain_ahead, text_ahead;
	uint64_t wide_hidden;
	uint64_t wide_latest; /* the last bytes taken from wide */
	size_t wide_at, wide_size;
	uint8_t wide[BUFFER_BYTES];
};

static bool cannot(struct ql_error *error, const char *verb, const char *path)
{
	const char *hint = "check the path and the disk";

	if (errno == EACCES)
		hint = "run as a user who may read it, or verify a copy";
	else if (errno == EMFILE)
		hint = "raise `ulimit -n`, or verify fewer files at a time, chained by receipts";
	return ql_fail(error, hint, "cannot %s %s: %m", verb, path);
}

/* Such as /dev/zero. /dev/null is an empty file, and a terminal ends when its user says so. */
static bool is_endless_device(int fd, const struct stat *status)
{
	struct stat null;

	return S_ISCHR(status->st_mode) && !isatty(fd) &&
	       (stat("/dev/null", &null) || null.st_rdev != status->st_rdev);
}

bool ql_source_open(struct ql_file *file, const char *path, struct ql_error *error)
{
	struct stat status;
	off_t start;

	*file = (struct ql_file){ .path = strdup(path), .fd = -1 };
	if (file->path && strcmp(path, "-") == 0)
		file->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (file->path)
		file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0 || fstat(file->fd, &status)) {
		cannot(error, "open", path);
		ql_source_close(file);
		return false;
	}
	if (is_endless_device(file->fd, &status)) {
		ql_source_close(file);
		return ql_fail(error, "name a file, a pipe or a directory of logs",
			       "%s is a device", path);
	}
	start = S_ISREG(status.st_mode) ? lseek(file->fd, 0, SEEK_CUR) : -1;
	file->seekable = start >= 0;
	file->start = file->end = file->seekable ? (uint64_t)start : 0;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	ql_source_measure(file);
	return true;
}

void ql_source_measure(struct ql_file *file)
{
	struct stat status;

	if (file->seekable && !fstat(file->fd, &status))
		file->end = QL_MAX(file->start, (uint64_t)status.st_size);
}

void ql_source_close(struct ql_file *file)
{
	int saved = errno;

	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	*file = (struct ql_file){ .fd = -1 };
	errno = saved;
}

bool ql_source_read_at(const struct ql_file *file, void *data, size_t size, uint64_t offset,
		       struct ql_error *error)
{
	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(file->fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got == 0)
			return ql_fail(error, "verify a copy of it", "%s shrank while it was read",
				       file->path);
		if (got < 0 && errno != EINTR)
			return cannot(error, "read", file->path);
		done += got > 0 ? (size_t)got : 0;
	}
	return true;
}

static size_t take_ahead(struct lookahead *ahead, uint8_t *data, size_t capacity)
{
	size_t size = QL_MIN(ahead->size, capacity);

	memcpy(data, ahead->bytes, size);
	ahead->size -= size;
	memmove(ahead->bytes, ahead->bytes + size, ahead->size);
	return size;
}

/* Each layer returns some bytes, 0 at the end, or -1. */
typedef ssize_t layer_fn(struct ql_reader *reader, uint8_t *data, size_t capacity,
			 struct ql_error *error);

static ssize_t read_stored(struct ql_reader *reader, uint8_t *data, size_t capacity,
			   struct ql_error *error)
{
	const struct ql_file *file = reader->file;
	uint64_t offset = file->start + reader->stored;
	ssize_t got;

	if (reader->stored_ahead.size)
		return (ssize_t)take_ahead(&reader->stored_ahead, data, capacity);
	if (file->seekable) {
		got = (ssize_t)QL_MIN(capacity, file->end - offset);
		if (!ql_source_read_at(file, data, (size_t)got, offset, error))
			return -1;
	} else if ((got = TEMP_FAILURE_RETRY(read(file->fd, data, capacity))) < 0) {
		cannot(error, "read", file->path);
		return -1;
	}
	reader->stored += (size_t)got;
	if (reader->digest)
		EVP_DigestUpdate(reader->digest, data, (size_t)got);
	return got;
}

static ssize_t fetch_packed(void *reader, uint8_t *data, size_t capacity, struct ql_error *error)
{
	return read_stored(reader, data, capacity, error);
}

static ssize_t read_plain(struct ql_reader *reader, uint8_t *data, size_t capacity,
			  struct ql_error *error)
{
	if (reader->plain_ahead.size)
		return (ssize_t)take_ahead(&reader->plain_ahead, data, capacity);
	return reader->unpacker ? ql_unpacker_read(reader->unpacker, data, capacity, error) :
				  read_stored(reader, data, capacity, error);
}

static bool fill(struct ql_reader *reader, layer_fn *layer, uint8_t *data, size_t capacity,
		 size_t *size, struct ql_error *error)
{
	ssize_t got = 1;

	for (*size = 0; *size < capacity && got > 0; *size += got > 0 ? (size_t)got : 0)
		got = layer(reader, data + *size, capacity - *size, error);
	return got >= 0;
}

static uint32_t wide_unit(const struct ql_reader *reader, size_t at)
{
	size_t high = reader->encoding == UTF16_LITTLE;

	return (uint32_t)reader->wide[at + high] << 8 | reader->wide[at + 1 - high];
}

/*
 * An unsigned part of a line could hold characters whose bytes spell a forged record, which grep
 * and ausearch would show. No real text spells a record's stamp that way.
 */
static uint32_t take_wide_unit(struct ql_reader *reader)
{
	uint32_t unit = wide_unit(reader, reader->wide_at);

	for (int i = 0; i < 2; i++) {
		reader->wide_latest = reader->wide_latest << 8 | reader->wide[reader->wide_at++];
		if (reader->wide_latest << 16 == STAMP_OPENING << 16)
			reader->wide_hidden += STAMP_OPENING_BYTES;
	}
	return unit;
}

static size_t put_utf8(uint8_t *out, uint32_t point)
{
	size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

	for (size_t i = size - 1; i > 0; i--, point >>= 6)
		out[i] = 0x80 | (point & 0x3f);
	out[0] = (uint8_t)(size == 1 ? point : (0xf00U >> size) | point);
	return size;
}

/* By hand, because a static build has no iconv modules. */
static ssize_t read_utf16(struct ql_reader *reader, uint8_t *data, size_t capacity,
			  struct ql_error *error)
{
	size_t left = reader->wide_size - reader->wide_at, got;
	uint32_t point;

	if (!reader->text_ahead.size) {
		if (left < 4) {
			memmove(reader->wide, reader->wide + reader->wide_at, left);
			if (!fill(reader, read_plain, reader->wide + left, BUFFER_BYTES - left,
				  &got, error))
				return -1;
			reader->wide_at = 0;
			reader->wide_size = left += got;
		}
		if (left < 2) {
			reader->wide_hidden += left;
			reader->wide_size = 0;
			return 0;
		}
		point = take_wide_unit(reader);
		if (point >> 10 == 0x36 && left >= 4 &&
		    wide_unit(reader, reader->wide_at) >> 10 == 0x37)
			point = 0x10000 + ((point & 0x3ff) << 10) +
				(take_wide_unit(reader) & 0x3ff);
		reader->text_ahead.size = put_utf8(reader->text_ahead.bytes, point);
	}
	return (ssize_t)take_ahead(&reader->text_ahead, data, capacity);
}

static bool look_ahead(struct ql_reader *reader, layer_fn *layer, struct lookahead *ahead,
		       struct ql_error *error)
{
	struct lookahead seen = { 0 };

	if (!fill(reader, layer, seen.bytes, sizeof(seen.bytes), &seen.size, error))
		return false;
	*ahead = seen;
	return true;
}

static bool starts_with(const struct lookahead *ahead, const char *magic, size_t length)
{
	return ahead->size >= length && memcmp(ahead->bytes, magic, length) == 0;
}

static bool detect_compression(struct ql_reader *reader, struct ql_error *error)
{
	if (!look_ahead(reader, read_stored, &reader->stored_ahead, error))
		return false;
	reader->codec = ql_codec_of(reader->stored_ahead.bytes, reader->stored_ahead.size);
	if (!reader->codec)
		return true;
	reader->unpacker = ql_unpacker_new(reader->codec, reader->file->path, fetch_packed, reader);
	return reader->unpacker || ql_fail(error, NULL, "out of memory");
}

static bool detect_encoding(struct ql_reader *reader, struct ql_error *error)
{
	struct lookahead *ahead = &reader->plain_ahead;
	uint8_t mark[3];

	if (!look_ahead(reader, read_plain, ahead, error))
		return false;
	/* zcat undoes one layer, so a second would hide the text from those who read the log. */
	if (reader->codec && ql_codec_of(ahead->bytes, ahead->size))
		return ql_fail(error, "decompress it once, and verify that",
			       "%s is compressed twice", reader->file->path);
	if (starts_with(ahead, "\xef\xbb\xbf", 3)) {
		take_ahead(ahead, mark, 3);
	} else if (starts_with(ahead, "\xff\xfe", 2) || starts_with(ahead, "\xfe\xff", 2)) {
		reader->encoding = ahead->bytes[0] == 0xff ? UTF16_LITTLE : UTF16_BIG;
		take_ahead(ahead, mark, 2);
	}
	return true;
}

static bool start_digest(struct ql_reader *reader, struct ql_error *error)
{
	reader->digest = EVP_MD_CTX_new();
	if (reader->digest && EVP_DigestInit_ex(reader->digest, EVP_sha256(), NULL))
		return true;
	return ql_fail(error, "check OpenSSL's configuration", "cannot compute SHA-256");
}

static bool skip_text(struct ql_reader *reader, struct ql_error *error)
{
	uint64_t left = reader->file->skip, offset;
	uint8_t passed[BUFFER_BYTES / 4];
	size_t size = 1;

	if (left && ql_reader_reserve(reader, left, &offset, &size))
		return true;
	for (; left && size; left -= size)
		if (!ql_reader_read(reader, passed, QL_MIN(left, sizeof(passed)), &size, error))
			return false;
	return true;
}

struct ql_reader *ql_reader_open_raw(const struct ql_file *file, bool hash, bool may_be_compressed,
				     struct ql_error *error)
{
	struct ql_reader *reader = malloc(sizeof(*reader));

	if (!reader) {
		cannot(error, "read", file->path);
		return NULL;
	}
	memset(reader, 0, offsetof(struct ql_reader, wide));
	reader->file = file;
	if ((!hash || start_digest(reader, error)) &&
	    (!may_be_compressed || detect_compression(reader, error)))
		return reader;
	ql_reader_close(reader);
	return NULL;
}

struct ql_reader *ql_reader_open(const struct ql_file *file, bool hash, struct ql_error *error)
{
	struct ql_reader *reader = ql_reader_open_raw(file, hash, true, error);

	if (!reader || (detect_encoding(reader, error) && skip_text(reader, error)))
		return reader;
	ql_reader_close(reader);
	return NULL;
}

void ql_reader_close(struct ql_reader *reader)
{
	if (!reader)
		return;
	ql_unpacker_free(reader->unpacker);
	EVP_MD_CTX_free(reader->digest);
	free(reader);
}

bool ql_reader_read(struct ql_reader *reader, void *data, size_t capacity, size_t *size,
		    struct ql_error *error)
{
	bool ok = fill(reader, reader->encoding == BYTES ? read_plain : read_utf16, data, capacity,
		       size, error);

	reader->text_bytes += *size;
	reader->has_ended |= ok && *size < capacity;
	return ok;
}

bool ql_reader_reserve(struct ql_reader *reader, size_t capacity, uint64_t *offset, size_t *size)
{
	const struct ql_file *file = reader->file;

	if (!file->seekable || reader->codec || reader->digest || reader->encoding != BYTES)
		return false;
	reader->stored -= reader->plain_ahead.size;
	reader->plain_ahead.size = 0;
	*offset = file->start + reader->stored;
	*size = QL_MIN(capacity, file->end - *offset);
	reader->stored += *size;
	reader->text_bytes += *size;
	reader->has_ended |= *size < capacity;
	return true;
}

uint64_t ql_reader_stored(const struct ql_reader *reader)
{
	return reader->stored;
}

bool ql_reader_describe(struct ql_reader *reader, struct ql_input *input, struct ql_error *error)
{
	if (!reader->has_ended)
		return ql_fail(error, "report this fault in quicklog", "%s was not read to its end",
			       reader->file->path);
	input->compression = reader->codec ? reader->codec->name : NULL;
	input->bytes = reader->stored;
	input->text_bytes = reader->text_bytes;
	input->hidden_bytes =
		reader->wide_hidden + (reader->codec ? ql_unpacker_hidden(reader->unpacker) : 0);
	input->has_sha256 =
		reader->digest && EVP_DigestFinal_ex(reader->digest, input->sha256, NULL);
	return true;
}

bool ql_is_overexpanded(uint64_t text_bytes, uint64_t stored_bytes)
{
	return text_bytes > FREE_EXPANSION + stored_bytes * QL_EXPANSION_MAX;
}
