// SPDX-License-Identifier: MIT
/* A seal has one spelling: whatever parses is exactly what the signer would have written. */
#include "common/core/seal.h"
#include "common/core/text.h"
#include "tests/fuzz/fuzz.h"

static void check_seal(const char *text, size_t size)
{
	struct ql_scanner fields = { text, text + size };
	char again[QL_SEAL_MAX];
	struct ql_seal seal;
	size_t length;

	if (ql_seal_parse(text, size, &seal) != QL_SEAL_WELL_FORMED)
		return;
	assert(size <= QL_SEAL_MAX && seal.records <= QL_SEGMENT_MAX);
	ql_scan_stamp(&fields);
	length = ql_seal_format_fields(again, &seal);
	length += ql_seal_format_mac(again + length, &seal.mac);
	assert(fields.at + length == fields.end && memcmp(again, fields.at, length) == 0);
}

static void check_label(const char *text, size_t size)
{
	char again[QL_LABEL_MAX];
	struct ql_label label;

	if (ql_label_parse(text, size, &label)) {
		size_t length = ql_label_format(again, &label);

		assert(length == size && memcmp(again, text, size) == 0);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_seal((const char *)data, size);
	check_label((const char *)data, size);
	return 0;
}
