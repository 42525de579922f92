// SPDX-License-Identifier: MIT
#include "host/file/pipe.h"

#define READ_BYTES (256U << 10)

struct piped_log {
	struct ql_shared_log *log;
	void (*warn)(const struct ql_error *error);
	bool has_warned;
};

static struct ql_shared_log *log_of(void *self)
{
	return ((struct piped_log *)self)->log;
}

static struct ql_sink_state state(void *self)
{
	const struct ql_shared_log *log = log_of(self);

	return (struct ql_sink_state){ log->writer,
				       { log->listener, -1 },
				       (uint64_t)ql_shared_log_wait_ms(log) * QL_NS_PER_MS };
}

static bool append(void *self, const char *bytes, size_t size, bool is_cut_short,
		   struct ql_error *error)
{
	(void)is_cut_short;
	return ql_shared_log_append(log_of(self), bytes, size, error);
}

static bool flush(void *self, struct ql_error *error)
{
	return !log_of(self)->writer || ql_log_writer_flush(log_of(self)->writer, error);
}

/* A full disk must not end a signer that has nothing to write. The next record decides. */
static bool tend(void *self, struct ql_error *error)
{
	struct piped_log *piped = self;
	struct ql_shared_log *log = piped->log;
	bool ok = log->writer ? ql_log_writer_tend(log->writer, error) :
				ql_shared_log_try(log, error);

	if (!ok && !piped->has_warned)
		piped->warn(error);
	piped->has_warned = !ok;
	return true;
}

static bool serve(void *self, size_t socket, struct ql_error *error)
{
	const struct ql_shared_log *log = log_of(self);

	(void)socket, (void)error;
	ql_log_serve(log->listener, log->writer, log->settings.encrypt);
	return true;
}

/* A keystream's signer has no socket, and so nobody to hand its lines to. */
static bool step_down(void *self, struct ql_error *error)
{
	return log_of(self)->listener < 0 || ql_shared_log_close(log_of(self), error);
}

static bool has_other_signer(void *self)
{
	return ql_shared_log_has_other_signer(log_of(self));
}

bool ql_shared_log_feed(struct ql_shared_log *log, const struct ql_feed_options *options,
			void (*warn)(const struct ql_error *error), struct ql_error *error)
{
	const struct ql_sink sink = {
		.record_max = QL_LOG_RECORD_MAX,
		.read_bytes = READ_BYTES,
		.line_wait_ms = log->settings.delay_ms,
		.is_secret = log->settings.encrypt,
		.state = state,
		.append = append,
		.flush = flush,
		.tend = tend,
		.serve = serve,
		.step_down = step_down,
		.has_other_signer = has_other_signer,
	};

	return ql_feed(&sink, &(struct piped_log){ log, warn, false }, options, error);
}
