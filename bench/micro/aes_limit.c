// SPDX-License-Identifier: MIT
/*
 * As many AES blocks as the records need (pieces, header and key update), with
 * nothing else: no loads, no key, and enough independent blocks to fill the unit.
 */
#include <immintrin.h>
#include <string.h>

#include "bench/micro/micro.h"
#include "common/base/cpu.h"
#include "common/core/bitslice.h"
#include "common/core/secret.h"
#include "common/core/vector.h"
#include "common/core/xmac.h"

#define CHAINS 12
#define BLOCKS_BESIDE_PIECES 3

static size_t steps;
static struct ql_block expected[QL_BITSLICE_BLOCKS];

static bool has_vaes(void)
{
	return ql_cpu_features() & QL_CPU_VAES;
}

static void prepare(const struct contender *self, const struct workload *workload)
{
	size_t blocks = 0;

	(void)self;
	for (size_t i = 0; i < RECORDS; i++)
		blocks += BLOCKS_BESIDE_PIECES +
			  (workload->records[i].length + QL_PIECE_BYTES - 1) / QL_PIECE_BYTES;
	steps = blocks / (has_vaes() ? 2 * CHAINS : CHAINS);
	memset(expected, 0, sizeof(expected));
	for (size_t i = 0; i < steps; i++)
		ql_bitslice_encrypt(expected);
}

/* The empty asm keeps the compiler from seeing that the chains are all alike. */
#define DEFINE_PASS(name, instructions, type, load_key, round, last_round)                         \
	static __attribute__((target(instructions))) bool name(const struct contender *self,       \
							       const struct workload *workload)    \
	{                                                                                          \
		type chains[CHAINS] = { 0 };                                                       \
		bool right = true;                                                                 \
                                                                                                   \
		(void)self, (void)workload;                                                        \
		for (size_t step = 0; step < steps; step++) {                                      \
			UNROLLED                                                                   \
			for (int r = 1; r <= AES_ROUNDS; r++) {                                    \
				type key = load_key(_mm_load_si128((const void *)&round_keys[r])); \
                                                                                                   \
				UNROLLED                                                           \
				for (int i = 0; i < CHAINS; i++) {                                 \
					chains[i] = r < AES_ROUNDS ? round(chains[i], key) :       \
								     last_round(chains[i], key);   \
					__asm__ volatile("" : "+x"(chains[i]));                    \
				}                                                                  \
			}                                                                          \
		}                                                                                  \
		UNROLLED                                                                           \
		for (int i = 0; i < CHAINS; i++) {                                                 \
			type result = chains[i];                                                   \
                                                                                                   \
			right &= ql_equal(&result, expected, sizeof(result));                      \
		}                                                                                  \
		return right;                                                                      \
	}

DEFINE_PASS(pass_256, "vaes,avx2", __m256i, _mm256_broadcastsi128_si256, _mm256_aesenc_epi128,
	    _mm256_aesenclast_epi128)
DEFINE_PASS(pass_128, "aes", __m128i, (__m128i), _mm_aesenc_si128, _mm_aesenclast_si128)

void add_aes_limit(void)
{
	add_contender((struct contender){ .table = "verify",
					  .prepare = prepare,
					  .pass = has_vaes() ? pass_256 : pass_128 },
		      "AES limit", "");
}
