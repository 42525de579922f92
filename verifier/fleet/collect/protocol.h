/* SPDX-License-Identifier: MIT */
/* What `collect` and `serve` say to each other: docs/specification/collect.md. */
#ifndef QL_VERIFIER_FLEET_COLLECT_PROTOCOL_H
#define QL_VERIFIER_FLEET_COLLECT_PROTOCOL_H

#include "common/core/seal.h"
#include "common/core/text.h"

#define QL_SERVE_COMMAND "quicklog serve"
#define QL_SUDO_SERVE_COMMAND "sudo -n " QL_SERVE_COMMAND
#define QL_REPLY_GREETING "quicklog-logs-v1"
#define QL_REQUEST_SIZE 256 /* with the line end and the NUL */
#define QL_REPLY_LINE_SIZE 8192
#define QL_DATA_MAX 65536
#define QL_TAIL_MAX 4096
#define QL_OFFSET_MAX (1ULL << 62)
#define QL_WAIT_MAX 3600
#define QL_POSITION_SIZE 96

/*
 * Where the last collection ended: in whichever of the host's files has these bytes before this
 * offset. Unlike a name or an inode, that survives rotation and compression.
 */
struct ql_log_position {
	uint64_t offset;
	uint64_t length; /* of the tail; 0 before the first collection */
	uint8_t sha256[32];
};

struct ql_request {
	char nonce[QL_NONCE_MAX + 1];
	uint64_t wait_seconds;
	struct ql_log_position after;
};

struct ql_log_position ql_position_after(uint64_t offset, const char *tail, size_t length);
/* Returns out, a string. */
char *ql_position_format(char out[QL_POSITION_SIZE], const struct ql_log_position *position);
bool ql_scan_position(struct ql_scanner *scanner, struct ql_log_position *position);
/* Up to the next space. */
bool ql_scan_nonce(struct ql_scanner *scanner, char nonce[QL_NONCE_MAX + 1]);

/* Both include the line end. */
size_t ql_request_format(char out[QL_REQUEST_SIZE], const struct ql_request *request);
bool ql_request_parse(const char *text, size_t length, struct ql_request *request);

#endif
