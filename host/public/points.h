/* SPDX-License-Identifier: MIT */
/* The public halves of BAFi's keys. */
#ifndef QL_HOST_PUBLIC_POINTS_H
#define QL_HOST_PUBLIC_POINTS_H

#include "core/backend.h"
#include "host/public/identity.h"

/* Writes ql_block_bytes() for each of the supply's blocks. */
bool ql_points_make(const struct ql_backend *backend, const struct ql_identity *identity,
		    const struct ql_supply *supply, const struct ql_block *root, uint8_t *out);

#endif
