// SPDX-License-Identifier: MIT
/* Prints the CPU time, in ns, that one system call costs the thread that makes it. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define THREADS_MAX 64
#define BYTES_MAX 4096

static const char *call;
static const char *path;
static long calls_each;
static size_t bytes = 1;
static pthread_barrier_t start_line;

static double thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The clock is read around each call, and what two readings cost is taken off. */
static double time_one_call(int file, char *buffer)
{
	double idle = thread_ns(), start = thread_ns(), end;
	struct stat status;
	long result;

	if (*call == 'o')
		result = open(path, O_RDONLY);
	else if (*call == 'r')
		result = read(file, buffer, bytes);
	else if (*call == 'w')
		result = write(file, buffer, bytes);
	else
		result = stat(path, &status);
	end = thread_ns();
	if (result < 0)
		err(1, "%s %s", call, path);
	if (*call == 'o')
		close((int)result);
	return end - start - (start - idle);
}

static void *make_calls(void *total)
{
	int file = open(path, *call == 'w' ? O_WRONLY : O_RDONLY);
	char buffer[BYTES_MAX];

	if (file < 0)
		err(1, "%s", path);
	memset(buffer, 'x', sizeof(buffer));
	pthread_barrier_wait(&start_line);
	for (long i = 0; i < calls_each; i++)
		*(double *)total += time_one_call(file, buffer);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[THREADS_MAX];
	static double totals[THREADS_MAX];
	long count = argc >= 5 ? strtol(argv[2], NULL, 10) : 0;
	double total = 0;

	if (argc > 5)
		bytes = strtoul(argv[5], NULL, 10);
	if (count < 1 || count > THREADS_MAX || bytes > BYTES_MAX)
		errx(2, "usage: syscall-cost open|read|write|stat THREADS CALLS FILE [BYTES]");
	call = argv[1];
	calls_each = (strtol(argv[3], NULL, 10) + count - 1) / count;
	path = argv[4];

	pthread_barrier_init(&start_line, NULL, (unsigned int)count);
	for (long i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, make_calls, &totals[i]))
			errx(1, "cannot start a thread");
	}
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		total += totals[i];
	}
	printf("%.0f\n", total / (double)(count * calls_each));
	return 0;
}
