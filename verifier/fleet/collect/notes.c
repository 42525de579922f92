// SPDX-License-Identifier: MIT
#include "verifier/fleet/collect/notes.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/base/escape.h"
#include "common/base/file.h"
#include "verifier/fleet/collect/protocol.h"

#define START "quicklog-note-v1 "
#define LINE_SIZE (sizeof(START) + sizeof(struct ql_note) + 4)

static const char *const names[QL_NOTE_KINDS] = {
	[QL_NOTE_UNREACHABLE] = "unreachable",
	[QL_NOTE_UNANSWERED] = "unanswered",
	[QL_NOTE_REPLACED] = "replaced",
};

static bool parse(const char *text, struct ql_note *note)
{
	struct ql_scanner line = { text, text + strcspn(text, "\r\n") };

	ql_scan_string(&line, "\xef\xbb\xbf");
	if (!ql_scan_string(&line, START) || !ql_scan_nonce(&line, note->nonce) ||
	    !ql_scan_string(&line, " ") ||
	    !(ql_scan_string(&line, "-") || ql_scan_nonce(&line, note->answered)) ||
	    !ql_scan_string(&line, " "))
		return false;
	snprintf(note->text, sizeof(note->text), "%.*s", (int)(line.end - line.at), line.at);
	return true;
}

bool ql_note_read(const char *folder, enum ql_note_kind kind, struct ql_note *note,
		  struct ql_error *error)
{
	char path[PATH_MAX], text[LINE_SIZE];
	struct stat status;

	*note = (struct ql_note){ 0 };
	if (!ql_path_join(path, folder, names[kind]) || stat(path, &status))
		return true;
	/* Opening a pipe would stop the audit for all hosts. */
	if (!S_ISREG(status.st_mode))
		return ql_fail(error, "remove it from the archive", "%s is not a regular file",
			       path);
	if (!ql_file_read_text(path, text, sizeof(text)))
		return errno == ENOENT ||
		       ql_fail(error, "run as a user who may read it", "cannot read %s: %m", path);
	note->present = parse(text, note);
	return note->present || ql_fail(error, "collect from the host again, and remove it",
					"%s is damaged, or from a newer version", path);
}

bool ql_note_write(const char *folder, enum ql_note_kind kind, const struct ql_note *note,
		   struct ql_error *error)
{
	char path[PATH_MAX], text[LINE_SIZE], escaped[sizeof(note->text)];
	int length = snprintf(text, sizeof(text), START "%s %s %s\n", note->nonce,
			      note->answered[0] ? note->answered : "-",
			      ql_escape(escaped, sizeof(escaped), note->text, strlen(note->text)));

	if (!ql_path_join(path, folder, names[kind]))
		return ql_fail(error, "choose a shorter path", "cannot write in %s: %m", folder);
	return ql_file_replace(path, text, (size_t)length, 0640, error);
}

void ql_note_remove(const char *folder, enum ql_note_kind kind)
{
	char path[PATH_MAX];

	if (ql_path_join(path, folder, names[kind]))
		unlink(path);
}
