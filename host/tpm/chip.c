// SPDX-License-Identifier: MIT
#include "host/tpm/chip.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <tss2/tss2_rc.h>
#include <tss2/tss2_tcti_device.h>
#include <tss2/tss2_tcti_swtpm.h>

#include "common/base/system_path.h"

#define BUSY_SECONDS 10
#define DRIVER_SECONDS 20
#define EARLY_BOOT_SECONDS 120

#define HINT_MISSING \
	"turn a TPM 2.0 on in the firmware, and load its driver. To do without one, run `quicklog enroll --force --no-tpm AUDITOR.pub`"
#define HINT_REBOOT "see what `dmesg` says of the TPM; turn the machine off and on if this lasts"

static const struct refusal {
	TSS2_RC code;
	const char *cause;
	const char *hint;
} refusals[] = {
	{ TPM2_RC_BAD_AUTH, "it is locked by its owner's password, which was not given or is wrong",
	  "give a file that holds it with --tpm-owner-auth" },
	{ TPM2_RC_HIERARCHY, "it is locked: its storage hierarchy is disabled",
	  "enable the storage hierarchy in the firmware's TPM settings, and reboot. Do not clear the TPM" },
	{ TPM2_RC_LOCKOUT, "it is locked out after too many wrong passwords",
	  "wait for its recovery time, or run `tpm2_dictionarylockout --clear-lockout`" },
	{ TPM2_RC_NV_SPACE, "its NV storage is full",
	  "list the indices with `tpm2_nvreadpublic`, and remove unused ones with `tpm2_nvundefine`" },
	{ TPM2_RC_NV_RATE, "it is limiting writes to its NV storage", "try again in some minutes" },
	{ TPM2_RC_NV_UNAVAILABLE, "its NV storage is unavailable", HINT_REBOOT },
	{ TPM2_RC_INITIALIZE, "the firmware has not started it",
	  "turn it on in the firmware, and reboot" },
	{ TPM2_RC_FAILURE, "it has failed, and takes no commands", HINT_REBOOT },
};

TSS2_RC tpm_plain_code(TSS2_RC code)
{
	/* The kernel's resource manager answers in the TPM's terms. */
	if ((code & TSS2_RC_LAYER_MASK) == TSS2_RESMGR_TPM_RC_LAYER)
		code &= ~TSS2_RC_LAYER_MASK;
	if (!(code & TSS2_RC_LAYER_MASK) && code & TPM2_RC_FMT1)
		code &= ~(TPM2_RC_N_MASK | TPM2_RC_P);
	return code;
}

bool tpm_chip_check(const struct tpm_chip *chip, TSS2_RC code, const char *action)
{
	if (code == TSS2_RC_SUCCESS)
		return true;
	for (size_t i = 0; i < sizeof(refusals) / sizeof(*refusals); i++)
		if (refusals[i].code == tpm_plain_code(code))
			return ql_fail(chip->error, refusals[i].hint, "cannot %s the TPM %s: %s",
				       action, chip->device, refusals[i].cause);
	return ql_fail(chip->error, HINT_REBOOT, "cannot %s the TPM %s: %s", action, chip->device,
		       Tss2_RC_Decode(code));
}

bool tpm_chip_retry(struct tpm_chip *chip, TSS2_RC code)
{
	switch (tpm_plain_code(code)) {
	case TPM2_RC_RETRY:
	case TPM2_RC_YIELDED:
	case TPM2_RC_TESTING:
	case TPM2_RC_NV_RATE:
	case TPM2_RC_NV_UNAVAILABLE:
		return ql_patience_pause(&chip->patience);
	default:
		return false;
	}
}

/* The stream is opened so early that udev may still be loading the TPM's driver. */
static bool await_device(const char *path, struct stat *file)
{
	struct ql_patience patience = ql_patience_for(DRIVER_SECONDS);
	struct timespec uptime = { 0 };

	clock_gettime(CLOCK_BOOTTIME, &uptime);
	while (stat(path, file))
		if (errno != ENOENT || uptime.tv_sec > EARLY_BOOT_SECONDS || !ql_system_is_live() ||
		    !ql_patience_pause(&patience))
			return false;
	return true;
}

/* tpm2-tss's loader is not used: it would try other TPMs, and can record all that is sent. */
static TSS2_RC attach(struct tpm_chip *chip, const char *path, bool is_socket)
{
	const TSS2_TCTI_INIT_FUNC init = is_socket ? Tss2_Tcti_Swtpm_Init : Tss2_Tcti_Device_Init;
	char settings[sizeof("path=") + PATH_MAX];
	TSS2_TCTI_CONTEXT *tcti;
	size_t size = 0;
	TSS2_RC code;

	snprintf(settings, sizeof(settings), "%s%s", is_socket ? "path=" : "", path);
	code = init(NULL, &size, settings);
	if (code)
		return code;
	tcti = calloc(1, size);
	code = tcti ? init(tcti, &size, settings) : TSS2_TCTI_RC_MEMORY;
	if (code) {
		free(tcti);
		return code;
	}
	chip->tcti = tcti;
	return Esys_Initialize(&chip->esys, tcti, NULL);
}

static bool connect_to_device(struct tpm_chip *chip)
{
	struct ql_patience patience;
	char path[PATH_MAX];
	struct stat file;

	if (!await_device(ql_system_path(path, chip->device), &file))
		return ql_fail(chip->error, HINT_MISSING, "there is no TPM at %s: %m",
			       chip->device);
	if (!S_ISCHR(file.st_mode) && !S_ISSOCK(file.st_mode))
		return ql_fail(chip->error, "give a device such as /dev/tpmrm0, or swtpm's socket",
			       "%s is not a TPM", chip->device);
	if (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS))
		return ql_fail(
			chip->error,
			"run this as root or in the group tss. A service's sandbox must allow the device",
			"cannot open the TPM %s: %m", chip->device);
	/* tpm2-tss gives a device one second to answer its probe, which some chips miss now and then. */
	patience = ql_patience_for(S_ISCHR(file.st_mode) ? BUSY_SECONDS : 0);
	while (attach(chip, path, S_ISSOCK(file.st_mode)) != TSS2_RC_SUCCESS)
		if (chip->tcti || !ql_patience_pause(&patience))
			return ql_fail(chip->error, HINT_MISSING,
				       "there is no TPM at %s that answers", chip->device);
	return true;
}

/* The null hierarchy has no password, now or after an owner sets one, and takes no NV write. */
static bool make_salt_key(struct tpm_chip *chip, ESYS_TR *key)
{
	static const TPM2B_PUBLIC template = { .publicArea = {
		.type = TPM2_ALG_ECC,
		.nameAlg = TPM2_ALG_SHA256,
		.objectAttributes = TPMA_OBJECT_FIXEDTPM | TPMA_OBJECT_FIXEDPARENT |
				    TPMA_OBJECT_SENSITIVEDATAORIGIN | TPMA_OBJECT_USERWITHAUTH |
				    TPMA_OBJECT_NODA | TPMA_OBJECT_RESTRICTED | TPMA_OBJECT_DECRYPT,
		.parameters.eccDetail = {
			.symmetric = { TPM2_ALG_AES, { 128 }, { TPM2_ALG_CFB } },
			.scheme.scheme = TPM2_ALG_NULL,
			.curveID = TPM2_ECC_NIST_P256,
			.kdf.scheme = TPM2_ALG_NULL,
		},
	} };
	static const TPM2B_SENSITIVE_CREATE no_secret;
	static const TPML_PCR_SELECTION no_registers;
	TSS2_RC code;

	TPM_RUN(chip, code,
		Esys_CreatePrimary(chip->esys, ESYS_TR_RH_NULL, ESYS_TR_PASSWORD, ESYS_TR_NONE,
				   ESYS_TR_NONE, &no_secret, &template, NULL, &no_registers, key,
				   NULL, NULL, NULL, NULL));
	return tpm_chip_check(chip, code, "make a session key in");
}

static bool start_session(struct tpm_chip *chip)
{
	static const TPMT_SYM_DEF cipher = { TPM2_ALG_AES, { 128 }, { TPM2_ALG_CFB } };
	ESYS_TR key, session;
	TSS2_RC code;

	if (!make_salt_key(chip, &key))
		return false;
	TPM_RUN(chip, code,
		Esys_StartAuthSession(chip->esys, key, ESYS_TR_NONE, ESYS_TR_NONE, ESYS_TR_NONE,
				      ESYS_TR_NONE, NULL, TPM2_SE_HMAC, &cipher, TPM2_ALG_SHA256,
				      &session));
	(void)Esys_FlushContext(chip->esys, key);
	if (code == TSS2_RC_SUCCESS)
		chip->session = session;
	return tpm_chip_check(chip, code, "start a session with");
}

bool tpm_chip_open(struct tpm_chip *chip, const char *device, struct ql_error *error)
{
	*chip = (struct tpm_chip){ .device = device, .error = error, .session = ESYS_TR_NONE };
	if (!connect_to_device(chip))
		return false;
	chip->patience = ql_patience_for(BUSY_SECONDS);
	return start_session(chip);
}

void tpm_chip_close(struct tpm_chip *chip)
{
	if (chip->session != ESYS_TR_NONE)
		(void)Esys_FlushContext(chip->esys, chip->session);
	if (chip->esys)
		Esys_Finalize(&chip->esys);
	if (chip->tcti)
		Tss2_Tcti_Finalize(chip->tcti);
	free(chip->tcti);
}

ESYS_TR tpm_chip_session(const struct tpm_chip *chip, TPMA_SESSION hidden)
{
	/* This fails only for a handle that is no session, which the command refuses as well. */
	(void)Esys_TRSess_SetAttributes(chip->esys, chip->session,
					TPMA_SESSION_CONTINUESESSION | hidden, UINT8_MAX);
	return chip->session;
}
