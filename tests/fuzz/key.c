// SPDX-License-Identifier: MIT
/* No file is both a private and a public key, and every refusal gives its cause. */
#include "common/format/key_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ql_error private_error = { 0 }, public_error = { 0 };
	struct ql_public_key public_key;
	struct ql_key_pair pair;
	/* No passphrase: an encrypted key names its own cost, which could be hours. */
	bool is_private = ql_private_key_parse(data, size, NULL, NULL, &pair, &private_error);
	bool is_public = ql_public_key_parse(data, size, &public_key, &public_error);

	assert(!(is_private && is_public));
	assert(is_private || private_error.cause[0]);
	assert(is_public || public_error.cause[0]);
	return 0;
}
