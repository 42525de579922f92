// SPDX-License-Identifier: MIT
#include "cli/serve/serve.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "cli/serve/host_files.h"
#include "common/base/array.h"
#include "common/base/escape.h"
#include "common/base/file.h"
#include "host/audit/audit_log.h"
#include "host/audit/control.h"
#include "host/audit/exporter_link.h"

#define REQUEST_PATIENCE_MS 30000

struct sender {
	FILE *out;
	struct ql_error *error;
	struct ql_seal_text answer; /* the last line to send; or empty */
	bool answer_is_sent;
	char buffer[QL_DATA_MAX];
};

bool ql_serve_read_request(int in, struct ql_request *request, struct ql_error *error)
{
	struct pollfd input = { in, POLLIN, 0 };
	char text[QL_REQUEST_SIZE];
	size_t size = 0;
	ssize_t count;

	while (size < sizeof(text) && !memchr(text, '\n', size) &&
	       poll(&input, 1, REQUEST_PATIENCE_MS) > 0 &&
	       (count = read(in, text + size, sizeof(text) - size)) > 0)
		size += (size_t)count;
	return ql_request_parse(text, size, request) ||
	       ql_fail(error, "run `quicklog collect` on the collector, in the same version",
		       "the input is not a request of `quicklog collect`");
}

static void complain(FILE *out, const char *word, const struct ql_error *error)
{
	fprintf(out, "%s ", word);
	ql_escape_print_string(out, error->cause);
	fputc('\t', out);
	ql_escape_print_string(out, error->hint);
	fputc('\n', out);
}

/* A host that cannot seal still sends its records, which may tell why. */
static void seal(struct sender *sender, const struct ql_request *request, struct ql_audit_log *log)
{
	struct ql_signer_status signer;
	struct ql_error error;

	ql_exporter_await_round();
	if (ql_control_status(&signer, &error) &&
	    ql_control_seal(request->nonce, &sender->answer, &error) &&
	    ql_audit_log_await(log, &sender->answer, request->wait_seconds, &error))
		return;
	sender->answer.text[0] = '\0';
	complain(sender->out, "unsealed", &error);
}

/* The exporter has logged the same, unless it is too late or was killed. */
static void tell_of_replacement(FILE *out, const struct ql_audit_log *log)
{
	struct ql_error error;

	(void)ql_replacement_state(&log->auditd.file, &error);
	ql_replacement_describe(log->path, &log->auditd.file, &error);
	ql_error_hint(
		&error,
		"the original was collected in its place. Compare the two on the host to see what was hidden, and only then restart auditd");
	complain(out, "replaced", &error);
}

/* False if the text ends first. */
static bool skip(struct sender *sender, struct ql_reader *reader, uint64_t count)
{
	uint64_t offset;

	for (size_t size = 1; count && size; count -= size)
		if (!ql_reader_reserve(reader, QL_MIN(count, SIZE_MAX), &offset, &size) &&
		    !ql_reader_read(reader, sender->buffer, QL_MIN(count, sizeof(sender->buffer)),
				    &size, sender->error))
			return false;
	return !count;
}

/* A reader that stands at the position, or NULL if that is not in this file. */
static struct ql_reader *open_at(struct sender *sender, const struct ql_file *file,
				 const struct ql_log_position *position)
{
	struct ql_reader *reader = ql_reader_open(file, false, sender->error);
	struct ql_log_position found = { 0 };
	size_t size;

	if (reader && skip(sender, reader, position->offset - position->length) &&
	    ql_reader_read(reader, sender->buffer, position->length, &size, sender->error))
		found = ql_position_after(position->offset, sender->buffer, size);
	if (found.length == position->length &&
	    memcmp(found.sha256, position->sha256, sizeof(found.sha256)) == 0)
		return reader;
	ql_reader_close(reader);
	return NULL;
}

/* How much of the buffer to send now. A last line may be one that auditd is still writing. */
static size_t sendable(struct sender *sender, size_t size, bool file_is_finished)
{
	const char *text = sender->buffer, *answer = sender->answer.text, *line_end;
	const char *found = answer[0] ? memmem(text, size, answer, strlen(answer)) : NULL;
	bool is_full = size == sizeof(sender->buffer);

	line_end = found ? memchr(found, '\n', (size_t)(text + size - found)) : NULL;
	sender->answer_is_sent = line_end;
	if (!line_end && (is_full || !file_is_finished))
		line_end = memrchr(text, '\n', size);
	if (line_end)
		return (size_t)(line_end - text) + 1;
	return is_full || file_is_finished ? size : 0;
}

static bool send_text(struct sender *sender, struct ql_reader *reader, bool file_is_finished)
{
	size_t held = 0, count, size;

	while (!sender->answer_is_sent) {
		if (!ql_reader_read(reader, sender->buffer + held, sizeof(sender->buffer) - held,
				    &count, sender->error))
			return false;
		held += count;
		size = sendable(sender, held, file_is_finished);
		if (!size)
			break;
		fprintf(sender->out, "data %zu\n", size);
		if (fwrite(sender->buffer, 1, size, sender->out) != size)
			return ql_fail(sender->error, "collect again", "cannot send the log: %m");
		held -= size;
		memmove(sender->buffer, sender->buffer + size, held);
	}
	return true;
}

/*
 * Takes over reader, if there is one. The sync comes first: if a power cut took back what was
 * sent, the next collection would not find its position.
 */
static bool send_file(struct sender *sender, const struct ql_file *file, struct ql_reader *reader,
		      uint64_t offset, bool is_finished)
{
	bool ok = file->is_parked || (!fdatasync(file->fd) && ql_sync_parent(file->path)) ||
		  errno == EINVAL || errno == EROFS ||
		  ql_fail(sender->error, "check its disk", "cannot sync %s: %m", file->path);

	if (ok && !reader)
		ok = (reader = ql_reader_open(file, false, sender->error));
	if (ok) {
		fprintf(sender->out, "file %" PRIu64 "\n", offset);
		ok = send_text(sender, reader, is_finished);
	}
	ql_reader_close(reader);
	return ok;
}

static bool send_files(struct sender *sender, const struct ql_files *files,
		       const struct ql_log_position *after)
{
	size_t next = after->length ? files->count : 0;
	struct ql_reader *reader = NULL;

	sender->error->cause[0] = '\0';
	while (next && !reader)
		reader = open_at(sender, &files->items[--next], after);
	/* It may be in a file that could not be read, and all before that would be collected twice. */
	if (!reader && sender->error->cause[0])
		return false;
	if (after->length && !reader)
		fputs("gone\n", sender->out);
	for (; next < files->count && !sender->answer_is_sent; next++, reader = NULL)
		if (!send_file(sender, &files->items[next], reader, reader ? after->offset : 0,
			       next + 1 < files->count))
			return false;
	return true;
}

bool ql_serve(const struct ql_request *request, const char *log_path, FILE *out,
	      struct ql_error *error)
{
	struct sender sender = { .out = out, .error = error };
	struct ql_audit_log log;
	struct ql_files files;
	bool ok;

	fputs(QL_REPLY_GREETING "\n", out);
	ql_audit_log_init(&log, log_path);
	if (log.auditd.state == QL_AUDITD_REPLACED)
		tell_of_replacement(out, &log);
	seal(&sender, request, &log);
	ok = ql_host_files_open(&files, log.path, &log.auditd, error) &&
	     send_files(&sender, &files, &request->after);
	ql_files_close(&files);
	if (ok)
		fputs("end\n", out);
	else
		complain(out, "failed", error);
	return ok;
}
