/* SPDX-License-Identifier: MIT */
/* Writes the proof of some lines, from the batches that a verification of the log finds authentic. */
#ifndef QL_VERIFIER_PUBLIC_PROVER_H
#define QL_VERIFIER_PUBLIC_PROVER_H

#include <sys/stat.h>

#include "verifier/public/proof.h"

enum ql_proving {
	QL_PROVING,
	QL_PROVED,
	QL_PROOF_BROKEN, /* the seals do not show that the next line follows the last */
	QL_PROOF_TOO_LONG, /* or there is no memory for it */
};

/* Set the first three, and zero the rest. */
struct ql_line_prover {
	struct stat file;
	uint64_t line; /* the next to be proven, from 1 */
	uint64_t last_line;

	enum ql_proving state;
	char *text;
	size_t size;
	bool shows_digests; /* of other records, with which anyone can test a guess at them */

	uint64_t records;
	struct ql_public_seal seal; /* the last in the text */
	struct ql_trail trail; /* to that */
};

/* For ql_public_options, with the prover as its context. */
bool ql_prover_takes(void *prover, const struct ql_public_batch *batch);

#endif
