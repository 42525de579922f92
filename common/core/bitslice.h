/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* AES-128 under the all-zero key, with no branch or memory address that depends on the data. */
#ifndef QL_CORE_BITSLICE_H
#define QL_CORE_BITSLICE_H

#include "types.h"

#define QL_BITSLICE_BLOCKS 4

/* Encrypts in place. One block costs as much as four. */
void ql_bitslice_encrypt(struct ql_block blocks[QL_BITSLICE_BLOCKS]);

#endif
