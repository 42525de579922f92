// SPDX-License-Identifier: MIT
/* However a proof is changed, it proves its own record or none. */
#include "tests/fuzz/fuzz.h"
#include "verifier/public/proof.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct ql_proven proven;
	static struct ql_pub pub;
	struct ql_error error = { 0 };
	bool loaded = pub.size || ql_pub_load(&pub, "tests/samples/public-v1/logcrypt.pub", &error);

	assert(loaded);
	if (ql_proof_check(&pub, (const char *)data, size, &proven, &error) == QL_INTACT)
		assert(proven.length == 201 && proven.index == 2 &&
		       strspn((const char *)proven.record, "x") == 200);
	else
		assert(error.cause[0]);
	return 0;
}
