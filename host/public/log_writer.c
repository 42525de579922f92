// SPDX-License-Identifier: MIT
#include "host/public/log_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/rotated_files.h"

#define RECORDS_BYTES (8U << 20)
#define SEALS_BYTES (1U << 20)
#define SEALS_STEP_BYTES (16U << 10)
#define RECORDS_STEP_MIN (16U << 10)
#define RECORDS_STEP_MAX (4U << 20)
#define NEW_FILE_NEEDS_BYTES (1U << 20)
#define SYNC_PAUSE_NS 20000000L

static bool write_records(void *context, const char *bytes, size_t size, struct ql_error *error)
{
	struct ql_public_writer *writer = context;
	const bool had_records = writer->position;
	struct stat ours, named;

	if (ql_output_write(writer->output, bytes, size, error) != size)
		return false;
	writer->position = ql_output_position(writer->output);
	if (had_records && writer->position == size)
		writer->was_emptied = true;
	/* Then a compressor may have read the file before these bytes were in it. */
	if (fstat(writer->output->fd, &ours) || stat(writer->output->path, &named) ||
	    !ql_is_same_file(&ours, &named))
		writer->was_renamed = true;
	return true;
}

static bool write_seals(void *context, const char *bytes, size_t size, struct ql_error *error)
{
	struct ql_public_writer *writer = context;

	if (writer->output && !ql_write_queue_drain(&writer->records, error))
		return false;
	if (fdatasync(writer->log))
		return ql_fail(error, "check the disk", "cannot sync the log beside %s: %m",
			       writer->signatures.path);
	return ql_output_write(&writer->signatures, bytes, size, error) == size &&
	       ql_output_sync(&writer->signatures, error);
}

bool ql_end_torn_line(struct ql_output *file, struct ql_error *error)
{
	const bool is_torn = ql_output_ends_mid_line(file);

	file->end += is_torn;
	return !is_torn || ql_output_write(file, "\n", 1, error);
}

bool ql_public_writer_start(struct ql_public_writer *writer, const char *log_path,
			    struct ql_error *error)
{
	writer->records = (struct ql_write_queue){ .job = write_records,
						   .context = writer,
						   .capacity = RECORDS_BYTES };
	writer->seals = (struct ql_write_queue){ .job = write_seals,
						 .context = writer,
						 .capacity = SEALS_BYTES,
						 .pause_ns = SYNC_PAUSE_NS };
	return ql_output_open(&writer->signatures, log_path, QL_SIGNATURES_SUFFIX, error) &&
	       ql_end_torn_line(&writer->signatures, error) &&
	       (!writer->output || ql_write_queue_start(&writer->records, error)) &&
	       ql_write_queue_start(&writer->seals, error);
}

void ql_public_writer_stop(struct ql_public_writer *writer)
{
	ql_write_queue_stop(&writer->seals);
	ql_write_queue_stop(&writer->records);
	ql_output_close(&writer->signatures);
}

static bool fail_for_room(const struct ql_output *file, struct ql_error *error)
{
	return ql_fail(error, "free some space on the disk", "cannot write %s: %m", file->path);
}

/* What is set aside and never used stays with the file, so it is only an eighth of its size. */
bool ql_public_writer_has_room_for_record(struct ql_public_writer *writer, uint64_t at,
					  size_t length, struct ql_error *error)
{
	return !writer->output ||
	       ql_output_reserve(writer->output, at, length,
				 QL_MIN(RECORDS_STEP_MIN + at / 8, RECORDS_STEP_MAX)) ||
	       fail_for_room(writer->output, error);
}

bool ql_public_writer_has_room_for_seals(struct ql_public_writer *writer, size_t size,
					 struct ql_error *error)
{
	struct ql_output *file = &writer->signatures;

	return ql_output_reserve(file, file->end, size, SEALS_STEP_BYTES) ||
	       fail_for_room(file, error);
}

bool ql_public_writer_send_seal(struct ql_public_writer *writer, const char *text, size_t size,
				struct ql_error *error)
{
	writer->signatures.end += size;
	return ql_write_queue_send(&writer->seals, text, size, error);
}

bool ql_public_writer_drain(struct ql_public_writer *writer, struct ql_error *error)
{
	return (!writer->output || ql_write_queue_drain(&writer->records, error)) &&
	       ql_write_queue_drain(&writer->seals, error);
}

static bool move_aside(const char *path, uint64_t number, struct ql_error *error)
{
	char name[PATH_MAX + sizeof(".18446744073709551615")];
	struct ql_rotated files;
	bool ok = ql_rotated_list(&files, path, "", error);

	for (size_t i = 0; i < files.count; i++) {
		const struct ql_rotation taken = ql_rotation_of(files.members[i].age);

		if (taken.dated && taken.number >= number)
			number = taken.number + 1;
	}
	ql_rotated_free(&files);
	snprintf(name, sizeof(name), "%s.%08" PRIu64, path, number);
	return ok &&
	       (!rename(path, name) || errno == ENOENT || errno == EPERM ||
		ql_fail(error, "let this user rename files there", "cannot rename %s: %m", path));
}

static bool is_nearly_full(int fd)
{
	struct statvfs disk;

	return !fstatvfs(fd, &disk) && disk.f_blocks &&
	       disk.f_bavail * disk.f_frsize < NEW_FILE_NEEDS_BYTES;
}

bool ql_public_writer_rotate(struct ql_public_writer *writer, uint64_t file, struct ql_error *error)
{
	struct ql_output *signatures = &writer->signatures;
	char path[PATH_MAX];

	if (!ql_public_writer_drain(writer, error))
		return false;
	if (!lseek(signatures->fd, 0, SEEK_END) || is_nearly_full(signatures->fd))
		return true;
	memcpy(path, signatures->path, sizeof(path));
	ql_output_close(signatures);
	return move_aside(path, file, error) && ql_output_open(signatures, path, "", error);
}

bool ql_signatures_prune(const char *log_path, struct ql_error *error)
{
	struct ql_rotated logs, files = { 0 };
	bool ok = ql_rotated_list(&logs, log_path, "", error) &&
		  ql_rotated_list(&files, log_path, QL_SIGNATURES_SUFFIX, error);

	for (size_t i = 0; ok && logs.count && i + logs.count + 1 < files.count; i++)
		if (unlink(files.members[i].path))
			ok = ql_fail(error, "delete it yourself", "cannot delete %s: %m",
				     files.members[i].path);
	ql_rotated_free(&logs);
	ql_rotated_free(&files);
	return ok;
}
