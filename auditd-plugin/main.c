// SPDX-License-Identifier: MIT
/* auditd -> reader (this thread) -> exporter -> messenger -> syslog. No stage waits for the next. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "auditd-plugin/exporter.h"
#include "auditd-plugin/reader.h"
#include "common/base/system_path.h"

#define EXIT_USAGE 2
#define LAST_READS 64 /* more than a socket's buffer holds */
#define EXIT_SECONDS 5

static const char help[] =
	"Usage: quicklog-plugin [OPTION]...\n"
	"\n"
	"auditd starts this, and feeds it records. Each seal that auditd's log holds on\n"
	"the disk is exported to a file, to syslog and to " OUTBOX_FOLDER ".\n"
	"\n"
	"Options:\n"
	"  --export=FILE  where the newest seal goes (default " QL_EXPORT_FILE ")\n"
	"  --log=FILE     auditd's log (default: as auditd.conf says)\n"
	"  --help         show this help\n"
	"  --version      show the version\n"
	"\n"
	"Examples:\n"
	"  args = --export=/srv/seals/web01    (in /etc/audit/plugins.d/quicklog.conf)\n"
	"\n"
	"See quicklog-plugin(8).\n";

struct options {
	const char *export_path;
	const char *log_path;
};

/* Large, and still in use by a stuck thread when main() returns. */
static struct messenger messenger;
static struct exporter exporter;
static struct reader reader;
static char default_export[PATH_MAX];

static bool take_value(const char *word, const char *option, const char **value)
{
	size_t length = strlen(option);

	if (strncmp(word, option, length) != 0 || !word[length])
		return false;
	*value = word + length;
	return true;
}

/* One word each, because auditd passes at most two. Exits unless there is work to do. */
static void parse_options(char **words, struct options *options)
{
	struct ql_error error;

	for (; *words; words++) {
		if (strcmp(*words, "--help") == 0)
			exit(fputs(help, stdout) < 0);
		if (strcmp(*words, "--version") == 0)
			exit(puts("quicklog-plugin " QL_VERSION) < 0);
		if (take_value(*words, "--export=", &options->export_path) ||
		    take_value(*words, "--log=", &options->log_path))
			continue;
		ql_error_set(&error, "see `quicklog-plugin --help`", "unknown argument '%s'",
			     *words);
		ql_error_print(stderr, "quicklog-plugin", &error);
		exit(EXIT_USAGE);
	}
}

/* Before any thread starts, so that all inherit the mask. */
static int catch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* False at the end of input. */
static bool read_input(void)
{
	ssize_t count = reader_read(&reader, STDIN_FILENO, &exporter.queue);

	return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

/* False if the signal asks for the end. */
static bool read_signal(int signals)
{
	struct signalfd_siginfo caught;

	if (read(signals, &caught, sizeof(caught)) != sizeof(caught) || caught.ssi_signo != SIGHUP)
		return false;
	atomic_store(&exporter.reload, true);
	return true;
}

static void serve(int signals)
{
	struct pollfd ready[] = { { STDIN_FILENO, POLLIN, 0 }, { signals, POLLIN, 0 } };

	for (;;) {
		if (poll(ready, QL_COUNT(ready), -1) < 0)
			continue;
		if (ready[1].revents && !read_signal(signals))
			break;
		if (ready[0].revents && !read_input())
			return;
	}
	/* At shutdown, the close seal may be just behind the signal. */
	for (int i = 0; i < LAST_READS && poll(ready, 1, 0) > 0 && read_input(); i++)
		;
}

/* A stuck disk or syslog must not hold up a shutdown. */
static bool finish(struct queue *queue, pthread_t thread)
{
	struct timespec deadline;

	queue_close(queue);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += EXIT_SECONDS;
	return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

int main(int argc, char **argv)
{
	struct options options = { ql_system_path(default_export, QL_EXPORT_FILE), NULL };
	pthread_t exporter_thread, messenger_thread;
	bool finished;
	int signals;

	parse_options(argv + (argc > 0), &options);
	messenger_init(&messenger);
	exporter_init(&exporter, options.log_path, options.export_path, &messenger);
	signals = catch_signals();
	if (signals < 0 || pthread_create(&messenger_thread, NULL, messenger_run, &messenger) ||
	    pthread_create(&exporter_thread, NULL, exporter_run, &exporter)) {
		fputs("quicklog-plugin: cannot start: out of threads or file descriptors\n",
		      stderr);
		return EXIT_FAILURE;
	}
	serve(signals);
	finished = finish(&exporter.queue, exporter_thread);
	finished &= finish(&messenger.queue, messenger_thread);
	return finished ? EXIT_SUCCESS : EXIT_FAILURE;
}
