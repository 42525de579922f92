// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The AES-NI back end: four blocks at a time, in SSE registers. */
#include "backend.h"

#ifdef __x86_64__
#define VECTOR_CODE __attribute__((target("aes,ssse3")))
#define OP(name) name " "
#define OP_INTO(name, source) name " " source ", %0"
#define OP_ZERO(reg) "pxor " reg ", " reg

#include "vector_x86.h"
#include "vector128.h"

const struct ql_backend ql_backend_aesni = {
	.name = "aesni",
	.needs = QL_CPU_AESNI,
	.update = update128,
	.mac = store_mac128,
	.sign = sign128,
	.sign_runs = sign_runs128,
	.has_control_byte = has_control_byte128,
	.wipe_registers = wipe_x86_registers,
};
#endif
