// SPDX-License-Identifier: MIT
/* Uses the installed library on state and app.log, in the way that its first argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <quicklog.h>

#define THREADS 4
#define LINES 500
#define SMALL_STACK_BYTES (128U << 10)
#define FILE_LIMIT 20000

static struct quicklog_options options = { .size = sizeof(options), .delay_ms = 999000 };
static _Thread_local struct quicklog_error error;
static struct quicklog *shared;

static void require(int condition, int line)
{
	if (condition)
		return;
	fprintf(stderr, "line %d: %s\n", line, error.cause);
	_exit(1);
}

#define REQUIRE(condition) require(!!(condition), __LINE__)

static void *open_shared(void *unused)
{
	REQUIRE(shared = quicklog_open("state", "app.log", &options, &error));
	return unused;
}

static int append(const char *text)
{
	return quicklog_append(shared, text, strlen(text), &error);
}

static void copy(void)
{
	char line[256];

	do
		REQUIRE(puts("OK") >= 0 && !fflush(stdout));
	while (fgets(line, sizeof(line), stdin) && !append(line));
}

static void *write_lines(void *name)
{
	char line[64];

	for (int i = 0; i < LINES; i++) {
		snprintf(line, sizeof(line), "%c %d\n", *(const char *)name, i);
		REQUIRE(!append(line) && (i % 200 || !quicklog_seal(shared, NULL, NULL, &error)));
	}
	return NULL;
}

static void run_threads(void *(*work)(void *), size_t count)
{
	static char names[THREADS] = { 'a', 'b', 'c', 'd' };
	pthread_t threads[THREADS];
	pthread_attr_t small;

	REQUIRE(!pthread_attr_init(&small) &&
		!pthread_attr_setstacksize(&small, SMALL_STACK_BYTES));
	for (size_t i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], &small, work, &names[i]));
	for (size_t i = 0; i < count; i++)
		REQUIRE(!pthread_join(threads[i], NULL));
}

/* The child says who it is, and goes on once standard input has ended. */
static void fork_a_writer(void)
{
	pid_t child;
	int status;

	REQUIRE(!append("before\n") && (child = fork()) >= 0);
	if (!child) {
		REQUIRE(printf("%d\n", getpid()) > 0 && !fflush(stdout) && getchar() == EOF);
		REQUIRE(append("inherited\n") && strstr(error.cause, "child process"));
		REQUIRE(quicklog_seal(shared, NULL, NULL, NULL) && !quicklog_close(shared, NULL));
		open_shared(NULL);
		REQUIRE(!append("child\n") && !quicklog_close(shared, &error));
		_exit(0);
	}
	REQUIRE(waitpid(child, &status, 0) == child && !status && !append("after\n"));
}

static void limit_files(rlim_t bytes)
{
	REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes, RLIM_INFINITY }));
}

/* Prints the lines that were taken. Each refused one differs from the last. */
static void outgrow_a_limit(void)
{
	char line[128];
	int refused = 0;

	signal(SIGXFSZ, SIG_IGN);
	limit_files(FILE_LIMIT);
	for (int i = 0; i < LINES; i++) {
		snprintf(line, sizeof(line), "%0100d\n", i);
		if (!append(line))
			fputs(line, stdout);
		else if (++refused == 3)
			limit_files(RLIM_INFINITY);
	}
	REQUIRE(refused == 3);
}

static int print_record(void *context, const char *host, const char *log, const void *bytes,
			size_t size)
{
	return printf("%s %s %s %.*s", (const char *)context, host, log, (int)size,
		      (const char *)bytes) < 0;
}

static void misuse_and_audit(void)
{
	struct quicklog_audit audit = { .size = sizeof(audit),
					.key = "auditor.key",
					.hosts = "hosts",
					.logs = (const char *[]){ "app.log", NULL },
					.partial = 1,
					.json = 1,
					.record = print_record,
					.context = "got" };
	char seal[QUICKLOG_SEAL_SIZE], *report;

	REQUIRE(!quicklog_open("absent", "a.log", NULL, &error) && strstr(error.hint, "enroll"));
	REQUIRE(!quicklog_open("state", NULL, NULL, NULL) && quicklog_append(NULL, "", 0, NULL));
	REQUIRE(!quicklog_open("state", "a.log", &(struct quicklog_options){ 0 }, NULL));
	REQUIRE(quicklog_seal(shared, "short", NULL, NULL) && !quicklog_close(NULL, NULL));
	REQUIRE(quicklog_verify(NULL, NULL) == QUICKLOG_UNVERIFIABLE);
	REQUIRE(!append("one\n") && !quicklog_seal(shared, NULL, seal, &error));
	REQUIRE(strstr(seal, " n=1 why=ask "));
	REQUIRE(quicklog_verify(&audit, &report) == QUICKLOG_INTACT && report[0] == '{');
	free(report);
	audit.nonce = "0123456789abcdef";
	audit.record = NULL;
	REQUIRE(quicklog_verify(&audit, NULL) == QUICKLOG_TAMPERED);
}

int main(int argc, char **argv)
{
	const char *task = argc > 1 ? argv[1] : "";

	options.encrypt = argc > 2;
	run_threads(open_shared, 1);
	if (strcmp(task, "copy") == 0)
		copy();
	else if (strcmp(task, "threads") == 0)
		run_threads(write_lines, THREADS);
	else if (strcmp(task, "fork") == 0)
		fork_a_writer();
	else if (strcmp(task, "limit") == 0)
		outgrow_a_limit();
	else
		misuse_and_audit();
	REQUIRE(!quicklog_close(shared, &error));
	return 0;
}
