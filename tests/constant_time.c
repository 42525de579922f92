// SPDX-License-Identifier: MIT
/*
 * Run under valgrind, which is told that the root is uninitialised. It then
 * reports any branch or memory address that depends on the root or on a key.
 */
#include <stdio.h>
#include <string.h>
#include <valgrind/memcheck.h>

#include "common/base/cpu.h"
#include "common/core/record.h"
#include "common/core/secret.h"
#include "common/core/signer.h"

#define STAMP "audit(1.000:1): "

static void sign_a_stream(const struct ql_backend *backend, const struct ql_block *root,
			  uint32_t tags)
{
	static const struct ql_label label = { .name = "host" };
	static const uint8_t text[300];
	struct ql_signer signer = { 0 };
	char trailer[QL_TRAILER_MAX];
	char seal[QL_SEAL_MAX] = STAMP;
	struct ql_block taken;

	ql_signer_start(backend, &signer, root, tags);
	ql_signer_take_root(&signer, &taken);
	ql_signer_open(&signer, &label);
	/* Enough segments to carry into the key tree's next level. */
	for (uint32_t length = 0; length < sizeof(text); length++) {
		struct ql_record record = { text, length, 1300 };

		for (uint32_t i = 0; i <= tags; i++)
			ql_signer_sign(backend, &signer, &record, trailer);
		ql_signer_seal(backend, &signer, QL_WHY_FULL, "", seal, strlen(STAMP));
	}
}

int main(int argc, char **argv)
{
	static volatile uint8_t table[256];
	struct ql_block root = { { 1 } }, other = { { 2 } };
	bool same;

	if (!RUNNING_ON_VALGRIND) {
		fprintf(stderr, "%s checks nothing unless it runs under valgrind\n", argv[0]);
		return 2;
	}
	VALGRIND_MAKE_MEM_UNDEFINED(&root, sizeof(root));
	if (argc > 1)
		table[root.bytes[0]]++;

	for (const struct ql_backend *const *each = ql_backends; *each; each++) {
		if ((*each)->needs & ~ql_cpu_features()) {
			printf("SKIPPED: valgrind cannot run the %s back end\n", (*each)->name);
			continue;
		}
		sign_a_stream(*each, &root, 1);
		sign_a_stream(*each, &root, 2);
		printf("Signed under watch with the %s back end\n", (*each)->name);
	}
	same = ql_equal(&root, &other, sizeof(root));
	VALGRIND_MAKE_MEM_DEFINED(&same, sizeof(same));
	return same;
}
