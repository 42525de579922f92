/* SPDX-License-Identifier: MIT */
/* Hands bytes, in order, to a job in a thread of its own, so that the sender waits for no disk. */
#ifndef QL_HOST_PUBLIC_WRITE_QUEUE_H
#define QL_HOST_PUBLIC_WRITE_QUEUE_H

#include <pthread.h>
#include <stdint.h>

#include "common/base/error.h"

typedef bool ql_job_fn(void *context, const char *bytes, size_t size, struct ql_error *error);

/* Set the first four fields, and leave the rest zero. */
struct ql_write_queue {
	ql_job_fn *job;
	void *context;
	size_t capacity;
	long pause_ns; /* after each job, unless somebody waits */

	pthread_t thread;
	pthread_mutex_t lock; /* over all below */
	pthread_cond_t changed;
	char *waiting, *working;
	size_t size; /* of waiting */
	uint64_t sent, done;
	bool is_running, is_urgent, is_stopping, has_failed;
	struct ql_error failure;
};

bool ql_write_queue_start(struct ql_write_queue *queue, struct ql_error *error);
/* Finishes what still waits, unless a job has failed. Also for one that never started. */
void ql_write_queue_stop(struct ql_write_queue *queue);

/* Takes at most the capacity, and waits only for room. These two fail once any job has. */
bool ql_write_queue_send(struct ql_write_queue *queue, const void *bytes, size_t size,
			 struct ql_error *error);
/* Returns when all that was sent before the call is done. Any thread may call it. */
bool ql_write_queue_drain(struct ql_write_queue *queue, struct ql_error *error);
/* The bytes that are not done yet. */
uint64_t ql_write_queue_backlog(struct ql_write_queue *queue);

#endif
