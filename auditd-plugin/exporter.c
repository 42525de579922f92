// SPDX-License-Identifier: MIT
#include "auditd-plugin/exporter.h"

#include <string.h>
#include <syslog.h>

#include "common/base/file.h"

#define BATCH 64 /* seals that share one sync */

void exporter_init(struct exporter *exporter, const char *log_option, const char *export_path,
		   struct messenger *messenger)
{
	queue_init(&exporter->queue, exporter->storage, sizeof(exporter->storage[0]));
	outbox_init(&exporter->outbox);
	atomic_init(&exporter->reload, true);
	exporter->log_option = log_option;
	exporter->export_path = export_path;
	exporter->messenger = messenger;
}

/* Once for each spell of trouble. It never quotes the seal, which would make it a witness. */
static void warn(struct exporter *exporter, const struct ql_error *error)
{
	char text[sizeof(*error) + 2];

	if (strcmp(error->cause, exporter->last_warning.cause) == 0)
		return;
	exporter->last_warning = *error;
	snprintf(text, sizeof(text), "%s; %s", error->cause, error->hint);
	messenger_post(exporter->messenger, LOG_WARNING, text);
}

static bool write_file(const char *path, const struct ql_seal_text *seal, struct ql_error *error)
{
	char line[sizeof(seal->text) + 1];
	int length = snprintf(line, sizeof(line), "%s\n", seal->text);

	(void)ql_make_parent(path); /* if this fails, so does the next step, with a message */
	return ql_file_replace(path, line, (size_t)length, 0644, error);
}

/*
 * auditd writes a record before it dispatches it, so there is nothing to wait for. But it also
 * dispatches what it failed to write, or discarded because the disk is full.
 */
static bool export(struct exporter *exporter, const struct ql_seal_text *seals, size_t count,
		   struct ql_error *error)
{
	const struct ql_seal_text *newest = NULL;
	bool found[BATCH], all = true, written;

	if (!ql_audit_log_confirm(&exporter->log, seals, count, found, error))
		return false;
	for (size_t i = 0; i < count; i++) {
		newest = found[i] ? &seals[i] : newest;
		all &= found[i];
		if (found[i])
			outbox_add(&exporter->outbox, &seals[i]);
	}
	written = outbox_flush(&exporter->outbox, error);
	written &= !newest || write_file(exporter->export_path, newest, error);
	for (size_t i = 0; i < count; i++)
		if (found[i])
			messenger_post(exporter->messenger, LOG_INFO, seals[i].text);
	return written &&
	       (all || ql_fail(error, "check its free space, and auditd's messages",
			       "seals are withheld, because auditd did not write them to %s",
			       exporter->log.path));
}

void *exporter_run(void *argument)
{
	struct exporter *exporter = argument;
	struct ql_seal_text seals[BATCH];
	struct ql_error error;
	size_t count;

	while ((count = queue_take(&exporter->queue, seals, BATCH))) {
		if (atomic_exchange(&exporter->reload, false))
			ql_audit_log_init(&exporter->log, exporter->log_option);
		if (export(exporter, seals, count, &error))
			exporter->last_warning.cause[0] = '\0';
		else
			warn(exporter, &error);
	}
	return NULL;
}
