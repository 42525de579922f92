/* SPDX-License-Identifier: MIT */
/*
 * Checks a proof: some records of a public log, with all that a third party needs beside the public
 * key. It passes only if they were signed one after the other, with none left out between them.
 */
#ifndef QL_VERIFIER_PUBLIC_PROOF_H
#define QL_VERIFIER_PUBLIC_PROOF_H

#include "verifier/public/source.h"

#define QL_PROOF_OPENING "quicklog-proof v="
#define QL_PROOF_BYTES_MAX (64U << 20)

struct ql_proven {
	struct ql_public_seal first, last; /* only their positions and statements */
	uint32_t index; /* of the first record, in its batch */
	uint64_t records;
	uint8_t *text; /* free it, whatever the verdict */
	size_t length;
};

/* QL_INTACT, or with error set QL_TAMPERED or QL_UNVERIFIABLE. */
enum ql_verdict ql_proof_check(const struct ql_pub *pub, const char *text, size_t size,
			       struct ql_proven *proven, struct ql_error *error);

/* Version 1 has one record of a logcrypt log, and every release can check it. */
unsigned int ql_proof_version(const struct ql_identity *identity, uint64_t records);
/* Whether the signer can have made no seal between these two. */
bool ql_seal_follows(const struct ql_identity *identity, const struct ql_public_seal *before,
		     const struct ql_public_seal *seal);

#endif
