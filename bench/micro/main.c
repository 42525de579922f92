// SPDX-License-Identifier: MIT
/* Prints a line for each contender and workload: table, contender, workload, then ns a record. */
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "bench/micro/micro.h"
#include "common/base/cpu.h"

#define CONTENDERS_MAX 32
#define ROUNDS 41

static struct contender contenders[CONTENDERS_MAX];
static size_t contender_count;

void add_contender(struct contender contender, const char *name, const char *variant)
{
	if (contender_count == CONTENDERS_MAX)
		errx(1, "too many contenders");
	snprintf(contender.name, sizeof(contender.name), "%s%s%s", name, *variant ? ", " : "",
		 variant);
	contenders[contender_count++] = contender;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The first pass warms the caches and the vector unit. */
static double time_a_record(const struct contender *each, const struct workload *workload)
{
	bool right = each->pass(each, workload);
	double start = now_ns();
	double elapsed;

	right &= each->pass(each, workload);
	elapsed = now_ns() - start;
	if (!right)
		errx(1, "%s (%s) gave a wrong result on %s", each->name, each->table,
		     workload->name);
	return elapsed / RECORDS;
}

static void measure(const struct workload *workload)
{
	static double samples[CONTENDERS_MAX][ROUNDS];

	for (size_t i = 0; i < contender_count; i++) {
		if (contenders[i].prepare)
			contenders[i].prepare(&contenders[i], workload);
	}
	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < contender_count; i++)
			samples[i][round] = time_a_record(&contenders[i], workload);
	}
	for (size_t i = 0; i < contender_count; i++) {
		printf("%s\t%s\t%s", contenders[i].table, contenders[i].name, workload->name);
		for (size_t round = 0; round < ROUNDS; round++)
			printf("\t%.2f", samples[i][round]);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	struct workload *workloads;
	size_t count;

	if (argc != 2)
		errx(2, "usage: micro-bench SAMPLE.log | --backend");
	if (strcmp(argv[1], "--backend") == 0)
		return puts(ql_backend_choose(ql_cpu_features())->name) < 0;
	count = make_workloads(argv[1], &workloads);
	add_quicklog_verifiers();
	add_quicklog_signers();
	add_kennyloggings();
	add_aes_limit();
	for (size_t i = 0; i < count; i++)
		measure(&workloads[i]);
	return fflush(stdout) != 0;
}
