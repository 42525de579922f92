/* SPDX-License-Identifier: MIT */
/*
 * Takes finished seals to LOGFILE.sig, in a thread of its own, so that no record waits for a sync.
 * A seal is written only once its records are on the disk: else a power cut would accuse the host.
 */
#ifndef QL_HOST_PUBLIC_COURIER_H
#define QL_HOST_PUBLIC_COURIER_H

#include <pthread.h>

#include "host/log/output.h"

struct ql_courier {
	struct ql_output signatures;
	int log; /* the file that the seals are about; the caller's. Change it only when drained */

	pthread_t thread;
	pthread_mutex_t lock; /* over all below */
	pthread_cond_t changed;
	char *waiting, *writing;
	size_t size; /* of waiting */
	bool is_running, is_writing, is_urgent, is_stopping, has_failed;
	struct ql_error failure;
};

/* Call ql_courier_stop() whatever this returns. */
bool ql_courier_start(struct ql_courier *courier, const char *log_path, struct ql_error *error);
/* Delivers what still waits, if it can. */
void ql_courier_stop(struct ql_courier *courier);

/* Waits only if a megabyte is waiting already. False once any write has failed. */
bool ql_courier_send(struct ql_courier *courier, const char *text, size_t size,
		     struct ql_error *error);
/* Returns once all that was sent is on the disk. */
bool ql_courier_drain(struct ql_courier *courier, struct ql_error *error);

/* Drains, moves LOGFILE.sig to a number of at least file, and starts a new one. */
bool ql_courier_rotate(struct ql_courier *courier, uint64_t file, struct ql_error *error);
/* Deletes the oldest signature files, until there is at most one more than there are logs. */
bool ql_signatures_prune(const char *log_path, struct ql_error *error);

#endif
