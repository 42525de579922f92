/* SPDX-License-Identifier: MIT */
/* NAME.ask: the FIFO through which a running signer is asked to seal a nonce. */
#ifndef QL_HOST_PUBLIC_SEAL_REQUEST_H
#define QL_HOST_PUBLIC_SEAL_REQUEST_H

#include "common/base/error.h"
#include "common/core/seal.h"

/* Only the holder of NAME.signer's lock may call these two. -1 if it fails. */
int ql_ask_listen(const char *signer, struct ql_error *error);
void ql_ask_hang_up(const char *signer, int fd);
/* False unless a well-formed request was waiting. */
bool ql_ask_receive(int fd, char nonce[QL_NONCE_MAX + 1]);

/*
 * Asks, and waits until the answer is on the disk. Returns it behind its key entries, as text that
 * proves the log's end by itself. Free it.
 */
char *ql_ask(const char *signer, const char *log_path, const char *nonce, uint64_t seconds,
	     struct ql_error *error);

#endif
