// SPDX-License-Identifier: MIT
#include "verifier/public/prover.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"
#include "common/format/public/merkle.h"

#define RECORD_FIELDS_MAX (128 + 2 * QL_MERKLE_DEPTH * QL_HASH_BYTES)

/* Some of a batch's records. */
struct excerpt {
	uint32_t first, count;
	size_t start, end; /* in its text */
};

static struct ql_site site_of(const struct ql_public_batch *batch)
{
	return ql_site_at(batch->identity->log, batch->seal->link.stream,
			  batch->seal->link.segment);
}

static size_t length_at(const struct ql_public_batch *batch, size_t at)
{
	return ql_record_length(batch->text + at, batch->seal->bytes - at);
}

/* Only those that the proof does not have yet. With logcrypt the last is the seal's own. */
static char *put_key_entries(char *out, struct ql_line_prover *prover, const struct ql_trail *trail)
{
	size_t i = 0;

	while (i < trail->count && i < prover->trail.count &&
	       !memcmp(trail->links[i].signature, prover->trail.links[i].signature,
		       QL_SIGNATURE_BYTES))
		i++;
	for (; i < trail->count; i++) {
		out = ql_put_string(ql_put_link(out, &trail->links[i]), "\n");
		prover->trail.links[i] = trail->links[i];
	}
	prover->trail.count = trail->count;
	return out;
}

/* A block verifies only as a whole, so the proof has what stands for each of its records. */
static char *put_digests(char *out, const struct ql_public_batch *batch)
{
	const struct ql_public_seal *seal = batch->seal;
	const struct ql_site site = site_of(batch);
	struct ql_hash digest;
	size_t at = 0;

	out = ql_put_hex_field(out, " salt=", &seal->salt, sizeof(seal->salt));
	out = ql_put_string(out, " digests=");
	for (uint32_t slot = 0; slot < seal->records; slot++, at += length_at(batch, at)) {
		ql_bafi_digest(&site, slot, &seal->salt, batch->text + at, length_at(batch, at),
			       &digest);
		out = ql_put_hex(out, digest.bytes, sizeof(digest));
	}
	return out;
}

static char *put_batch(char *out, const struct ql_public_batch *batch)
{
	struct ql_hash details;

	ql_details_hash(batch->identity->log, batch->seal, &details);
	out = ql_put_statement(ql_put_string(out, "batch"), batch->seal);
	out = ql_put_hex_field(out, " details=", &details, sizeof(details));
	if (batch->identity->scheme != QL_LOGCRYPT)
		out = ql_put_signature(out, batch->seal);
	if (batch->identity->scheme == QL_BAFI)
		out = put_digests(out, batch);
	return ql_put_string(out, "\n");
}

/* NULL if there is no memory. */
static struct ql_merkle_path *paths_to(const struct ql_public_batch *batch,
				       const struct excerpt *excerpt)
{
	struct ql_merkle_path *paths = calloc(excerpt->count + 1, sizeof(*paths));
	const struct ql_site site = site_of(batch);
	struct ql_merkle tree;
	struct ql_hash root;

	if (!paths || !excerpt->count || batch->identity->scheme == QL_BAFI)
		return paths;
	for (uint32_t i = 0; i < excerpt->count; i++)
		paths[i].index = excerpt->first + i;
	ql_merkle_start(&tree, &site, &batch->seal->salt);
	tree.paths = paths;
	tree.path_count = excerpt->count;
	ql_merkle_add_all(&tree, batch->text, batch->seal->bytes);
	ql_merkle_finish(&tree, &root);
	return paths;
}

static char *put_records(char *out, const struct ql_public_batch *batch,
			 const struct excerpt *excerpt, const struct ql_merkle_path *paths)
{
	size_t at = excerpt->start;

	for (uint32_t i = 0; i < excerpt->count; i++, at += length_at(batch, at)) {
		out = ql_put_number_field(out, "record index=", excerpt->first + i);
		if (batch->identity->scheme != QL_BAFI) {
			out = ql_put_hex_field(out, " salt=", &paths[i].salt,
					       sizeof(paths[i].salt));
			out = ql_put_hex_field(out, " path=", paths[i].siblings,
					       paths[i].count * QL_HASH_BYTES);
		}
		out = ql_put_hex_field(out, " text=", batch->text + at, length_at(batch, at));
		out = ql_put_string(out, "\n");
	}
	return out;
}

static enum ql_proving add(struct ql_line_prover *prover, const struct ql_public_batch *batch,
			   const struct excerpt *excerpt)
{
	const bool is_bafi = batch->identity->scheme == QL_BAFI;
	const size_t room =
		(size_t)QL_TRAIL_TEXT_MAX + 2 * sizeof(struct ql_hash) * QL_BLOCK_SIZE_MAX +
		(size_t)excerpt->count * RECORD_FIELDS_MAX + 2 * (excerpt->end - excerpt->start);
	struct ql_merkle_path *paths;
	char *text, *out;

	if ((!is_bafi && !batch->trail->count) ||
	    (prover->size && !ql_seal_follows(batch->identity, &prover->seal, batch->seal)))
		return QL_PROOF_BROKEN;
	text = realloc(prover->text, prover->size + room);
	prover->text = text ? text : prover->text;
	paths = text ? paths_to(batch, excerpt) : NULL;
	if (!paths)
		return QL_PROOF_TOO_LONG;
	out = prover->size ? text + prover->size : ql_put_string(text, QL_PROOF_OPENING "1\n");
	out = put_batch(put_key_entries(out, prover, batch->trail), batch);
	prover->size = (size_t)(put_records(out, batch, excerpt, paths) - text);
	free(paths);
	prover->seal = *batch->seal;
	prover->records += excerpt->count;
	prover->shows_digests |= is_bafi && excerpt->count < batch->seal->records;
	text[strlen(QL_PROOF_OPENING)] =
		(char)('0' + ql_proof_version(batch->identity, prover->records));
	if (prover->size >= QL_PROOF_BYTES_MAX)
		return QL_PROOF_TOO_LONG;
	return prover->line > prover->last_line ? QL_PROVED : QL_PROVING;
}

/* A line goes on only behind a piece of the longest size. */
static bool ends_line(const uint8_t *record, size_t length)
{
	return length < QL_PUBLIC_RECORD_MAX || record[length - 1] == '\n';
}

/* Moves the prover's line on, over the records that it picks. */
static struct excerpt pick(struct ql_line_prover *prover, const struct ql_public_batch *batch)
{
	struct excerpt excerpt = { 0 };
	uint64_t line = batch->line;

	for (; excerpt.first < batch->seal->records && line < prover->line; excerpt.first++) {
		excerpt.start += length_at(batch, excerpt.start);
		line += batch->text[excerpt.start - 1] == '\n';
	}
	excerpt.end = excerpt.start;
	for (;
	     excerpt.end < batch->seal->bytes && line == prover->line && line <= prover->last_line;
	     excerpt.count++) {
		const size_t length = length_at(batch, excerpt.end);

		prover->line = line += ends_line(batch->text + excerpt.end, length);
		excerpt.end += length;
	}
	return excerpt;
}

static bool is_in_file(const struct ql_line_prover *prover, const struct ql_public_batch *batch)
{
	struct stat status;

	return !stat(batch->path, &status) && ql_is_same_file(&status, &prover->file);
}

/* Empty batches go in too, to show that nothing lies between the lines. */
bool ql_prover_takes(void *context, const struct ql_public_batch *batch)
{
	struct ql_line_prover *prover = context;
	struct excerpt excerpt = { 0 };

	if (batch->seal->records && batch->line <= prover->line &&
	    prover->line - batch->line < batch->seal->records && is_in_file(prover, batch))
		excerpt = pick(prover, batch);
	if (prover->size && excerpt.first)
		prover->state = QL_PROOF_BROKEN;
	else if (excerpt.count || (prover->size && !batch->seal->records))
		prover->state = add(prover, batch, &excerpt);
	return prover->state == QL_PROVING;
}
