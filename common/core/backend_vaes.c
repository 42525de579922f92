// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The VAES back end: two blocks in each 256-bit register, and two segments side by side.
 *
 * Vector instructions that shuffle or XOR share their pipes with AES, while loads, stores and
 * broadcasts from memory do not. So values are spread by broadcasts, and a run's tags are only
 * folded into 128 bits when someone asks for them.
 */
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

/* Given the choice, clang puts the operand on the stack. */
#ifdef __clang__
#define REGISTER_OR_MEMORY "x"
#else
#define REGISTER_OR_MEMORY "xm"
#endif

#define PAIR_BYTES (2 * QL_PIECE_BYTES)
/* Three pieces: a first, a last, and one before the last. */
#define PAIRED_LENGTH_MIN (PAIR_BYTES + 1)
/* The AES unit is full only with eight or more independent pairs; fourteen fit in the registers. */
#define GROUP_PAIRS 8
#define LEADING_PAIRS_MAX 11

VECTOR_INLINE pair pair_load(const void *from)
{
	return *(const unaligned_pair *)from;
}

VECTOR_INLINE pair pair_zero(void)
{
	const pair zero = { 0 };

	return zero;
}

VECTOR_INLINE pair pair_broadcast(const struct ql_block *block)
{
	pair x;

	__asm__("vbroadcasti128 %1, %0" : "=x"(x) : "m"(*block));
	return x;
}

VECTOR_INLINE pair pair_broadcast_bytes(const uint8_t *bytes)
{
	return pair_broadcast((const struct ql_block *)bytes);
}

/* The low half of one, and the high half of the other. */
VECTOR_INLINE pair pair_join(pair low, pair high)
{
	__asm__("vpblendd $0xf0, %1, %0, %0" : "+x"(low) : "x"(high));
	return low;
}

/* Bytes 0 and 1 of each half come from counters. */
VECTOR_INLINE pair pair_with_counters(pair x, pair counters)
{
	__asm__("vpblendw $1, %1, %0, %0" : "+x"(x) : REGISTER_OR_MEMORY(counters));
	return x;
}

/* The low half, and zeros. */
VECTOR_INLINE pair pair_from_block(const struct ql_block *block)
{
	pair x;

	__asm__("vmovdqu %1, %x0" : "=x"(x) : "m"(*block));
	return x;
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

/* A chain, and its latest key: the two halves of an update, as they come out of the AES unit. */
struct chain {
	struct ql_block state;
	struct ql_block key;
};

VECTOR_INLINE pair update_input(const struct ql_block *state)
{
	static const uint64_t flip_high_half[4] = { 0, 0, 1, 0 };

	return pair_broadcast(state) ^ pair_load(flip_high_half);
}

VECTOR_INLINE void finish_update(struct chain *chain, const struct ql_block *state,
				 pair after_first_rounds)
{
	pair feed_forward = pair_broadcast(state) ^ pair_broadcast(&round_keys[AES_ROUNDS]);

	*(unaligned_pair *)chain = pair_last_round(after_first_rounds, feed_forward);
}

VECTOR_INLINE void start_chain(struct chain *chain, const struct ql_block *state)
{
	pair block = update_input(state);

	pair_first_rounds(&block, 1);
	finish_update(chain, state, block);
}

/*
 * A record of at least PAIRED_LENGTH_MIN bytes is cut into pairs: (header, first piece), the middle
 * pieces, and (next to last, last). If the middle pairs cover the next to last piece already, its
 * place is taken by a zero block, whose known image is taken out of the sum again.
 */
VECTOR_INLINE uint32_t count_pieces(const struct ql_record *record)
{
	return (record->length + QL_PIECE_BYTES - 1) / QL_PIECE_BYTES;
}

VECTOR_INLINE pair first_pair(const struct ql_record *record)
{
	static const uint16_t counter_at_top[16] __attribute__((aligned(32))) = { [15] = 2 };
	pair header, piece = pair_broadcast_bytes(record->text);

	__asm__("vmovd %1, %x0" : "=x"(header) : "r"(1U | (uint32_t)record->type << 16));
	__asm__("vpalignr $14, %1, %0, %0" : "+x"(piece) : "m"(counter_at_top));
	return pair_join(header, piece);
}

/* Middle pair number index holds pieces 2 * index + 2 and 2 * index + 3 of the text. */
VECTOR_INLINE pair middle_pair(const uint8_t *text, size_t index, pair counters)
{
	const uint8_t *from = text + QL_PIECE_BYTES - COUNTER_BYTES + index * PAIR_BYTES;

	return pair_with_counters(
		pair_join(pair_broadcast_bytes(from), pair_broadcast_bytes(from + QL_PIECE_BYTES)),
		counters);
}

VECTOR_INLINE pair last_pair(pair key, const struct ql_record *record, uint32_t pieces)
{
	static const uint64_t keep[2][4] = { { 0, 0, ~0ULL, ~0ULL },
					     { ~0ULL, ~0ULL, ~0ULL, ~0ULL } };
	static const uint32_t to_own_half[8] __attribute__((aligned(32))) = { [4] = 16 };
	size_t covered = (size_t)pieces * QL_PIECE_BYTES, padding = covered - record->length;
	uint32_t both_counters = pieces | (pieces + 1 + (uint32_t)padding) << 16;
	pair last = pair_broadcast_bytes(record->text + record->length - QL_BLOCK_BYTES), counters;

	__asm__("vpbroadcastd %1, %0\n\tvpsrlvd %2, %0, %0"
		: "=&x"(counters)
		: "m"(both_counters), "m"(to_own_half));
	__asm__("vpshufb %1, %0, %0"
		: "+x"(last)
		: "x"(pair_broadcast_bytes(shift_window + SHIFT_NONE + padding)));
	last = pair_join(pair_broadcast_bytes(record->text + covered - PAIR_BYTES - COUNTER_BYTES),
			 last);
	return (key ^ pair_with_counters(last, counters)) & pair_load(keep[pieces & 1]);
}

static const uint64_t middle_counters[LEADING_PAIRS_MAX][4] __attribute__((aligned(32))) = {
	{ 3, 0, 4 },   { 5, 0, 6 },   { 7, 0, 8 },   { 9, 0, 10 },  { 11, 0, 12 }, { 13, 0, 14 },
	{ 15, 0, 16 }, { 17, 0, 18 }, { 19, 0, 20 }, { 21, 0, 22 }, { 23, 0, 24 },
};

/*
 * In several sums, since each step waits for the one before. The last round key is left out:
 * blocks come in pairs, so it cancels when the halves are folded.
 */
VECTOR_INLINE pair sum_last_rounds(pair sum, pair other, const pair *blocks, int count)
{
	pair sums[4] = { other, sum, pair_zero(), pair_zero() };
	int ways = count >= GROUP_PAIRS ? 4 : 2;

	UNROLLED
	for (int i = 0; i < count; i++)
		sums[i % ways] = pair_last_round(blocks[i], sums[i % ways]);
	return ways == 2 ? sums[0] ^ sums[1] : (sums[0] ^ sums[1]) ^ (sums[2] ^ sums[3]);
}

/* One group: the two end pairs, the first middle pairs, and the chain's update if it goes on. */
VECTOR_INLINE pair absorb_leading(pair sum, struct chain *chain, bool goes_on, const pair *ends,
				  const uint8_t *text, int middles)
{
	pair blocks[1 + 2 + LEADING_PAIRS_MAX];
	pair *message = goes_on ? blocks + 1 : blocks;
	pair key = pair_broadcast(&chain->key);

	if (goes_on)
		blocks[0] = update_input(&chain->state);
	message[0] = ends[0];
	message[1] = ends[1];
	UNROLLED
	for (int i = 0; i < middles; i++)
		message[2 + i] = key ^ middle_pair(text, i, pair_load(middle_counters[i]));
	pair_first_rounds(blocks, (int)(message - blocks) + 2 + middles);
	/* XMAC adds the key once. */
	key = pair_from_block(&chain->key);
	if (goes_on)
		finish_update(chain, &chain->state, blocks[0]);
	return sum_last_rounds(sum, key, message, 2 + middles);
}

/* GROUP_PAIRS middle pairs, from number first on. */
VECTOR_INLINE pair absorb_group(pair sum, pair key, const uint8_t *text, uint32_t first)
{
	uint32_t pieces_before = 2 * first;
	pair blocks[GROUP_PAIRS], offset;

	__asm__("vpbroadcastd %1, %0" : "=x"(offset) : "m"(pieces_before));
	text += (size_t)first * PAIR_BYTES;
	UNROLLED
	for (int i = 0; i < GROUP_PAIRS; i++) {
		pair counters;

		__asm__("vpaddw %2, %1, %0"
			: "=x"(counters)
			: "x"(offset), "m"(middle_counters[i]));
		blocks[i] = key ^ middle_pair(text, i, counters);
	}
	pair_first_rounds(blocks, GROUP_PAIRS);
	return sum_last_rounds(sum, pair_zero(), blocks, GROUP_PAIRS);
}

_Static_assert(LEADING_PAIRS_MAX == 11, "absorb_record() has a branch for each number of pairs");

/*
 * Adds the record's tag under the chain's key to sum, unfolded: see fold_tags(). If the chain goes
 * on, also updates it, in the same pass through the AES unit.
 */
VECTOR_INLINE pair absorb_record(pair sum, struct chain *chain, bool goes_on,
				 const struct ql_record *record, uint32_t pieces)
{
	const uint8_t *text = record->text;
	uint32_t middles = (pieces - 2) / 2;
	pair key = pair_broadcast(&chain->key), ends[2];

	while (middles > LEADING_PAIRS_MAX) {
		middles -= GROUP_PAIRS;
		sum = absorb_group(sum, key, text, middles);
	}
	ends[0] = key ^ first_pair(record);
	ends[1] = last_pair(key, record, pieces);

	/* No switch: where indirect branches are poorly predicted, its jump costs a fifth more. */
#define LEADING(count) absorb_leading(sum, chain, goes_on, ends, text, count)
#define ONE_OF_3(first)                                 \
	(middles < (first) + 1 ? LEADING(first) :       \
	 middles < (first) + 2 ? LEADING((first) + 1) : \
				 LEADING((first) + 2))
	if (middles < 6)
		return middles < 3 ? ONE_OF_3(0) : ONE_OF_3(3);
	return middles < 9 ? ONE_OF_3(6) : ONE_OF_3(9);
}

/* The XOR of the tags in sum. A record with an even number of pieces had a zero block. */
VECTOR_INLINE vec fold_tags(pair sum, uint32_t zero_blocks)
{
	static const uint64_t zero_image[2][2] = { { 0, 0 },
						   { 0x3b2c8aefd44be966, 0x2e2b34ca59fa4c88 } };

	return pair_fold(sum) ^ vec_load(zero_image[zero_blocks & 1]);
}

static VECTOR_CODE void sign(struct ql_block *state, const struct ql_record *record,
			     struct ql_block *sum, struct ql_block *tag)
{
	uint32_t pieces = count_pieces(record);
	struct chain chain;

	if (record->length < PAIRED_LENGTH_MIN) {
		sign128(state, record, sum, tag);
		return;
	}
	start_chain(&chain, state);
	vec_store(state, vec_load(&chain.state));
	emit_tag(fold_tags(absorb_record(pair_zero(), &chain, false, record, pieces), ~pieces), sum,
		 tag);
	/* However the compiler aligns this frame, the key must not outlive it. */
	*(volatile unaligned_pair *)&chain = pair_zero();
}

/* A run in progress. Its chain holds the key of its next record. */
struct track {
	struct chain chain;
	pair unfolded; /* tags that are not in the run's sum yet */
	uint32_t zero_blocks; /* in those; only its lowest bit counts */
	const struct ql_record *next;
	const struct ql_record *last;
	struct ql_block *tag;
	struct ql_block *sum;
	struct ql_block *state;
};

/* Puts the next run that has records on the track. False if there is none. */
static VECTOR_CODE bool start_track(struct track *track, const struct ql_run **next,
				    const struct ql_run *end)
{
	const struct ql_run *run;

	while (*next < end && !(*next)->count)
		(*next)++;
	if (*next == end)
		return false;
	run = (*next)++;
	track->unfolded = pair_zero();
	track->zero_blocks = 0;
	track->next = run->records;
	track->last = run->records + run->count - 1;
	track->tag = run->tags;
	track->sum = run->sum;
	track->state = run->state;
	start_chain(&track->chain, run->state);
	return true;
}

/* For a short record, and for a run's last, after which the chain must stop. */
static __attribute__((__noinline__)) VECTOR_CODE void sign_plainly(struct track *track,
								   const struct ql_record *record)
{
	vec key = vec_load(&track->chain.key);

	vec_store(track->state, vec_load(&track->chain.state));
	emit_tag(mac128(key, record->type, record->text, record->length), track->sum, track->tag);
	if (track->tag)
		track->tag++;
	if (record != track->last)
		start_chain(&track->chain, track->state);
	else
		emit_tag(fold_tags(track->unfolded, track->zero_blocks), track->sum, NULL);
}

/* Signs one record. False once the run is finished. */
VECTOR_INLINE bool advance_track(struct track *track)
{
	const struct ql_record *record = track->next++;
	uint32_t pieces = count_pieces(record);
	pair sum;

	if (record == track->last || record->length < PAIRED_LENGTH_MIN) {
		sign_plainly(track, record);
		return record != track->last;
	}
	sum = absorb_record(track->unfolded, &track->chain, true, record, pieces);
	if (track->tag) {
		emit_tag(fold_tags(sum, ~pieces), track->sum, track->tag++);
	} else {
		track->unfolded = sum;
		track->zero_blocks += ~pieces;
	}
	return true;
}

/* A record's key comes out with the tag before it. Two chains take turns, so neither waits. */
static VECTOR_CODE void sign_runs(const struct ql_run *runs, size_t count)
{
	const struct ql_run *end = runs + count;
	struct track tracks[2], *turn = &tracks[0], *other = &tracks[1];

	if (!start_track(turn, &runs, end))
		return;
	if (!start_track(other, &runs, end))
		other = turn;
	for (;;) {
		struct track *done = turn;
		bool goes_on = advance_track(done) || start_track(done, &runs, end);

		if (!goes_on && done == other)
			return;
		turn = other;
		other = goes_on ? done : other;
	}
}

const struct ql_backend ql_backend_vaes = {
	.name = "vaes",
	.needs = QL_CPU_AESNI | QL_CPU_VAES,
	.update = update128,
	.mac = store_mac128,
	.sign = sign,
	.sign_runs = sign_runs,
	.has_control_byte = has_control_byte128,
	.wipe_registers = wipe_x86_registers,
};
#endif
