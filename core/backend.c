// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "backend.h"

#include "secret.h"

const struct ql_backend *const ql_backends[] = {
#if defined(__x86_64__)
	&ql_backend_vaes,
	&ql_backend_aesni,
#elif defined(__aarch64__) && defined(__AARCH64EL__)
	&ql_backend_armv8,
#endif
	&ql_backend_portable,
	NULL,
};

/* These lengths reach every path of every back end: short texts, and each number of lanes. */
static const uint8_t test_lengths[] = { 1, 15, 16, 28, 29, 56, 57, 70, 84, 113, 140, 255 };
#define TEST_TYPE 1300

/* The chain's state and the sum that passes_test() ends with, computed on OpenSSL's AES. */
static const struct ql_block test_answer[2] = {
	{ { 0x2d, 0xb2, 0xa3, 0x49, 0x97, 0x76, 0x9a, 0x80, 0x46, 0xff, 0x4a, 0x6f, 0xf3, 0x5a,
	    0xbc, 0x49 } },
	{ { 0xd3, 0xe5, 0x55, 0xaf, 0xf0, 0xf7, 0x7f, 0xb1, 0x07, 0x25, 0x10, 0xf2, 0x6c, 0x40,
	    0x60, 0x53 } },
};

/* Emulators and CPUs have got these instructions wrong, so none is trusted untested. */
static bool passes_test(const struct ql_backend *backend)
{
	struct ql_block single[2] = { 0 };
	struct ql_block batched[2] = { 0 };
	uint8_t text[255];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (uint8_t)i;
	for (size_t i = 0; i < QL_COUNT(test_lengths); i++) {
		struct ql_record record = { text, test_lengths[i], TEST_TYPE };
		struct ql_run run = { &batched[0], &batched[1], &record, 1, NULL };
		struct ql_block key, tag;

		backend->sign(&single[0], &record, &single[1], NULL);
		backend->sign_runs(&run, 1);

		backend->update(&single[0], &key);
		backend->mac(&key, i % 2 ? TEST_TYPE : -1, text, record.length, &tag);
		ql_block_xor(&single[1], &tag);
		backend->update(&batched[0], &key);
		ql_block_xor(&batched[1], &tag);
	}
	return ql_equal(single, test_answer, sizeof(test_answer)) &&
	       ql_equal(batched, test_answer, sizeof(test_answer));
}

bool ql_backend_is_usable(const struct ql_backend *backend, unsigned int cpu_features)
{
	return (backend->needs & ~cpu_features) == 0 && passes_test(backend);
}

const struct ql_backend *ql_backend_choose(unsigned int cpu_features)
{
	const struct ql_backend *const *each = ql_backends;

	while (*each && !ql_backend_is_usable(*each, cpu_features))
		each++;
	return *each;
}
