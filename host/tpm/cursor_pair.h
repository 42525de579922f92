/* SPDX-License-Identifier: MIT */
/* Two NV indices that hold consecutive cursors, so that a stream costs one write, which may tear. */
#ifndef QL_HOST_TPM_CURSOR_PAIR_H
#define QL_HOST_TPM_CURSOR_PAIR_H

#include "host/store/cursor_tpm.h"
#include "host/tpm/chip.h"

/* Does the exchange's operation. Sets the chip's error if it returns false. */
bool tpm_cursor_pair_serve(struct tpm_chip *chip, struct ql_tpm_exchange *exchange);

#endif
