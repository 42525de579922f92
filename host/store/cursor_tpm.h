/* SPDX-License-Identifier: MIT */
/* A cursor in a TPM, reached through the quicklog-tpm program. See docs/specification/tpm.md. */
#ifndef QL_HOST_STORE_CURSOR_TPM_H
#define QL_HOST_STORE_CURSOR_TPM_H

#include "common/base/error.h"
#include "common/core/keytree.h"

#define QL_TPM_HELPER "quicklog-tpm"
#define QL_TPM_DEVICE "/dev/tpmrm0"
#define QL_TPM_DEVICE_SIZE 168
#define QL_TPM_INDICES 2
#define QL_TPM_DEADLINE_SECONDS 60

/* As the cursor file holds it. */
struct ql_tpm_reference {
	uint32_t indices[QL_TPM_INDICES]; /* little-endian */
	uint8_t authorization[32];
	char device[QL_TPM_DEVICE_SIZE];
};

struct ql_tpm_password {
	uint8_t bytes[64];
	size_t size;
};

enum ql_tpm_operation {
	QL_TPM_DEFINE, /* device, owner -> the rest of the reference */
	QL_TPM_FILL, /* cursor -> */
	QL_TPM_INSPECT, /* -> stream, has_spare */
	QL_TPM_TAKE, /* -> stream, leaf */
	QL_TPM_ERASE, /* owner -> */
	QL_TPM_PEEK, /* -> cursor */
};

/* Rises with any change below: after an upgrade, a running `open --watch` meets a new helper. */
#define QL_TPM_LAYOUT 1

/*
 * A request and its answer. The two programs share it as memory: a pipe or socket would leave
 * copies of the secrets in the kernel's freed buffers.
 */
struct ql_tpm_exchange {
	uint32_t layout;
	enum ql_tpm_operation operation;
	struct ql_tpm_reference reference;
	struct ql_tpm_password owner;
	struct ql_cursor cursor;

	enum { QL_TPM_UNANSWERED, QL_TPM_FAILED, QL_TPM_DONE } outcome;
	struct ql_error error;
	uint64_t stream;
	struct ql_block leaf;
	bool has_spare;
};

/*
 * Has the helper answer the request. lock is the locked cursor file: the helper holds it too, so
 * that one which outlives a killed caller cannot write over a later cursor. The caller wipes
 * exchange.
 */
bool ql_tpm_call(struct ql_tpm_exchange *exchange, int lock, struct ql_error *error);

/* Reads one line of text, or of "hex:" and digits. */
bool ql_tpm_password_load(const char *path, struct ql_tpm_password *password,
			  struct ql_error *error);

#endif
