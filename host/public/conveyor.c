// SPDX-License-Identifier: MIT
#include "host/public/conveyor.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NS_PER_SECOND 1000000000L

static void pause_unless_urgent(struct ql_conveyor *conveyor)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + conveyor->pause_ns) / NS_PER_SECOND;
	until.tv_nsec = (until.tv_nsec + conveyor->pause_ns) % NS_PER_SECOND;
	while (conveyor->pause_ns && !conveyor->is_urgent && !conveyor->is_stopping &&
	       !pthread_cond_clockwait(&conveyor->changed, &conveyor->lock, CLOCK_MONOTONIC,
				       &until))
		continue;
}

/* Called with the lock, which it lets go of meanwhile. */
static void do_job(struct ql_conveyor *conveyor)
{
	char *bytes = conveyor->waiting;
	size_t size = conveyor->size;
	bool ok;

	conveyor->waiting = conveyor->working;
	conveyor->working = bytes;
	conveyor->size = 0;
	conveyor->is_urgent = false;
	pthread_cond_broadcast(&conveyor->changed);
	pthread_mutex_unlock(&conveyor->lock);
	ok = conveyor->job(conveyor->context, bytes, size, &conveyor->failure);
	pthread_mutex_lock(&conveyor->lock);
	conveyor->done += ok ? size : 0;
	conveyor->has_failed = !ok;
	pthread_cond_broadcast(&conveyor->changed);
}

/* Keeps this thread's share of the CPU, but it no longer preempts the sender that wakes it. */
static void give_way(void)
{
	if (sched_getscheduler(0) == SCHED_OTHER)
		(void)sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
}

static void *run(void *context)
{
	struct ql_conveyor *conveyor = context;

	give_way();
	pthread_mutex_lock(&conveyor->lock);
	while (!conveyor->has_failed && (conveyor->size || !conveyor->is_stopping)) {
		if (conveyor->size) {
			do_job(conveyor);
			pause_unless_urgent(conveyor);
		} else {
			pthread_cond_wait(&conveyor->changed, &conveyor->lock);
		}
	}
	pthread_mutex_unlock(&conveyor->lock);
	return NULL;
}

bool ql_conveyor_start(struct ql_conveyor *conveyor, struct ql_error *error)
{
	pthread_mutex_init(&conveyor->lock, NULL);
	pthread_cond_init(&conveyor->changed, NULL);
	conveyor->waiting = malloc(conveyor->capacity);
	conveyor->working = malloc(conveyor->capacity);
	errno = conveyor->waiting && conveyor->working ?
			pthread_create(&conveyor->thread, NULL, run, conveyor) :
			ENOMEM;
	conveyor->is_running = !errno;
	return conveyor->is_running ||
	       ql_fail(error, "allow more memory or threads", "cannot start a thread: %m");
}

void ql_conveyor_stop(struct ql_conveyor *conveyor)
{
	if (conveyor->is_running) {
		pthread_mutex_lock(&conveyor->lock);
		conveyor->is_stopping = true;
		pthread_cond_broadcast(&conveyor->changed);
		pthread_mutex_unlock(&conveyor->lock);
		pthread_join(conveyor->thread, NULL);
	}
	free(conveyor->waiting);
	free(conveyor->working);
}

/* Called with the lock. */
static void urge(struct ql_conveyor *conveyor)
{
	if (conveyor->size && !conveyor->is_urgent) {
		conveyor->is_urgent = true;
		pthread_cond_broadcast(&conveyor->changed);
	}
	pthread_cond_wait(&conveyor->changed, &conveyor->lock);
}

static bool unlock(struct ql_conveyor *conveyor, struct ql_error *error)
{
	bool ok = !conveyor->has_failed;

	if (!ok)
		*error = conveyor->failure;
	pthread_mutex_unlock(&conveyor->lock);
	return ok;
}

bool ql_conveyor_send(struct ql_conveyor *conveyor, const void *bytes, size_t size,
		      struct ql_error *error)
{
	pthread_mutex_lock(&conveyor->lock);
	while (!conveyor->has_failed && conveyor->size + size > conveyor->capacity)
		urge(conveyor);
	if (!conveyor->has_failed && size) {
		if (!conveyor->size)
			pthread_cond_broadcast(&conveyor->changed);
		memcpy(conveyor->waiting + conveyor->size, bytes, size);
		conveyor->size += size;
		conveyor->sent += size;
	}
	return unlock(conveyor, error);
}

bool ql_conveyor_drain(struct ql_conveyor *conveyor, struct ql_error *error)
{
	uint64_t goal;

	pthread_mutex_lock(&conveyor->lock);
	for (goal = conveyor->sent; !conveyor->has_failed && conveyor->done < goal;)
		urge(conveyor);
	return unlock(conveyor, error);
}

uint64_t ql_conveyor_backlog(struct ql_conveyor *conveyor)
{
	uint64_t backlog;

	pthread_mutex_lock(&conveyor->lock);
	backlog = conveyor->sent - conveyor->done;
	pthread_mutex_unlock(&conveyor->lock);
	return backlog;
}
