// SPDX-License-Identifier: MIT
#include "host/tpm/nv_index.h"

#include <string.h>

#include "common/core/secret.h"

/*
 * Not even the owner may read or write. The authorization value is beyond guessing, so the index
 * stays out of the dictionary defence, which counts power cuts as guesses and writes NV itself.
 */
#define ATTRIBUTES (TPMA_NV_AUTHREAD | TPMA_NV_AUTHWRITE | TPMA_NV_WRITEALL | TPMA_NV_NO_DA)

/* A disabled hierarchy hides its indices, which must not be taken for a cleared TPM. */
static bool storage_is_enabled(struct tpm_chip *chip)
{
	TPMS_CAPABILITY_DATA *answer = NULL;
	TSS2_RC code;

	TPM_RUN(chip, code,
		Esys_GetCapability(chip->esys, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE,
				   TPM2_CAP_TPM_PROPERTIES, TPM2_PT_STARTUP_CLEAR, 1, NULL,
				   &answer));
	if (!code &&
	    !(answer->data.tpmProperties.tpmProperty[0].value & TPMA_STARTUP_CLEAR_SHENABLE))
		code = TPM2_RC_HIERARCHY;
	Esys_Free(answer);
	return tpm_chip_check(chip, code, "read");
}

static bool has_our_shape(const TPMS_NV_PUBLIC *shape)
{
	return (shape->attributes & ~TPMA_NV_WRITTEN) == ATTRIBUTES &&
	       shape->dataSize == TPM_INDEX_BYTES && shape->nameAlg == TPM2_ALG_SHA256 &&
	       !shape->authPolicy.size;
}

/* The shape comes first, so that a wrong password never counts against someone else's index. */
static TSS2_RC look_up(struct tpm_index *index, bool *may_be_ours)
{
	ESYS_CONTEXT *esys = index->chip->esys;
	TPM2B_NV_PUBLIC *public = NULL;
	TSS2_RC code;

	TPM_RUN(index->chip, code,
		Esys_TR_FromTPMPublic(esys, index->handle, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE,
				      &index->object));
	if (code)
		return code;
	TPM_RUN(index->chip, code,
		Esys_NV_ReadPublic(esys, index->object, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE,
				   &public, NULL));
	*may_be_ours = !code && has_our_shape(&public->nvPublic);
	Esys_Free(public);
	return code ? code : Esys_TR_SetAuth(esys, index->object, &index->authorization);
}

static TSS2_RC fetch(const struct tpm_index *index, void *data)
{
	TPM2B_MAX_NV_BUFFER *content = NULL;
	TSS2_RC code;

	TPM_RUN(index->chip, code,
		Esys_NV_Read(index->chip->esys, index->object, index->object,
			     tpm_chip_session(index->chip, TPMA_SESSION_ENCRYPT), ESYS_TR_NONE,
			     ESYS_TR_NONE, TPM_INDEX_BYTES, 0, &content));
	if (code)
		return code;
	memcpy(data, content->buffer, TPM_INDEX_BYTES);
	ql_wipe(content, sizeof(*content));
	Esys_Free(content);
	return code;
}

bool tpm_index_read(struct tpm_index *index, void *data)
{
	bool may_be_ours = false;
	TSS2_RC code = look_up(index, &may_be_ours);

	index->state = TPM_INDEX_ABSENT;
	if (tpm_plain_code(code) == TPM2_RC_HANDLE)
		return storage_is_enabled(index->chip);
	if (!code)
		code = may_be_ours ? fetch(index, data) : TPM2_RC_BAD_AUTH;
	if (tpm_plain_code(code) == TPM2_RC_BAD_AUTH)
		index->state = TPM_INDEX_FOREIGN;
	else if (code == TPM2_RC_NV_UNINITIALIZED)
		index->state = TPM_INDEX_UNWRITTEN;
	else if (tpm_chip_check(index->chip, code, "read"))
		index->state = TPM_INDEX_WRITTEN;
	return index->state != TPM_INDEX_ABSENT;
}

bool tpm_index_write(const struct tpm_index *index, const void *data)
{
	TPM2B_MAX_NV_BUFFER content = { .size = TPM_INDEX_BYTES };
	TSS2_RC code;

	memcpy(content.buffer, data, TPM_INDEX_BYTES);
	TPM_RUN(index->chip, code,
		Esys_NV_Write(index->chip->esys, index->object, index->object,
			      tpm_chip_session(index->chip, TPMA_SESSION_DECRYPT), ESYS_TR_NONE,
			      ESYS_TR_NONE, &content, 0));
	ql_wipe(&content, sizeof(content));
	return tpm_chip_check(index->chip, code, "write to");
}

static ESYS_TR as_owner(const struct tpm_chip *chip, const struct ql_tpm_password *owner)
{
	TPM2B_AUTH password = { .size = (UINT16)owner->size };

	memcpy(password.buffer, owner->bytes, sizeof(owner->bytes));
	/* The TPM leaves trailing zeros out of the session's HMAC key, and tpm2-tss does not. */
	while (password.size && !password.buffer[password.size - 1])
		password.size--;
	/* If this failed, the TPM would refuse the command. */
	(void)Esys_TR_SetAuth(chip->esys, ESYS_TR_RH_OWNER, &password);
	ql_wipe(&password, sizeof(password));
	return ESYS_TR_RH_OWNER;
}

bool tpm_index_define(struct tpm_index *index, const struct ql_tpm_password *owner)
{
	const TPM2B_NV_PUBLIC shape = { .nvPublic = { .nvIndex = index->handle,
						      .nameAlg = TPM2_ALG_SHA256,
						      .attributes = ATTRIBUTES,
						      .dataSize = TPM_INDEX_BYTES } };
	struct tpm_chip *chip = index->chip;
	TSS2_RC code;

	TPM_RUN(chip, code,
		Esys_NV_DefineSpace(chip->esys, as_owner(chip, owner),
				    tpm_chip_session(chip, TPMA_SESSION_DECRYPT), ESYS_TR_NONE,
				    ESYS_TR_NONE, &index->authorization, &shape, &index->object));
	if (code != TPM2_RC_NV_DEFINED && !tpm_chip_check(chip, code, "make an NV index in"))
		return false;
	index->state = code ? TPM_INDEX_FOREIGN : TPM_INDEX_UNWRITTEN;
	return true;
}

bool tpm_index_undefine(const struct tpm_index *index, const struct ql_tpm_password *owner)
{
	struct tpm_chip *chip = index->chip;
	TSS2_RC code;

	TPM_RUN(chip, code,
		Esys_NV_UndefineSpace(chip->esys, as_owner(chip, owner), index->object,
				      tpm_chip_session(chip, 0), ESYS_TR_NONE, ESYS_TR_NONE));
	return tpm_chip_check(chip, code, "remove the blank NV index from");
}
