// SPDX-License-Identifier: MIT
/* NAME.pub, NAME.signer and NAME.refill: what is accepted is in range, and what is not has a reason. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/format/public/pub_file.h"
#include "host/public/state.h"
#include "tests/fuzz/fuzz.h"

static void parse_pub(const uint8_t *data, size_t size)
{
	struct ql_error error = { 0 };
	char line[QL_ENTRY_MAX];
	struct ql_pub pub;

	if (ql_pub_parse(&pub, data, size, &error)) {
		size_t length = (size_t)(ql_put_identity(line, &pub.identity) - line) - 1;
		const uint8_t *block = ql_pub_block(&pub, size % 16);

		assert(memmem(data, size, line, length) && !ql_ed25519_is_weak(&pub.identity.key));
		assert(!block || block + ql_block_bytes(&pub.identity) <= data + size);
	} else {
		assert(error.cause[0] && error.hint[0]);
	}
	ql_pub_free(&pub);
}

/* With a right checksum, so that the fields behind it are reached. */
static void load_state(const uint8_t *data, size_t size)
{
	struct ql_secret_file file = { "signer", "signer", memfd_create("signer", 0) };
	struct ql_signer_state state;
	struct ql_error error;
	bool written = size <= QL_SECRET_BYTES_MAX ?
			       ql_secret_file_save(&file, data, size, &error) :
			       write(file.fd, data, size) == (ssize_t)size;

	assert(written);
	if (ql_state_load(&file, &state, &error))
		assert(state.keys.next < QL_TREE_LEAVES &&
		       state.identity.block_size <= QL_BLOCK_SIZE_MAX &&
		       (state.identity.scheme != QL_IBS || state.identity.block_size) &&
		       (state.identity.scheme != QL_BAFI || state.keys.next <= state.spare_end));
	ql_secret_file_close(&file);
}

/* Nothing is signed by the key of all zeros, which has small order. */
static void scan_refill(const uint8_t *data, size_t size)
{
	static const struct ql_identity nobody;
	struct ql_scanner text = ql_scanner_of(data, size);
	struct ql_supply supply;
	struct ql_error error;
	bool accepted = ql_scan_supply(&text, nobody.log, 0, &nobody.key, &supply, &error);

	assert(!accepted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	parse_pub(data, size);
	load_state(data, size);
	scan_refill(data, size);
	return 0;
}
