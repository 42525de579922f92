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
static const uint16_t test_lengths[] = { 1,   15,  16,	29,  56,  84,  113, 140, 168,
					 197, 224, 250, 280, 320, 336, 400, 28 };
#define TEST_TEXT_BYTES 400
#define TEST_TYPE 1300

/*
 * From the all-zero state: the state and the sum after those records, and the
 * XMAC of the whole text under the next key. Computed on OpenSSL's AES.
 */
static const struct ql_block test_answer[3] = {
	{ { 0xa3, 0xc5, 0xf7, 0x28, 0x3d, 0x30, 0x97, 0x3d, 0xbd, 0xaa, 0x5a, 0xf5, 0x97, 0x4d,
	    0xf9, 0xa2 } },
	{ { 0xcc, 0x2c, 0x34, 0xfb, 0x79, 0xe3, 0x75, 0x95, 0x02, 0x55, 0xea, 0x80, 0x0a, 0xb4,
	    0x16, 0xda } },
	{ { 0xcc, 0x8f, 0x62, 0x23, 0x6f, 0x9d, 0xd0, 0x65, 0xc9, 0x21, 0x79, 0x83, 0x0c, 0x4a,
	    0xbf, 0x43 } },
};

/* Emulators and CPUs have got these instructions wrong, so none is trusted untested. */
static bool passes_test(const struct ql_backend *backend)
{
	struct ql_record records[QL_COUNT(test_lengths)];
	struct ql_block single[3] = { 0 }, batched[2] = { 0 }, state, key;
	struct ql_run run = { &batched[0], &batched[1], records, QL_COUNT(records), NULL };
	uint8_t text[TEST_TEXT_BYTES];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = (uint8_t)i;
	for (size_t i = 0; i < QL_COUNT(records); i++) {
		records[i] = (struct ql_record){ text, test_lengths[i], TEST_TYPE };
		backend->sign(&single[0], &records[i], &single[1], NULL);
	}
	backend->sign_runs(&run, 1);
	state = single[0];
	backend->update(&state, &key);
	backend->mac(&key, -1, text, sizeof(text), &single[2]);
	return ql_equal(single, test_answer, sizeof(single)) &&
	       ql_equal(batched, test_answer, sizeof(batched));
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
