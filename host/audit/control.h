/* SPDX-License-Identifier: MIT */
/* The kernel signer's files in securityfs: kernel/Documentation/ABI/testing/securityfs-quicklog. */
#ifndef QL_HOST_AUDIT_CONTROL_H
#define QL_HOST_AUDIT_CONTROL_H

#include "common/base/error.h"
#include "common/format/seal_line.h"

#define QL_NO_NUMBER UINT64_MAX /* where the kernel says "-", or nothing */
#define QL_STATUS_WORD_SIZE 80
#define QL_HINT_RECORDER \
	"run `systemctl start quicklog-record`. If auditd is to write the log, remove /etc/quicklog/record.conf"

enum ql_signer_state {
	QL_SIGNER_UNREACHABLE, /* it may be there, but cannot be asked */
	QL_SIGNER_FORBIDDEN, /* to this process */
	QL_SIGNER_ABSENT,
	QL_SIGNER_DISABLED,
	QL_SIGNER_WAITING,
	QL_SIGNER_UNOPENED,
	QL_SIGNER_OPENING,
	QL_SIGNER_OPEN,
};

struct ql_signer_status {
	enum ql_signer_state state;
	char provider[QL_STATUS_WORD_SIZE];
	char backend[QL_STATUS_WORD_SIZE];
	char host[QL_STATUS_WORD_SIZE];
	char recorder[QL_STATUS_WORD_SIZE]; /* "none", "attached" or "away" */
	uint64_t tags, segment_size, tick, idle_tick;
	uint64_t stream, segment, records, faults, dropped;
	uint64_t signed_records, signed_portable, last_seal_age, queued;
};

const char *ql_signer_state_name(enum ql_signer_state state);

/* False, with the reason, up to QL_SIGNER_DISABLED. status is filled in either case. */
bool ql_control_status(struct ql_signer_status *status, struct ql_error *error);

/* The unopened stream's root, once. Waits for the random number generator. */
bool ql_control_read_root(struct ql_block *root, struct ql_error *error);
bool ql_control_open(const struct ql_label *label, struct ql_error *error);
/* nonce may be NULL. */
bool ql_control_seal(const char *nonce, struct ql_seal_text *seal, struct ql_error *error);
bool ql_control_close(struct ql_seal_text *seal, struct ql_error *error);
bool ql_control_discard(struct ql_error *error);

/* Makes this process the log's writer. *socket is replaced by the one to read; *control stays open. */
bool ql_control_attach_recorder(int *socket, int *control, struct ql_error *error);
/* On a host that records: a stream that is opened before the recorder attaches lies in no log. */
bool ql_control_await_recorder(struct ql_error *error);

#endif
