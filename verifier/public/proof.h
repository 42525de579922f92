/* SPDX-License-Identifier: MIT */
/* One record of a logcrypt log, with all that a third party needs beside the public key. */
#ifndef QL_VERIFIER_PUBLIC_PROOF_H
#define QL_VERIFIER_PUBLIC_PROOF_H

#include "verifier/public/source.h"

#define QL_PROOF_BYTES_MAX (QL_TRAIL_TEXT_MAX + 3 * QL_PUBLIC_RECORD_MAX)

/* Writes less than QL_PROOF_BYTES_MAX bytes, and no NUL. NULL if the batch's trail is broken. */
char *ql_put_proof(char *out, const struct ql_public_batch *batch, uint32_t index);

struct ql_proven {
	struct ql_public_seal seal; /* only its position and statement */
	uint32_t index;
	size_t length;
	uint8_t record[QL_PUBLIC_RECORD_MAX];
};

/* QL_INTACT, or with error set QL_TAMPERED or QL_UNVERIFIABLE. */
enum ql_verdict ql_proof_check(const struct ql_pub *pub, const char *text, size_t size,
			       struct ql_proven *proven, struct ql_error *error);

#endif
