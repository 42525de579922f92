// SPDX-License-Identifier: MIT
/*
 * A CPU-bound parallel job: heat spreads round a ring, and each process works on one arc. They
 * swap their edges through pipes at every step, as message-passing programs do.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 4
#define CELLS 100000

static int rightward[WORKERS][2], leftward[WORKERS][2];

static void swap_edges(int worker, double *cells)
{
	const ssize_t size = sizeof(double);

	if (write(rightward[(worker + 1) % WORKERS][1], &cells[CELLS], size) != size ||
	    write(leftward[(worker + WORKERS - 1) % WORKERS][1], &cells[1], size) != size ||
	    read(rightward[worker][0], &cells[0], size) != size ||
	    read(leftward[worker][0], &cells[CELLS + 1], size) != size)
		err(1, "pipe");
}

/* The arcs start alike, so each must end with the heat that it began with. */
static int work(int worker, long steps)
{
	static double grids[2][CELLS + 2];
	double heat = 0;

	for (int i = 1; i <= CELLS; i++)
		grids[0][i] = i % 4;
	for (long step = 0; step < steps; step++) {
		double *old = grids[step % 2], *new = grids[1 - step % 2];

		swap_edges(worker, old);
		for (int i = 1; i <= CELLS; i++)
			new[i] = (old[i - 1] + 2 * old[i] + old[i + 1]) / 4;
	}
	for (int i = 1; i <= CELLS; i++)
		heat += grids[steps % 2][i];
	return heat < 1.499 * CELLS || heat > 1.501 * CELLS;
}

int main(int argc, char **argv)
{
	int status, failed = 0;

	if (argc != 2)
		errx(2, "usage: heat-flow STEPS");
	for (int worker = 0; worker < WORKERS; worker++) {
		if (pipe(rightward[worker]) || pipe(leftward[worker]))
			err(1, "pipe");
	}
	for (int worker = 0; worker < WORKERS; worker++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (child == 0)
			_exit(work(worker, strtol(argv[1], NULL, 10)));
	}
	while (wait(&status) > 0)
		failed |= status != 0;
	return failed;
}
