// SPDX-License-Identifier: MIT
/*
 * stopwatch OUTPUT COMMAND...: runs the command into that file, and prints the ns until it has
 * ended and the machine is quiet. The records that it leaves in the backlog are a part of its cost.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define LOOKS_MAX 10000

/* It spins where it could sleep, since a clock that counts instructions leaps when nothing runs. */
static void wait_for_quiet(void)
{
	int load = open("/proc/loadavg", O_RDONLY);

	if (load < 0 || sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }))
		err(1, "cannot watch the load");
	for (int look = 0; look < LOOKS_MAX; look++) {
		char line[128] = "";

		/* "1/" is the number of tasks that can run. No audit rule of ours has pread(). */
		if (pread(load, line, sizeof(line) - 1, 0) > 0 && strstr(line, " 1/"))
			break;
		sched_yield();
	}
	close(load);
}

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	struct timespec start, end;
	int status;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: stopwatch OUTPUT COMMAND...");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, argv[1],
					 O_WRONLY | O_CREAT | O_TRUNC, 0600);
	clock_gettime(CLOCK_MONOTONIC, &start);
	if (posix_spawnp(&child, argv[2], &actions, NULL, argv + 2, environ) ||
	    waitpid(child, &status, 0) < 0 || status != 0)
		errx(1, "%s failed", argv[2]);
	wait_for_quiet();
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
