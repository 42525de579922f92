// SPDX-License-Identifier: MIT
/* Run under valgrind, which is told that a BAFi block's chain is uninitialised. */
#include <valgrind/memcheck.h>

#include "common/base/cpu.h"
#include "host/public/scheme.h"

int main(int argc, char **argv)
{
	static struct ql_signing signing;
	static volatile uint8_t table[256];
	uint8_t aggregate[QL_HASH_BYTES];

	(void)argv;
	signing.backend = ql_cpu_backend();
	VALGRIND_MAKE_MEM_UNDEFINED(&signing.bafi.chain, sizeof(signing.bafi.chain));
	for (; signing.seal.records < 8; signing.seal.records++)
		ql_bafi_signing.add(&signing, (const uint8_t *)"record\n", 7);
	ql_scalar_store(&signing.bafi.aggregate, aggregate);
	/* With an argument it leaks on purpose, to show that the secret reaches the aggregate. */
	if (argc > 1)
		table[aggregate[0]] = 1;
	return table[1] > 1;
}
