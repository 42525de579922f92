/* SPDX-License-Identifier: MIT */
/* NAME.refill: a signed supply and its secret root, on their way to the host. */
#ifndef QL_HOST_PUBLIC_REFILL_H
#define QL_HOST_PUBLIC_REFILL_H

#include "host/public/state.h"

enum ql_refill_outcome {
	QL_REFILL_NONE, /* or none that there is room for yet */
	QL_REFILL_TAKEN, /* the state has it as its spare, and is not saved yet */
	QL_REFILL_KNOWN, /* the state had it already */
	QL_REFILL_BAD,
};

bool ql_refill_write(const char *path, const struct ql_supply *supply, const struct ql_block *root,
		     struct ql_error *error);

/* These two act on the refill that lies beside the signer. */
enum ql_refill_outcome ql_refill_read(const char *signer, struct ql_signer_state *state,
				      struct ql_error *error);
bool ql_refill_destroy(const char *signer, struct ql_error *error);

#endif
