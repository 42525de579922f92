/* SPDX-License-Identifier: MIT */
/* Checks a file log's seal and its segment, and opens the records. Only yes or no leaves it. */
#ifndef QL_VERIFIER_FILE_CHECK_H
#define QL_VERIFIER_FILE_CHECK_H

#include "common/format/file/chain.h"
#include "common/format/file/cipher.h"
#include "common/format/file/seal.h"

/* keys must stand at the segment's first piece, and is used up by any of the calls below. */
struct ql_log_check {
	const struct ql_backend *backend;
	struct ql_log_keys *keys;
	const struct ql_log_seal *seal;
};

bool ql_log_check_seal(const struct ql_log_check *check, const char *text, size_t length);
/* bytes has the length that the seal gives. */
bool ql_log_check_segment(const struct ql_log_check *check, const uint8_t *bytes);

/* False ends the calls. */
typedef bool ql_log_record_fn(void *context, const struct ql_record *record);

/*
 * Hands out the records of a segment that passed. cipher is needed if it is encrypted. False if
 * one does not decrypt, which only a holder of the signer's keys can bring about.
 */
bool ql_log_open_records(const struct ql_log_check *check, const uint8_t *bytes,
			 struct ql_cipher *cipher, ql_log_record_fn *receive, void *context);

#endif
