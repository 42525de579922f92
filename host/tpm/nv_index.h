/* SPDX-License-Identifier: MIT */
/* One NV index, which only its authorization value can read or write. */
#ifndef QL_HOST_TPM_NV_INDEX_H
#define QL_HOST_TPM_NV_INDEX_H

#include "host/store/cursor_tpm.h"
#include "host/tpm/chip.h"

#define TPM_INDEX_BYTES 128

enum tpm_index_state {
	TPM_INDEX_ABSENT,
	TPM_INDEX_FOREIGN,
	TPM_INDEX_UNWRITTEN, /* ours, as the next one is */
	TPM_INDEX_WRITTEN,
};

struct tpm_index {
	struct tpm_chip *chip;
	TPM2_HANDLE handle;
	TPM2B_AUTH authorization;
	enum tpm_index_state state;
	ESYS_TR object;
};

/* Each sets the chip's error if it returns false. */

/* Finds the state, and fills data if that is TPM_INDEX_WRITTEN. */
bool tpm_index_read(struct tpm_index *index, void *data);
bool tpm_index_write(const struct tpm_index *index, const void *data);
/* A handle that is in use is no failure: the state is then TPM_INDEX_FOREIGN. */
bool tpm_index_define(struct tpm_index *index, const struct ql_tpm_password *owner);
bool tpm_index_undefine(const struct tpm_index *index, const struct ql_tpm_password *owner);

#endif
