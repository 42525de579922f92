// SPDX-License-Identifier: MIT
/* cpu-time PID...: prints the CPU time, in ns, that those processes have used. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
	long long total = 0;

	if (argc < 2)
		errx(2, "usage: cpu-time PID...");
	for (int i = 1; i < argc; i++) {
		struct timespec used;
		clockid_t clock;

		if (clock_getcpuclockid((pid_t)strtol(argv[i], NULL, 10), &clock) ||
		    clock_gettime(clock, &used))
			errx(1, "no process %s", argv[i]);
		total += used.tv_sec * 1000000000LL + used.tv_nsec;
	}
	printf("%lld\n", total);
	return 0;
}
