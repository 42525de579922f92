/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* XMAC and Tag(), with their length limits. */
#ifndef QL_CORE_XMAC_H
#define QL_CORE_XMAC_H

#include "backend.h"

#define QL_PIECE_BYTES 14
/* One more byte, and the 16-bit counter of the last block could wrap. */
#define QL_XMAC_MAX 917308U
#define QL_TAG_TEXT_MAX (QL_XMAC_MAX - QL_PIECE_BYTES)

/* Each returns false, and writes nothing, if a length is out of range. */
bool ql_xmac(const struct ql_backend *backend, const struct ql_block *key, const uint8_t *message,
	     size_t length, struct ql_block *tag);
bool ql_tag(const struct ql_backend *backend, const struct ql_block *key, uint16_t type,
	    const uint8_t *text, size_t length, struct ql_block *tag);
/* The runs must have chains and sums of their own: they advance side by side. */
bool ql_sign_runs(const struct ql_backend *backend, const struct ql_run *runs, size_t count);

#endif
