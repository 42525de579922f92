// SPDX-License-Identifier: MIT
#include "common/format/file/chain.h"

#include <sys/mman.h>

#include "common/base/secrets.h"
#include "common/core/secret.h"

bool ql_log_chains_fill(struct ql_log_chains *chains, const struct ql_backend *backend,
			struct ql_log_keys *keys, bool encrypted, struct ql_error *error)
{
	uint64_t number;

	if (chains->left)
		return true;
	if (!keys->take(keys, !chains->has_started, &number, &chains->mac, error))
		return false;
	if (encrypted)
		backend->update(&chains->mac, &chains->cipher);
	if (!chains->has_started)
		chains->first_piece = number;
	chains->has_started = true;
	chains->left = keys->ratchet ? keys->ratchet : QL_SEGMENT_MAX + 1;
	return true;
}

void *ql_log_secret_new(size_t size, struct ql_error *error)
{
	void *secret = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (secret == MAP_FAILED) {
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	/* A child with a copy of the keys would keep the past, and could sign under a used key. */
	if (madvise(secret, size, MADV_WIPEONFORK) || madvise(secret, size, MADV_DONTDUMP)) {
		ql_error_set(error, "use Linux 4.14 or later, and allow the madvise system call",
			     "cannot keep keys from child processes and core dumps: %m");
		munmap(secret, size);
		return NULL;
	}
	ql_secrets_lock(secret, size);
	return secret;
}

void ql_log_secret_free(void *secret, size_t size)
{
	if (!secret)
		return;
	ql_wipe(secret, size);
	munmap(secret, size);
}
