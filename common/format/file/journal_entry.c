// SPDX-License-Identifier: MIT
#include "common/format/file/journal_entry.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/core/text.h"

#define TIME_MAX 253402300799999ULL /* the end of the year 9999 */

/* An entry has those of its fields in this order. */
enum { FILE_ID = 1, OFFSET = 2, LENGTH = 4, TIME = 8, UID = 16, DIGEST = 32, PATH = 64 };

static const struct {
	const char *word;
	unsigned int fields;
} layouts[QL_ENTRY_KIND_COUNT] = {
	[QL_ENTRY_WRITE] = { "write", FILE_ID | OFFSET | LENGTH | DIGEST },
	[QL_ENTRY_MOUNT] = { "mount v1", TIME },
	[QL_ENTRY_FILE] = { "file", FILE_ID | LENGTH | PATH },
	[QL_ENTRY_READY] = { "ready", 0 },
	[QL_ENTRY_CREATE] = { "create", FILE_ID | TIME | UID | PATH },
	[QL_ENTRY_RENAME] = { "rename", FILE_ID | TIME | UID | PATH },
	[QL_ENTRY_REMOVE] = { "remove", FILE_ID | TIME | UID | PATH },
	[QL_ENTRY_DONE] = { "done", 0 },
	[QL_ENTRY_FAILED] = { "failed", 0 },
};

static bool is_plain(uint8_t byte)
{
	return byte > ' ' && byte < 0x7f && byte != '%';
}

static char *put_number(char *out, unsigned int is_present, uint64_t number)
{
	return is_present ? ql_put_number(ql_put_string(out, " "), number) : out;
}

static char *put_path(char *out, const char *path)
{
	*out++ = ' ';
	for (const uint8_t *at = (const uint8_t *)path; *at; at++) {
		if (is_plain(*at))
			*out++ = (char)*at;
		else
			out = ql_put_hex(ql_put_string(out, "%"), at, 1);
	}
	return out;
}

size_t ql_mount_entry_format(char out[QL_ENTRY_MAX], const struct ql_mount_entry *entry)
{
	unsigned int fields = layouts[entry->kind].fields;
	char *at = ql_put_string(out, layouts[entry->kind].word);

	at = put_number(at, fields & FILE_ID, entry->file);
	at = put_number(at, fields & OFFSET, entry->offset);
	at = put_number(at, fields & LENGTH, entry->length);
	at = put_number(at, fields & TIME, entry->time < TIME_MAX ? entry->time : TIME_MAX);
	at = put_number(at, fields & UID, entry->uid);
	if (fields & DIGEST)
		at = ql_put_hex(ql_put_string(at, " "), entry->digest, sizeof(entry->digest));
	if (fields & PATH)
		at = put_path(at, entry->path);
	*at++ = '\n';
	return (size_t)(at - out);
}

static bool is_word(const char *name, size_t length, const char *word)
{
	return length == strlen(word) && memcmp(name, word, length) == 0;
}

static bool stays_inside(const char *path)
{
	for (const char *name = path;; name++) {
		size_t length = strcspn(name, "/");

		if (!length || length > NAME_MAX || is_word(name, length, ".") ||
		    is_word(name, length, "..") ||
		    (name == path && is_word(name, length, QL_MOUNT_FOLDER)))
			return false;
		name += length;
		if (!*name)
			return true;
	}
}

static bool scan_path(struct ql_scanner *in, char path[QL_MOUNT_PATH_MAX + 1])
{
	size_t length = 0;

	while (in->at < in->end && *in->at != '\n' && length < QL_MOUNT_PATH_MAX) {
		uint8_t byte = (uint8_t)*in->at++;

		if (byte == '%' ? !ql_scan_hex(in, &byte, 1) || !byte || is_plain(byte) :
				  !is_plain(byte))
			return false;
		path[length++] = (char)byte;
	}
	path[length] = '\0';
	return stays_inside(path);
}

static bool scan_number(struct ql_scanner *in, unsigned int is_present, uint64_t max,
			uint64_t *number)
{
	return !is_present || (ql_scan_string(in, " ") && ql_scan_number(in, max, number));
}

static bool scan_fields(struct ql_scanner *in, struct ql_mount_entry *entry, char *path)
{
	unsigned int fields = layouts[entry->kind].fields;
	bool is_write = entry->kind == QL_ENTRY_WRITE;

	return scan_number(in, fields & FILE_ID, QL_MOUNT_SIZE_MAX, &entry->file) &&
	       scan_number(in, fields & OFFSET, QL_MOUNT_SIZE_MAX, &entry->offset) &&
	       scan_number(in, fields & LENGTH, is_write ? QL_MOUNT_WRITE_MAX : QL_MOUNT_SIZE_MAX,
			   &entry->length) &&
	       (entry->length || !is_write) &&
	       scan_number(in, fields & TIME, TIME_MAX, &entry->time) &&
	       scan_number(in, fields & UID, UINT32_MAX, &entry->uid) &&
	       (!(fields & DIGEST) || (ql_scan_string(in, " ") &&
				       ql_scan_hex(in, entry->digest, sizeof(entry->digest)))) &&
	       (!(fields & PATH) || (ql_scan_string(in, " ") && scan_path(in, path))) &&
	       ql_scan_string(in, "\n") && in->at == in->end;
}

enum ql_mount_entry_syntax ql_mount_entry_parse(const char *line, size_t length,
						struct ql_mount_entry *entry,
						char path[QL_MOUNT_PATH_MAX + 1])
{
	struct ql_scanner in = { line, line + length }, version = in;
	uint64_t number;

	path[0] = '\0';
	for (enum ql_mount_entry_kind kind = QL_ENTRY_WRITE; kind < QL_ENTRY_KIND_COUNT; kind++) {
		if (!ql_scan_string(&in, layouts[kind].word))
			continue;
		*entry = (struct ql_mount_entry){ .kind = kind, .path = path };
		if (scan_fields(&in, entry, path))
			return QL_ENTRY_WELL_FORMED;
		break;
	}
	return ql_scan_string(&version, "mount v") &&
			       ql_scan_number(&version, UINT32_MAX, &number) && number != 1 ?
		       QL_ENTRY_UNKNOWN_VERSION :
		       QL_ENTRY_MALFORMED;
}

bool ql_mount_first_seal(int fd, struct ql_log_seal *seal)
{
	char text[QL_LOG_SEAL_MAX + 1];
	ssize_t size = pread(fd, text, sizeof(text), 0);
	const char *end = size > 0 ? memchr(text, '\n', (size_t)size) : NULL;

	return end && ql_log_seal_parse(text, (size_t)(end - text), seal) == QL_SEAL_WELL_FORMED;
}
