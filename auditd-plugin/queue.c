// SPDX-License-Identifier: MIT
#include "auditd-plugin/queue.h"

#include <string.h>
#include <time.h>

void queue_init(struct queue *queue, void *storage, size_t entry_size)
{
	*queue = (struct queue){ .entries = storage, .entry_size = entry_size };
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
}

static char *entry_at(const struct queue *queue, size_t index)
{
	return queue->entries + (queue->first + index) % QUEUE_ENTRIES * queue->entry_size;
}

static void drop_oldest(struct queue *queue)
{
	queue->first = (queue->first + 1) % QUEUE_ENTRIES;
	queue->count--;
}

void queue_add(struct queue *queue, const void *entry)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->count == QUEUE_ENTRIES)
		drop_oldest(queue);
	memcpy(entry_at(queue, queue->count++), entry, queue->entry_size);
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

size_t queue_take(struct queue *queue, void *entries, size_t most)
{
	size_t taken = 0;

	pthread_mutex_lock(&queue->lock);
	while (!queue->count && !queue->closed)
		pthread_cond_wait(&queue->changed, &queue->lock);
	for (; queue->count && taken < most; drop_oldest(queue))
		memcpy((char *)entries + taken++ * queue->entry_size, entry_at(queue, 0),
		       queue->entry_size);
	pthread_mutex_unlock(&queue->lock);
	return taken;
}

void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

bool queue_pause(struct queue *queue, int seconds)
{
	struct timespec until;
	bool open;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += seconds;
	pthread_mutex_lock(&queue->lock);
	while (!queue->closed &&
	       pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &until) == 0)
		;
	open = !queue->closed;
	pthread_mutex_unlock(&queue->lock);
	return open;
}
