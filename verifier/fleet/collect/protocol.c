// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/protocol.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#define REQUEST_START "quicklog-collect-v1 nonce="

struct ql_log_position ql_position_after(uint64_t offset, const char *tail, size_t length)
{
	struct ql_log_position position = { .offset = offset, .length = length };

	SHA256((const uint8_t *)tail, length, position.sha256);
	return position;
}

char *ql_position_format(char out[QL_POSITION_SIZE], const struct ql_log_position *position)
{
	char *at = out;

	if (position->length) {
		at = ql_put_string(ql_put_number(at, position->offset), ":");
		at = ql_put_string(ql_put_number(at, position->length), ":");
		at = ql_put_hex(at, position->sha256, sizeof(position->sha256));
	} else {
		at = ql_put_string(at, "-");
	}
	*at = '\0';
	return out;
}

bool ql_scan_position(struct ql_scanner *scanner, struct ql_log_position *position)
{
	*position = (struct ql_log_position){ 0 };
	if (ql_scan_string(scanner, "-"))
		return true;
	return ql_scan_number(scanner, UINT64_MAX, &position->offset) &&
	       ql_scan_string(scanner, ":") &&
	       ql_scan_number(scanner, QL_TAIL_MAX, &position->length) && position->length &&
	       position->length <= position->offset && ql_scan_string(scanner, ":") &&
	       ql_scan_hex(scanner, position->sha256, sizeof(position->sha256));
}

bool ql_scan_nonce(struct ql_scanner *scanner, char nonce[QL_NONCE_MAX + 1])
{
	const char *start = scanner->at;
	size_t length = ql_scan_until(scanner, ' ');

	if (!ql_nonce_is_valid(start, length))
		return false;
	memcpy(nonce, start, length);
	nonce[length] = '\0';
	return true;
}

size_t ql_request_format(char out[QL_REQUEST_SIZE], const struct ql_request *request)
{
	char after[QL_POSITION_SIZE];

	return (size_t)snprintf(out, QL_REQUEST_SIZE,
				REQUEST_START "%s wait=%" PRIu64 " after=%s\n", request->nonce,
				request->wait_seconds, ql_position_format(after, &request->after));
}

bool ql_request_parse(const char *text, size_t length, struct ql_request *request)
{
	struct ql_scanner line = { text, text + length };

	return ql_scan_string(&line, REQUEST_START) && ql_scan_nonce(&line, request->nonce) &&
	       ql_scan_string(&line, " wait=") &&
	       ql_scan_number(&line, QL_WAIT_MAX, &request->wait_seconds) &&
	       ql_scan_string(&line, " after=") && ql_scan_position(&line, &request->after) &&
	       ql_scan_string(&line, "\n") && line.at == line.end;
}
