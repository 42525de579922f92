// SPDX-License-Identifier: MIT
/*
 * auditd's log -> exporter -> messenger -> syslog, each stage a thread that waits for no later one.
 * This thread only waits for the end. As a plugin it also takes what auditd sends, so that auditd
 * never waits, and drops it: auditd dispatches seals that it failed to write, and 4.2 cuts them short.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "auditd-plugin/exporter.h"
#include "common/base/system_path.h"

#define EXIT_USAGE 2
#define INPUT_BYTES 65536
#define EXIT_SECONDS 5

static const char help[] =
	"Usage: quicklog-plugin [OPTION]...\n"
	"\n"
	"Exports each seal that the audit log holds on the disk: to a file, to syslog and\n"
	"to " OUTBOX_FOLDER ". It runs as a service, or as a plugin of auditd.\n"
	"\n"
	"Options:\n"
	"  --follow       run as a service, until TERM, and leave the input alone\n"
	"  --export=FILE  where the newest seal goes (default " QL_EXPORT_FILE ")\n"
	"  --log=FILE     auditd's log (default: as auditd.conf says)\n"
	"  --help         show this help\n"
	"  --version      show the version\n"
	"\n"
	"Examples:\n"
	"  quicklog-plugin --follow            (in quicklog-export.service)\n"
	"  args = --export=/srv/seals/web01    (in /etc/audit/plugins.d/quicklog.conf)\n"
	"\n"
	"See quicklog-plugin(8).\n";

struct options {
	const char *export_path;
	const char *log_path;
	bool is_service;
};

/* Large, and still in use by a stuck thread when main() returns. */
static struct messenger messenger;
static struct exporter exporter;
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
		if (strcmp(*words, "--follow") == 0) {
			options->is_service = true;
			continue;
		}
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

	/* This tells that auditd wants its log just as feed_writer() holds a lease on it. */
	signal(SIGIO, SIG_IGN);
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
	static char dropped[INPUT_BYTES];
	ssize_t count = read(STDIN_FILENO, dropped, sizeof(dropped));

	return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

/* False if the signal asks for the end. auditd passes its HUP on, which asks for nothing. */
static bool read_signal(int signals)
{
	struct signalfd_siginfo caught;

	return read(signals, &caught, sizeof(caught)) == sizeof(caught) &&
	       caught.ssi_signo == SIGHUP;
}

static void await_end(int input, int signals)
{
	struct pollfd ready[] = { { input, POLLIN, 0 }, { signals, POLLIN, 0 } };

	for (;;) {
		if (poll(ready, QL_COUNT(ready), -1) < 0)
			continue;
		if ((ready[1].revents && !read_signal(signals)) ||
		    (ready[0].revents && !read_input()))
			return;
	}
}

/* A stuck disk or syslog must not hold up a shutdown. */
static bool join(pthread_t thread)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += EXIT_SECONDS;
	return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

int main(int argc, char **argv)
{
	struct options options = { .export_path = ql_system_path(default_export, QL_EXPORT_FILE) };
	pthread_t exporter_thread, messenger_thread;
	bool finished;
	int signals;

	parse_options(argv + (argc > 0), &options);
	messenger_init(&messenger);
	exporter.log_option = options.log_path;
	exporter.export_path = options.export_path;
	exporter.messenger = &messenger;
	exporter.stop = eventfd(0, EFD_CLOEXEC);
	signals = catch_signals();
	if (signals < 0 || exporter.stop < 0 ||
	    pthread_create(&messenger_thread, NULL, messenger_run, &messenger) ||
	    pthread_create(&exporter_thread, NULL, exporter_run, &exporter)) {
		fputs("quicklog-plugin: cannot start: out of threads or file descriptors\n",
		      stderr);
		return EXIT_FAILURE;
	}
	await_end(options.is_service ? -1 : STDIN_FILENO, signals);
	finished = !eventfd_write(exporter.stop, 1) && join(exporter_thread);
	queue_close(&messenger.queue);
	finished &= join(messenger_thread);
	return finished ? EXIT_SUCCESS : EXIT_FAILURE;
}
