// SPDX-License-Identifier: MIT
#include "verifier/input/reader.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/rotated_name.h"
#include "verifier/input/unpacker.h"

#define BUFFER_BYTES 65536
#define LAYERS_MAX 4
#define FREE_EXPANSION (64ULL << 20)
#define STAMP_OPENING 0x617564697428ULL /* "audit(" */
#define STAMP_OPENING_BYTES 6

enum encoding { BYTES, UTF16_LITTLE, UTF16_BIG };

/* Bytes that were read to be looked at, and are handed out first. */
struct lookahead {
	uint8_t bytes[8];
	size_t size;
};

/* One compression, and the bytes that it packs. */
struct layer {
	struct ql_reader *reader;
	const struct ql_codec *codec;
	struct ql_unpacker *unpacker;
	struct lookahead ahead; /* of the packed bytes */
};

struct ql_reader {
	const struct ql_file *file;
	uint64_t stored;
	uint64_t text_bytes;
	bool has_ended;
	EVP_MD_CTX *digest;
	struct layer layers[LAYERS_MAX]; /* the outermost first */
	size_t layer_count;
	uint64_t unpacked;
	_Atomic uint64_t credit;
	bool is_past_limit;
	enum encoding encoding;
	struct lookahead plain_ahead, text_ahead;
	struct ql_line_reader wrapped; /* if the file has a filter */
	struct ql_text_line unwrapped; /* what is left of the last of those */
	char *room; /* for that */
	uint64_t wide_hidden;
	uint64_t wide_latest; /* the last bytes taken from wide */
	size_t wide_at, wide_size;
	uint8_t wide[BUFFER_BYTES];
};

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
	uint64_t offset = reader->stored;
	ssize_t got;

	if (file->seekable) {
		got = (ssize_t)QL_MIN(capacity, file->end - offset);
		if (!ql_source_read_at(file, data, (size_t)got, offset, error))
			return -1;
	} else if ((got = TEMP_FAILURE_RETRY(read(file->fd, data, capacity))) < 0) {
		ql_source_cannot(error, "read", file->path);
		return -1;
	}
	reader->stored += (size_t)got;
	if (reader->digest)
		EVP_DigestUpdate(reader->digest, data, (size_t)got);
	return got;
}

/* From below so many layers. An inner one can be a bomb too, so all their bytes count. */
static ssize_t read_below(struct ql_reader *reader, size_t count, uint8_t *data, size_t capacity,
			  struct ql_error *error)
{
	const uint64_t credit = reader->credit;
	ssize_t got;

	if (!count)
		return read_stored(reader, data, capacity, error);
	if (reader->unpacked > credit + ql_expansion_limit(reader->stored)) {
		reader->is_past_limit = true;
		ql_error_set(error, "if it is no compression bomb, decompress it first",
			     "%s expands to over %u times its size", reader->file->path,
			     QL_EXPANSION_MAX);
		return -1;
	}
	got = ql_unpacker_read(reader->layers[count - 1].unpacker, data, capacity, error);
	reader->unpacked += got > 0 ? (size_t)got : 0;
	return got;
}

static ssize_t fetch_packed(void *context, uint8_t *data, size_t capacity, struct ql_error *error)
{
	struct layer *layer = context;

	if (layer->ahead.size)
		return (ssize_t)take_ahead(&layer->ahead, data, capacity);
	return read_below(layer->reader, (size_t)(layer - layer->reader->layers), data, capacity,
			  error);
}

static ssize_t read_plain(struct ql_reader *reader, uint8_t *data, size_t capacity,
			  struct ql_error *error)
{
	if (reader->plain_ahead.size)
		return (ssize_t)take_ahead(&reader->plain_ahead, data, capacity);
	return read_below(reader, reader->layer_count, data, capacity, error);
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

static ssize_t fetch_text(void *context, uint8_t *data, size_t capacity, struct ql_error *error)
{
	struct ql_reader *reader = context;

	return (reader->encoding == BYTES ? read_plain : read_utf16)(reader, data, capacity, error);
}

/* Each line gives a line, if only an empty one, so that the report's numbers are the file's. */
static ssize_t read_text(struct ql_reader *reader, uint8_t *data, size_t capacity,
			 struct ql_error *error)
{
	const struct ql_line_filter *filter = reader->file->filter;
	struct ql_text_line *left = &reader->unwrapped, line;

	if (!reader->room)
		return fetch_text(reader, data, capacity, error);
	if (!left->length) {
		int got = ql_lines_next(&reader->wrapped, &line, error);

		if (got <= 0)
			return got;
		left->text = reader->room;
		left->length = filter->apply(filter, &line, reader->room);
		if (line.has_end || !left->length)
			reader->room[left->length++] = '\n';
	}
	capacity = QL_MIN(capacity, left->length);
	memcpy(data, left->text, capacity);
	left->text += capacity;
	left->length -= capacity;
	return (ssize_t)capacity;
}

static bool look_ahead(struct ql_reader *reader, struct ql_error *error)
{
	struct lookahead seen = { 0 };

	if (!fill(reader, read_plain, seen.bytes, sizeof(seen.bytes), &seen.size, error))
		return false;
	reader->plain_ahead = seen;
	return true;
}

static bool starts_with(const struct lookahead *ahead, const char *magic, size_t length)
{
	return ahead->size >= length && memcmp(ahead->bytes, magic, length) == 0;
}

/*
 * zcat undoes one layer, so a second would hide the text from those who read the log, unless the
 * name tells of it. In a file log it could as well be the log's own bytes.
 */
static bool detect_compression(struct ql_reader *reader, struct ql_error *error)
{
	const size_t named = ql_compressions_named(reader->file->path);
	struct lookahead *ahead = &reader->plain_ahead;

	while (reader->layer_count < QL_MIN(QL_MAX(named, 1), LAYERS_MAX)) {
		struct layer *layer = &reader->layers[reader->layer_count];

		if (!look_ahead(reader, error))
			return false;
		*layer = (struct layer){ reader, ql_codec_of(ahead->bytes, ahead->size), NULL,
					 *ahead };
		if (!layer->codec)
			break;
		ahead->size = 0;
		layer->unpacker =
			ql_unpacker_new(layer->codec, reader->file->path, fetch_packed, layer);
		if (!layer->unpacker)
			return ql_fail(error, NULL, "out of memory");
		reader->layer_count++;
	}
	return true;
}

static bool detect_encoding(struct ql_reader *reader, struct ql_error *error)
{
	struct lookahead *ahead = &reader->plain_ahead;
	uint8_t mark[3];

	if (!look_ahead(reader, error))
		return false;
	if (ql_codec_of(ahead->bytes, ahead->size))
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

static bool start_filter(struct ql_reader *reader, struct ql_error *error)
{
	if (!reader->file->filter)
		return true;
	reader->room = malloc(QL_FILTERED_LINE_MAX + 1);
	return (reader->room || ql_fail(error, NULL, "out of memory")) &&
	       ql_lines_open(&reader->wrapped, fetch_text, reader, QL_FILTERED_LINE_MAX, error);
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
		ql_source_cannot(error, "read", file->path);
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

	if (!reader || (detect_encoding(reader, error) && start_filter(reader, error) &&
			skip_text(reader, error)))
		return reader;
	ql_reader_close(reader);
	return NULL;
}

void ql_reader_close(struct ql_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->layer_count; i++)
		ql_unpacker_free(reader->layers[i].unpacker);
	ql_lines_close(&reader->wrapped);
	free(reader->room);
	EVP_MD_CTX_free(reader->digest);
	free(reader);
}

bool ql_reader_read(struct ql_reader *reader, void *data, size_t capacity, size_t *size,
		    struct ql_error *error)
{
	bool ok = fill(reader, read_text, data, capacity, size, error);

	reader->text_bytes += *size;
	reader->has_ended |= ok && *size < capacity;
	return ok;
}

bool ql_reader_reserve(struct ql_reader *reader, size_t capacity, uint64_t *offset, size_t *size)
{
	const struct ql_file *file = reader->file;

	if (!file->seekable || reader->layer_count || reader->digest || reader->room ||
	    reader->encoding != BYTES)
		return false;
	reader->stored -= reader->plain_ahead.size;
	reader->plain_ahead.size = 0;
	*offset = reader->stored;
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
	input->compression = reader->layer_count ? reader->layers->codec->name : NULL;
	input->bytes = reader->stored;
	input->text_bytes = reader->text_bytes;
	input->hidden_bytes = reader->wide_hidden + reader->file->hidden_bytes;
	for (size_t i = 0; i < reader->layer_count; i++)
		input->hidden_bytes += ql_unpacker_hidden(reader->layers[i].unpacker);
	input->has_sha256 =
		reader->digest && EVP_DigestFinal_ex(reader->digest, input->sha256, NULL);
	return true;
}

void ql_reader_credit(struct ql_reader *reader, uint64_t proven_bytes)
{
	reader->credit = proven_bytes;
}

enum ql_problem_kind ql_reader_problem(const struct ql_reader *reader)
{
	return reader && reader->is_past_limit ? QL_PROBLEM_LIMIT : QL_PROBLEM_UNREADABLE;
}

static ssize_t fetch_for_lines(void *reader, uint8_t *data, size_t capacity, struct ql_error *error)
{
	size_t size;

	return ql_reader_read(reader, data, capacity, &size, error) ? (ssize_t)size : -1;
}

bool ql_reader_lines(struct ql_reader *reader, struct ql_line_reader *lines, size_t longest,
		     struct ql_error *error)
{
	return ql_lines_open(lines, fetch_for_lines, reader, longest, error);
}

uint64_t ql_expansion_limit(uint64_t stored_bytes)
{
	return FREE_EXPANSION + stored_bytes * QL_EXPANSION_MAX;
}
