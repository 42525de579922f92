// SPDX-License-Identifier: MIT
#include "verifier/audit/pipeline.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "common/base/array.h"
#include "common/base/deadline.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "verifier/audit/ausearch.h"
#include "verifier/audit/dispatch.h"
#include "verifier/audit/shipped.h"
#include "verifier/audit/splitter.h"
#include "verifier/input/archive.h"
#include "verifier/result/ledger.h"

#ifndef QL_CHUNK_BYTES
#define QL_CHUNK_BYTES (2U << 20)
#endif
#define STACK_BYTES (1U << 20)
#define LOCKED_STACK_BYTES (64U << 10)
#define PROGRESS_INTERVAL_MS 100
#define BYTES_PROVEN_BY_A_RECORD 1024

struct chunk {
	uint64_t number;
	size_t file;
	uint8_t *text;
	size_t size;
	bool is_reserved; /* and still to be read, from offset */
	uint64_t offset;
	size_t parsed_start, parsed_end; /* the part that is in the job's batch */
	uint64_t stored; /* bytes of the file, through this chunk */
	bool is_first, is_last;
	struct ql_input description; /* if it is the last */
	bool failed;
	enum ql_problem_kind problem;
	struct ql_error error;
};

struct pipeline {
	struct ql_judge *judge;
	const struct ql_files *files;
	size_t first_input;
	uint64_t total_stored;
	_Atomic uint64_t proven_records; /* in the file that is being judged */

	pthread_mutex_t read_lock; /* over the next four */
	struct ql_reader *reader;
	size_t file;
	uint64_t chunks;
	bool read_failed;

	pthread_mutex_t turn_lock; /* over the next two */
	uint64_t turn;
	bool stopped;
	pthread_cond_t turn_passed;

	/* These, and the judge, belong to the job whose turn it is. */
	struct ql_audit audit;
	struct ql_splitter splitter;
	uint64_t verified_before, stored_before;
	uint64_t last_progress;
};

struct job {
	struct pipeline *pipeline;
	pthread_t thread;
	struct chunk chunk;
	struct ql_batch *batch;
	struct ql_prover prover;
};

static bool advance_reader(struct pipeline *pipeline, struct chunk *chunk)
{
	const struct ql_file *file = &pipeline->files->items[chunk->file];

	if (chunk->is_first)
		pipeline->reader =
			ql_reader_open(file, pipeline->judge->options->hash_inputs, &chunk->error);
	if (!pipeline->reader)
		return false;
	/* Each job reads a chunk before the last one has proved anything. */
	ql_reader_credit(pipeline->reader,
			 pipeline->proven_records * BYTES_PROVEN_BY_A_RECORD +
				 (uint64_t)pipeline->judge->options->jobs * QL_CHUNK_BYTES);
	chunk->is_reserved =
		ql_reader_reserve(pipeline->reader, QL_CHUNK_BYTES, &chunk->offset, &chunk->size);
	if (!chunk->is_reserved && !ql_reader_read(pipeline->reader, chunk->text, QL_CHUNK_BYTES,
						   &chunk->size, &chunk->error))
		return false;
	chunk->stored = ql_reader_stored(pipeline->reader);
	chunk->is_last = chunk->size < QL_CHUNK_BYTES;
	return !chunk->is_last ||
	       ql_reader_describe(pipeline->reader, &chunk->description, &chunk->error);
}

static bool claim_chunk(struct pipeline *pipeline, struct chunk *chunk)
{
	bool claimed;

	pthread_mutex_lock(&pipeline->read_lock);
	claimed = pipeline->file < pipeline->files->count && !pipeline->read_failed;
	if (claimed) {
		*chunk = (struct chunk){ .number = pipeline->chunks++,
					 .file = pipeline->file,
					 .text = chunk->text,
					 .is_first = !pipeline->reader };
		pipeline->read_failed = chunk->failed = !advance_reader(pipeline, chunk);
		chunk->problem = ql_reader_problem(pipeline->reader);
	}
	if (claimed && chunk->is_last) {
		ql_reader_close(pipeline->reader);
		pipeline->reader = NULL;
		pipeline->file++;
	}
	pthread_mutex_unlock(&pipeline->read_lock);
	return claimed;
}

static void prepare(struct job *job)
{
	struct chunk *chunk = &job->chunk;

	if (chunk->is_reserved &&
	    !ql_source_read_at(&job->pipeline->files->items[chunk->file], chunk->text, chunk->size,
			       chunk->offset, &chunk->error)) {
		chunk->failed = true;
		chunk->size = 0;
	}
	chunk->parsed_start = chunk->is_first ? 0 : ql_batch_safe_start(chunk->text, chunk->size);
	chunk->parsed_end = chunk->parsed_start +
			    ql_batch_parse(job->batch, chunk->text + chunk->parsed_start,
					   chunk->size - chunk->parsed_start, QL_MORE_FOLLOWS);
	ql_audit_prove(job->batch, &job->prover, job->pipeline->judge->keyring);
}

static void start_input(struct pipeline *pipeline, const struct chunk *chunk)
{
	struct ql_result *result = pipeline->judge->result;
	struct ql_origin origin = { .input = (uint32_t)(pipeline->first_input + chunk->file),
				    .line = 1 };
	struct ql_error error;

	pipeline->audit.input = origin.input;
	pipeline->audit.lines = pipeline->files->items[chunk->file].lines_skipped;
	pipeline->audit.bytes = pipeline->files->items[chunk->file].skip;
	pipeline->audit.parsed = 0;
	pipeline->verified_before = result->verified;
	pipeline->judge->has_ausearch_marks |= ql_has_ausearch_marks(chunk->text, chunk->size);
	if (ql_is_ausearch_display(chunk->text, chunk->size)) {
		ql_ledger_problem(result, &(struct ql_problem){ .kind = QL_PROBLEM_INTERPRETED,
								.place = ql_place_at(&origin, 0) });
		result->stopped_early = true;
	} else if (ql_starts_archive(chunk->text, chunk->size)) {
		ql_error_set(&error, "give it a name that ends in .tar or .zip, or unpack it",
			     "%s is an archive, but its name does not say so",
			     result->inputs[origin.input].path);
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	} else if (!result->seals && !pipeline->files->items[chunk->file].filter &&
		   ql_shipping_shows(chunk->text, chunk->size, &error)) {
		ql_error_prefix(&error, "%s", result->inputs[origin.input].path);
		ql_ledger_stop(result, QL_PROBLEM_USAGE, &error);
	} else if (ql_has_bare_cr_lines(chunk->text, chunk->size)) {
		ql_error_set(&error, "verify the original, or convert it with tr '\\r' '\\n'",
			     "the lines of %s end in CR alone", result->inputs[origin.input].path);
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	}
}

static void show_progress(struct pipeline *pipeline, const struct chunk *chunk)
{
	const struct ql_verify_options *options = pipeline->judge->options;
	uint64_t ms;

	if (!options->progress)
		return;
	ms = ql_monotonic_ms();
	if (ms - pipeline->last_progress < PROGRESS_INTERVAL_MS)
		return;
	pipeline->last_progress = ms;
	options->progress(options->progress_context, pipeline->stored_before + chunk->stored,
			  pipeline->total_stored);
}

static void describe_input(struct pipeline *pipeline, const struct chunk *chunk)
{
	struct ql_input *input = &pipeline->judge->result->inputs[pipeline->audit.input];

	input->lines = pipeline->audit.lines;
	input->bytes = chunk->stored;
	if (!chunk->is_last)
		return;
	input->compression = chunk->description.compression;
	input->text_bytes = chunk->description.text_bytes;
	input->hidden_bytes = chunk->description.hidden_bytes;
	input->has_sha256 = chunk->description.has_sha256;
	memcpy(input->sha256, chunk->description.sha256, sizeof(input->sha256));
	pipeline->stored_before += chunk->stored;
	ql_session_file_read(pipeline->judge->session, pipeline->audit.input,
			     pipeline->audit.parsed);
}

/* The lines at the chunk's two ends go through the splitter, which joins them to their rest. */
static void take_text(struct pipeline *pipeline, const struct chunk *chunk,
		      const struct ql_batch *batch)
{
	enum ql_sequel sequel = chunk->is_last && !chunk->failed ? QL_INPUT_ENDS : QL_MORE_FOLLOWS;
	size_t rest = 0;

	if (chunk->parsed_end > chunk->parsed_start) {
		if (!ql_splitter_feed(&pipeline->splitter, chunk->text, chunk->parsed_start,
				      QL_LONG_LINE_FOLLOWS) ||
		    !ql_audit_take(&pipeline->audit, batch))
			return;
		rest = chunk->parsed_end;
	}
	ql_splitter_feed(&pipeline->splitter, chunk->text + rest, chunk->size - rest, sequel);
}

static void take_chunk(struct job *job)
{
	struct pipeline *pipeline = job->pipeline;
	struct ql_result *result = pipeline->judge->result;
	const struct chunk *chunk = &job->chunk;

	if (chunk->is_first)
		start_input(pipeline, chunk);
	if (!result->stopped_early)
		take_text(pipeline, chunk, job->batch);
	if (chunk->failed)
		ql_ledger_stop(result, chunk->problem, &chunk->error);
	pipeline->proven_records = result->verified - pipeline->verified_before;
	show_progress(pipeline, chunk);
	describe_input(pipeline, chunk);
}

/* Returns whether the run goes on. */
static bool take_turn(struct job *job)
{
	struct pipeline *pipeline = job->pipeline;
	bool stopped;

	pthread_mutex_lock(&pipeline->turn_lock);
	while (pipeline->turn != job->chunk.number && !pipeline->stopped)
		pthread_cond_wait(&pipeline->turn_passed, &pipeline->turn_lock);
	stopped = pipeline->stopped;
	pthread_mutex_unlock(&pipeline->turn_lock);
	if (stopped)
		return false;
	take_chunk(job);
	pthread_mutex_lock(&pipeline->turn_lock);
	stopped = pipeline->stopped = pipeline->judge->result->stopped_early;
	pipeline->turn++;
	pthread_mutex_unlock(&pipeline->turn_lock);
	pthread_cond_broadcast(&pipeline->turn_passed);
	return !stopped;
}

static void work(struct job *job)
{
	while (claim_chunk(job->pipeline, &job->chunk)) {
		prepare(job);
		if (!take_turn(job))
			break;
	}
}

static void *work_in_thread(void *job)
{
	/* Keys pass through this stack. */
	ql_secrets_lock((char *)__builtin_frame_address(0) - LOCKED_STACK_BYTES,
			LOCKED_STACK_BYTES);
	work(job);
	ql_secrets_wipe_traces();
	return NULL;
}

static void free_job(struct job *job)
{
	free(job->chunk.text);
	ql_batch_free(job->batch);
	ql_wipe(job, sizeof(*job));
}

static bool init_job(struct job *job, struct pipeline *pipeline)
{
	job->pipeline = pipeline;
	/* The kernel's copy is three times slower on some CPUs unless both ends are aligned alike. */
	job->chunk.text = aligned_alloc(QL_CHUNK_BYTES, QL_CHUNK_BYTES);
	/* One huge page saves 512 faults, and the misses of the TLB in each pass over the chunk. */
	if (job->chunk.text &&
	    (!job->pipeline->total_stored || job->pipeline->total_stored > QL_CHUNK_BYTES))
		(void)madvise(job->chunk.text, QL_CHUNK_BYTES, MADV_HUGEPAGE);
	job->batch = ql_batch_new(QL_CHUNK_BYTES);
	ql_secrets_lock(&job->prover, sizeof(job->prover));
	return job->chunk.text && job->batch;
}

static bool start_thread(struct job *job)
{
	pthread_attr_t attributes;
	bool started;

	if (pthread_attr_init(&attributes))
		return false;
	started = !pthread_attr_setstacksize(&attributes, STACK_BYTES) &&
		  !pthread_create(&job->thread, &attributes, work_in_thread, job);
	pthread_attr_destroy(&attributes);
	return started;
}

/* Fewer jobs do the same work, so one that cannot start is no error. */
static void run_jobs(struct pipeline *pipeline, size_t count)
{
	struct job *jobs = calloc(count, sizeof(*jobs));
	size_t running = 1;

	if (jobs && init_job(&jobs[0], pipeline)) {
		while (running < count && init_job(&jobs[running], pipeline) &&
		       start_thread(&jobs[running]))
			running++;
		work(&jobs[0]);
	} else {
		ql_ledger_no_memory(pipeline->judge->result);
	}
	for (size_t i = 1; i < running; i++)
		pthread_join(jobs[i].thread, NULL);
	for (size_t i = 0; jobs && i < count; i++)
		free_job(&jobs[i]);
	free(jobs);
}

static size_t useful_jobs(const struct pipeline *pipeline)
{
	size_t wanted = QL_MAX(pipeline->judge->options->jobs, 1);
	/* Compressed files hold some tens of times their size. */
	uint64_t chunks = 1 + pipeline->total_stored / (QL_CHUNK_BYTES / 16);

	return pipeline->total_stored ? QL_MIN(wanted, chunks) : wanted;
}

static bool add_inputs(struct pipeline *pipeline)
{
	bool all_seekable = true;

	for (size_t i = 0; i < pipeline->files->count; i++) {
		const struct ql_file *file = &pipeline->files->items[i];

		if (ql_ledger_input(pipeline->judge->result, file->path, QL_ROLE_LOG) == QL_NONE)
			return false;
		pipeline->total_stored += file->end;
		all_seekable &= file->seekable;
	}
	if (!all_seekable)
		pipeline->total_stored = 0;
	return true;
}

void ql_pipeline_run(struct ql_judge *judge, const struct ql_files *files)
{
	struct pipeline pipeline = {
		.judge = judge,
		.files = files,
		.first_input = judge->result->input_count,
		.read_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_lock = PTHREAD_MUTEX_INITIALIZER,
		.turn_passed = PTHREAD_COND_INITIALIZER,
		.audit.judge = judge,
	};

	if (ql_splitter_init(&pipeline.splitter, ql_audit_take, &pipeline.audit) &&
	    add_inputs(&pipeline))
		run_jobs(&pipeline, useful_jobs(&pipeline));
	else
		ql_ledger_no_memory(judge->result);
	ql_reader_close(pipeline.reader);
	ql_splitter_free(&pipeline.splitter);
}
