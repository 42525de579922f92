// SPDX-License-Identifier: MIT
#include "auditd-plugin/exporter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/system_path.h"
#include "host/audit/control.h"
#include "host/audit/exporter_link.h"

#define LOCK_FILE QL_EXPORTER_FOLDER "/exporter.lock"
#define PAUSE_MS 500 /* leaves the other half of a second for the syncs */

/* Once for each spell of trouble. It never quotes a seal, which would make it a witness. */
static void warn(struct exporter *exporter, const struct ql_error *error)
{
	char text[sizeof(*error) + 2];

	if (strcmp(error->cause, exporter->last_warning.cause) == 0)
		return;
	exporter->last_warning = *error;
	snprintf(text, sizeof(text), "%s; %s", error->cause, error->hint);
	messenger_warn(exporter->messenger, text);
}

/* While no stream is open, the kernel has no name to tell, and the last one holds. */
static void learn_own_name(struct exporter *exporter)
{
	struct ql_signer_status signer;
	struct ql_error ignored;

	if (ql_control_status(&signer, &ignored) && signer.host[0])
		snprintf(exporter->own_name, sizeof(exporter->own_name), "%.*s",
			 (int)strcspn(signer.host, ":"), signer.host);
}

static bool write_files(struct exporter *exporter, struct ql_error *error)
{
	const bool is_flushed = outbox_flush(&exporter->outbox, error);
	char line[sizeof(exporter->unwritten.text) + 1];
	const int length = snprintf(line, sizeof(line), "%s\n", exporter->unwritten.text);

	if (!exporter->unwritten.text[0])
		return is_flushed;
	(void)ql_make_parent(exporter->export_path); /* if this fails, so does the next step */
	if (!ql_file_replace(exporter->export_path, line, (size_t)length, 0644, error))
		return false;
	exporter->unwritten.text[0] = '\0';
	return is_flushed;
}

static bool is_own(const struct exporter *exporter, const struct ql_seal *seal)
{
	return strcmp(seal->label.name, exporter->own_name) == 0;
}

static bool is_exported(const struct exporter *exporter, const struct feed_seal *seal)
{
	return !exporter->auditd.hides_remote_events || is_own(exporter, &seal->fields);
}

static void see_seal(void *argument, const struct ql_seal *seal)
{
	struct exporter *exporter = argument;

	if (exporter->auditd.logs_remote_events && !is_own(exporter, seal))
		learn_own_name(exporter);
	if (!exporter->auditd.logs_remote_events || is_own(exporter, seal))
		guard_note_seal(&exporter->guard, seal);
}

static void see_resumption(void *exporter)
{
	guard_note_resumption(&((struct exporter *)exporter)->guard);
}

static void export(void *argument, const struct feed_seal *seals, size_t count)
{
	struct exporter *exporter = argument;
	struct ql_error
		ignored; /* what fails is tried again at the end of the round, and told then */

	for (size_t i = 0; i < count; i++) {
		if (!is_exported(exporter, &seals[i]))
			continue;
		exporter->unwritten = seals[i].text;
		if (exporter->leads)
			outbox_add(&exporter->outbox, &seals[i].text);
	}
	(void)write_files(exporter, &ignored);
	for (size_t i = 0; exporter->leads && i < count; i++)
		if (is_exported(exporter, &seals[i]))
			messenger_post_seal(exporter->messenger, &seals[i].text);
}

static const char *log_path(const struct exporter *exporter)
{
	return exporter->log_option ? exporter->log_option : exporter->auditd.log_file;
}

static void open_feed(struct exporter *exporter)
{
	struct ql_seal_text after;
	struct ql_seal fields = { 0 };

	outbox_read_last(&exporter->outbox, &after);
	if (!after.text[0])
		last_seal_in(exporter->export_path, &after);
	if (ql_seal_parse(after.text, strlen(after.text), &fields) == QL_SEAL_WELL_FORMED)
		memcpy(exporter->own_name, fields.label.name, sizeof(exporter->own_name));
	guard_init(&exporter->guard, exporter->messenger, &fields);
	feed_open(&exporter->feed, log_path(exporter), &after,
		  (struct feed_listener){ see_seal, see_resumption, export, exporter });
}

/* Root alone may open it, or any user could hold the lock and silence the host. */
static int open_lock(void)
{
	char path[PATH_MAX];

	(void)ql_make_parent(ql_system_path(path, LOCK_FILE));
	return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Where there can be no lock, each exporter leads: a seal that repeats does no harm. */
static bool takes_lead(struct exporter *exporter)
{
	exporter->leads = !flock(exporter->lock, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
	exporter->callers = exporter->leads ? ql_exporter_listen() : -1;
	return exporter->leads;
}

/* The file is opened only if it has changed, because a rule may audit each look at it. */
static void read_settings(struct exporter *exporter)
{
	const struct stat *known = &exporter->auditd_file;
	struct stat file = { 0 };
	char path[PATH_MAX];

	(void)stat(ql_auditd_config_path(path), &file);
	if (exporter->auditd.log_file[0] && ql_is_same_file(&file, known) &&
	    file.st_size == known->st_size &&
	    memcmp(&file.st_ctim, &known->st_ctim, sizeof(file.st_ctim)) == 0)
		return;
	exporter->auditd_file = file;
	ql_auditd_config_read(&exporter->auditd);
}

/* A service gets no HUP. auditd has taken to a new log_file once it has let go of the old one. */
static bool log_has_moved(const struct exporter *exporter)
{
	return strcmp(log_path(exporter), exporter->feed.path) != 0 &&
	       feed_writer(&exporter->feed) != WRITER_PRESENT;
}

static void run_round(struct exporter *exporter, bool is_awaited)
{
	struct ql_error error;
	bool ok = true, starts_anew;

	read_settings(exporter);
	starts_anew = log_has_moved(exporter);
	if (starts_anew)
		ok = feed_catch_up(&exporter->feed, &error);
	if (!exporter->leads && takes_lead(exporter))
		starts_anew = true;
	if (starts_anew) {
		feed_close(&exporter->feed);
		open_feed(exporter);
	}
	ok &= feed_catch_up(&exporter->feed, &error);
	ok &= write_files(exporter, &error);
	if (exporter->leads)
		ok &= guard_look(&exporter->guard, &exporter->feed, &exporter->auditd, is_awaited,
				 &error);
	if (ok)
		exporter->last_warning.cause[0] = '\0';
	else
		warn(exporter, &error);
}

/* False once it is asked to stop. */
static bool rest_and_run_round(struct exporter *exporter)
{
	const struct ql_rest rest = ql_follower_rest(&exporter->feed.log, PAUSE_MS);
	struct pollfd ready[] = {
		{ exporter->stop, POLLIN, 0 },
		{ rest.fd, POLLIN, 0 },
		{ exporter->callers, POLLIN, 0 },
	};
	int caller = -1;

	(void)poll(ready, QL_COUNT(ready), (int)rest.limit_ms);
	if (ready[1].revents)
		ql_follower_wake(&exporter->feed.log);
	if (ready[2].revents)
		caller = accept4(exporter->callers, NULL, NULL, SOCK_CLOEXEC);
	run_round(exporter, caller >= 0);
	if (caller >= 0)
		close(caller);
	return !ready[0].revents;
}

void *exporter_run(void *argument)
{
	struct exporter *exporter = argument;

	exporter->lock = open_lock();
	(void)takes_lead(exporter);
	outbox_init(&exporter->outbox);
	read_settings(exporter);
	open_feed(exporter);
	run_round(exporter, false);
	while (rest_and_run_round(exporter))
		continue;
	return NULL;
}
