// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/collect.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/secrets.h"
#include "verifier/fleet/collect/folder.h"
#include "verifier/fleet/collect/notes.h"

#define NONCE_BYTES 16
#define CHATTER_LINES 100 /* that a login script may print before the greeting */
#define QUOTED_BYTES 80

#define HINT_VERSION "check the host's version of quicklog, and that its login prints nothing"

struct receiver {
	const struct ql_collect_options *options;
	struct ql_collection *collection;
	struct ql_error *error;
	struct ql_folder folder;
	struct ql_ssh ssh;
	uint64_t received;
	unsigned int files;
	bool is_greeted;
	struct ql_note note; /* its nonces are set */
	size_t at, size;
	char buffer[QL_DATA_MAX];
};

static bool refill(struct receiver *receiver)
{
	size_t left = receiver->size - receiver->at, count;

	memmove(receiver->buffer, receiver->buffer + receiver->at, left);
	count = ql_ssh_read(&receiver->ssh, receiver->buffer + left,
			    sizeof(receiver->buffer) - left, receiver->error);
	receiver->at = 0;
	receiver->size = left + count;
	return count > 0;
}

static bool unexpected(struct receiver *receiver, const char *text, size_t length)
{
	return ql_fail(receiver->error, HINT_VERSION, "the host's reply is malformed at '%.*s'",
		       (int)QL_MIN(length, QUOTED_BYTES), text);
}

/* The line has no line end, and lasts until the next read. */
static bool next_line(struct receiver *receiver, struct ql_scanner *line)
{
	do {
		size_t left = QL_MIN(receiver->size - receiver->at, QL_REPLY_LINE_SIZE);

		line->at = receiver->buffer + receiver->at;
		line->end = memchr(line->at, '\n', left);
		if (line->end) {
			receiver->at += (size_t)(line->end - line->at) + 1;
			return true;
		}
		if (left == QL_REPLY_LINE_SIZE)
			return unexpected(receiver, line->at, left);
	} while (refill(receiver));
	return false;
}

static bool is_line(struct ql_scanner line, const char *text)
{
	return ql_scan_string(&line, text) && line.at == line.end;
}

static bool is_numbered(struct ql_scanner line, const char *word, uint64_t max, uint64_t *number)
{
	return ql_scan_string(&line, word) && ql_scan_number(&line, max, number) &&
	       line.at == line.end;
}

/* "CAUSE<tab>HINT". The hint is the host's word too, and is shown as that. */
static bool is_complaint(struct ql_scanner line, const char *word, struct ql_error *error)
{
	const char *cause;
	int length;

	if (!ql_scan_string(&line, word))
		return false;
	cause = line.at;
	length = (int)ql_scan_until(&line, '\t');
	ql_error_set(error, NULL, "the host says: %.*s", length, cause);
	if (ql_scan_string(&line, "\t") && line.at < line.end)
		ql_error_hint(error, "the host says: %.*s", (int)(line.end - line.at), line.at);
	return true;
}

/* The answer counts only as the last line of a piece that is on the disk. */
static bool note_answer(struct receiver *receiver, struct ql_error *error)
{
	struct ql_collected *answer = &receiver->collection->answer;
	const char *tail = receiver->folder.tail, *line;
	size_t length = receiver->folder.position.length - 1;
	struct ql_seal_text text;
	struct ql_seal seal;

	line = memrchr(tail, '\n', length);
	line = line ? line + 1 : tail;
	if (tail[length] != '\n' ||
	    !ql_seal_from_line(line, (size_t)(tail + length - line), &text, &seal) ||
	    strcmp(seal.nonce, answer->nonce) != 0)
		return true;
	answer->seal = text;
	memcpy(receiver->collection->answered_as, seal.label.name, sizeof(seal.label.name));
	answer->present = ql_collected_write(receiver->folder.path, answer, error);
	return answer->present;
}

static bool keep(struct receiver *receiver, uint64_t size, struct ql_error *error)
{
	if (receiver->folder.incoming < 0)
		return true;
	if (!ql_piece_keep(&receiver->folder, size, error))
		return false;
	receiver->collection->bytes += size;
	receiver->collection->pieces += size > 0;
	return !size || note_answer(receiver, error);
}

static bool receive_file(struct receiver *receiver, uint64_t offset)
{
	if (!keep(receiver, receiver->folder.size, receiver->error))
		return false;
	if (receiver->files++ < QL_COLLECT_FILES_MAX)
		return ql_piece_begin(&receiver->folder, offset, receiver->error);
	return ql_fail(receiver->error, "run it again to go on", "the host sent over %d files",
		       QL_COLLECT_FILES_MAX);
}

static bool may_take(struct receiver *receiver, size_t size)
{
	if (!ql_folder_has_room(&receiver->folder, size))
		return ql_fail(receiver->error, "make room, and run it again to go on",
			       "the file system of %s is nearly full", receiver->folder.path);
	receiver->received += size;
	if (receiver->received <= receiver->options->max_bytes)
		return true;
	return ql_fail(receiver->error, "run it again to go on, or raise --max-size",
		       "the host sent over %" PRIu64 " MiB", receiver->options->max_bytes >> 20);
}

static bool receive_data(struct receiver *receiver, size_t size)
{
	if (!may_take(receiver, size))
		return false;
	while (size) {
		size_t count = QL_MIN(size, receiver->size - receiver->at);

		if (count ? !ql_piece_add(&receiver->folder, receiver->buffer + receiver->at, count,
					  receiver->error) :
			    !refill(receiver))
			return false;
		receiver->at += count;
		size -= count;
	}
	return true;
}

static bool leave_note(struct receiver *receiver, enum ql_note_kind kind, const char *text,
		       struct ql_error *error)
{
	snprintf(receiver->note.text, sizeof(receiver->note.text), "%s", text);
	return ql_note_write(receiver->folder.path, kind, &receiver->note, error);
}

/* At once, since the rescued records follow: no audit may find them without the note. */
static bool note_replacement(struct receiver *receiver, const struct ql_error *said)
{
	struct ql_error *replaced = &receiver->collection->replaced;

	if (replaced->cause[0])
		return true;
	*replaced = *said;
	return leave_note(receiver, QL_NOTE_REPLACED, said->cause, receiver->error);
}

static bool receive_item(struct receiver *receiver, struct ql_scanner line)
{
	struct ql_error said;
	uint64_t number;

	if (receiver->folder.incoming >= 0 && is_numbered(line, "data ", QL_DATA_MAX, &number))
		return receive_data(receiver, number);
	if (is_numbered(line, "file ", QL_OFFSET_MAX, &number))
		return receive_file(receiver, number);
	if (is_line(line, "gone")) {
		receiver->collection->position_is_gone = true;
		return true;
	}
	if (is_complaint(line, "unsealed ", &receiver->collection->unsealed))
		return true;
	if (is_complaint(line, "replaced ", &said))
		return note_replacement(receiver, &said);
	if (is_complaint(line, "failed ", receiver->error))
		return false;
	return unexpected(receiver, line.at, (size_t)(line.end - line.at));
}

static bool await_greeting(struct receiver *receiver)
{
	struct ql_scanner line;

	for (int i = 0; next_line(receiver, &line); i++) {
		if (is_line(line, QL_REPLY_GREETING))
			return true;
		if (i == CHATTER_LINES)
			return unexpected(receiver, line.at, (size_t)(line.end - line.at));
	}
	return false;
}

/* The last file may still grow. What is left out here, the host sends again. */
static bool keep_last(struct receiver *receiver, struct ql_error *error)
{
	uint64_t size = 0;

	return receiver->folder.incoming < 0 ||
	       (ql_piece_whole_records(&receiver->folder, &size, error) &&
		keep(receiver, size, error));
}

static bool receive(struct receiver *receiver)
{
	struct ql_scanner line;
	struct ql_error second;

	receiver->is_greeted = await_greeting(receiver);
	if (!receiver->is_greeted)
		return false;
	while (next_line(receiver, &line)) {
		if (is_line(line, "end"))
			return keep_last(receiver, receiver->error);
		if (!receive_item(receiver, line))
			break;
	}
	/* It may be the last that this host ever sends. */
	keep_last(receiver, &second);
	return false;
}

static bool draw_nonce(struct ql_collected *answer, struct ql_error *error)
{
	uint8_t bytes[NONCE_BYTES];

	answer->time = time(NULL);
	if (!ql_random(bytes, sizeof(bytes), error))
		return false;
	*ql_put_hex(answer->nonce, bytes, sizeof(bytes)) = '\0';
	return true;
}

static bool ask(struct receiver *receiver)
{
	struct ql_request request = { .wait_seconds = receiver->options->wait_seconds,
				      .after = receiver->folder.position };
	char text[QL_REQUEST_SIZE];
	bool ok;

	memcpy(request.nonce, receiver->collection->answer.nonce, sizeof(request.nonce));
	ok = ql_ssh_start(&receiver->ssh, &receiver->options->ssh,
			  receiver->options->needs_sudo ? QL_SUDO_SERVE_COMMAND : QL_SERVE_COMMAND,
			  text, ql_request_format(text, &request), receiver->error) &&
	     receive(receiver);
	ql_ssh_end(&receiver->ssh);
	return ok;
}

static bool prepare_note(struct receiver *receiver)
{
	struct ql_collected last;
	struct ql_error ignored;

	if (!draw_nonce(&receiver->collection->answer, receiver->error))
		return false;
	memcpy(receiver->note.nonce, receiver->collection->answer.nonce, sizeof(last.nonce));
	/* One that is damaged is about to be replaced, or else the audit reports it. */
	if (!ql_collected_read(receiver->folder.path, &last, &ignored))
		return true;
	memcpy(receiver->note.answered, last.nonce, sizeof(last.nonce));
	receiver->collection->is_first_answer = !last.present;
	return true;
}

/* failure is NULL if the reply came whole. A mistyped address must leave no folder behind. */
static bool note_outcome(struct receiver *receiver, const struct ql_error *failure,
			 struct ql_error *error)
{
	const struct ql_collection *collection = receiver->collection;
	const char *reason = failure ? failure->cause : "the host gave no reason";

	if (!receiver->is_greeted)
		return (receiver->folder.is_new && !receiver->options->is_enrolled) ||
		       leave_note(receiver, QL_NOTE_UNREACHABLE, reason, error);
	ql_note_remove(receiver->folder.path, QL_NOTE_UNREACHABLE);
	if (collection->unsealed.cause[0])
		reason = collection->unsealed.cause;
	return collection->answer.present ||
	       leave_note(receiver, QL_NOTE_UNANSWERED, reason, error);
}

bool ql_collect(const struct ql_collect_options *options, struct ql_collection *collection,
		struct ql_error *error)
{
	struct receiver receiver = { .options = options, .collection = collection, .error = error };
	struct ql_error second;
	bool ok;

	*collection = (struct ql_collection){ 0 };
	ok = ql_folder_open(&receiver.folder, options->archive, options->name,
			    options->waits ? options->ssh.timeout_seconds : 0, error) &&
	     prepare_note(&receiver);
	if (ok) {
		receiver.folder.joins = options->joins;
		ok = ask(&receiver);
		/* A host is not to blame when the collector is told to stop. */
		collection->is_noted =
			!receiver.ssh.was_stopped &&
			note_outcome(&receiver, ok ? NULL : error, ok ? error : &second);
		ok &= collection->is_noted;
	}
	memcpy(collection->folder, receiver.folder.path, sizeof(collection->folder));
	ql_folder_close(&receiver.folder);
	return ok;
}
