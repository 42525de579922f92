// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The back end for a CPU without AES, and for contexts that may not touch vector registers. */
#include "bitslice.h"
#include "secret.h"
#include "xmac.h"

struct pending {
	struct ql_block blocks[QL_BITSLICE_BLOCKS];
	size_t count;
	struct ql_block key;
	struct ql_block sum;
};

static void flush(struct pending *pending)
{
	ql_bitslice_encrypt(pending->blocks);
	for (size_t i = 0; i < pending->count; i++)
		ql_block_xor(&pending->sum, &pending->blocks[i]);
	pending->count = 0;
}

static void add_block(struct pending *pending, size_t counter, const uint8_t *piece, size_t length)
{
	struct ql_block *block;

	if (pending->count == QL_BITSLICE_BLOCKS)
		flush(pending);
	block = &pending->blocks[pending->count++];
	*block = pending->key;
	block->bytes[0] ^= (uint8_t)counter;
	block->bytes[1] ^= (uint8_t)(counter >> 8);
	for (size_t i = 0; i < length; i++)
		block->bytes[2 + i] ^= piece[i];
}

static void mac(const struct ql_block *key, int type, const uint8_t *text, size_t length,
		struct ql_block *tag)
{
	struct pending pending = { .key = *key, .sum = *key };
	size_t counter = 1;

	if (type >= 0) {
		const uint8_t header[2] = { (uint8_t)type, (uint8_t)(type >> 8) };

		add_block(&pending, counter++, header, sizeof(header));
	}
	for (; length > QL_PIECE_BYTES; length -= QL_PIECE_BYTES, text += QL_PIECE_BYTES)
		add_block(&pending, counter++, text, QL_PIECE_BYTES);
	if (length)
		add_block(&pending, counter + QL_PIECE_BYTES - length, text, length);
	flush(&pending);
	*tag = pending.sum;
	ql_wipe(&pending, sizeof(pending));
}

static void update(struct ql_block *state, struct ql_block *key)
{
	struct ql_block blocks[QL_BITSLICE_BLOCKS] = { *state, *state };

	blocks[1].bytes[0] ^= 1;
	ql_bitslice_encrypt(blocks);
	ql_block_xor(&blocks[1], state);
	ql_block_xor(state, &blocks[0]);
	*key = blocks[1];
	ql_wipe(blocks, sizeof(blocks));
}

static void sign(struct ql_block *state, const struct ql_record *record, struct ql_block *sum,
		 struct ql_block *tag)
{
	struct ql_block key_then_tag;

	update(state, &key_then_tag);
	mac(&key_then_tag, record->type, record->text, record->length, &key_then_tag);
	ql_block_xor(sum, &key_then_tag);
	if (tag)
		*tag = key_then_tag;
	ql_wipe(&key_then_tag, sizeof(key_then_tag));
}

static void sign_runs(const struct ql_run *runs, size_t count)
{
	for (const struct ql_run *run = runs; run < runs + count; run++) {
		for (size_t i = 0; i < run->count; i++)
			sign(run->state, &run->records[i], run->sum,
			     run->tags ? &run->tags[i] : NULL);
	}
}

static bool has_control_byte(const uint8_t *text, size_t length)
{
	while (length && text[length - 1] >= ' ')
		length--;
	return length != 0;
}

/* The kernel builds this file without vector instructions. */
static void wipe_no_registers(void)
{
}

const struct ql_backend ql_backend_portable = {
	.name = "portable",
	.update = update,
	.mac = mac,
	.sign = sign,
	.sign_runs = sign_runs,
	.has_control_byte = has_control_byte,
	.wipe_registers = wipe_no_registers,
};
