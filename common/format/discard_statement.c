// SPDX-License-Identifier: MIT
#include "common/format/discard_statement.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/core/text.h"

#define PREFIX "op=quicklog-discarded cause="

static const char *const causes[] = {
	[QL_DISCARD_SUSPENDED] = "suspended",
	[QL_DISCARD_DISK_FULL] = "disk-full",
	[QL_DISCARD_NO_LOG] = "no-log",
};

char *ql_discard_statement_format(char out[QL_STATEMENT_SIZE],
				  const struct ql_discard_statement *statement)
{
	snprintf(out, QL_STATEMENT_SIZE,
		 PREFIX "%s stream=%" PRIu64 " first=%" PRIu64 " last=%" PRIu64,
		 causes[statement->cause], statement->stream, statement->first, statement->last);
	return out;
}

static bool scan_field(struct ql_scanner *rest, const char *name, uint64_t *value)
{
	return ql_scan_string(rest, name) && ql_scan_number(rest, UINT64_MAX, value);
}

static bool scan_cause(struct ql_scanner *rest, enum ql_discard_cause *cause)
{
	for (size_t i = 0; i < QL_COUNT(causes); i++) {
		*cause = (enum ql_discard_cause)i;
		if (ql_scan_string(rest, causes[i]))
			return true;
	}
	return false;
}

/*
 * The kernel writes all up to the first quote. The statement must start right there, since programs
 * that run as root quote text of any user's choice further on.
 */
bool ql_discard_statement_parse(const char *text, size_t length,
				struct ql_discard_statement *statement)
{
	struct ql_scanner rest = { text, text + length };
	uint64_t process;

	if (!ql_scan_stamp(&rest) || !scan_field(&rest, "pid=", &process) ||
	    !ql_scan_string(&rest, " uid=0 "))
		return false;
	ql_scan_until(&rest, '\'');
	return ql_scan_string(&rest, "'" PREFIX) && scan_cause(&rest, &statement->cause) &&
	       scan_field(&rest, " stream=", &statement->stream) &&
	       scan_field(&rest, " first=", &statement->first) &&
	       scan_field(&rest, " last=", &statement->last) && ql_scan_string(&rest, " ");
}
