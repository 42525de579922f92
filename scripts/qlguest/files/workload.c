// SPDX-License-Identifier: MIT
/*
 * workload FILE [COUNT]: opens FILE from a thread on each CPU, COUNT times in all or until
 * SIGTERM. Prints "started", and at the end how often it opened the file.
 */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct worker {
	pthread_t thread;
	long share;
};

static const char *path;
static atomic_long opened;
static atomic_bool stopping;

static void stop(int signal_number)
{
	(void)signal_number;
	stopping = 1;
}

static void *work(void *argument)
{
	const struct worker *worker = argument;

	for (long i = 0; i < worker->share && !stopping; i++) {
		int file = open(path, O_RDONLY);

		if (file < 0)
			err(1, "%s", path);
		close(file);
		opened++;
	}
	return NULL;
}

static void start_on_cpu(struct worker *worker, int cpu)
{
	pthread_attr_t attributes;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (pthread_attr_init(&attributes) ||
	    pthread_attr_setaffinity_np(&attributes, sizeof(only), &only) ||
	    pthread_create(&worker->thread, &attributes, work, worker))
		errx(1, "cannot start a thread on CPU %d", cpu);
	pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
	static struct worker workers[CPU_SETSIZE];
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : LONG_MAX;
	cpu_set_t cpus;
	int started = 0;

	if (argc < 2 || argc > 3)
		errx(2, "usage: workload FILE [COUNT]");
	path = argv[1];
	if (signal(SIGTERM, stop) == SIG_ERR || sched_getaffinity(0, sizeof(cpus), &cpus))
		err(1, "cannot start");

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &cpus))
			continue;
		workers[started].share = count / (CPU_COUNT(&cpus) - started);
		count -= workers[started].share;
		start_on_cpu(&workers[started++], cpu);
	}
	dprintf(STDOUT_FILENO, "started\n");
	while (started--)
		pthread_join(workers[started].thread, NULL);
	dprintf(STDOUT_FILENO, "%ld\n", (long)opened);
	return 0;
}
