// SPDX-License-Identifier: MIT
#include "host/store/cursor_tpm.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <openssl/crypto.h>

#include "common/base/file.h"
#include "common/base/helper.h"
#include "common/base/secrets.h"
#include "common/base/system_path.h"
#include "common/core/secret.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEX_PREFIX "hex:"

/*
 * Nothing of the caller's environment is passed on: there, TSS2_LOG could make tpm2-tss write the
 * cursor to a log. That library also frees its buffers unerased, so malloc is told to overwrite
 * what is freed, which it does only with its thread cache off.
 */
static int spawn(const char *program, int memory, int lock, pid_t *child)
{
	char descriptor[16], root[sizeof("QUICKLOG_ROOT=") + PATH_MAX], folder[PATH_MAX];
	char *const arguments[] = { QL_TPM_HELPER, descriptor, NULL };
	char *const environment[] = {
		"TSS2_LOG=all+none",
		"GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=255", root, NULL
	};
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	if (failure)
		return failure;
	snprintf(descriptor, sizeof(descriptor), "%d", memory);
	snprintf(root, sizeof(root), "QUICKLOG_ROOT=%s", ql_system_path(folder, ""));
	/* Duplicating a descriptor onto itself keeps it open in the child. */
	failure = posix_spawn_file_actions_adddup2(&actions, memory, memory);
	if (!failure)
		failure = posix_spawn_file_actions_adddup2(&actions, lock, lock);
	if (!failure)
		failure = posix_spawn(child, program, &actions, NULL, arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

/* The outcome is in the shared memory, because a caller that ignores SIGCHLD gets no status. */
static bool run_helper(const struct ql_tpm_exchange *shared, int memory, int lock,
		       struct ql_error *error)
{
	char program[PATH_MAX];
	int status = 0;
	pid_t child = 0;

	if (!ql_helper_find(program, QL_TPM_HELPER, "quicklog-host", error))
		return false;
	errno = spawn(program, memory, lock, &child);
	if (errno)
		return ql_fail(error, "install quicklog-host again", "cannot run %s: %m", program);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	if (shared->outcome == QL_TPM_FAILED)
		*error = shared->error;
	if (shared->outcome != QL_TPM_UNANSWERED)
		return shared->outcome == QL_TPM_DONE;
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		return ql_fail(error, "see what `dmesg` says of the TPM, and try again",
			       "the TPM %s gave no answer in %d s", shared->reference.device,
			       QL_TPM_DEADLINE_SECONDS);
	if (WIFSIGNALED(status))
		return ql_fail(error, "try again", "%s died: %s", program,
			       strsignal(WTERMSIG(status)));
	return ql_fail(
		error,
		"try again, and check that it is of the same release as quicklog, and that tpm2-tss is installed",
		"%s ended without an answer", program);
}

bool ql_tpm_call(struct ql_tpm_exchange *exchange, int lock, struct ql_error *error)
{
	const int memory = memfd_create(QL_TPM_HELPER, MFD_CLOEXEC);
	struct ql_tpm_exchange *shared = MAP_FAILED;
	bool ok;

	if (memory >= 0 && ftruncate(memory, sizeof(*shared)) == 0)
		shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	if (shared == MAP_FAILED) {
		ok = ql_fail(error, NULL, "cannot share memory with " QL_TPM_HELPER ": %m");
	} else {
		ql_secrets_lock(shared, sizeof(*shared));
		*shared = *exchange;
		shared->layout = QL_TPM_LAYOUT;
		shared->outcome = QL_TPM_UNANSWERED;
		ok = run_helper(shared, memory, lock, error);
		*exchange = *shared;
		ql_wipe(shared, sizeof(*shared));
		munmap(shared, sizeof(*shared));
	}
	if (memory >= 0)
		close(memory);
	return ok;
}

static bool parse_password(char *text, size_t size, struct ql_tpm_password *password)
{
	if (strlen(text) != size)
		return false;
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
		text += strlen(BYTE_ORDER_MARK);
		size -= strlen(BYTE_ORDER_MARK);
	}
	while (size && (text[size - 1] == '\n' || text[size - 1] == '\r'))
		text[--size] = '\0';
	if (strncmp(text, HEX_PREFIX, strlen(HEX_PREFIX)) == 0)
		return OPENSSL_hexstr2buf_ex(password->bytes, sizeof(password->bytes),
					     &password->size, text + strlen(HEX_PREFIX), '\0');
	if (size > sizeof(password->bytes) || strchr(text, '\n'))
		return false;
	memcpy(password->bytes, text, size);
	password->size = size;
	return true;
}

bool ql_tpm_password_load(const char *path, struct ql_tpm_password *password,
			  struct ql_error *error)
{
	char text[4 * sizeof(password->bytes)] = "";
	size_t size;
	bool ok = ql_file_read(path, text, sizeof(text) - 1, &size) ||
		  ql_fail(error, "give a file that holds the password, never the password itself",
			  "cannot read the TPM owner's password: %m");

	ok = ok &&
	     (parse_password(text, size, password) ||
	      ql_fail(error,
		      "it must hold one line of UTF-8: up to 64 bytes of text, or `hex:` and up to 128 digits",
		      "%s holds no TPM password", path));
	ql_wipe(text, sizeof(text));
	return ok;
}
