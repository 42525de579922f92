// SPDX-License-Identifier: MIT
#include "verifier/audit/scheme.h"

#include <string.h>

#include "common/base/array.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/core/text.h"
#include "common/core/xmac.h"
#include "verifier/result/ledger.h"

#define TAGS_AT_ONCE 256
#define SIDE_BY_SIDE 2 /* segments that keep the AES unit full */
#define TRAILER_OPENING " qtag="
#define TAG_DIGITS (2 * QL_TRAILER_TAG_BYTES)
#define KEY_TABLE_BYTES (QL_SEGMENT_MAX * sizeof(struct ql_block))

void ql_check_start(struct ql_check *check, const struct ql_backend *backend,
		    const struct ql_block *leaf, const struct ql_claim *claim)
{
	*check = (struct ql_check){ .backend = backend, .claim = claim, .chain = *leaf };
}

/* The trailer that comes next, up to its tag. */
struct expected_trailer {
	char text[QL_TRAILER_MAX];
	size_t index_at;
	size_t length;
	uint32_t index;
};

static void expect_index(struct expected_trailer *trailer, uint32_t index)
{
	char *end = ql_put_number(trailer->text + trailer->index_at, index);

	*end++ = '.';
	trailer->length = (size_t)(end - trailer->text);
	trailer->index = index;
}

static void expect_next(struct expected_trailer *trailer, uint32_t step)
{
	char *last_digit = &trailer->text[trailer->length - 2];

	if ((uint32_t)('9' - *last_digit) < step) {
		expect_index(trailer, trailer->index + step);
	} else {
		*last_digit = (char)(*last_digit + (int)step);
		trailer->index += step;
	}
}

static inline uint64_t word_at(const void *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

/* In overlapping words, of which the shortest trailer holds one: a call of memcmp() costs more. */
static inline bool is_expected(const struct expected_trailer *trailer, const uint8_t *text)
{
	size_t last = trailer->length - sizeof(uint64_t);
	uint64_t difference = word_at(text + last) ^ word_at(trailer->text + last);

	for (size_t at = 0; at < last; at += sizeof(uint64_t))
		difference |= word_at(text + at) ^ word_at(trailer->text + at);
	return !difference;
}

static inline uint64_t hex_difference(const uint8_t *digits, const uint8_t *tag)
{
	return (word_at(digits) ^ ql_hex_word(tag)) | (word_at(digits + 8) ^ ql_hex_word(tag + 4));
}

/* The next records of one check, without their trailers, and room for their tags. */
struct piece {
	struct ql_check *check;
	const struct ql_record *records;
	size_t count;
	struct ql_record parts[TAGS_AT_ONCE];
	struct ql_block tags[TAGS_AT_ONCE];
};

/* Where in the piece the first group ends. */
static size_t first_group_end(const struct piece *piece)
{
	uint32_t step = piece->check->claim->seal.tags;

	return step - 1 - piece->check->records % step;
}

/* False unless each record that ends a group has the trailer for its place, whatever its tag. */
static bool cut_trailers(struct piece *piece)
{
	const struct ql_seal *seal = &piece->check->claim->seal;
	size_t first = first_group_end(piece);
	struct expected_trailer trailer;
	char *end = ql_put_number(ql_put_string(trailer.text, TRAILER_OPENING), seal->segment);

	*end++ = '.';
	trailer.index_at = (size_t)(end - trailer.text);
	expect_index(&trailer, piece->check->records + (uint32_t)first + 1);
	memcpy(piece->parts, piece->records, piece->count * sizeof(*piece->parts));
	for (size_t i = first; i < piece->count;
	     i += seal->tags, expect_next(&trailer, seal->tags)) {
		struct ql_record *part = &piece->parts[i];

		if (part->length < trailer.length + TAG_DIGITS)
			return false;
		part->length -= (uint32_t)trailer.length + TAG_DIGITS;
		if (!is_expected(&trailer, part->text + part->length))
			return false;
	}
	return true;
}

static bool are_tags_right(struct piece *piece)
{
	struct ql_check *check = piece->check;
	uint32_t step = check->claim->seal.tags;
	uint64_t group = check->group, difference = 0, tag;
	size_t i = 0;

	for (size_t last = first_group_end(piece); i < piece->count; last += step) {
		for (size_t end = QL_MIN(last + 1, piece->count); i < end; i++) {
			memcpy(&tag, &piece->tags[i], sizeof(tag));
			group ^= tag;
		}
		if (last >= piece->count)
			break;
		difference |= hex_difference(piece->records[last].text +
						     piece->records[last].length - TAG_DIGITS,
					     (const uint8_t *)&group);
		group = 0;
	}
	check->group = group;
	return !difference;
}

/* Takes as many of the run's records as a piece holds, and makes them a run without trailers. */
static bool start_piece(struct piece *piece, struct ql_check *check, struct ql_run *rest,
			struct ql_run *run)
{
	piece->check = check;
	piece->records = rest->records;
	piece->count = QL_MIN(rest->count, TAGS_AT_ONCE);
	rest->records += piece->count;
	rest->count -= piece->count;
	*run = (struct ql_run){ &check->chain, &check->sum, piece->parts, piece->count,
				piece->tags };
	check->failed = !cut_trailers(piece);
	return !check->failed;
}

/* Uses up the runs of those checks whose streams have trailers. */
static void add_tagged_runs(struct ql_check *checks, struct ql_run *rests, size_t count)
{
	struct piece pieces[SIDE_BY_SIDE];
	struct ql_run runs[SIDE_BY_SIDE];
	size_t used, tags_used = 0;

	do {
		bool is_signed;

		used = 0;
		for (size_t i = 0; i < count && used < SIDE_BY_SIDE; i++)
			if (checks[i].claim->seal.tags && rests[i].count && !checks[i].failed)
				used += start_piece(&pieces[used], &checks[i], &rests[i],
						    &runs[used]);
		is_signed = used && ql_sign_runs(checks->backend, runs, used);
		for (struct piece *piece = pieces; piece < pieces + used; piece++) {
			piece->check->failed = !is_signed || !are_tags_right(piece);
			piece->check->records += (uint32_t)piece->count;
			tags_used = QL_MAX(tags_used, piece->count);
		}
	} while (used);
	for (size_t i = 0; i < SIDE_BY_SIDE; i++)
		ql_wipe(pieces[i].tags, tags_used * sizeof(*pieces[i].tags));
}

/* Adds a run of records to each check, all side by side. The runs are used up. */
static void add_runs(struct ql_check *checks, struct ql_run *runs, size_t count)
{
	bool is_signed;

	add_tagged_runs(checks, runs, count);
	for (size_t i = 0; i < count; i++)
		if (checks[i].failed)
			runs[i].count = 0;
	is_signed = ql_sign_runs(checks->backend, runs, count);
	for (size_t i = 0; i < count; i++) {
		checks[i].records += (uint32_t)runs[i].count;
		checks[i].failed |= !is_signed;
	}
}

void ql_check_add(struct ql_check *check, const struct ql_record *records, size_t count)
{
	add_runs(check, &(struct ql_run){ &check->chain, &check->sum, records, count, NULL }, 1);
}

enum ql_outcome ql_check_finish(struct ql_check *check)
{
	const struct ql_claim *claim = check->claim;
	bool sound = !check->failed && check->records == claim->seal.records &&
		     ql_equal(&check->sum, &claim->seal.sum, sizeof(check->sum));
	struct ql_block key, mac;
	bool genuine;

	for (uint32_t used = check->records; used <= claim->seal.records; used++, check->work++)
		check->backend->update(&check->chain, &key);
	genuine = ql_tag(check->backend, &key, QL_SEAL_TYPE, claim->text.text,
			 claim->text.length - QL_SEAL_MAC_FIELD_BYTES, &mac) &&
		  ql_equal(&mac, &claim->seal.mac, sizeof(mac));
	ql_wipe(&key, sizeof(key));
	ql_wipe(&mac, sizeof(mac));
	ql_wipe(&check->chain, sizeof(check->chain));
	ql_wipe(&check->sum, sizeof(check->sum));
	ql_wipe(&check->group, sizeof(check->group));
	if (!genuine)
		return QL_SEAL_FORGED;
	return sound ? QL_SEGMENT_SOUND : QL_SEGMENT_UNSOUND;
}

struct ql_stream *ql_authenticate(struct ql_keyring *keyring, const struct ql_claim *claim,
				  enum ql_refusal *refusal)
{
	struct ql_stream *stream = ql_keyring_open(keyring, &claim->seal.label, refusal);
	struct ql_block leaf;
	struct ql_check check;
	int64_t work;

	if (!stream)
		return NULL;
	work = ql_stream_leaf(keyring->backend, stream, &stream->cursor, claim->seal.segment,
			      &leaf);
	ql_check_start(&check, keyring->backend, &leaf, claim);
	ql_wipe(&leaf, sizeof(leaf));
	if (ql_check_finish(&check) != QL_SEAL_FORGED)
		return stream;
	ql_keyring_charge(keyring, work + check.work);
	return NULL;
}

void ql_prover_add(struct ql_prover *prover, struct ql_keyring *keyring, struct ql_claim *claim,
		   const struct ql_record *records)
{
	struct ql_stream *stream = ql_keyring_find(keyring, &claim->seal.label);
	size_t lane = prover->count;
	struct ql_check *check = &prover->checks[lane];
	struct ql_block leaf;

	if (!stream)
		return;
	if (stream != prover->stream)
		prover->cursor.next = 0;
	prover->stream = stream;
	ql_stream_leaf(keyring->backend, stream, &prover->cursor, claim->seal.segment, &leaf);
	ql_check_start(check, keyring->backend, &leaf, claim);
	ql_wipe(&leaf, sizeof(leaf));
	prover->claims[lane] = claim;
	prover->streams[lane] = stream;
	prover->runs[lane] =
		(struct ql_run){ &check->chain, &check->sum, records, claim->seal.records, NULL };
	if (++prover->count == QL_LANES)
		ql_prover_flush(prover);
}

void ql_prover_flush(struct ql_prover *prover)
{
	if (prover->count)
		add_runs(prover->checks, prover->runs, prover->count);
	for (size_t lane = 0; lane < prover->count; lane++) {
		if (ql_check_finish(&prover->checks[lane]) == QL_SEGMENT_SOUND)
			prover->claims[lane]->proven_in = prover->streams[lane];
	}
	prover->count = 0;
}

bool ql_trailer_parse(const struct ql_record *record, struct ql_trailer *trailer)
{
	size_t reach = QL_MIN(record->length, QL_TRAILER_MAX);
	const char *text = (const char *)record->text, *end = text + record->length;
	const char *start = memrchr(end - reach, ' ', reach);
	struct ql_scanner scanner = { start, end };
	uint64_t index;

	if (!start || !ql_scan_string(&scanner, TRAILER_OPENING) ||
	    !ql_scan_number(&scanner, QL_TREE_LEAVES - 1, &trailer->segment) ||
	    !ql_scan_string(&scanner, ".") || !ql_scan_number(&scanner, QL_SEGMENT_MAX, &index) ||
	    !index || !ql_scan_string(&scanner, ".") ||
	    !ql_scan_hex(&scanner, trailer->tag, sizeof(trailer->tag)) || scanner.at != end)
		return false;
	trailer->index = (uint32_t)index;
	trailer->signed_part = *record;
	trailer->signed_part.length = (uint32_t)(start - text);
	return true;
}

static bool reach_key(struct ql_key_table *table, struct ql_keyring *keyring,
		      const struct ql_stream *stream, uint64_t segment, uint32_t index)
{
	int64_t work = 0;

	if (!table->keys) {
		table->keys = calloc(1, KEY_TABLE_BYTES);
		if (!table->keys) {
			ql_ledger_no_memory(keyring->result);
			return false;
		}
		ql_secrets_lock(table->keys, KEY_TABLE_BYTES);
	}
	if (table->stream != stream || table->segment != segment) {
		if (table->stream != stream)
			table->cursor.next = 0;
		work = ql_stream_leaf(keyring->backend, stream, &table->cursor, segment,
				      &table->chain);
		table->stream = stream;
		table->segment = segment;
		table->count = 0;
	}
	for (; table->count < index; work++)
		keyring->backend->update(&table->chain, &table->keys[table->count++]);
	ql_keyring_charge(keyring, work);
	return true;
}

void ql_group_check_start(struct ql_group_check *check, struct ql_key_table *table,
			  struct ql_keyring *keyring, const struct ql_stream *stream,
			  uint64_t segment, uint32_t last, uint32_t count, uint32_t tags)
{
	bool has_keys =
		!keyring->result->stopped_early && reach_key(table, keyring, stream, segment, last);

	*check = (struct ql_group_check){ .backend = keyring->backend,
					  .keys = table->keys,
					  .index = last - count,
					  .last = last,
					  .tags = tags,
					  .failed = !has_keys };
}

void ql_group_check_add(struct ql_group_check *check, const struct ql_record *record)
{
	struct ql_trailer trailer = { .signed_part = *record };
	const struct ql_record *part = &trailer.signed_part;
	struct ql_block tag;

	check->failed = check->failed || check->index++ == check->last ||
			(check->index % check->tags == 0 && !ql_trailer_parse(record, &trailer)) ||
			!ql_tag(check->backend, &check->keys[check->index - 1], part->type,
				part->text, part->length, &tag);
	if (!check->failed)
		ql_block_xor(&check->sum, &tag);
	ql_wipe(&tag, sizeof(tag));
}

bool ql_group_check_finish(struct ql_group_check *check, const uint8_t *tag)
{
	bool right = !check->failed && check->index == check->last &&
		     ql_equal(&check->sum, tag, QL_TRAILER_TAG_BYTES);

	ql_wipe(&check->sum, sizeof(check->sum));
	return right;
}

void ql_key_table_free(struct ql_key_table *table)
{
	if (table->keys)
		ql_wipe(table->keys, KEY_TABLE_BYTES);
	free(table->keys);
	ql_wipe(table, sizeof(*table));
}
