// SPDX-License-Identifier: MIT
/* However a proof is changed, it proves a run of the sample's records, or nothing. */
#include <stdlib.h>

#include "common/base/file.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/public/proof.h"

static const char *const keys[] = {
	"tests/samples/public-v1/logcrypt.pub",
	"tests/samples/public-v2/logcrypt.pub",
	"tests/samples/public-v2/identity.pub",
	"tests/samples/public-v2/bafi.pub",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct ql_pub pubs[QL_COUNT(keys)];
	static char log[1024];
	static size_t log_size;
	bool ok = log_size ||
		  ql_file_read("tests/samples/public-v1/logcrypt.log", log, sizeof(log), &log_size);

	for (size_t i = 0; i < QL_COUNT(keys); i++) {
		struct ql_error error = { 0 };
		struct ql_proven proven;

		ok = ok && (pubs[i].size || ql_pub_load(&pubs[i], keys[i], &error));
		assert(ok);
		if (ql_proof_check(&pubs[i], (const char *)data, size, &proven, &error) ==
		    QL_INTACT)
			assert(proven.length && memmem(log, log_size, proven.text, proven.length));
		else
			assert(error.cause[0]);
		free(proven.text);
	}
	return 0;
}
