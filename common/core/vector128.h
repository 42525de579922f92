/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * XMAC and the key chain on 128-bit vectors, for any instruction set. The file
 * that includes this one first defines the type vec, VECTOR_CODE, and:
 *
 *   vec_load(p), vec_store(p, x)  unaligned
 *   vec_from_word(w)              w in bytes 0 to 3, then zeros
 *   vec_shuffle(x, order)         a byte with its top bit set selects zero
 *   vec_with_counter(x, n)        LE16(n) in place of bytes 0 and 1
 *   vec_min(x, y), vec_any_below_space(x)
 *   vec_round(x, n)               AES round n, from 1 to 9
 *   vec_last_round(x, addend)     round 10, with addend in place of its key
 */
#ifndef QL_CORE_VECTOR128_H
#define QL_CORE_VECTOR128_H

#include "vector.h"
#include "xmac.h"

/* A block's two counter bytes come before its piece. */
#define COUNTER_BYTES (QL_BLOCK_BYTES - QL_PIECE_BYTES)
#define LANES 4

/* Round by round across the blocks, so that the AES unit's pipeline stays full. */
VECTOR_INLINE void first_rounds(vec *blocks, int count)
{
	UNROLLED
	for (int round = 1; round < AES_ROUNDS; round++) {
		UNROLLED
		for (int i = 0; i < count; i++)
			blocks[i] = vec_round(blocks[i], round);
	}
}

/*
 * The last round's XOR does the summing for free. The last round key is left
 * out, and cancels in pairs: add_last_round_key() settles an odd one.
 */
VECTOR_INLINE vec absorb(vec sum, vec key, vec *blocks, int count)
{
	UNROLLED
	for (int i = 0; i < count; i++)
		blocks[i] ^= key;
	first_rounds(blocks, count);
	UNROLLED
	for (int i = 0; i < count; i++)
		sum = vec_last_round(blocks[i], sum);
	return sum;
}

VECTOR_INLINE vec add_last_round_key(vec sum, size_t block_count)
{
	/* Round key 0 is zero. */
	return sum ^ vec_load(&round_keys[(block_count & 1) * AES_ROUNDS]);
}

VECTOR_INLINE vec next_key(vec *state)
{
	vec feed_forward = *state ^ vec_load(&round_keys[AES_ROUNDS]);
	vec blocks[2] = { *state, *state ^ vec_from_word(1) };

	first_rounds(blocks, 2);
	*state = vec_last_round(blocks[0], feed_forward);
	return vec_last_round(blocks[1], feed_forward);
}

VECTOR_INLINE vec shifted(const uint8_t *from, int places)
{
	return vec_shuffle(vec_load(from), vec_load(shift_window + SHIFT_NONE + places));
}

/* Each kind of block is loaded from the side on which the message has bytes to spare. */
VECTOR_INLINE vec header_block(int type)
{
	return vec_from_word(1U | (uint32_t)type << 16);
}

VECTOR_INLINE vec first_block(const uint8_t *text, size_t counter)
{
	return vec_with_counter(shifted(text, -COUNTER_BYTES), counter);
}

VECTOR_INLINE vec middle_block(const uint8_t *piece, size_t counter)
{
	return vec_with_counter(vec_load(piece - COUNTER_BYTES), counter);
}

VECTOR_INLINE vec last_block(const uint8_t *end, size_t counter, size_t padding)
{
	return vec_with_counter(shifted(end - QL_BLOCK_BYTES, (int)padding), counter + padding);
}

VECTOR_INLINE vec absorb_middle(vec sum, vec key, const uint8_t *piece, size_t counter, int count)
{
	vec blocks[LANES];

	UNROLLED
	for (int i = 0; i < count; i++)
		blocks[i] = middle_block(piece + i * QL_PIECE_BYTES, counter + i);
	return absorb(sum, key, blocks, count);
}

/* For a text too short for one vector load. It is not secret, so neither is the copy. */
VECTOR_INLINE vec short_mac(vec key, int type, const uint8_t *text, size_t length)
{
	uint8_t padded[COUNTER_BYTES + 2 * QL_PIECE_BYTES] = { 0 };
	size_t counter = 0;
	vec sum = key;
	vec block;

	for (size_t i = 0; i < length; i++)
		padded[COUNTER_BYTES + i] = text[i];
	if (type >= 0) {
		block = header_block(type);
		sum = absorb(sum, key, &block, 1);
		counter++;
	}
	for (size_t at = 0; at < length; at += QL_PIECE_BYTES) {
		size_t padding = at + QL_PIECE_BYTES > length ? at + QL_PIECE_BYTES - length : 0;

		counter++;
		block = middle_block(padded + COUNTER_BYTES + at, counter + padding);
		sum = absorb(sum, key, &block, 1);
	}
	return add_last_round_key(sum, counter);
}

VECTOR_INLINE vec mac128(vec key, int type, const uint8_t *text, size_t length)
{
	uint32_t pieces = ((uint32_t)length + QL_PIECE_BYTES - 1) / QL_PIECE_BYTES;
	size_t counter = type >= 0 ? 2 : 1;
	size_t last = counter + pieces - 1;
	const uint8_t *piece;
	vec ends[3];
	vec sum;

	if (length < QL_BLOCK_BYTES)
		return short_mac(key, type, text, length);

	ends[0] = first_block(text, counter++);
	ends[1] = last_block(text + length, last, pieces * QL_PIECE_BYTES - length);
	ends[2] = header_block(type);
	sum = add_last_round_key(key, last);
	sum = type >= 0 ? absorb(sum, key, ends, 3) : absorb(sum, key, ends, 2);

	piece = text + QL_PIECE_BYTES;
	for (; counter + LANES <= last; counter += LANES, piece += LANES * QL_PIECE_BYTES)
		sum = absorb_middle(sum, key, piece, counter, LANES);
	if (last - counter == 3)
		return absorb_middle(sum, key, piece, counter, 3);
	if (last - counter == 2)
		return absorb_middle(sum, key, piece, counter, 2);
	if (last - counter == 1)
		return absorb_middle(sum, key, piece, counter, 1);
	return sum;
}

VECTOR_INLINE void emit_tag(vec value, struct ql_block *sum, struct ql_block *tag)
{
	vec_store(sum, vec_load(sum) ^ value);
	if (tag)
		vec_store(tag, value);
}

VECTOR_ENTRY void update128(struct ql_block *state, struct ql_block *key)
{
	vec chain = vec_load(state);

	vec_store(key, next_key(&chain));
	vec_store(state, chain);
}

VECTOR_ENTRY void store_mac128(const struct ql_block *key, int type, const uint8_t *text,
			       size_t length, struct ql_block *tag)
{
	vec_store(tag, mac128(vec_load(key), type, text, length));
}

VECTOR_ENTRY void sign128(struct ql_block *state, const struct ql_record *record,
			  struct ql_block *sum, struct ql_block *tag)
{
	vec chain = vec_load(state);
	vec key = next_key(&chain);

	vec_store(state, chain);
	emit_tag(mac128(key, record->type, record->text, record->length), sum, tag);
}

VECTOR_INLINE void sign_run128(const struct ql_run *run)
{
	vec chain = vec_load(run->state);
	vec upcoming;

	if (!run->count)
		return;
	upcoming = next_key(&chain);
	for (size_t i = 0; i < run->count; i++) {
		const struct ql_record *record = &run->records[i];
		vec key = upcoming;

		/* One record ahead: the update's latency hides behind this record's blocks. */
		if (i + 1 < run->count)
			upcoming = next_key(&chain);
		emit_tag(mac128(key, record->type, record->text, record->length), run->sum,
			 run->tags ? &run->tags[i] : NULL);
	}
	vec_store(run->state, chain);
}

VECTOR_ENTRY void sign_runs128(const struct ql_run *runs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sign_run128(&runs[i]);
}

VECTOR_ENTRY bool has_control_byte128(const uint8_t *text, size_t length)
{
	const size_t step = QL_BLOCK_BYTES;
	const uint8_t *last;
	vec least;

	if (length < step) {
		while (length && text[length - 1] >= ' ')
			length--;
		return length != 0;
	}
	last = text + length - step;
	least = vec_load(last);
	for (; length > 4 * step; length -= 4 * step, text += 4 * step) {
		UNROLLED
		for (size_t i = 0; i < 4; i++)
			least = vec_min(least, vec_load(text + i * step));
	}
	for (; text < last; text += step)
		least = vec_min(least, vec_load(text));
	return vec_any_below_space(least);
}

#endif
