/* SPDX-License-Identifier: MIT */
/* Two NV indices that hold consecutive cursors, so that a stream costs one write, which may tear. */
#ifndef QL_TPM_CURSOR_PAIR_H
#define QL_TPM_CURSOR_PAIR_H

#include "host/cursor_tpm.h"
#include "tpm/chip.h"

/* Does the exchange's operation. Sets the chip's error if it returns false. */
bool tpm_cursor_pair_serve(struct tpm_chip *chip, struct ql_tpm_exchange *exchange);

#endif
