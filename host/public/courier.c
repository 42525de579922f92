// SPDX-License-Identifier: MIT
#include "host/public/courier.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "host/public/rotated.h"

#define QUEUE_BYTES (1U << 20)
#define PAUSE_NS 20000000L /* between two rounds of syncs, unless somebody waits */
#define NS_PER_SECOND 1000000000L

static bool deliver(struct ql_courier *courier, size_t size, struct ql_error *error)
{
	if (fdatasync(courier->log))
		return ql_fail(error, "check the disk", "cannot sync the log beside %s: %m",
			       courier->signatures.path);
	return ql_output_write(&courier->signatures, courier->writing, size, error) == size &&
	       ql_output_sync(&courier->signatures, error);
}

static void pause_unless_urgent(struct ql_courier *courier)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + PAUSE_NS) / NS_PER_SECOND;
	until.tv_nsec = (until.tv_nsec + PAUSE_NS) % NS_PER_SECOND;
	while (!courier->is_urgent && !courier->is_stopping &&
	       !pthread_cond_clockwait(&courier->changed, &courier->lock, CLOCK_MONOTONIC, &until))
		continue;
}

/* Called with the lock, which it lets go of meanwhile. */
static void do_round(struct ql_courier *courier)
{
	char *text = courier->waiting;
	size_t size = courier->size;
	bool ok;

	courier->waiting = courier->writing;
	courier->writing = text;
	courier->size = 0;
	courier->is_writing = true;
	courier->is_urgent = false;
	pthread_mutex_unlock(&courier->lock);
	ok = deliver(courier, size, &courier->failure);
	pthread_mutex_lock(&courier->lock);
	courier->is_writing = false;
	courier->has_failed = !ok;
	pthread_cond_broadcast(&courier->changed);
}

static void *run(void *context)
{
	struct ql_courier *courier = context;

	pthread_mutex_lock(&courier->lock);
	while (!courier->has_failed && (courier->size || !courier->is_stopping)) {
		if (courier->size) {
			do_round(courier);
			pause_unless_urgent(courier);
		} else {
			pthread_cond_wait(&courier->changed, &courier->lock);
		}
	}
	pthread_mutex_unlock(&courier->lock);
	return NULL;
}

static bool end_torn_line(const struct ql_output *file, struct ql_error *error)
{
	char last = '\n';

	if (file->end)
		(void)!pread(file->fd, &last, 1, (off_t)file->end - 1);
	return last == '\n' || ql_output_write(file, "\n", 1, error);
}

bool ql_courier_start(struct ql_courier *courier, const char *log_path, struct ql_error *error)
{
	*courier = (struct ql_courier){
		.log = -1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.waiting = malloc(QUEUE_BYTES),
		.writing = malloc(QUEUE_BYTES),
	};
	if (!ql_output_open(&courier->signatures, log_path, QL_SIGNATURES_SUFFIX, error) ||
	    !end_torn_line(&courier->signatures, error))
		return false;
	if (courier->waiting && courier->writing)
		errno = pthread_create(&courier->thread, NULL, run, courier);
	courier->is_running = courier->waiting && courier->writing && !errno;
	return courier->is_running ||
	       ql_fail(error, "allow more memory or threads", "cannot start a thread: %m");
}

void ql_courier_stop(struct ql_courier *courier)
{
	if (courier->is_running) {
		pthread_mutex_lock(&courier->lock);
		courier->is_stopping = true;
		pthread_cond_broadcast(&courier->changed);
		pthread_mutex_unlock(&courier->lock);
		pthread_join(courier->thread, NULL);
	}
	ql_output_close(&courier->signatures);
	free(courier->waiting);
	free(courier->writing);
}

/* Called with the lock. */
static bool await_delivery(struct ql_courier *courier)
{
	while (!courier->has_failed && (courier->size || courier->is_writing)) {
		courier->is_urgent = true;
		pthread_cond_broadcast(&courier->changed);
		pthread_cond_wait(&courier->changed, &courier->lock);
	}
	return !courier->has_failed;
}

bool ql_courier_send(struct ql_courier *courier, const char *text, size_t size,
		     struct ql_error *error)
{
	bool ok;

	pthread_mutex_lock(&courier->lock);
	ok = courier->size + size > QUEUE_BYTES ? await_delivery(courier) : !courier->has_failed;
	if (ok) {
		if (!courier->size)
			pthread_cond_broadcast(&courier->changed);
		memcpy(courier->waiting + courier->size, text, size);
		courier->size += size;
	} else {
		*error = courier->failure;
	}
	pthread_mutex_unlock(&courier->lock);
	return ok;
}

bool ql_courier_drain(struct ql_courier *courier, struct ql_error *error)
{
	bool ok;

	pthread_mutex_lock(&courier->lock);
	ok = await_delivery(courier);
	if (!ok)
		*error = courier->failure;
	pthread_mutex_unlock(&courier->lock);
	return ok;
}

static bool move_aside(const char *path, uint64_t number, struct ql_error *error)
{
	char name[PATH_MAX + sizeof(".18446744073709551615")];
	struct ql_rotated files;
	bool ok = ql_rotated_list(&files, path, "", error);

	for (size_t i = 0; i < files.count; i++)
		if (files.members[i].naming == QL_RISING && files.members[i].number >= number)
			number = files.members[i].number + 1;
	ql_rotated_free(&files);
	snprintf(name, sizeof(name), "%s.%08" PRIu64, path, number);
	return ok &&
	       (!rename(path, name) || errno == ENOENT ||
		ql_fail(error, "let this user rename files there", "cannot rename %s: %m", path));
}

bool ql_courier_rotate(struct ql_courier *courier, uint64_t file, struct ql_error *error)
{
	struct ql_output *signatures = &courier->signatures;
	char path[PATH_MAX];

	if (!ql_courier_drain(courier, error))
		return false;
	if (!lseek(signatures->fd, 0, SEEK_END))
		return true;
	memcpy(path, signatures->path, sizeof(path));
	ql_output_close(signatures);
	return move_aside(path, file, error) && ql_output_open(signatures, path, "", error);
}

bool ql_signatures_prune(const char *log_path, struct ql_error *error)
{
	struct ql_rotated logs, files = { 0 };
	bool ok = ql_rotated_list(&logs, log_path, "", error) &&
		  ql_rotated_list(&files, log_path, QL_SIGNATURES_SUFFIX, error);

	for (size_t i = 0; ok && logs.count && i + logs.count + 1 < files.count; i++)
		if (unlink(files.members[i].path))
			ok = ql_fail(error, "delete it yourself", "cannot delete %s: %m",
				     files.members[i].path);
	ql_rotated_free(&logs);
	ql_rotated_free(&files);
	return ok;
}
