// SPDX-License-Identifier: MIT
#include "host/public/piped_log.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/rotated_files.h"

static bool spares_inputs(const struct ql_piped_log *piped)
{
	const int others[] = { STDIN_FILENO, piped->batcher.signer->signing.file.fd };
	struct stat log, other;

	for (size_t i = 0; i < QL_COUNT(others); i++)
		if (!fstat(piped->file.fd, &log) && !fstat(others[i], &other) &&
		    ql_is_same_file(&log, &other))
			return ql_fail(piped->batcher.error, "name another file as the log",
				       "%s is also the input or the signer", piped->file.path);
	return true;
}

/* Whether a copytruncate, while no signer ran, has dropped records that an earlier run signed. */
static bool has_short_copy(const struct ql_piped_log *piped)
{
	const struct ql_public_seal *last = &piped->batcher.past.seal;
	const uint64_t birth = ql_birth_of(piped->file.fd);
	const struct ql_rotated_file *copy;
	struct ql_rotated set;
	struct ql_error unused;
	bool is_short;

	if (!birth || birth > last->time)
		return false;
	copy = ql_rotated_list(&set, piped->file.path, "", &unused) && set.count > 1 ?
		       &set.members[set.count - 2] :
		       NULL;
	is_short = copy && !copy->is_compressed &&
		   (uint64_t)copy->status.st_size < last->at + last->bytes;
	ql_rotated_free(&set);
	return is_short;
}

/* Only an empty log counts as a new file. Else a restart would cover up a deletion. */
static bool open_stream(struct ql_piped_log *piped)
{
	struct ql_batcher *batcher = &piped->batcher;
	const struct ql_public_seal *last = &batcher->past.seal;
	struct ql_output *log = &piped->file;
	const bool is_new = !log->end && last->at + last->bytes;

	if (flock(log->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return ql_fail(batcher->error, "stop that one first", "another signer writes %s",
			       log->path);
	if (!ql_end_torn_line(log, batcher->error))
		return false;
	batcher->writer.output = log;
	batcher->writer.position = log->end;
	batcher->signer->lost = is_new && has_short_copy(piped);
	return ql_batcher_open(batcher, log->fd, last->file + is_new, log->end);
}

/* The writer is drained. */
static bool reopen(struct ql_piped_log *piped)
{
	struct ql_batcher *batcher = &piped->batcher;
	struct ql_output *log = &piped->file;

	if (!ql_output_reopen(log, batcher->error) || !ql_end_torn_line(log, batcher->error))
		return false;
	(void)flock(log->fd, LOCK_EX | LOCK_NB);
	batcher->writer.log = log->fd;
	batcher->writer.position = batcher->signer->at = log->end;
	return true;
}

/* The new file's number is on the disk before its first record is, for the next start to find. */
bool ql_piped_log_follow(struct ql_piped_log *piped)
{
	struct ql_batcher *batcher = &piped->batcher;
	const struct ql_public_signer *signer = batcher->signer;
	struct ql_output *log = &piped->file;
	enum ql_output_change change;
	uint64_t size;
	bool is_emptied, is_cut;

	log->end = ql_public_signer_end(signer) - ql_write_queue_backlog(&batcher->writer.records);
	change = ql_output_look(log, &size);
	is_emptied = batcher->writer.was_emptied || (change == QL_OUTPUT_SHRANK && !size);
	if (!is_emptied && change != QL_OUTPUT_GONE && change != QL_OUTPUT_REPLACED)
		return true;
	if (!ql_batcher_flush(batcher) || !reopen(piped))
		return false;
	is_emptied |= atomic_exchange(&batcher->writer.was_emptied, false);
	is_cut = atomic_exchange(&batcher->writer.was_renamed, false) || is_emptied;
	/* As at a start: an edited copy in the log's place must not pass for a rotation. */
	if (!is_emptied && log->end)
		return true;
	return ql_batcher_next_file(batcher, log->fd, log->end) &&
	       ql_batcher_seal(batcher, is_cut ? QL_WHY_FULL : QL_WHY_TICK) &&
	       ql_public_writer_drain(&batcher->writer, batcher->error);
}

bool ql_piped_log_open(struct ql_piped_log *piped, const struct ql_sign_options *options,
		       struct ql_error *error)
{
	piped->file.fd = -1;
	return ql_batcher_prepare(&piped->batcher, options, error) &&
	       ql_output_open(&piped->file, options->log_path, "", error) && spares_inputs(piped) &&
	       open_stream(piped);
}

/* Nothing can follow a `close`, so a rotation during the last write is told of first. */
bool ql_piped_log_close(struct ql_piped_log *piped, bool ok)
{
	struct ql_batcher *batcher = &piped->batcher;

	ok = ql_batcher_finish(
		batcher, ok && ql_write_queue_drain(&batcher->writer.records, batcher->error) &&
				 ql_piped_log_follow(piped));
	if (!ok && batcher->is_exhausted)
		ql_error_prefix(batcher->error, "stopped after %" PRIu64 " records of the input",
				batcher->records);
	ql_output_close(&piped->file);
	return ok;
}
