// SPDX-License-Identifier: MIT
/* stopwatch OUTPUT COMMAND...: runs the command into that file, and prints the ns that it took. */
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
