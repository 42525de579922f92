// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/round.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "verifier/fleet/report/findings.h"

#define SLOW_MS 3000U
#define TICK_NS 200000000L

struct worker {
	pid_t process; /* 0 for a free place */
	const char *host;
	uint64_t started;
};

struct crew {
	const struct ql_round *round;
	struct worker workers[QL_PARALLEL_MAX];
	struct ql_error *errors; /* one for each place, shared with its worker */
	sigset_t old_signals;
	size_t started, done;
};

/* If the round is killed, the worker stops too, and keeps the records that have arrived. */
static _Noreturn void work(const struct crew *crew, pid_t parent, struct ql_error *shared)
{
	struct ql_collect_options options = crew->round->options;
	struct ql_collection collection;
	struct ql_error error = { 0 };

	sigprocmask(SIG_SETMASK, &crew->old_signals, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) || getppid() != parent)
		_exit(EXIT_FAILURE);
	ql_address_apply(crew->round->hosts[crew->started], &options);
	ql_ssh_limit_connecting(&options.ssh);
	options.ssh.stop = ql_ssh_catch_signals();
	ql_collect(&options, &collection, &error);
	if (!collection.is_noted)
		*shared = error;
	_exit(collection.is_noted ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Dead hosts would otherwise fill all places, and keep the others waiting for their timeouts. */
static struct worker *free_place(struct crew *crew)
{
	uint64_t now = ql_monotonic_ms();
	struct worker *found = NULL;
	size_t busy = 0;

	for (struct worker *each = crew->workers; each < crew->workers + QL_PARALLEL_MAX; each++)
		if (each->process)
			busy += now - each->started < SLOW_MS;
		else if (!found)
			found = each;
	return busy < crew->round->parallel ? found : NULL;
}

static bool start(struct crew *crew, struct worker *worker)
{
	struct ql_error *shared = &crew->errors[worker - crew->workers];
	const char *host = crew->round->hosts[crew->started]->name;
	pid_t parent = getpid(), process;

	ql_error_set(shared, "run `quicklog collect` for it", "the collection from %s died", host);
	process = fork();
	if (!process)
		work(crew, parent, shared);
	if (process < 0)
		return false;
	*worker = (struct worker){ process, host, ql_monotonic_ms() };
	crew->started++;
	return true;
}

static void reap(struct crew *crew)
{
	pid_t process;
	int status;

	while ((process = waitpid(-1, &status, WNOHANG)) > 0)
		for (size_t i = 0; i < QL_PARALLEL_MAX; i++) {
			if (crew->workers[i].process != process)
				continue;
			if (status)
				crew->round->failed(crew->round->context, crew->workers[i].host,
						    &crew->errors[i]);
			crew->workers[i].process = 0;
			crew->done++;
		}
}

/* Short of processes, it goes on with those that it has. */
static bool run(struct crew *crew, const sigset_t *child_ended, struct ql_error *error)
{
	const struct ql_round *round = crew->round;
	struct worker *place;

	while (crew->done < round->count) {
		while (crew->started < round->count && (place = free_place(crew)) &&
		       start(crew, place))
			continue;
		if (crew->started == crew->done)
			return ql_fail(error, "allow this user more processes",
				       "cannot start a collection: %m");
		sigtimedwait(child_ended, NULL, &(struct timespec){ .tv_nsec = TICK_NS });
		reap(crew);
		round->progress(round->context, crew->done, round->count);
	}
	return true;
}

bool ql_round_run(const struct ql_round *round, struct ql_error *error)
{
	size_t size = QL_PARALLEL_MAX * sizeof(struct ql_error);
	struct crew crew = { .round = round };
	sigset_t child_ended;
	bool ok;

	crew.errors = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (crew.errors == MAP_FAILED)
		return ql_fail(error, NULL, "out of memory");
	/* OpenSSL takes milliseconds to set itself up. Once, and not in each worker. */
	ql_digest("", 0);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&child_ended);
	sigaddset(&child_ended, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_ended, &crew.old_signals);
	ok = run(&crew, &child_ended, error);
	sigprocmask(SIG_SETMASK, &crew.old_signals, NULL);
	munmap(crew.errors, size);
	return ok;
}
