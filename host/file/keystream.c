// SPDX-License-Identifier: MIT
#include "host/file/keystream.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/cpu.h"
#include "common/base/secrets.h"
#include "common/core/keytree.h"
#include "common/core/secret.h"
#include "common/format/file/keystream_file.h"
#include "host/file/keystream_past.h"
#include "host/store/cursor_file.h"

#define READ_AHEAD_MIN 4U
#define READ_AHEAD_SHARE 64U /* of the keystream: the most that a crash wastes */
#define FIRST_WARNING_SHARE 5U /* and again whenever what is left has halved */
#define PIECES_TO_OPEN 4U /* the stream's own, its first and last seals', and one for records */
#define HINT_NEW "audit this log, and start another with a new pair from `quicklog keystream`"

/* Lies in memory for secrets. Pieces from next to file.header.burnt are burnt, and wait in ahead. */
struct supply {
	struct ql_log_keys keys;
	struct ql_keystream_file file;
	char path[PATH_MAX];
	struct ql_sha256 sha256;
	const struct ql_backend *backend;
	ql_warn_fn *warn;
	uint64_t warn_at; /* pieces left */
	bool may_burn; /* once a stream is open, and until the disk fails */

	uint64_t next;
	uint64_t batch_start;
	size_t batch_size; /* of the next one */
	uint64_t unsealed; /* the first piece that still has its "taken" mark */
	struct ql_block *sealed_marks; /* for it and all later burnt ones. They reveal nothing */

	/* A seal names its pieces. Without masks, later ones could sign an old segment anew. */
	struct ql_cursor cursor;
	struct ql_block masks; /* the current segment's chain of them */
	struct ql_block ahead[QL_READ_AHEAD_MAX];
	struct ql_block marks[QL_READ_AHEAD_MAX];
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static bool no_memory(struct ql_error *error)
{
	return ql_fail(error, NULL, "out of memory");
}

static bool is_used_up(const struct supply *supply, struct ql_error *error)
{
	return ql_fail(error, HINT_NEW, "the keystream %s is used up", supply->path);
}

static uint64_t left(struct ql_log_keys *keys)
{
	const struct supply *supply = (struct supply *)keys;
	const struct ql_keystream_header *header = &supply->file.header;

	return header->pieces - header->streams - supply->next;
}

static void report(const struct supply *supply, const struct ql_error *warning)
{
	if (supply->warn)
		supply->warn(warning);
	/* That call may have saved registers, and keys in them, deeper than a signer wipes. */
	ql_secrets_wipe_traces();
}

static void warn_if_low(struct supply *supply)
{
	uint64_t pieces = left(&supply->keys);
	struct ql_error warning;

	if (pieces >= supply->warn_at)
		return;
	supply->warn_at = pieces / 2;
	ql_error_set(&warning, "when it is used up, writes are refused: " HINT_NEW,
		     "the keystream %s is running out: %" PRIu64 " of %" PRIu64 " pieces are left",
		     supply->path, pieces, supply->file.header.pieces);
	report(supply, &warning);
}

/* The hash's state is still what it made last. */
static bool forget_hash(struct supply *supply, struct ql_error *error)
{
	return ql_sha256_of(&supply->sha256, "", 0, (uint8_t[QL_SHA256_BYTES]){ 0 }) ||
	       no_memory(error);
}

static bool mark_each(struct supply *supply, enum ql_mark kind, const struct ql_block *pieces,
		      struct ql_block *marks, size_t count, struct ql_error *error)
{
	for (size_t i = 0; i < count; i++)
		if (!ql_keystream_mark(&supply->sha256, kind, &pieces[i], &marks[i]))
			return no_memory(error);
	return forget_hash(supply, error);
}

/* The header goes first: after a crash no mark can then be mistaken for a piece. */
static bool burn_batch(struct supply *supply, size_t count, struct ql_error *error)
{
	size_t waiting = (size_t)(supply->next - supply->unsealed);
	struct ql_block *marks =
		reallocarray(supply->sealed_marks, waiting + count, sizeof(*marks));

	if (!marks)
		return no_memory(error);
	supply->sealed_marks = marks;
	supply->batch_start = supply->next;
	supply->file.header.burnt += count;
	return ql_keystream_store_header(&supply->file, error) &&
	       ql_keystream_read(&supply->file, supply->next, supply->ahead, count, error) &&
	       mark_each(supply, QL_MARK_SEALED, supply->ahead, marks + waiting, count, error) &&
	       mark_each(supply, QL_MARK_TAKEN, supply->ahead, supply->marks, count, error) &&
	       ql_keystream_overwrite(&supply->file, supply->next, supply->marks, count, error);
}

/* Batches double, so that a short run wastes little and a busy one seldom waits for the disk. */
static bool read_ahead(struct supply *supply, struct ql_error *error)
{
	uint64_t most = least(QL_READ_AHEAD_MAX, supply->file.header.pieces / READ_AHEAD_SHARE);
	size_t count = (size_t)least(supply->batch_size, left(&supply->keys));

	if (!count)
		return is_used_up(supply, error);
	if (2 * supply->batch_size <= most)
		supply->batch_size *= 2;
	supply->may_burn = burn_batch(supply, count, error);
	/* With a "taken" mark, an intruder could pass a sealed piece off as lost in a crash. */
	ql_wipe(supply->marks, count * sizeof(*supply->marks));
	if (!supply->may_burn)
		ql_wipe(supply->ahead, sizeof(supply->ahead));
	ql_secrets_wipe_traces();
	return supply->may_burn;
}

static bool take(struct ql_log_keys *keys, bool starts_segment, uint64_t *number,
		 struct ql_block *piece, struct ql_error *error)
{
	struct supply *supply = (struct supply *)keys;
	struct ql_block *waiting;

	if (!supply->may_burn)
		return ql_fail(error, "check the disk, and start the signer again",
			       "the keystream %s could not be burnt", supply->path);
	if (supply->next == supply->file.header.burnt && !read_ahead(supply, error))
		return false;
	if (starts_segment && !ql_cursor_take(supply->backend, &supply->cursor, &supply->masks))
		return is_used_up(supply, error);
	supply->backend->update(&supply->masks, piece);
	waiting = &supply->ahead[supply->next - supply->batch_start];
	ql_block_xor(piece, waiting);
	ql_wipe(waiting, sizeof(*waiting));
	*number = supply->next++;
	warn_if_low(supply);
	return true;
}

/* A failure costs only the proof of these seals, and the next call tries them again. */
static void sealed(struct ql_log_keys *keys, uint64_t piece)
{
	struct supply *supply = (struct supply *)keys;
	uint64_t end = least(piece, supply->next);
	size_t count = (size_t)(end - supply->unsealed);
	struct ql_error warning;

	/* No segment is open. Its last one's next mask could make that one another seal. */
	if (piece == UINT64_MAX)
		ql_wipe(&supply->masks, sizeof(supply->masks));
	if (end <= supply->unsealed || !supply->may_burn)
		return;
	if (!ql_keystream_overwrite(&supply->file, supply->unsealed, supply->sealed_marks, count,
				    &warning)) {
		report(supply, &warning);
		return;
	}
	memmove(supply->sealed_marks, supply->sealed_marks + count,
		(size_t)(supply->file.header.burnt - end) * sizeof(struct ql_block));
	supply->unsealed = end;
}

static void give_up_spares(struct supply *supply)
{
	size_t count = (size_t)(supply->file.header.burnt - supply->next);
	struct ql_error warning;

	if (count && supply->may_burn &&
	    !(mark_each(supply, QL_MARK_SPARE, &supply->ahead[supply->next - supply->batch_start],
			supply->marks, count, &warning) &&
	      ql_keystream_overwrite(&supply->file, supply->next, supply->marks, count, &warning)))
		report(supply, &warning);
}

static void close_supply(struct ql_log_keys *keys)
{
	struct supply *supply = (struct supply *)keys;

	give_up_spares(supply);
	ql_keystream_file_close(&supply->file);
	ql_sha256_close(&supply->sha256);
	free(supply->sealed_marks);
	ql_log_secret_free(supply, sizeof(*supply));
	ql_secrets_wipe_traces();
}

/* The stream's own piece makes its label, so that no number can be opened twice. */
static bool open_stream(struct supply *supply, struct ql_error *error)
{
	struct ql_keystream_header *header = &supply->file.header;
	uint64_t place = header->pieces - 1 - header->streams;
	struct ql_label *label = &supply->keys.label;
	struct ql_block *piece = supply->ahead;

	if (ql_keystream_unburnt(header) < PIECES_TO_OPEN)
		return is_used_up(supply, error);
	label->stream = header->streams++;
	supply->may_burn =
		ql_random(label->ephemeral + QL_KEYSTREAM_ID_BYTES, QL_KEYSTREAM_SALT_BYTES,
			  error) &&
		ql_keystream_read(&supply->file, place, piece, 1, error) &&
		ql_keystream_store_header(&supply->file, error) &&
		mark_each(supply, QL_MARK_LABEL, piece, supply->marks, 1, error) &&
		(ql_keystream_root(&supply->sha256, header, label, piece) || no_memory(error)) &&
		forget_hash(supply, error) &&
		ql_cursor_seek(supply->backend, piece, 0, &supply->cursor) &&
		ql_keystream_overwrite(&supply->file, place, supply->marks, 1, error);
	ql_wipe(piece, sizeof(*piece));
	ql_secrets_wipe_traces();
	return supply->may_burn;
}

/* Each log would lack the other's seals, and look cut. */
static bool bind_to(struct supply *supply, const char *log, struct ql_error *error)
{
	struct ql_keystream_header *header = &supply->file.header;

	if (header->log[0] && strcmp(header->log, log) != 0)
		return ql_fail(error, "a keystream serves one log: give each log its own",
			       "the keystream %s belongs to the log %s", supply->path, header->log);
	snprintf(header->log, sizeof(header->log), "%s", log);
	return true;
}

static void warn_of_medium(const struct supply *supply)
{
	struct ql_error warning;

	if (ql_medium_of_file(supply->file.fd) != QL_MEDIUM_COPY_ON_WRITE)
		return;
	ql_error_set(&warning, "keep it on a file system that overwrites in place, such as ext4",
		     "%s is on a copy-on-write file system, where root may recover burnt pieces",
		     supply->path);
	report(supply, &warning);
}

static bool prepare(struct supply *supply, const char *path, struct ql_error *error)
{
	supply->backend = ql_cpu_backend();
	if (!supply->backend)
		return ql_fail(error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
	if (!ql_keystream_file_open(&supply->file, path, true, error))
		return false;
	snprintf(supply->path, sizeof(supply->path), "%s", path);
	supply->file.path = supply->path;
	warn_of_medium(supply);
	supply->next = supply->unsealed = supply->file.header.burnt;
	supply->warn_at = supply->file.header.pieces / FIRST_WARNING_SHARE;
	return ql_keystream_file_is(&supply->file, QL_COPY_HOST, error) &&
	       ql_sha256_open(&supply->sha256, error);
}

struct ql_log_keys *ql_keystream_open(const char *path, const char *log, const char *log_path,
				      uint32_t ratchet, ql_warn_fn *warn, struct ql_error *error)
{
	struct supply *supply = ql_log_secret_new(sizeof(*supply), error);

	if (!supply)
		return NULL;
	supply->keys = (struct ql_log_keys){
		.ratchet = ratchet,
		.take = take,
		.left = left,
		.sealed = sealed,
		.close = close_supply,
	};
	supply->file.fd = -1;
	supply->warn = warn;
	supply->batch_size = READ_AHEAD_MIN;
	if (prepare(supply, path, error) && bind_to(supply, log, error) &&
	    ql_keystream_is_current(&supply->file, log_path, error) && open_stream(supply, error))
		return &supply->keys;
	close_supply(&supply->keys);
	return NULL;
}
