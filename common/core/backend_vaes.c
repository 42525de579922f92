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
/* The AES unit is full only with eight or more independent pairs; twelve fit in the registers. */
#define GROUP_PAIRS 8
#define LEADING_PAIRS_MAX 9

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

/* A chain, and its latest key. Each fills both halves. */
struct chain {
	pair state;
	pair key;
};

VECTOR_INLINE pair update_input(const struct chain *chain)
{
	static const uint64_t flip_high_half[4] = { 0, 0, 1, 0 };

	return chain->state ^ pair_load(flip_high_half);
}

VECTOR_INLINE void finish_update(struct chain *chain, pair after_first_rounds)
{
	pair feed_forward = chain->state ^ pair_broadcast(&round_keys[AES_ROUNDS]);
	pair both = pair_last_round(after_first_rounds, feed_forward);

	__asm__("vinserti128 $1, %x1, %1, %0" : "=x"(chain->state) : "x"(both));
	__asm__("vperm2i128 $0x11, %1, %1, %0" : "=x"(chain->key) : "x"(both));
}

VECTOR_INLINE void start_chain(struct chain *chain, const struct ql_block *state)
{
	pair block;

	chain->state = pair_broadcast(state);
	block = update_input(chain);
	pair_first_rounds(&block, 1);
	finish_update(chain, block);
}

/* Middle pair number index holds pieces 2 * index + 2 and 2 * index + 3 of the text. */
VECTOR_INLINE pair middle_pair(const uint8_t *text, size_t index, pair counters)
{
	const uint8_t *from = text + QL_PIECE_BYTES - COUNTER_BYTES + index * PAIR_BYTES;
	pair x;

	__asm__("vmovdqu %1, %x0\n\tvinserti128 $1, %2, %0, %0\n\tvpblendw $1, %3, %0, %0"
		: "=&x"(x)
		: "m"(*(const struct ql_block *)from),
		  "m"(*(const struct ql_block *)(from + QL_PIECE_BYTES)), "xm"(counters));
	return x;
}

static const uint64_t middle_counters[LEADING_PAIRS_MAX + 1][4] __attribute__((aligned(32))) = {
	{ 3, 0, 4 },   { 5, 0, 6 },   { 7, 0, 8 },   { 9, 0, 10 },  { 11, 0, 12 },
	{ 13, 0, 14 }, { 15, 0, 16 }, { 17, 0, 18 }, { 19, 0, 20 }, { 21, 0, 22 },
};

/* In two halves, since each step waits for the one before. The last round key is left out. */
VECTOR_INLINE pair sum_last_rounds(pair sum, const pair *blocks, int count)
{
	pair other = pair_zero();

	UNROLLED
	for (int i = 0; i < count; i++) {
		if (i % 2 && count > 4)
			other = pair_last_round(blocks[i], other);
		else
			sum = pair_last_round(blocks[i], sum);
	}
	return sum ^ other;
}

/* One group: the two end pairs, the first middle pairs, and the chain's update if there is one. */
VECTOR_INLINE pair absorb_leading(pair key, const pair *ends, const uint8_t *text, int middles,
				  struct chain *chain)
{
	pair blocks[1 + 2 + LEADING_PAIRS_MAX];
	pair *message = chain ? blocks + 1 : blocks;

	if (chain)
		blocks[0] = update_input(chain);
	message[0] = ends[0];
	message[1] = ends[1];
	UNROLLED
	for (int i = 0; i < middles; i++)
		message[2 + i] = key ^ middle_pair(text, i, pair_load(middle_counters[i]));
	pair_first_rounds(blocks, (int)(message - blocks) + 2 + middles);
	if (chain)
		finish_update(chain, blocks[0]);
	return sum_last_rounds(pair_zero(), message, 2 + middles);
}

VECTOR_INLINE pair absorb_rest(pair sum, pair key, const uint8_t *text, size_t first, size_t end)
{
	static const uint64_t step[4] = { 2, 0, 2, 0 };
	pair counters = pair_load(middle_counters[first]);
	pair blocks[GROUP_PAIRS];

	for (; first < end; first += GROUP_PAIRS) {
		UNROLLED
		for (int i = 0; i < GROUP_PAIRS; i++) {
			blocks[i] = key ^ middle_pair(text, first + i, counters);
			counters += pair_load(step);
		}
		pair_first_rounds(blocks, GROUP_PAIRS);
		sum = sum_last_rounds(sum, blocks, GROUP_PAIRS);
	}
	return sum;
}

/*
 * The tag of a record of at least PAIRED_LENGTH_MIN bytes. With a chain, also
 * updates that, in the same pass through the AES unit.
 *
 * The pairs are (header, first piece), the middle pieces, and (next to last,
 * last). If the middle pairs cover the next to last piece already, its place
 * is taken by a zero block, whose known image is taken out of the sum again.
 */
VECTOR_INLINE vec pair_tag(pair key, const struct ql_record *record, struct chain *chain)
{
	static const uint64_t keep[2][4] = { { 0, 0, ~0ULL, ~0ULL },
					     { ~0ULL, ~0ULL, ~0ULL, ~0ULL } };
	static const uint64_t zero_image[2][2] = { { 0x3b2c8aefd44be966, 0x2e2b34ca59fa4c88 },
						   { 0, 0 } };
	uint32_t pieces = (record->length + QL_PIECE_BYTES - 1) / QL_PIECE_BYTES;
	uint32_t middles = (pieces - 2) / 2;
	uint32_t leading = middles;
	const uint8_t *text = record->text;
	pair ends[2], sum;

	ends[0] = key ^ pair_join(header_block(record->type), first_block(text, 2));
	ends[1] = key ^ pair_join(middle_block(text + (pieces - 2) * QL_PIECE_BYTES, pieces),
				  last_block(text + record->length, pieces + 1,
					     pieces * QL_PIECE_BYTES - record->length));
	ends[1] &= pair_load(keep[pieces & 1]);
	if (leading > LEADING_PAIRS_MAX)
		leading = LEADING_PAIRS_MAX - (LEADING_PAIRS_MAX - leading) % GROUP_PAIRS;

#define LEADING(count)                                               \
	case count:                                                  \
		sum = absorb_leading(key, ends, text, count, chain); \
		break
	switch (leading) {
		LEADING(0);
		LEADING(1);
		LEADING(2);
		LEADING(3);
		LEADING(4);
		LEADING(5);
		LEADING(6);
		LEADING(7);
		LEADING(8);
	default:
		sum = absorb_leading(key, ends, text, LEADING_PAIRS_MAX, chain);
	}
	if (leading < middles)
		sum = absorb_rest(sum, key, text, leading, middles);

	/* Blocks came in pairs, so the last round key has cancelled. */
	return pair_fold(sum) ^ pair_low(key) ^ vec_load(zero_image[pieces & 1]);
}

static VECTOR_CODE void sign(struct ql_block *state, const struct ql_record *record,
			     struct ql_block *sum, struct ql_block *tag)
{
	struct chain chain;

	if (record->length < PAIRED_LENGTH_MIN) {
		sign128(state, record, sum, tag);
		return;
	}
	start_chain(&chain, state);
	vec_store(state, pair_low(chain.state));
	emit_tag(pair_tag(chain.key, record, NULL), sum, tag);
}

/* A run in progress. Its chain holds the key of its next record. */
struct track {
	struct chain chain;
	const struct ql_record *next;
	const struct ql_record *end;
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
	track->next = run->records;
	track->end = run->records + run->count;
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
	vec key = pair_low(track->chain.key);

	vec_store(track->state, pair_low(track->chain.state));
	emit_tag(mac128(key, record->type, record->text, record->length), track->sum, track->tag);
	if (track->next != track->end)
		start_chain(&track->chain, track->state);
}

/* Signs one record. False once the run is finished. */
VECTOR_INLINE bool advance_track(struct track *track)
{
	const struct ql_record *record = track->next++;
	bool more = track->next != track->end;

	if (more && record->length >= PAIRED_LENGTH_MIN)
		emit_tag(pair_tag(track->chain.key, record, &track->chain), track->sum, track->tag);
	else
		sign_plainly(track, record);
	if (track->tag)
		track->tag++;
	return more;
}

/* A record's key comes out with the tag before it. Two chains take turns, so neither waits. */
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
