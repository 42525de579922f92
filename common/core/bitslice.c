// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Four blocks are held in eight 64-bit planes. Plane b has bit b of every byte,
 * at position 16 * row + 4 * column + block.
 */
#include "bitslice.h"

#include "secret.h"

#define PLANES 8
#define ROUNDS 10

/* Round keys 1 to 10 of the all-zero key, as planes. Round key 0 is zero. */
static const uint64_t round_keys[ROUNDS][PLANES] = {
	{ 0xffffffffffff0000, 0xffffffffffffffff, 0x0000000000000000, 0x0000000000000000,
	  0x0000000000000000, 0xffffffffffffffff, 0xffffffffffffffff, 0x0000000000000000 },
	{ 0x0f0ff0f0f0f0ffff, 0xf0f0f0f0f0f00f0f, 0x0000000000000000, 0xffffffffffffffff,
	  0x0000ffffffffffff, 0xf0f0f0f0f0f0f0f0, 0x0f0ff0f0f0f0f0f0, 0xffffffffffffffff },
	{ 0xff000ff0f00ff0f0, 0x0ff00ff0f00fff00, 0x0000ffffffff0000, 0xf0f0f0f0f0f0f0f0,
	  0xffff0f0f0f0f0f0f, 0x0ff0f00f0ff00ff0, 0x00ff0ff00ff00ff0, 0xf0f0f0f00f0f0f0f },
	{ 0xf0ff00f0f0000ff0, 0xff0fff0f0ffff0ff, 0x0000f0f00f0fffff, 0xf00ff00f0ff0f00f,
	  0x0f0f00ffff00ff00, 0xff0ff00000f0ff0f, 0x000fff0f00f0ff0f, 0x0ff0f00fff0000ff },
	{ 0x0ff0000ff000ff0f, 0x0f00f0ffff0ff00f, 0x00000ff000ff0f0f, 0x0fff0fffff0f0fff,
	  0xff00fff00f00f0ff, 0x0f000fff000ff0ff, 0x00000f00fff0f0ff, 0xff0ff0000f00fff0 },
	{ 0xff0fffff0fff0f00, 0xff00f00f0f00f000, 0xffff00f0fff000ff, 0x00f0ff0f0f00ff0f,
	  0x0f00f0f0ff000ff0, 0xff0000f0fffff00f, 0x000000ff0f0ff00f, 0xf0fff000ff000f0f },
	{ 0xf0ff0f0fff0f00ff, 0xf0ff0fffff00f000, 0x0f0f000f0f0ffff0, 0xfff00f00ff000f00,
	  0xff00f00ff0ff00f0, 0x0f00fff00f0f0fff, 0x0000fff000fff000, 0xf00ff0000f00ff00 },
	{ 0xf00f00fff0fffff0, 0xf00fff0f0f000fff, 0xff000000ff000f0f, 0xf0f0ff00f0ff00ff,
	  0xf0fff000f00ffff0, 0x00fff0f000ff00f0, 0x0000f0f0000ff000, 0xf000f00000ff0f00 },
	{ 0xf000fff00ff00f0f, 0x0fff0f00ff0000f0, 0x0f000000f0ffff00, 0x0ff0f0ff0ff0fff0,
	  0x0ff00fff0fff0f0f, 0x000f0ff0fff0000f, 0xfffff00ffffff000, 0x0fff0fff000f00ff },
	{ 0x0fff0f0fff0fff00, 0xff0f00fff0fffff0, 0xff000000f00ff0ff, 0xff0ff00fff0ff0f0,
	  0x00f0ff0f00f000ff, 0x000000f00f0fffff, 0x0f0f0fff0f0ff000, 0xff0f00f0ffff000f },
};

/* The circuit of Boyar and Peralta, "A new combinational logic minimization technique" (2010). */
static void substitute_bytes(uint64_t *p)
{
	const uint64_t x0 = p[7], x1 = p[6], x2 = p[5], x3 = p[4];
	const uint64_t x4 = p[3], x5 = p[2], x6 = p[1], x7 = p[0];

	/* The linear layer before the inversion. */
	const uint64_t y14 = x3 ^ x5, y13 = x0 ^ x6, y9 = x0 ^ x3, y8 = x0 ^ x5, t0 = x1 ^ x2;
	const uint64_t y1 = t0 ^ x7, y4 = y1 ^ x3, y12 = y13 ^ y14, y2 = y1 ^ x0, y5 = y1 ^ x6;
	const uint64_t y3 = y5 ^ y8, t1 = x4 ^ y12, y15 = t1 ^ x5, y20 = t1 ^ x1, y6 = y15 ^ x7;
	const uint64_t y10 = y15 ^ t0, y11 = y20 ^ y9, y7 = x7 ^ y11, y17 = y10 ^ y11;
	const uint64_t y19 = y10 ^ y8, y16 = t0 ^ y11, y21 = y13 ^ y16, y18 = x0 ^ y16;

	/* Inversion in GF(2^8). */
	const uint64_t t2 = y12 & y15, t4 = (y3 & y6) ^ t2, t6 = (y4 & x7) ^ t2;
	const uint64_t t7 = y13 & y16, t9 = (y5 & y1) ^ t7, t11 = (y2 & y7) ^ t7;
	const uint64_t t12 = y9 & y11, t14 = (y14 & y17) ^ t12, t16 = (y8 & y10) ^ t12;
	const uint64_t t21 = t4 ^ t14 ^ y20, t22 = t6 ^ t16 ^ y19;
	const uint64_t t23 = t9 ^ t14 ^ y21, t24 = t11 ^ t16 ^ y18;
	const uint64_t t25 = t21 ^ t22, t26 = t21 & t23, t27 = t24 ^ t26, t29 = (t25 & t27) ^ t22;
	const uint64_t t33 = ((t22 ^ t26) & (t23 ^ t24)) ^ t24, t36 = t24 & (t27 ^ t33);
	const uint64_t t37 = t36 ^ t23 ^ t33, t40 = t25 ^ (t29 & (t27 ^ t36)), t41 = t40 ^ t37;
	const uint64_t t42 = t29 ^ t33, t43 = t29 ^ t40, t44 = t33 ^ t37, t45 = t42 ^ t41;
	const uint64_t z0 = t44 & y15, z1 = t37 & y6, z2 = t33 & x7, z3 = t43 & y16, z4 = t40 & y1;
	const uint64_t z5 = t29 & y7, z6 = t42 & y11, z7 = t45 & y17, z8 = t41 & y10;
	const uint64_t z9 = t44 & y12, z10 = t37 & y3, z11 = t33 & y4, z12 = t43 & y13;
	const uint64_t z13 = t40 & y5, z14 = t29 & y2, z15 = t42 & y9, z16 = t45 & y14;
	const uint64_t z17 = t41 & y8;

	/* The linear layer after it. */
	const uint64_t t46 = z15 ^ z16, t48 = z5 ^ z13, t49 = z9 ^ z10, t50 = z2 ^ z12;
	const uint64_t t52 = z7 ^ z8, t53 = z0 ^ z3, t57 = t50 ^ t53, t58 = z4 ^ t46;
	const uint64_t t59 = z3 ^ z6 ^ z7, t61 = z14 ^ t57, t62 = t52 ^ t58, t63 = t49 ^ t58;
	const uint64_t t64 = z4 ^ t59, t65 = t61 ^ t62, t66 = z1 ^ t63, s3 = t53 ^ t66;

	p[7] = t59 ^ t63;
	p[6] = ~(t64 ^ s3);
	p[5] = ~(z16 ^ z17 ^ t64 ^ t65);
	p[4] = s3;
	p[3] = z2 ^ z5 ^ t66;
	p[2] = z10 ^ z11 ^ t65;
	p[1] = ~(z12 ^ t48 ^ t62);
	p[0] = ~(t48 ^ t46 ^ t57);
}

static uint64_t swap_bits(uint64_t word, uint64_t mask, int distance)
{
	uint64_t difference = (word ^ word >> distance) & mask;

	return word ^ difference ^ difference << distance;
}

/* Rows 2 and 3 turn by two columns; then rows 1 and 3 turn by one. */
static void shift_rows(uint64_t *planes)
{
	UNROLLED
	for (int b = 0; b < PLANES; b++) {
		uint64_t x = swap_bits(planes[b], 0x00ff00ff00000000, 8);

		planes[b] = (x & 0x0000ffff0000ffff) | (x >> 4 & 0x0fff00000fff0000) |
			    (x << 12 & 0xf0000000f0000000);
	}
}

static uint64_t rows_up(uint64_t plane, int rows)
{
	return plane >> (16 * rows) | plane << (64 - 16 * rows);
}

/* Row r becomes 2 * (a[r] + a[r+1]) + a[r+1] + (a[r+2] + a[r+3]), modulo x^8 + x^4 + x^3 + x + 1. */
static void mix_columns(uint64_t *planes)
{
	const uint64_t overflow = planes[7] ^ rows_up(planes[7], 1);
	uint64_t carry = 0;

	UNROLLED
	for (int b = 0; b < PLANES; b++) {
		uint64_t next_row = rows_up(planes[b], 1);
		uint64_t two_rows = planes[b] ^ next_row;

		planes[b] = carry ^ next_row ^ rows_up(two_rows, 2);
		carry = two_rows;
	}
	planes[0] ^= overflow;
	planes[1] ^= overflow;
	planes[3] ^= overflow;
	planes[4] ^= overflow;
}

/* In each byte position, bit b of word w changes place with bit w of word b. */
static void transpose(uint64_t *words)
{
	static const uint64_t masks[] = { 0x5555555555555555, 0x3333333333333333,
					  0x0f0f0f0f0f0f0f0f };

	UNROLLED
	for (size_t level = 0; level < QL_COUNT(masks); level++) {
		int distance = 1 << level;

		UNROLLED
		for (int w = 0; w < PLANES; w++) {
			uint64_t difference;

			if (w & distance)
				continue;
			difference = (words[w] >> distance ^ words[w + distance]) & masks[level];
			words[w] ^= difference << distance;
			words[w + distance] ^= difference;
		}
	}
}

/* Before transpose(), word 4 * (column % 2) + block has a byte at 2 * row + column / 2. */
static uint8_t *byte_in_word(struct ql_block *blocks, int word, int position)
{
	int column = word / 4 + 2 * (position % 2);

	return &blocks[word % 4].bytes[4 * column + position / 2];
}

void ql_bitslice_encrypt(struct ql_block blocks[QL_BITSLICE_BLOCKS])
{
	uint64_t planes[PLANES] = { 0 };

	UNROLLED
	for (int w = 0; w < PLANES; w++) {
		UNROLLED
		for (int at = 0; at < 8; at++)
			planes[w] |= (uint64_t)*byte_in_word(blocks, w, at) << (8 * at);
	}
	transpose(planes);
	for (int round = 1; round <= ROUNDS; round++) {
		substitute_bytes(planes);
		shift_rows(planes);
		if (round < ROUNDS)
			mix_columns(planes);
		UNROLLED
		for (int b = 0; b < PLANES; b++)
			planes[b] ^= round_keys[round - 1][b];
	}
	transpose(planes);
	UNROLLED
	for (int w = 0; w < PLANES; w++) {
		UNROLLED
		for (int at = 0; at < 8; at++)
			*byte_in_word(blocks, w, at) = (uint8_t)(planes[w] >> (8 * at));
	}
	ql_wipe(planes, sizeof(planes));
}
