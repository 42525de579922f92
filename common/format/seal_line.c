// SPDX-License-Identifier: MIT
#include "common/format/seal_line.h"

#include <string.h>

#include "common/core/text.h"
#include "common/format/record_type.h"

#define ENRICHMENT_SEPARATOR '\x1d'

static bool scan_seal_type(struct ql_scanner *line)
{
	const char *name;

	if (ql_scan_string(line, "node=")) {
		ql_scan_until(line, ' ');
		ql_scan_string(line, " ");
	}
	if (!ql_scan_string(line, "type="))
		return false;
	name = line->at;
	/* Whoever follows a log asks this of every line, and looking a name up is slow. */
	if (name == line->end || (*name != 'K' && *name != 'U'))
		return false;
	return ql_record_type_parse(name, ql_scan_until(line, ' ')) == QL_SEAL_TYPE &&
	       ql_scan_string(line, " msg=");
}

bool ql_seal_from_line(const char *line, size_t length, struct ql_seal_text *text,
		       struct ql_seal *seal)
{
	struct ql_scanner rest = { line, line + length };
	const char *start;

	if (!scan_seal_type(&rest))
		return false;
	start = rest.at;
	length = ql_scan_until(&rest, ENRICHMENT_SEPARATOR);
	if (length > QL_SEAL_MAX || ql_seal_parse(start, length, seal) != QL_SEAL_WELL_FORMED)
		return false;
	memcpy(text->text, start, length);
	text->text[length] = '\0';
	return true;
}
