// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/collected.h"

#include <errno.h>
#include <string.h>

#include "common/base/file.h"
#include "verifier/fleet/collect/protocol.h"

#define START "quicklog-collected-v1 "
#define TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"
#define LINE_SIZE 1024

static bool parse(const char *text, struct ql_collected *collected)
{
	struct ql_scanner line = { text, text + strcspn(text, "\r\n") };
	struct tm utc = { 0 };
	struct ql_seal seal;

	ql_scan_string(&line, "\xef\xbb\xbf");
	if (!ql_scan_string(&line, START) || !ql_scan_nonce(&line, collected->nonce) ||
	    !ql_scan_string(&line, " "))
		return false;
	line.at = strptime(line.at, TIME_FORMAT, &utc);
	if (!line.at || line.at > line.end || !ql_scan_string(&line, " ") ||
	    line.end - line.at > QL_SEAL_MAX ||
	    ql_seal_parse(line.at, (size_t)(line.end - line.at), &seal) != QL_SEAL_WELL_FORMED)
		return false;
	collected->time = timegm(&utc);
	memcpy(collected->seal.text, line.at, (size_t)(line.end - line.at));
	return strcmp(seal.nonce, collected->nonce) == 0;
}

bool ql_collected_read(const char *folder, struct ql_collected *collected, struct ql_error *error)
{
	char path[PATH_MAX], text[LINE_SIZE];

	*collected = (struct ql_collected){ 0 };
	if (!ql_path_join(path, folder, QL_COLLECTED_NAME) ||
	    !ql_file_read_text(path, text, sizeof(text)))
		return errno == ENOENT ||
		       ql_fail(error, "run as a user who may read it", "cannot read %s: %m", path);
	collected->present = parse(text, collected);
	return collected->present || ql_fail(error, "run `quicklog collect` again to replace it",
					     "%s is damaged, or from a newer version", path);
}

bool ql_collected_write(const char *folder, const struct ql_collected *collected,
			struct ql_error *error)
{
	char path[PATH_MAX], text[LINE_SIZE], time[32];
	struct tm utc;
	int length;

	if (!ql_path_join(path, folder, QL_COLLECTED_NAME))
		return ql_fail(error, "choose a shorter path", "cannot write in %s: %m", folder);
	strftime(time, sizeof(time), TIME_FORMAT, gmtime_r(&collected->time, &utc));
	length = snprintf(text, sizeof(text), START "%s %s %s\n", collected->nonce, time,
			  collected->seal.text);
	return ql_file_replace(path, text, (size_t)length, 0640, error);
}
