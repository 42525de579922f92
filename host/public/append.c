// SPDX-License-Identifier: MIT
/*
 * A public log as the sink of standard input. The process that holds NAME.signer signs. Another
 * one of the same log hands it its lines, and takes over when it ends.
 */
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/deadline.h"
#include "common/base/file.h"
#include "host/feed/relay.h"
#include "host/public/piped_log.h"
#include "host/public/seal_request.h"

#define LOOK_NS QL_NS_PER_SECOND /* for a rotation, while no input comes */
#define START_SECONDS 5

_Static_assert(QL_RELAY_BYTES_MAX == QL_PUBLIC_RECORD_MAX, "a request ends where a record does");

enum socket { LINES, NONCES };

/* A request's kind. A private log must not take a part of a line for a whole one. */
enum { STARTS_MID_LINE = 1, IS_CUT_SHORT = 2 };

struct appender {
	const struct ql_sign_options *options;
	struct ql_error *error;
	struct ql_piped_log log;
	bool signs; /* then log is open */
	bool has_failed; /* at another's request */
	bool has_warned;
	bool owes_answer; /* to options->nonce */
	bool is_mid_line; /* in this process's own input */
	struct ql_relay relay;
	int listener;
	char folder[PATH_MAX], socket[32];
};

/* The socket is named after the log, so that no lines can go into another. */
static void name_socket(struct appender *appender)
{
	char copy[PATH_MAX], folder[PATH_MAX], path[PATH_MAX];
	const char *log_path = appender->options->log_path;
	struct ql_hash hash;

	snprintf(copy, sizeof(copy), "%s", log_path);
	if (!realpath(dirname(copy), folder))
		folder[0] = '\0';
	snprintf(copy, sizeof(copy), "%s", log_path);
	if (!ql_path_join(path, folder, basename(copy)))
		path[0] = '\0';
	ql_hash_plain(path, strlen(path), &hash);
	*ql_put_hex_field(appender->socket, ".quicklog-", &hash, 8) = '\0';
	snprintf(copy, sizeof(copy), "%s", appender->options->signer_path);
	snprintf(appender->folder, sizeof(appender->folder), "%s", dirname(copy));
}

/* Requests that wait in the socket are refused unread, and so are made again of the next signer. */
static bool close_stream(struct appender *appender, bool ok)
{
	char path[PATH_MAX];

	if (appender->listener >= 0) {
		if (ql_path_join(path, appender->folder, appender->socket))
			unlink(path);
		close(appender->listener);
	}
	appender->listener = -1;
	appender->signs = appender->owes_answer = false;
	return ql_piped_log_close(&appender->log, ok);
}

static enum ql_log_claim take_over(void *self, struct ql_error *error)
{
	struct appender *appender = self;
	const struct ql_sign_options *options = appender->options;
	struct ql_error warning;

	if (!ql_secret_file_is_free(options->signer_path, error))
		return QL_CLAIM_BUSY;
	if (!ql_piped_log_open(&appender->log, options, error)) {
		ql_piped_log_close(&appender->log, false);
		return ql_secret_file_is_free(options->signer_path, &warning) ? QL_CLAIM_FAILED :
										QL_CLAIM_BUSY;
	}
	appender->signs = true;
	appender->log.batcher.signer->is_in_fragments = appender->is_mid_line;
	appender->listener = ql_relay_listen(&appender->relay, &warning);
	if (appender->listener < 0)
		options->warn(&warning);
	return QL_CLAIM_WON;
}

static struct ql_sink_state state(void *self)
{
	const struct appender *appender = self;
	const struct ql_batcher *batcher = &appender->log.batcher;

	if (!appender->signs)
		return (struct ql_sink_state){ false, { -1, -1 }, QL_TAKE_OVER_MS * QL_NS_PER_MS };
	return (struct ql_sink_state){
		true,
		{ [LINES] = appender->listener, [NONCES] = batcher->requests },
		QL_MIN(ql_batcher_wait_ns(batcher), LOOK_NS)
	};
}

static bool sign(struct appender *appender, const char *bytes, size_t size, bool is_cut_short)
{
	return ql_piped_log_follow(&appender->log) &&
	       ql_batcher_sign(&appender->log.batcher, (const uint8_t *)bytes, size, is_cut_short);
}

static bool append(void *self, const char *bytes, size_t size, bool is_cut_short,
		   struct ql_error *error)
{
	struct appender *appender = self;

	while (size && !appender->signs) {
		const size_t portion = ql_relay_portion(bytes, size);
		const char kind = (char)((appender->is_mid_line ? STARTS_MID_LINE : 0) |
					 (is_cut_short ? IS_CUT_SHORT : 0));

		if (!ql_relay_deliver(&appender->relay, kind, bytes, portion, NULL, error))
			return false;
		if (appender->signs)
			break;
		appender->owes_answer = true;
		appender->is_mid_line = bytes[portion - 1] != '\n';
		bytes += portion;
		size -= portion;
	}
	if (size)
		appender->is_mid_line = bytes[size - 1] != '\n';
	return !size || sign(appender, bytes, size, is_cut_short);
}

static bool flush(void *self, struct ql_error *error)
{
	struct appender *appender = self;

	return !appender->signs ||
	       ql_write_queue_drain(&appender->log.batcher.writer.records, error);
}

/* Another's lines are never joined to one of ours, nor ours to theirs. Hashes are lines already. */
static bool sign_for_another(struct appender *appender, const struct ql_request *request)
{
	struct ql_public_signer *signer = appender->log.batcher.signer;
	const bool is_plain = !appender->log.batcher.hashes;
	size_t size = request->size;
	bool ok = !is_plain || !signer->is_in_fragments || sign(appender, "\n", 1, false);

	if (is_plain && size && request->bytes[size - 1] != '\n')
		request->bytes[size++] = '\n';
	signer->is_in_fragments = request->kind & STARTS_MID_LINE;
	ok = ok && sign(appender, request->bytes, size, request->kind & IS_CUT_SHORT);
	signer->is_in_fragments = !is_plain && appender->is_mid_line;
	return ok;
}

static bool obey(void *self, const struct ql_request *request, char text[QL_RELAY_TEXT_SIZE],
		 struct ql_error *error)
{
	struct appender *appender = self;

	text[0] = '\0';
	appender->has_failed =
		!sign_for_another(appender, request) || !flush(appender, appender->error);
	if (appender->has_failed)
		*error = *appender->error;
	return !appender->has_failed;
}

static bool serve(void *self, size_t socket, struct ql_error *error)
{
	struct appender *appender = self;
	struct ql_batcher *batcher = &appender->log.batcher;

	(void)error;
	if (socket == LINES) {
		ql_relay_serve(appender->listener, obey, appender);
		return !appender->has_failed;
	}
	(void)ql_ask_receive(batcher->requests, batcher->nonce);
	return ql_piped_log_follow(&appender->log) && ql_batcher_answer(batcher);
}

/* A failure to take over must not end a signer that has nothing to write. The next line decides. */
static bool tend(void *self, struct ql_error *error)
{
	struct appender *appender = self;
	bool has_failed;

	if (appender->signs)
		return ql_batcher_tend(&appender->log.batcher) &&
		       ql_piped_log_follow(&appender->log);
	has_failed = take_over(appender, error) == QL_CLAIM_FAILED;
	if (has_failed && !appender->has_warned)
		appender->options->warn(error);
	appender->has_warned = has_failed;
	return true;
}

static bool step_down(void *self, struct ql_error *error)
{
	(void)error;
	return close_stream(self, true);
}

static bool has_other_signer(void *self)
{
	return ql_relay_is_served(&((struct appender *)self)->relay);
}

/* Whoever has the keys and no socket of this name signs another log, or follows this one. */
static bool start(struct appender *appender)
{
	struct ql_patience patience = ql_patience_for(START_SECONDS);
	enum ql_log_claim claim;

	while ((claim = take_over(appender, appender->error)) == QL_CLAIM_BUSY)
		if (has_other_signer(appender))
			return true;
		else if (!ql_patience_pause(&patience))
			break;
	return claim == QL_CLAIM_WON;
}

/* One who signs answers as the stream closes. */
static bool pass_on_nonce(struct appender *appender)
{
	const struct ql_sign_options *options = appender->options;
	char *answer;

	if (appender->signs || !appender->owes_answer || !options->nonce || !options->nonce[0] ||
	    take_over(appender, appender->error) == QL_CLAIM_WON)
		return true;
	answer = ql_ask(options->signer_path, options->log_path, options->nonce, QL_CLAIM_SECONDS,
			appender->error);
	free(answer);
	return answer != NULL;
}

bool ql_public_append(const struct ql_sign_options *options, struct ql_error *error)
{
	static const struct ql_sink sink = {
		.record_max = QL_PUBLIC_RECORD_MAX,
		.read_bytes = QL_PUBLIC_READ_BYTES,
		.is_secret = true,
		.state = state,
		.append = append,
		.flush = flush,
		.tend = tend,
		.serve = serve,
		.step_down = step_down,
		.has_other_signer = has_other_signer,
	};
	struct appender appender = {
		.options = options,
		.error = error,
		.owes_answer = true,
		.relay = { appender.folder, appender.socket, &appender, take_over, NULL },
		.listener = -1,
	};
	bool ok;

	name_socket(&appender);
	ok = start(&appender) && ql_feed(&sink, &appender, &options->feed, error) &&
	     pass_on_nonce(&appender);
	return appender.signs ? close_stream(&appender, ok) : ok;
}
