// SPDX-License-Identifier: MIT
#include "host/public/courier.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "host/public/rotated.h"

#define RECORDS_BYTES (8U << 20)
#define SEALS_BYTES (1U << 20)
#define SYNC_PAUSE_NS 20000000L

static bool write_records(void *context, const char *bytes, size_t size, struct ql_error *error)
{
	struct ql_courier *courier = context;
	const bool had_records = courier->position;
	struct stat ours, named;

	if (ql_output_write(courier->output, bytes, size, error) != size)
		return false;
	courier->position = ql_output_position(courier->output);
	if (had_records && courier->position == size)
		courier->was_emptied = true;
	/* Then a compressor may have read the file before these bytes were in it. */
	if (fstat(courier->output->fd, &ours) || stat(courier->output->path, &named) ||
	    !ql_is_same_file(&ours, &named))
		courier->was_renamed = true;
	return true;
}

static bool write_seals(void *context, const char *bytes, size_t size, struct ql_error *error)
{
	struct ql_courier *courier = context;

	if (courier->output && !ql_conveyor_drain(&courier->records, error))
		return false;
	if (fdatasync(courier->log))
		return ql_fail(error, "check the disk", "cannot sync the log beside %s: %m",
			       courier->signatures.path);
	return ql_output_write(&courier->signatures, bytes, size, error) == size &&
	       ql_output_sync(&courier->signatures, error);
}

bool ql_end_torn_line(struct ql_output *file, struct ql_error *error)
{
	char last = '\n';

	if (file->end)
		(void)!pread(file->fd, &last, 1, (off_t)file->end - 1);
	file->end += last != '\n';
	return last == '\n' || ql_output_write(file, "\n", 1, error);
}

bool ql_courier_start(struct ql_courier *courier, const char *log_path, struct ql_error *error)
{
	courier->records = (struct ql_conveyor){ .job = write_records,
						 .context = courier,
						 .capacity = RECORDS_BYTES };
	courier->seals = (struct ql_conveyor){ .job = write_seals,
					       .context = courier,
					       .capacity = SEALS_BYTES,
					       .pause_ns = SYNC_PAUSE_NS };
	return ql_output_open(&courier->signatures, log_path, QL_SIGNATURES_SUFFIX, error) &&
	       ql_end_torn_line(&courier->signatures, error) &&
	       (!courier->output || ql_conveyor_start(&courier->records, error)) &&
	       ql_conveyor_start(&courier->seals, error);
}

void ql_courier_stop(struct ql_courier *courier)
{
	ql_conveyor_stop(&courier->seals);
	ql_conveyor_stop(&courier->records);
	ql_output_close(&courier->signatures);
}

bool ql_courier_drain(struct ql_courier *courier, struct ql_error *error)
{
	return (!courier->output || ql_conveyor_drain(&courier->records, error)) &&
	       ql_conveyor_drain(&courier->seals, error);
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
	       (!rename(path, name) || errno == ENOENT ||
		ql_fail(error, "let this user rename files there", "cannot rename %s: %m", path));
}

bool ql_courier_rotate(struct ql_courier *courier, uint64_t file, struct ql_error *error)
{
	struct ql_output *signatures = &courier->signatures;
	char path[PATH_MAX];

	if (!ql_courier_drain(courier, error))
		return false;
	if (!lseek(signatures->fd, 0, SEEK_END))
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
