// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/rotated_files.h"
#include "host/public/batcher.h"

#define LOOK_MS 1000 /* for a rotation, while no input comes */
#define LAST_READS 64 /* after a stop, for what the pipe still holds */

struct appender {
	struct ql_batcher batcher;
	struct ql_output log;
	int input;
};

static bool spares_inputs(const struct appender *appender)
{
	const int others[] = { appender->input, appender->batcher.signer->signing.file.fd };
	struct stat log, other;

	for (size_t i = 0; i < QL_COUNT(others); i++)
		if (!fstat(appender->log.fd, &log) && !fstat(others[i], &other) &&
		    ql_is_same_file(&log, &other))
			return ql_fail(appender->batcher.error, "name another file as the log",
				       "%s is also the input or the signer", appender->log.path);
	return true;
}

/* Whether a copytruncate, while no signer ran, has dropped records that an earlier run signed. */
static bool has_short_copy(const struct appender *appender)
{
	const struct ql_public_seal *last = &appender->batcher.past.seal;
	const uint64_t birth = ql_birth_of(appender->log.fd);
	const struct ql_rotated_file *copy;
	struct ql_rotated set;
	struct ql_error unused;
	bool is_short;

	if (!birth || birth > last->time)
		return false;
	copy = ql_rotated_list(&set, appender->log.path, "", &unused) && set.count > 1 ?
		       &set.members[set.count - 2] :
		       NULL;
	is_short = copy && !copy->is_compressed &&
		   (uint64_t)copy->status.st_size < last->at + last->bytes;
	ql_rotated_free(&set);
	return is_short;
}

/* Only an empty log counts as a new file. Else a restart would cover up a deletion. */
static bool open_stream(struct appender *appender)
{
	struct ql_batcher *batcher = &appender->batcher;
	const struct ql_public_seal *last = &batcher->past.seal;
	struct ql_output *log = &appender->log;
	const bool is_new = !log->end && last->at + last->bytes;

	if (flock(log->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return ql_fail(batcher->error, "stop that one first", "another signer writes %s",
			       log->path);
	if (!ql_end_torn_line(log, batcher->error))
		return false;
	batcher->writer.output = log;
	batcher->writer.position = log->end;
	batcher->signer->lost = is_new && has_short_copy(appender);
	return ql_batcher_open(batcher, log->fd, last->file + is_new, log->end);
}

/* The writer is drained. */
static bool reopen(struct appender *appender)
{
	struct ql_batcher *batcher = &appender->batcher;
	struct ql_output *log = &appender->log;

	if (!ql_output_reopen(log, batcher->error) || !ql_end_torn_line(log, batcher->error))
		return false;
	(void)flock(log->fd, LOCK_EX | LOCK_NB);
	batcher->writer.log = log->fd;
	batcher->writer.position = batcher->signer->at = log->end;
	return true;
}

/* The new file's number is on the disk before its first record is, for the next start to find. */
static bool follow_rotation(struct appender *appender)
{
	struct ql_batcher *batcher = &appender->batcher;
	const struct ql_public_signer *signer = batcher->signer;
	struct ql_output *log = &appender->log;
	enum ql_output_change change;
	uint64_t size;
	bool is_emptied, is_cut;

	log->end = signer->at + (signer->has_batch ? signer->signing.seal.bytes : 0) -
		   ql_write_queue_backlog(&batcher->writer.records);
	change = ql_output_look(log, &size);
	is_emptied = batcher->writer.was_emptied || (change == QL_OUTPUT_SHRANK && !size);
	if (!is_emptied && change != QL_OUTPUT_GONE && change != QL_OUTPUT_REPLACED)
		return true;
	if (!ql_batcher_flush(batcher) || !reopen(appender))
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

static bool pump(struct appender *appender)
{
	struct ql_batcher *batcher = &appender->batcher;
	int last_reads = LAST_READS;
	ssize_t count = 1;
	bool is_readable;

	while (count && last_reads) {
		if (!ql_batcher_wait(batcher, appender->input, batcher->is_stopping ? 0 : LOOK_MS,
				     &is_readable))
			return false;
		if (batcher->is_stopping)
			last_reads = is_readable ? last_reads - 1 : 0;
		count = is_readable ? ql_batcher_read(batcher, appender->input) : -1;
		if (is_readable && count < 0 && errno != EAGAIN)
			return ql_fail(batcher->error, "check what it is connected to",
				       "cannot read the input: %m");
		if (!follow_rotation(appender) || (count > 0 && !ql_batcher_sign(batcher, false)) ||
		    !ql_batcher_answer(batcher))
			return false;
	}
	return ql_batcher_sign(batcher, true) &&
	       ql_write_queue_drain(&batcher->writer.records, batcher->error) &&
	       follow_rotation(appender);
}

bool ql_public_append(const struct ql_sign_options *options, int input, struct ql_error *error)
{
	struct appender appender = { .log.fd = -1, .input = input };
	struct ql_batcher *batcher = &appender.batcher;
	bool ok = ql_batcher_prepare(batcher, options, error) &&
		  ql_output_open(&appender.log, options->log_path, "", error) &&
		  spares_inputs(&appender) && open_stream(&appender) && pump(&appender);

	ok = ql_batcher_finish(batcher, ok);
	if (!ok && batcher->is_out_of_keys)
		ql_error_prefix(error, "stopped after %" PRIu64 " records of the input",
				batcher->records);
	ql_output_close(&appender.log);
	return ok;
}
