/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The AES back ends. All give the same results, and differ only in speed. */
#ifndef QL_CORE_BACKEND_H
#define QL_CORE_BACKEND_H

#include "types.h"

/* One record, as Tag() sees it. Only text[0] to text[length - 1] are read. */
struct ql_record {
	const uint8_t *text;
	uint32_t length;
	uint16_t type;
};

/* Consecutive records of one segment. A segment may be cut into any number of runs. */
struct ql_run {
	struct ql_block *state; /* the chain: advanced by one key a record */
	struct ql_block *sum; /* each tag is XORed into it */
	const struct ql_record *records;
	size_t count;
	struct ql_block *tags; /* receives count tags, or is NULL */
};

/* Lengths are not checked at this level: xmac.h has the checked calls. */
struct ql_backend {
	const char *name;
	unsigned int needs; /* QL_CPU_* bits */

	/* (key, state) = Update(state) */
	void (*update)(struct ql_block *state, struct ql_block *key);
	/* XMAC(key, header || text), where header is block 1 of Tag(), or absent if type < 0. */
	void (*mac)(const struct ql_block *key, int type, const uint8_t *text, size_t length,
		    struct ql_block *tag);
	/* Signs one record under the chain's next key, and XORs its tag into sum. tag may be NULL. */
	void (*sign)(struct ql_block *state, const struct ql_record *record, struct ql_block *sum,
		     struct ql_block *tag);
	/* sign() for every record of every run, in whatever interleaving is fastest. */
	void (*sign_runs)(const struct ql_run *runs, size_t count);
	/* Whether any byte is below 0x20. */
	bool (*has_control_byte)(const uint8_t *text, size_t length);
	/* Zeroes the vector registers that the calls above use. */
	void (*wipe_registers)(void);
};

#define QL_CPU_AESNI 1U /* with SSSE3 */
#define QL_CPU_VAES 2U /* with AVX2, and 256-bit state enabled by the system */
#define QL_CPU_ARMV8_AES 4U

extern const struct ql_backend ql_backend_portable;
extern const struct ql_backend ql_backend_aesni;
extern const struct ql_backend ql_backend_vaes;
extern const struct ql_backend ql_backend_armv8;

/* This architecture's back ends, fastest first, then NULL. */
extern const struct ql_backend *const ql_backends[];

/* Whether the CPU can run the back end, and it then passes a known-answer test. */
bool ql_backend_is_usable(const struct ql_backend *backend, unsigned int cpu_features);

/* The fastest usable back end, or NULL. */
const struct ql_backend *ql_backend_choose(unsigned int cpu_features);

#endif
