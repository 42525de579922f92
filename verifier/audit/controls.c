// SPDX-License-Identifier: MIT
#include "verifier/audit/controls.h"

#include <string.h>

static size_t find_bytewise(const uint8_t *text, size_t at, size_t end, uint16_t *offsets)
{
	size_t count = 0;

	for (; at < end; at++)
		if (text[at] <= QL_CONTROL_LAST)
			offsets[count++] = (uint16_t)at;
	return count;
}

static size_t find_wordwise(const uint8_t *text, size_t size, uint16_t *offsets)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	size_t count = 0, at = 0;
	uint64_t word;

	for (; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		if ((word - ones * (QL_CONTROL_LAST + 1)) & ~word & ones * 0x80)
			count += find_bytewise(text, at, at + sizeof(word), offsets + count);
	}
	return count + find_bytewise(text, at, size, offsets + count);
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

static inline AVX2 uint64_t controls_in_32(const uint8_t *text)
{
	__m256i bytes = _mm256_loadu_si256((const __m256i *)text);
	__m256i least = _mm256_min_epu8(bytes, _mm256_set1_epi8(QL_CONTROL_LAST));

	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, least));
}

/* Two offsets are written whether or not there are any: a branch would seldom be predicted. */
static AVX2 size_t find_avx2(const uint8_t *text, size_t size, uint16_t *offsets)
{
	size_t count = 0, at = 0;

	for (; at + 64 <= size; at += 64) {
		uint64_t mask = controls_in_32(text + at) | controls_in_32(text + at + 32) << 32;
		size_t found = (size_t)_mm_popcnt_u64(mask);

		offsets[count] = (uint16_t)(at + _tzcnt_u64(mask));
		mask = _blsr_u64(mask);
		offsets[count + 1] = (uint16_t)(at + _tzcnt_u64(mask));
		for (size_t i = 2; __builtin_expect(i < found, 0); i++) {
			mask = _blsr_u64(mask);
			offsets[count + i] = (uint16_t)(at + _tzcnt_u64(mask));
		}
		count += found;
	}
	return count + find_bytewise(text, at, size, offsets + count);
}
#endif

size_t ql_find_controls(const uint8_t *text, size_t size, uint16_t offsets[QL_CONTROLS_ROOM])
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
		return find_avx2(text, size, offsets);
#endif
	return find_wordwise(text, size, offsets);
}
