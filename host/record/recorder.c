// SPDX-License-Identifier: MIT
#include "host/record/recorder.h"

#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/system_path.h"
#include "host/audit/auditd_process.h"
#include "host/record/listener.h"
#include "host/record/rotating_log.h"

/* Waking for each record would cost more than the record. It also bounds what rules log of us. */
#define GATHER_MS 50
#define SYNC_MS 1000
#define RETRY_MS 1000
#define DRAIN_MS 1000

struct recorder {
	struct ql_listener listener;
	struct ql_rotating_log log;
	int (*warn)(const struct ql_error *trouble);
	int signals;
	uint64_t unsynced_since_ms; /* 0 while all is on the disk */
};

static bool read_settings(struct ql_auditd_config *settings, struct ql_error *error)
{
	struct ql_auditd_config auditd;

	ql_auditd_config_read(settings);
	ql_auditd_config_read_daemon(&auditd);
	if (!settings->is_recorder || !settings->found)
		return ql_fail(
			error,
			"as root, create it: it may be empty. It tells the other commands which log holds the stream",
			"cannot read " QL_RECORD_CONFIG);
	return !auditd.found || !auditd.writes_logs ||
	       strcmp(settings->log_file, auditd.log_file) != 0 ||
	       ql_fail(error, "name another log_file in " QL_RECORD_CONFIG,
		       "auditd is set to write %s too", settings->log_file);
}

/* So that `status` and `collect` can find the file that it really writes. */
static bool make_known(struct ql_error *error)
{
	char path[PATH_MAX], pid[16];
	const int length = snprintf(pid, sizeof(pid), "%d\n", (int)getpid());

	(void)prctl(PR_SET_NAME, QL_RECORDER_NAME);
	(void)ql_make_parent(ql_system_path(path, QL_RECORDER_PID));
	return ql_file_replace(path, pid, (size_t)length, 0644, error);
}

/* Any user can put text into a record, so nothing that handles one is privileged. */
static bool drop_capabilities(struct ql_error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !syscall(SYS_capset, &header, none)) ||
	       ql_fail(error, "allow capset and prctl", "cannot give up capabilities: %m");
}

static bool catch_signals(struct recorder *recorder, struct ql_error *error)
{
	sigset_t ending;

	signal(SIGHUP, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	recorder->signals = signalfd(-1, &ending, SFD_CLOEXEC);
	return recorder->signals >= 0 || ql_fail(error, NULL, "cannot catch signals: %m");
}

/* Waits for a signal, for the time, or if `socket` is not -1 for a record. */
static bool is_asked_to_end(const struct recorder *recorder, int socket, int milliseconds)
{
	struct pollfd ready[] = { { recorder->signals, POLLIN, 0 }, { socket, POLLIN, 0 } };

	return poll(ready, QL_COUNT(ready), milliseconds) > 0 && ready[0].revents;
}

/* False only if it is asked to end while the disk still fails. */
static bool write_lines(struct recorder *recorder, struct ql_error *error)
{
	const struct ql_listener *listener = &recorder->listener;
	bool has_warned = false;
	size_t done = 0;

	while (done < listener->size) {
		done += ql_rotating_log_append(&recorder->log, listener->lines + done,
					       listener->size - done, error);
		if (!recorder->unsynced_since_ms)
			recorder->unsynced_since_ms = ql_monotonic_ms();
		if (done == listener->size)
			break;
		if (!has_warned)
			recorder->warn(error);
		has_warned = true;
		if (is_asked_to_end(recorder, -1, RETRY_MS))
			return false;
	}
	return true;
}

/* A flood must not put off the next sync, or the end, for ever. */
static bool drain(struct recorder *recorder, bool *has_more, struct ql_error *error)
{
	const uint64_t deadline = ql_monotonic_ms() + DRAIN_MS;

	do
		if (!ql_listener_read(&recorder->listener, has_more, error) ||
		    !write_lines(recorder, error))
			return false;
	while (*has_more && ql_monotonic_ms() < deadline);
	return true;
}

static bool sync_log(struct recorder *recorder, struct ql_error *error)
{
	recorder->unsynced_since_ms = 0;
	return ql_output_sync(&recorder->log.file, error);
}

/* A sync that fails may have lost lines. Ending without leave has the kernel count that. */
static bool record_until_asked(struct recorder *recorder, struct ql_error *error)
{
	bool has_more = false;

	while (!is_asked_to_end(recorder, recorder->listener.socket,
				recorder->unsynced_since_ms ? SYNC_MS : -1)) {
		if (!has_more && is_asked_to_end(recorder, -1, GATHER_MS))
			break;
		if (!drain(recorder, &has_more, error))
			return false;
		if (recorder->unsynced_since_ms &&
		    ql_monotonic_ms() - recorder->unsynced_since_ms >= SYNC_MS &&
		    !sync_log(recorder, error))
			return false;
	}
	return drain(recorder, &has_more, error) && sync_log(recorder, error);
}

bool ql_record(int (*warn)(const struct ql_error *trouble), struct ql_error *error)
{
	static struct recorder recorder;
	struct ql_auditd_config settings;
	struct ql_error ignored;

	recorder.warn = warn;
	umask(077);
	/* The log is opened only now, since a second recorder must not touch it. */
	if (!read_settings(&settings, error) || !catch_signals(&recorder, error) ||
	    !ql_listener_attach(&recorder.listener, error))
		return false;
	if (!make_known(error) || !drop_capabilities(error) ||
	    !ql_rotating_log_open(&recorder.log, &settings, error)) {
		(void)ql_listener_leave(&recorder.listener, &ignored);
		return false;
	}
	return record_until_asked(&recorder, error) && ql_listener_leave(&recorder.listener, error);
}
