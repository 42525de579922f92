/* SPDX-License-Identifier: MIT */
/* Keeping a process's secrets out of core dumps, swap, and the memory that it leaves behind. */
#ifndef QL_COMMON_BASE_SECRETS_H
#define QL_COMMON_BASE_SECRETS_H

#include "common/base/error.h"

/*
 * Call first in main(), before any use of OpenSSL. Forbids core dumps and same-user debuggers,
 * makes OpenSSL erase all that it frees and keep private keys in locked memory, and locks the
 * part of the main stack that is about to be used. Locking is skipped where limits forbid it.
 */
bool ql_secrets_protect(struct ql_error *error);

/* Keeps one more object out of swap, if limits allow. */
void ql_secrets_lock(const void *secret, size_t size);

/* Keeps the whole process out of swap, if it may lock without limit. For small processes. */
void ql_secrets_lock_all(void);

/*
 * Erases what finished calls left behind: this thread's dead stack, its vector registers, and the
 * kernel's saved copy of those. Needs 256 KiB of stack, and sleeps for a millisecond.
 */
void ql_secrets_wipe_traces(void);

/* Straight from the kernel: a generator in this process would be one more state to erase. */
bool ql_random(void *out, size_t size, struct ql_error *error);

#endif
