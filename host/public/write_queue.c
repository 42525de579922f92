// SPDX-License-Identifier: MIT
#include "host/public/write_queue.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NS_PER_SECOND 1000000000L

static void pause_unless_urgent(struct ql_write_queue *queue)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + queue->pause_ns) / NS_PER_SECOND;
	until.tv_nsec = (until.tv_nsec + queue->pause_ns) % NS_PER_SECOND;
	while (queue->pause_ns && !queue->is_urgent && !queue->is_stopping &&
	       !pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &until))
		continue;
}

/* Called with the lock, which it lets go of meanwhile. */
static void do_job(struct ql_write_queue *queue)
{
	char *bytes = queue->waiting;
	size_t size = queue->size;
	bool ok;

	queue->waiting = queue->working;
	queue->working = bytes;
	queue->size = 0;
	queue->is_urgent = false;
	pthread_cond_broadcast(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	ok = queue->job(queue->context, bytes, size, &queue->failure);
	pthread_mutex_lock(&queue->lock);
	queue->done += ok ? size : 0;
	queue->has_failed = !ok;
	pthread_cond_broadcast(&queue->changed);
}

/* Keeps this thread's share of the CPU, but it no longer preempts the sender that wakes it. */
static void give_way(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER)
		(void)sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
}

static void *run(void *context)
{
	struct ql_write_queue *queue = context;

	give_way();
	pthread_mutex_lock(&queue->lock);
	while (!queue->has_failed && (queue->size || !queue->is_stopping)) {
		if (queue->size) {
			do_job(queue);
			pause_unless_urgent(queue);
		} else {
			pthread_cond_wait(&queue->changed, &queue->lock);
		}
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

bool ql_write_queue_start(struct ql_write_queue *queue, struct ql_error *error)
{
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
	queue->waiting = malloc(queue->capacity);
	queue->working = malloc(queue->capacity);
	errno = queue->waiting && queue->working ?
			pthread_create(&queue->thread, NULL, run, queue) :
			ENOMEM;
	queue->is_running = !errno;
	return queue->is_running ||
	       ql_fail(error, "allow more memory or threads", "cannot start a thread: %m");
}

void ql_write_queue_stop(struct ql_write_queue *queue)
{
	if (queue->is_running) {
		pthread_mutex_lock(&queue->lock);
		queue->is_stopping = true;
		pthread_cond_broadcast(&queue->changed);
		pthread_mutex_unlock(&queue->lock);
		pthread_join(queue->thread, NULL);
	}
	free(queue->waiting);
	free(queue->working);
}

/* Called with the lock. */
static void urge(struct ql_write_queue *queue)
{
	if (queue->size && !queue->is_urgent) {
		queue->is_urgent = true;
		pthread_cond_broadcast(&queue->changed);
	}
	pthread_cond_wait(&queue->changed, &queue->lock);
}

static bool unlock(struct ql_write_queue *queue, struct ql_error *error)
{
	bool ok = !queue->has_failed;

	if (!ok)
		*error = queue->failure;
	pthread_mutex_unlock(&queue->lock);
	return ok;
}

bool ql_write_queue_send(struct ql_write_queue *queue, const void *bytes, size_t size,
			 struct ql_error *error)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->has_failed && queue->size + size > queue->capacity)
		urge(queue);
	if (!queue->has_failed && size) {
		if (!queue->size)
			pthread_cond_broadcast(&queue->changed);
		memcpy(queue->waiting + queue->size, bytes, size);
		queue->size += size;
		queue->sent += size;
	}
	return unlock(queue, error);
}

bool ql_write_queue_drain(struct ql_write_queue *queue, struct ql_error *error)
{
	uint64_t goal;

	pthread_mutex_lock(&queue->lock);
	for (goal = queue->sent; !queue->has_failed && queue->done < goal;)
		urge(queue);
	return unlock(queue, error);
}

uint64_t ql_write_queue_backlog(struct ql_write_queue *queue)
{
	uint64_t backlog;

	pthread_mutex_lock(&queue->lock);
	backlog = queue->sent - queue->done;
	pthread_mutex_unlock(&queue->lock);
	return backlog;
}
