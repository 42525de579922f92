/* SPDX-License-Identifier: MIT */
/* A connection to a TPM, with a salted session, and the meaning of its refusals. */
#ifndef QL_HOST_TPM_CHIP_H
#define QL_HOST_TPM_CHIP_H

#include <tss2/tss2_esys.h>

#include "common/base/deadline.h"
#include "common/base/error.h"

struct tpm_chip {
	const char *device;
	struct ql_error *error; /* set by every function here that returns false */
	TSS2_TCTI_CONTEXT *tcti;
	ESYS_CONTEXT *esys;
	ESYS_TR session;
	struct ql_patience patience; /* for a busy TPM, over all commands */
};

/* Call tpm_chip_close() whatever this returns. */
bool tpm_chip_open(struct tpm_chip *chip, const char *device, struct ql_error *error);
void tpm_chip_close(struct tpm_chip *chip);

/* The session, set for one command: TPMA_SESSION_DECRYPT, TPMA_SESSION_ENCRYPT or 0. */
ESYS_TR tpm_chip_session(const struct tpm_chip *chip, TPMA_SESSION hidden);

/* Pauses, and returns true, if code says that the command was not run and may be sent again. */
bool tpm_chip_retry(struct tpm_chip *chip, TSS2_RC code);

/* Sets code to the result of call, which is repeated while the TPM is busy. */
#define TPM_RUN(chip, code, call) \
	do                        \
		(code) = (call);  \
	while (tpm_chip_retry(chip, code))

/* code, without the number of the handle, session or parameter that it blames. */
TSS2_RC tpm_plain_code(TSS2_RC code);

/* Whether code is success. action completes "cannot ...". */
bool tpm_chip_check(const struct tpm_chip *chip, TSS2_RC code, const char *action);

#endif
