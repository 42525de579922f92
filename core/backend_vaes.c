// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The VAES back end: two blocks in each 256-bit register, and two segments side by side. */
#include "backend.h"

#ifdef __x86_64__
#define VECTOR_CODE __attribute__((target("aes,avx2")))
#define OP(name) "v" name " "
#define OP_INTO(name, source) "v" name " " source ", %0, %0"
#define OP_ZERO(reg) "vpxor " reg ", " reg ", " reg

#include "vector_x86.h"
#include "vector128.h"

typedef uint64_t pair __attribute__((vector_size(32)));
typedef uint64_t unaligned_pair __attribute__((vector_size(32), aligned(1), may_alias));

#define PAIR_BYTES (2 * QL_PIECE_BYTES)
/* Three pieces: a first, a last, and one before the last. */
#define PAIRED_LENGTH_MIN (PAIR_BYTES + 1)

VECTOR_INLINE pair pair_load(const void *from)
{
	return *(const unaligned_pair *)from;
}

VECTOR_INLINE pair pair_broadcast(const struct ql_block *block)
{
	pair x;

	__asm__("vbroadcasti128 %1, %0" : "=x"(x) : "m"(*block));
	return x;
}

VECTOR_INLINE pair pair_join(vec low, vec high)
{
	pair x;

	__asm__("vinserti128 $1, %2, %t1, %0" : "=x"(x) : "x"(low), "x"(high));
	return x;
}

VECTOR_INLINE vec pair_low(pair x)
{
	vec low;

	__asm__("vmovdqa %x1, %0" : "=x"(low) : "x"(x));
	return low;
}

VECTOR_INLINE vec pair_fold(pair x)
{
	vec folded;

	__asm__("vextracti128 $1, %1, %0\n\tvpxor %x1, %0, %0" : "=&x"(folded) : "x"(x));
	return folded;
}

VECTOR_INLINE void pair_first_rounds(pair *blocks, int count)
{
	UNROLLED
	for (int round = 1; round < AES_ROUNDS; round++) {
		pair key;

		/* Volatile, or the compiler keeps all nine in registers and spills the rest. */
		__asm__ volatile("vbroadcasti128 %1, %0" : "=x"(key) : "m"(round_keys[round]));
		UNROLLED
		for (int i = 0; i < count; i++)
			__asm__("vaesenc %1, %0, %0" : "+x"(blocks[i]) : "x"(key));
	}
}

VECTOR_INLINE pair pair_last_round(pair x, pair addend)
{
	__asm__("vaesenclast %1, %0, %0" : "+x"(x) : "x"(addend));
	return x;
}

/* The state and the key each fill both halves. */
VECTOR_INLINE pair pair_next_key(pair *state)
{
	static const uint64_t flip_high_half[4] = { 0, 0, 1, 0 };
	pair both = *state ^ pair_load(flip_high_half);
	pair key;

	pair_first_rounds(&both, 1);
	both = pair_last_round(both, *state ^ pair_broadcast(&round_keys[AES_ROUNDS]));
	__asm__("vinserti128 $1, %x1, %1, %0" : "=x"(*state) : "x"(both));
	__asm__("vperm2i128 $0x11, %1, %1, %0" : "=x"(key) : "x"(both));
	return key;
}

struct walk {
	const uint8_t *piece;
	pair counters;
	pair key;
	pair sum;
};

VECTOR_INLINE pair next_middle_pair(struct walk *walk)
{
	static const uint64_t step[4] = { 2, 0, 2, 0 };
	pair x;

	__asm__("vmovdqu %1, %x0\n\tvinserti128 $1, %2, %0, %0\n\tvpblendw $1, %3, %0, %0"
		: "=&x"(x)
		: "m"(*(const struct ql_block *)(walk->piece - COUNTER_BYTES)),
		  "m"(*(const struct ql_block *)(walk->piece + QL_PIECE_BYTES - COUNTER_BYTES)),
		  "x"(walk->counters));
	walk->counters += pair_load(step);
	walk->piece += PAIR_BYTES;
	return x ^ walk->key;
}

/* Absorbs count pairs: the first `given` are in blocks already, and the rest come from the text. */
VECTOR_INLINE void absorb_pairs(struct walk *walk, pair *blocks, int given, int count)
{
	UNROLLED
	for (int i = given; i < count; i++)
		blocks[i] = next_middle_pair(walk);
	pair_first_rounds(blocks, count);
	UNROLLED
	for (int i = 0; i < count; i++)
		walk->sum = pair_last_round(blocks[i], walk->sum);
}

/*
 * The pairs are (header, first piece), the middle pieces, and (next to last,
 * last). If the middle pairs cover the next to last piece already, its place
 * is taken by a zero block, whose known image is taken out of the sum again.
 */
VECTOR_INLINE vec pair_tag(pair key, const struct ql_record *record)
{
	static const uint64_t keep[2][4] = { { 0, 0, ~0ULL, ~0ULL },
					     { ~0ULL, ~0ULL, ~0ULL, ~0ULL } };
	static const uint64_t zero_image[2][2] = { { 0x3b2c8aefd44be966, 0x2e2b34ca59fa4c88 },
						   { 0, 0 } };
	static const uint64_t first_counters[4] = { 3, 0, 4, 0 };
	uint32_t pieces = (record->length + QL_PIECE_BYTES - 1) / QL_PIECE_BYTES;
	uint32_t middle_pairs = (pieces - 2) / 2;
	const uint8_t *text = record->text;
	struct walk walk;
	pair blocks[LANES + 1];

	if (record->length < PAIRED_LENGTH_MIN)
		return mac128(pair_low(key), record->type, text, record->length);

	walk.piece = text + QL_PIECE_BYTES;
	walk.counters = pair_load(first_counters);
	walk.key = key;
	walk.sum = key ^ key;
	blocks[0] = key ^ pair_join(header_block(record->type), first_block(text, 2));
	blocks[1] = key ^ pair_join(middle_block(text + (pieces - 2) * QL_PIECE_BYTES, pieces),
				    last_block(text + record->length, pieces + 1,
					       pieces * QL_PIECE_BYTES - record->length));
	blocks[1] &= pair_load(keep[pieces & 1]);

	if (middle_pairs % LANES == 0)
		absorb_pairs(&walk, blocks, 2, 2);
	else if (middle_pairs % LANES == 1)
		absorb_pairs(&walk, blocks, 2, 3);
	else if (middle_pairs % LANES == 2)
		absorb_pairs(&walk, blocks, 2, 4);
	else
		absorb_pairs(&walk, blocks, 2, 5);
	for (; middle_pairs >= LANES; middle_pairs -= LANES)
		absorb_pairs(&walk, blocks, 0, LANES);

	/* Blocks came in pairs, so the last round key has cancelled. */
	return pair_fold(walk.sum) ^ pair_low(key) ^ vec_load(zero_image[pieces & 1]);
}

static VECTOR_CODE void sign(struct ql_block *state, const struct ql_record *record,
			     struct ql_block *sum, struct ql_block *tag)
{
	pair chain = pair_broadcast(state);
	pair key = pair_next_key(&chain);

	vec_store(state, pair_low(chain));
	emit_tag(pair_tag(key, record), sum, tag);
}

/* A run in progress. Its chain is one key ahead of its records. */
struct track {
	pair chain;
	pair key;
	const struct ql_run *run;
	size_t done;
};

/* Puts the next run that has records on the track. False if there is none. */
VECTOR_INLINE bool start_track(struct track *track, const struct ql_run **next,
			       const struct ql_run *end)
{
	while (*next < end && !(*next)->count)
		(*next)++;
	if (*next == end)
		return false;
	track->run = (*next)++;
	track->done = 0;
	track->chain = pair_broadcast(track->run->state);
	track->key = pair_next_key(&track->chain);
	return true;
}

/* Signs one record. False once the run is finished. */
VECTOR_INLINE bool advance_track(struct track *track)
{
	const struct ql_run *run = track->run;
	size_t index = track->done++;
	bool more = track->done < run->count;
	pair key = track->key;

	if (more)
		track->key = pair_next_key(&track->chain);
	else
		vec_store(run->state, pair_low(track->chain));
	emit_tag(pair_tag(key, &run->records[index]), run->sum,
		 run->tags ? &run->tags[index] : NULL);
	return more;
}

/* A short record takes less time than a key update's latency, so two chains take turns. */
static VECTOR_CODE void sign_runs(const struct ql_run *runs, size_t count)
{
	const struct ql_run *end = runs + count;
	struct track tracks[2];
	size_t active = 0;
	size_t turn = 0;

	while (active < QL_COUNT(tracks) && start_track(&tracks[active], &runs, end))
		active++;
	while (active) {
		if (!advance_track(&tracks[turn]) && !start_track(&tracks[turn], &runs, end))
			tracks[turn] = tracks[--active];
		turn = (turn + 1) & (active - 1);
	}
}

static VECTOR_CODE void mac(const struct ql_block *key, int type, const uint8_t *text,
			    size_t length, struct ql_block *tag)
{
	struct ql_record record = { text, (uint32_t)length, (uint16_t)type };

	if (type < 0)
		store_mac128(key, type, text, length, tag);
	else
		vec_store(tag, pair_tag(pair_broadcast(key), &record));
}

const struct ql_backend ql_backend_vaes = {
	.name = "vaes",
	.needs = QL_CPU_AESNI | QL_CPU_VAES,
	.update = update128,
	.mac = mac,
	.sign = sign,
	.sign_runs = sign_runs,
	.has_control_byte = has_control_byte128,
	.wipe_registers = wipe_x86_registers,
};
#endif
