// SPDX-License-Identifier: MIT
/* A line that parses as a record is its parts put together: no byte escapes the signature. */
#include "common/format/record_type.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/audit/ausearch.h"
#include "verifier/audit/enrichment.h"
#include "verifier/audit/scheme.h"

static const uint8_t *behind(const uint8_t *at, const void *expected, size_t length)
{
	assert(memcmp(at, expected, length) == 0);
	return at + length;
}

static void check_record(const uint8_t *at, size_t size, const struct ql_line *line)
{
	const uint8_t *end = at + size;
	int type = ql_record_type_parse((const char *)line->name.bytes, line->name.length);

	assert(type == line->record.type);
	if (line->node.length) {
		at = behind(behind(at, "node=", 5), line->node.bytes, line->node.length);
		at = behind(at, " ", 1);
	}
	at = behind(behind(at, "type=", 5), line->name.bytes, line->name.length);
	at = behind(at, " msg=", 5);
	assert(at == line->record.text && at + line->record.length == end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct ql_slice sequel = { data + size / 2, size - size / 2 };
	struct ql_trailer trailer;
	struct ql_line line;
	struct ql_seal seal;

	ql_is_ausearch_display(data, size);
	ql_line_parse(data, size, &line, &seal);
	if (line.kind != QL_LINE_RECORD && line.kind != QL_LINE_SEAL)
		return 0;
	check_record(data, size, &line);
	if (ql_trailer_parse(&line.record, &trailer))
		behind(line.record.text + trailer.signed_part.length, " qtag=", 6);
	assert(ql_continuation_find(&line.record, size, sequel, true).size <= sequel.length);
	return 0;
}
