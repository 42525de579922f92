// SPDX-License-Identifier: MIT
/* Unwrapping makes no line longer, and what it gives for syslog is a part of the line. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "verifier/audit/line.h"
#include "verifier/audit/shipped.h"

static void unwrap(const char *field, const struct ql_text_line *line)
{
	struct ql_shipping_fit fit = { 0 };
	const struct ql_shipping shipping = ql_shipping_of(field, &fit);
	char *out = malloc(line->length + !line->length);
	size_t length = shipping.filter.apply(&shipping.filter, line, out);

	assert(length <= line->length);
	length -= length && out[length - 1] == QL_ENRICHMENT_MARK;
	assert(field || !length || memmem(line->text, line->length, out, length));
	free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct ql_text_line line = { .text = (const char *)data, .length = size };
	struct ql_error error;

	unwrap(NULL, &line);
	unwrap("result._raw", &line);
	ql_shipping_shows(data, size, &error);
	return 0;
}
