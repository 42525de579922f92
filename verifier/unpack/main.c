// SPDX-License-Identifier: MIT
/*
 * quicklog-unpack: lists a tar or zip archive for verifier/input/archive.c, and appends members to
 * its spool. It holds no key and opens no file, so a member's name is only ever text here.
 */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "verifier/input/reader.h"
#include "verifier/input/unpack_protocol.h"

#define PIECE_BYTES 65536
#define ZIP_END_BYTES 22 /* the last record of a zip archive, if it has no comment */

struct job {
	struct ql_file file;
	uint64_t room;
	const char *folder; /* whose members are wanted, or NULL */
	struct ql_reader *reader; /* for tar. A zip archive is read where libarchive seeks */
	uint64_t position;
	uint64_t text_end; /* of the last byte that was not zero */
	struct ql_error error;
	uint8_t piece[PIECE_BYTES];
};

static void tell(enum ql_unpacked kind, uint64_t size, const char *first, const char *second)
{
	const struct ql_unpacked_head head = {
		size, kind, { (uint16_t)strlen(first), (uint16_t)strlen(second) }
	};

	fwrite(&head, sizeof(head), 1, stdout);
	fputs(first, stdout);
	fputs(second, stdout);
}

static la_ssize_t read_piece(struct archive *archive, void *context, const void **piece)
{
	struct job *job = context;
	size_t size = QL_MIN(PIECE_BYTES, job->file.end - QL_MIN(job->position, job->file.end));

	(void)archive;
	*piece = job->piece;
	if (!(job->reader ?
		      ql_reader_read(job->reader, job->piece, PIECE_BYTES, &size, &job->error) :
		      ql_source_read_at(&job->file, job->piece, size, job->position, &job->error)))
		return -1;
	for (size_t end = size; end && job->text_end <= job->position; end--)
		if (job->piece[end - 1])
			job->text_end = job->position + end;
	job->position += size;
	return (la_ssize_t)size;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
	struct job *job = context;
	const uint64_t from = whence == SEEK_CUR ? job->position :
			      whence == SEEK_END ? job->file.end :
						   0;

	(void)archive;
	job->position = from + (uint64_t)offset;
	return job->position > INT64_MAX ? ARCHIVE_FATAL : (la_int64_t)job->position;
}

static bool is_damaged(struct job *job, struct archive *archive)
{
	const char *reason = archive_error_string(archive);

	if (!job->error.cause[0])
		ql_error_set(&job->error, "fetch it again, or unpack it and verify the files",
			     "cannot read the archive %s: %s", job->file.path,
			     reason ? reason : "it is damaged");
	return false;
}

/* Appends the parts of path to out, so that two spellings of one name cannot be two members. */
static bool append_path(char out[PATH_MAX], const char *path)
{
	for (size_t part; *path; path += part + strspn(path + part, "/")) {
		const size_t length = strlen(out);
		char *slash = strrchr(out, '/');

		part = strcspn(path, "/");
		if (part == 2 && memcmp(path, "..", 2) == 0)
			*(slash ? slash : out) = '\0';
		else if (part && (part > 1 || *path != '.') &&
			 (size_t)snprintf(out + length, PATH_MAX - length, "%s%.*s",
					  length ? "/" : "", (int)QL_MIN(part, PATH_MAX),
					  path) >= PATH_MAX - length)
			return false;
	}
	return true;
}

static bool is_wanted(const struct job *job, const char *name)
{
	const size_t length = (size_t)(basename(name) - name);

	return job->folder &&
	       (strcmp(job->folder, QL_UNPACK_ALL) == 0 ||
		(strlen(job->folder) == length && memcmp(name, job->folder, length) == 0));
}

static bool copy_member(struct job *job, struct archive *archive, const char *name)
{
	uint8_t piece[PIECE_BYTES];
	uint64_t size = 0;
	la_ssize_t got;

	for (; (got = archive_read_data(archive, piece, sizeof(piece))) > 0; size += (size_t)got) {
		if ((size_t)got > job->room - size)
			return ql_fail(&job->error, "if it is no compression bomb, unpack it first",
				       "%s expands to over %u times its size", job->file.path,
				       QL_EXPANSION_MAX);
		if (!ql_write_all(QL_UNPACK_SPOOL_FD, piece, (size_t)got))
			return ql_fail(
				&job->error, "set TMPDIR to a writable folder with free space",
				"cannot unpack %s into a temporary file: %m", job->file.path);
	}
	if (got < 0)
		return is_damaged(job, archive);
	job->room -= size;
	tell(QL_UNPACKED_FILE, size, name, "");
	return true;
}

static bool take_entry(struct job *job, struct archive *archive, struct archive_entry *entry)
{
	const char *path = archive_entry_pathname(entry), *hard = archive_entry_hardlink(entry);
	const char *link = hard ? hard : archive_entry_symlink(entry);
	char name[PATH_MAX] = "", target[PATH_MAX] = "";

	if (!path || !append_path(name, path))
		return ql_fail(&job->error, "unpack it, and verify the files",
			       "%s has a member whose name is too long, or no text",
			       job->file.path);
	if (link) {
		if (!hard && *link != '/')
			snprintf(target, sizeof(target), "%.*s",
				 (int)QL_MAX(basename(name) - name - 1, 0), name);
		tell(QL_UNPACKED_LINK, 0, name, append_path(target, link) ? target : "");
	} else if (archive_entry_filetype(entry) == AE_IFREG && is_wanted(job, name)) {
		return copy_member(job, archive, name);
	} else if (archive_entry_filetype(entry) == AE_IFREG) {
		tell(QL_UNPACKED_NOT, 0, name, "");
	}
	return true;
}

/* What follows the archive's end belongs to no member, and yet grep would show it. */
static bool count_hidden(struct job *job, struct archive *archive, uint64_t *hidden)
{
	const uint64_t end = (uint64_t)archive_filter_bytes(archive, 0);
	struct ql_input description;
	const void *piece;
	la_ssize_t got;

	if (!job->reader) {
		const size_t size = QL_MIN(job->file.end, PIECE_BYTES);

		if (!ql_source_read_at(&job->file, job->piece, size, job->file.end - size,
				       &job->error))
			return false;
		for (*hidden = 0; *hidden + ZIP_END_BYTES <= size; ++*hidden)
			if (!memcmp(job->piece + size - *hidden - ZIP_END_BYTES, "PK\5\6", 4))
				break;
		return true;
	}
	while ((got = read_piece(archive, job, &piece)) > 0)
		continue;
	if (got < 0 || !ql_reader_describe(job->reader, &description, &job->error))
		return false;
	*hidden = description.hidden_bytes + job->text_end - QL_MIN(end, job->text_end);
	return true;
}

/* A zip archive is read by its central directory, as unzip reads it. */
static bool start(struct job *job, struct archive *archive)
{
	char magic[2] = "";

	if (!ql_source_read_at(&job->file, magic, QL_MIN(job->file.end, 2), 0, &job->error))
		return false;
	if (memcmp(magic, "PK", 2) == 0) {
		archive_read_support_format_zip_seekable(archive);
		archive_read_set_seek_callback(archive, seek);
	} else {
		archive_read_support_format_tar(archive);
		job->reader = ql_reader_open_raw(&job->file, false, true, &job->error);
		if (!job->reader)
			return false;
	}
	return archive_read_open(archive, job, NULL, read_piece, NULL) == ARCHIVE_OK ||
	       is_damaged(job, archive);
}

static bool unpack(struct job *job, struct archive *archive)
{
	struct archive_entry *entry;
	uint64_t hidden;
	int status;

	if (!start(job, archive))
		return false;
	/* A warning tells of a name in another character set. */
	while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN)
		if (!take_entry(job, archive, entry))
			return false;
	if (status != ARCHIVE_EOF)
		return is_damaged(job, archive);
	if (!count_hidden(job, archive, &hidden))
		return false;
	tell(QL_UNPACKED_END, hidden, "", "");
	return true;
}

int main(int argc, char **argv)
{
	static struct job job;
	struct archive *archive;
	bool ok;

	if (argc != 5 && argc != 6) {
		fputs(QL_UNPACK_HELPER
		      " is run by quicklog. Give the archive to `quicklog verify`.\n",
		      stderr);
		return 2;
	}
	setlocale(LC_CTYPE, "C.UTF-8");
	job.file = (struct ql_file){ .path = argv[1],
				     .fd = STDIN_FILENO,
				     .seekable = true,
				     .start = strtoull(argv[2], NULL, 10),
				     .end = strtoull(argv[3], NULL, 10) };
	job.room = strtoull(argv[4], NULL, 10);
	job.folder = argv[5];
	archive = archive_read_new();
	ok = archive ? unpack(&job, archive) : ql_fail(&job.error, NULL, "out of memory");
	if (!ok)
		tell(QL_UNPACKED_ERROR, 0, job.error.cause, job.error.hint);
	archive_read_free(archive);
	ql_reader_close(job.reader);
	return fflush(stdout) || !ok;
}
