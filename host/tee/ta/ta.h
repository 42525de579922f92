/* SPDX-License-Identifier: MIT */
/*
 * What the trusted application's files share. Each request that they get is a private copy of the
 * right size, and nothing in it has been checked.
 */
#ifndef QL_HOST_TEE_TA_H
#define QL_HOST_TEE_TA_H

#include <tee_internal_api.h>

#include "common/core/keytree.h"
#include "common/core/secret.h"
#include "host/store/tee_protocol.h"

#define DIGEST_BYTES 32
#define GCM_TAG_BYTES 16

/* crypto.c: the derivations of docs/specification.md, from what OP-TEE brings */

TEE_Result crypto_hash(const void *bytes, size_t size, uint8_t digest[DIGEST_BYTES]);
/* The first 16 bytes of HMAC-SHA256(key, "quicklog v1 " || purpose || name). */
TEE_Result crypto_derive(const struct ql_block *key, const char *purpose, const char *name,
			 struct ql_block *out);
/* One X25519 exchange with the auditor under a new key, and HKDF on it. leaf may be NULL. */
TEE_Result crypto_agree(const uint8_t auditor[QL_PUBLIC_KEY_BYTES], const struct ql_block *leaf,
			const char *purpose, const char *name, uint8_t own[QL_PUBLIC_KEY_BYTES],
			struct ql_block *key);
TEE_Result crypto_wrap(const struct ql_block *key, const struct ql_block *root,
		       uint8_t wrapped[QL_WRAPPED_ROOT_BYTES]);

struct cipher {
	TEE_OperationHandle operation;
	TEE_ObjectHandle key;
};

/* cipher_end() erases the last key. Call it even if cipher_begin() fails. */
TEE_Result cipher_begin(struct cipher *cipher);
/* sealed takes the ciphertext, and the tag behind it. */
TEE_Result cipher_encrypt(struct cipher *cipher, const struct ql_block *key,
			  const struct ql_record *plain, uint8_t *sealed);
void cipher_end(struct cipher *cipher);

/* store.c */

TEE_Result store_enrol(const struct ql_tee_enrol *request, uint8_t host[QL_PUBLIC_KEY_BYTES]);
TEE_Result store_find(const uint8_t host[QL_PUBLIC_KEY_BYTES], bool erases);
/* Makes the next stream's root and its label, but only once no crash can bring its number back. */
TEE_Result store_next_stream(const struct ql_tee_open *request, struct ql_label *label,
			     struct ql_block *root);

/* stream.c */

/* All zero is a session without a stream. */
struct stream {
	enum { STREAM_NONE, STREAM_NEW, STREAM_OPEN } phase;
	const struct ql_backend *backend;
	struct ql_log_seal seal; /* the next one, as far as it is known */
	struct ql_cursor cursor;
	struct ql_block mac;
	struct ql_block cipher;
};

struct answer {
	uint8_t *bytes; /* QL_TEE_ANSWER_MAX of them, in private memory */
	size_t size;
};

TEE_Result stream_open(struct stream *stream, const struct ql_tee_open *request,
		       struct ql_tee_opened *opened);
TEE_Result stream_sign(struct stream *stream, const uint8_t *records, size_t size);
TEE_Result stream_encrypt(struct stream *stream, const uint8_t *records, size_t size,
			  struct answer *answer);
TEE_Result stream_seal(struct stream *stream, const struct ql_tee_seal *request,
		       struct answer *answer);

#endif
