/* SPDX-License-Identifier: MIT */
/*
 * What the trusted application is asked, and answers: docs/specification/tee.md. No secret is in
 * either. Both worlds include this, and both are little-endian.
 */
#ifndef QL_HOST_STORE_TEE_PROTOCOL_H
#define QL_HOST_STORE_TEE_PROTOCOL_H

#include "common/format/file/seal.h"

/* 6f3c9d52-71a4-4b8e-9c15-d0e2a7b84f63. Another layout below needs another UUID. */
#define QL_TEE_UUID                                                    \
	{                                                              \
		0x6f3c9d52, 0x71a4, 0x4b8e,                            \
		{                                                      \
			0x9c, 0x15, 0xd0, 0xe2, 0xa7, 0xb8, 0x4f, 0x63 \
		}                                                      \
	}

#define QL_TEE_REQUEST_MAX (1U << 20)
#define QL_TEE_ANSWER_MAX (256U << 10)
#define QL_TEE_LOGS_MAX 64 /* with the parent */

/* Records are sent one after another, each behind its length as a uint32_t. */
enum ql_tee_command {
	QL_TEE_ENROL, /* struct ql_tee_enrol -> the host's public key */
	QL_TEE_FIND, /* the host's public key -> */
	QL_TEE_FORGET, /* the same */
	QL_TEE_OPEN, /* struct ql_tee_open -> struct ql_tee_opened */
	QL_TEE_SIGN, /* records -> */
	QL_TEE_ENCRYPT, /* records -> their lines */
	QL_TEE_SEAL, /* struct ql_tee_seal -> the seal's text */
};

/* Text is padded with zeros, here and below. */
struct ql_tee_enrol {
	uint8_t auditor[QL_PUBLIC_KEY_BYTES];
	char name[QL_NAME_MAX + 1];
};

struct ql_tee_open {
	uint8_t host[QL_PUBLIC_KEY_BYTES];
	char log[QL_LOG_NAME_MAX + 1];
	uint8_t cpu_features; /* which only the normal world may ask the CPU for */
};

struct ql_tee_opened {
	uint64_t stream;
	uint8_t ephemeral[QL_PUBLIC_KEY_BYTES];
	uint8_t wrapped_root[QL_WRAPPED_ROOT_BYTES];
};

/* All that a caller has a say in. The position, count, length and sum are the application's own. */
struct ql_tee_seal {
	uint64_t milliseconds;
	uint64_t offset;
	uint64_t faults;
	uint32_t head;
	uint8_t why;
	uint8_t file;
	uint8_t encrypted;
	char nonce[QL_NONCE_MAX + 1];
};

/* Between quicklog and its helper, each message follows one of these. */
struct ql_tee_request {
	uint32_t command;
	uint32_t size;
};

struct ql_tee_answer {
	uint32_t result; /* these two as GlobalPlatform numbers them */
	uint32_t origin;
	uint32_t size;
};

#endif
