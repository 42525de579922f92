/* SPDX-License-Identifier: MIT */
/* A bounded queue between threads. Adding never waits: when it is full, the oldest entry goes. */
#ifndef QL_PLUGIN_QUEUE_H
#define QL_PLUGIN_QUEUE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define QUEUE_ENTRIES 1024

struct queue {
	pthread_mutex_t lock; /* never held across I/O */
	pthread_cond_t changed;
	char *entries;
	size_t entry_size;
	size_t first;
	size_t count;
	bool closed;
};

/* storage holds QUEUE_ENTRIES entries. */
void queue_init(struct queue *queue, void *storage, size_t entry_size);
void queue_add(struct queue *queue, const void *entry);
/* Waits for at least one entry. Returns 0 once the queue is closed and empty. */
size_t queue_take(struct queue *queue, void *entries, size_t most);
void queue_close(struct queue *queue);
/* Sleeps, unless the queue is or becomes closed. Returns whether it is still open. */
bool queue_pause(struct queue *queue, int seconds);

#endif
