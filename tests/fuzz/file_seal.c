// SPDX-License-Identifier: MIT
/* Behind its stamp, a file log's seal has one spelling too. */
#include "common/format/file/seal.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data, *ours, *theirs;
	char again[QL_LOG_SEAL_MAX];
	struct ql_log_seal seal;
	size_t length;

	if (ql_log_seal_parse(text, size, &seal) != QL_SEAL_WELL_FORMED)
		return 0;
	assert(size <= QL_LOG_SEAL_MAX && seal.range.length <= QL_LOG_SEGMENT_BYTES_MAX);
	length = ql_log_seal_format(again, &seal, 0);
	length += ql_seal_format_mac(again + length, &seal.base.mac);
	ours = memchr(again, ' ', length);
	theirs = memchr(text, ' ', size);
	assert(again + length - ours == text + size - theirs);
	assert(memcmp(ours, theirs, (size_t)(again + length - ours)) == 0);
	return 0;
}
