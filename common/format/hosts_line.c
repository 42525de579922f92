// SPDX-License-Identifier: MIT
#include "common/format/hosts_line.h"

#include <string.h>

#include "common/core/text.h"

#define MAGIC "quicklog-host-v"
#define HINT_COPY "copy the line again, whole, as `quicklog enroll` printed it"

void ql_host_init(struct ql_host *host, const char *name, const struct ql_public_key *key,
		  const struct ql_public_key *auditor)
{
	*host = (struct ql_host){ .key = *key };
	snprintf(host->name, sizeof(host->name), "%s", name);
	ql_key_id(key, host->id);
	ql_key_id(auditor, host->auditor_id);
}

char *ql_hosts_line_format(char out[QL_HOSTS_LINE_SIZE], const struct ql_host *host)
{
	char *at = ql_put_string(ql_put_string(out, MAGIC "1 "), host->name);

	at = ql_put_hex(ql_put_string(at, ":"), host->id, sizeof(host->id));
	at = ql_put_hex(ql_put_string(at, " "), host->key.bytes, sizeof(host->key.bytes));
	at = ql_put_hex(ql_put_string(at, " "), host->auditor_id, sizeof(host->auditor_id));
	*at = '\0';
	return out;
}

/* A line that went through mail or a wiki may have no-break spaces. */
static bool skip_blanks(struct ql_scanner *line)
{
	const char *start = line->at;

	while (ql_scan_string(line, " ") || ql_scan_string(line, "\t") ||
	       ql_scan_string(line, "\r") || ql_scan_string(line, "\n") ||
	       ql_scan_string(line, "\xc2\xa0"))
		;
	return line->at != start;
}

static bool only_comment_remains(struct ql_scanner *line)
{
	skip_blanks(line);
	return line->at == line->end || *line->at == '#';
}

static bool scan_fields(struct ql_scanner *line, struct ql_host *host, struct ql_error *error)
{
	const char *name = line->at;
	size_t length = ql_scan_until(line, ':');
	uint8_t id[QL_ID_BYTES];

	if (!ql_name_is_valid(name, length) || !ql_scan_string(line, ":") ||
	    !ql_scan_hex(line, host->id, sizeof(host->id)) || !skip_blanks(line))
		return ql_fail(error, HINT_COPY, "the host is not of the form NAME:ID");
	memcpy(host->name, name, length);
	if (!ql_scan_hex(line, host->key.bytes, sizeof(host->key.bytes)) || !skip_blanks(line) ||
	    !ql_scan_hex(line, host->auditor_id, sizeof(host->auditor_id)))
		return ql_fail(error, HINT_COPY,
			       "host %s needs a key of 64 hex digits and an auditor id of 8",
			       host->name);
	if (!only_comment_remains(line))
		return ql_fail(error, "give each host a line of its own, and start comments with #",
			       "text follows the auditor id of host %s", host->name);
	ql_key_id(&host->key, id);
	if (memcmp(id, host->id, sizeof(id)) != 0)
		return ql_fail(error, HINT_COPY, "the key of host %s does not match its id",
			       host->name);
	return true;
}

enum ql_hosts_line ql_hosts_line_parse(const char *text, size_t length, struct ql_host *host,
				       struct ql_error *error)
{
	struct ql_scanner line = { text, text + length };
	uint64_t version;

	*host = (struct ql_host){ 0 };
	ql_scan_string(&line, "\xef\xbb\xbf");
	if (only_comment_remains(&line))
		return QL_HOSTS_LINE_BLANK;
	if (!ql_scan_string(&line, MAGIC) || !ql_scan_number(&line, UINT32_MAX, &version) ||
	    !skip_blanks(&line)) {
		ql_error_set(
			error,
			"a hosts file holds the lines that `quicklog enroll` prints, and # comments",
			"the line does not start with \"" MAGIC "1 \"");
		return QL_HOSTS_LINE_MALFORMED;
	}
	if (version != 1) {
		ql_error_set(error, "use a newer release of quicklog",
			     "the line has version %u, and only version 1 is known",
			     (unsigned int)version);
		return QL_HOSTS_LINE_UNKNOWN_VERSION;
	}
	return scan_fields(&line, host, error) ? QL_HOSTS_LINE_HOST : QL_HOSTS_LINE_MALFORMED;
}
