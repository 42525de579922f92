// SPDX-License-Identifier: MIT
#include "verifier/judge/keyring.h"

#include <search.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/roots.h"
#include "verifier/result/ledger.h"

#define UNWRAP_WORK 16384
#define REFUSALS_KEPT 256
#define RANGES_IN_ALL (8 * QL_RANGES_MAX) /* and two for each stream */
#define STEPS_BEFORE_SEEKING 128

static int compare_numbers(const void *left, const void *right)
{
	return ql_compare_positions(left, 0, right, 0);
}

static int compare_labels(const void *left, const void *right)
{
	const struct ql_stream *a = left, *b = right;
	int order = compare_numbers(a, b);

	if (!order)
		order = memcmp(a->ephemeral, b->ephemeral, sizeof(a->ephemeral));
	return order ? order : memcmp(a->wrapped_root, b->wrapped_root, sizeof(a->wrapped_root));
}

bool ql_keyring_init(struct ql_keyring *keyring, const struct ql_backend *backend,
		     const struct ql_key_pair *auditors, size_t auditor_count,
		     const struct ql_hosts *hosts, struct ql_result *result)
{
	*keyring = (struct ql_keyring){
		.backend = backend,
		.auditors = auditors,
		.auditor_ids = calloc(auditor_count + 1, QL_ID_BYTES),
		.auditor_count = auditor_count,
		.hosts = hosts,
		.result = result,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.streams_end = &keyring->streams,
		.refused = calloc(REFUSALS_KEPT, sizeof(*keyring->refused)),
		.work_left = QL_WASTED_WORK_MAX,
	};
	for (size_t i = 0; keyring->auditor_ids && i < auditor_count; i++)
		ql_key_id(&auditors[i].public, keyring->auditor_ids[i]);
	return keyring->refused && keyring->auditor_ids;
}

const struct ql_key_pair *ql_keyring_auditor(const struct ql_keyring *keyring,
					     const struct ql_host *host)
{
	for (size_t i = 0; i < keyring->auditor_count; i++)
		if (memcmp(keyring->auditor_ids[i], host->auditor_id, QL_ID_BYTES) == 0)
			return &keyring->auditors[i];
	return NULL;
}

static void keep(void *stream)
{
	(void)stream;
}

static void free_stream(void *item)
{
	struct ql_stream *stream = item;

	ql_ranges_free(&stream->sealed);
	ql_ranges_free(&stream->counted);
	free(stream->attested);
	ql_wipe(stream, sizeof(*stream));
	free(stream);
}

void ql_keyring_free(struct ql_keyring *keyring)
{
	tdestroy(keyring->by_number, keep);
	tdestroy(keyring->by_label, free_stream);
	free(keyring->refused);
	free(keyring->auditor_ids);
	memset(keyring, 0, sizeof(*keyring));
}

static bool describe(const struct ql_keyring *keyring, const struct ql_label *label,
		     struct ql_stream *stream)
{
	*stream = (struct ql_stream){
		.enrolment = ql_hosts_find(keyring->hosts, label->name, label->id),
		.number = label->stream,
	};
	memcpy(stream->ephemeral, label->ephemeral, sizeof(stream->ephemeral));
	memcpy(stream->wrapped_root, label->wrapped_root, sizeof(stream->wrapped_root));
	return stream->enrolment && stream->enrolment->host != QL_NONE;
}

struct ql_stream *ql_keyring_look_up(struct ql_keyring *keyring, const struct ql_stream *wanted)
{
	struct ql_stream **found, *stream;

	pthread_mutex_lock(&keyring->lock);
	found = tfind(wanted, &keyring->by_label, compare_labels);
	stream = found ? *found : NULL;
	pthread_mutex_unlock(&keyring->lock);
	return stream;
}

struct ql_stream *ql_keyring_find(struct ql_keyring *keyring, const struct ql_label *label)
{
	struct ql_stream wanted;

	return describe(keyring, label, &wanted) ? ql_keyring_look_up(keyring, &wanted) : NULL;
}

static bool is_same_label(const struct ql_label *a, const struct ql_label *b)
{
	return strcmp(a->name, b->name) == 0 && memcmp(a->id, b->id, sizeof(a->id)) == 0 &&
	       a->stream == b->stream &&
	       memcmp(a->ephemeral, b->ephemeral, sizeof(a->ephemeral)) == 0 &&
	       memcmp(a->wrapped_root, b->wrapped_root, sizeof(a->wrapped_root)) == 0;
}

static bool unwrap(struct ql_keyring *keyring, const struct ql_label *label,
		   struct ql_stream *stream)
{
	struct ql_label *refused = &keyring->refused[stream->enrolment->number % REFUSALS_KEPT];
	const struct ql_host *host = &stream->enrolment->line;
	const struct ql_key_pair *auditor = ql_keyring_auditor(keyring, host);
	struct ql_block host_root, leaf;
	bool ok;

	if (is_same_label(refused, label))
		return false;
	ok = ql_host_root_as_auditor(auditor, &host->key, host->name, &host_root) &&
	     ql_leaf(keyring->backend, &host_root, label->stream, &leaf) &&
	     ql_stream_root_unwrap(auditor, &leaf, label, &stream->root);
	ql_wipe(&host_root, sizeof(host_root));
	ql_wipe(&leaf, sizeof(leaf));
	if (!ok) {
		*refused = *label;
		ql_keyring_charge(keyring, UNWRAP_WORK);
	}
	return ok;
}

struct ql_stream *ql_keyring_adopt(struct ql_keyring *keyring, const struct ql_stream *wanted)
{
	size_t limit = QL_STREAMS_MAX + 64 * keyring->hosts->count;
	struct ql_stream *stream;
	bool added = false;

	if (keyring->stream_count == limit) {
		ql_ledger_limit(keyring->result, "verify them in parts, chained by receipts",
				"the inputs hold more than %zu streams", limit);
		return NULL;
	}
	stream = calloc(1, sizeof(*stream));
	if (stream) {
		ql_secrets_lock(stream, sizeof(*stream));
		*stream = *wanted;
		pthread_mutex_lock(&keyring->lock);
		added = tsearch(stream, &keyring->by_label, compare_labels);
		pthread_mutex_unlock(&keyring->lock);
	}
	if (!added) {
		if (stream)
			free_stream(stream);
		ql_ledger_no_memory(keyring->result);
		return NULL;
	}
	*keyring->streams_end = stream;
	keyring->streams_end = &stream->next;
	keyring->stream_count++;
	return stream;
}

struct ql_stream *ql_keyring_open(struct ql_keyring *keyring, const struct ql_label *label,
				  enum ql_refusal *refusal)
{
	struct ql_stream wanted, *stream;

	*refusal = QL_REFUSED_HOST;
	if (!describe(keyring, label, &wanted))
		return NULL;
	*refusal = QL_REFUSED_KEY;
	if (!ql_keyring_auditor(keyring, &wanted.enrolment->line))
		return NULL;
	*refusal = QL_REFUSED_ROOT;
	stream = ql_keyring_look_up(keyring, &wanted);
	if (!stream && unwrap(keyring, label, &wanted))
		stream = ql_keyring_adopt(keyring, &wanted);
	ql_wipe(&wanted.root, sizeof(wanted.root));
	if (stream)
		*refusal = QL_REFUSED_MAC;
	return stream;
}

bool ql_keyring_is_second_root(struct ql_keyring *keyring, struct ql_stream *stream)
{
	struct ql_stream **first;

	if (stream->has_genuine_seal)
		return false;
	stream->has_genuine_seal = true;
	first = tsearch(stream, &keyring->by_number, compare_numbers);
	if (!first)
		ql_ledger_no_memory(keyring->result);
	return first && *first != stream;
}

int64_t ql_stream_leaf(const struct ql_backend *backend, const struct ql_stream *stream,
		       struct ql_cursor *cursor, uint64_t segment, struct ql_block *leaf)
{
	int64_t work = 0;

	if (!cursor->next || segment < cursor->next ||
	    segment - cursor->next > STEPS_BEFORE_SEEKING) {
		work = QL_SEEK_WORK;
		if (!ql_cursor_seek(backend, &stream->root, segment, cursor))
			__builtin_trap(); /* the parsers admit no such number */
	}
	do
		work++;
	while (ql_cursor_take(backend, cursor, leaf) && cursor->next <= segment);
	return work;
}

void ql_keyring_charge(struct ql_keyring *keyring, int64_t work)
{
	/* Credit is capped, so that a long honest log does not pay for a flood at its end. */
	keyring->work_left = QL_MIN(keyring->work_left - work, QL_WASTED_WORK_MAX);
	if (keyring->work_left < 0)
		ql_ledger_limit(
			keyring->result,
			"treat the input as hostile; to check the rest, remove the lines reported so far",
			"too many forged or repeated seals or trailers: checking them all would take too long");
}

void ql_keyring_note(struct ql_keyring *keyring, struct ql_ranges *set, uint64_t start,
		     uint64_t end)
{
	size_t before = set->count;

	if (keyring->range_count < RANGES_IN_ALL + 2 * keyring->stream_count &&
	    ql_ranges_add(set, start, end))
		keyring->range_count += set->count - before;
	else
		ql_ledger_limit(keyring->result, "verify them in parts",
				"the logs have too many holes to keep track of (%u in a stream)",
				QL_RANGES_MAX);
}

struct ql_point ql_point_of(const struct ql_stream *stream, uint64_t segment)
{
	return (struct ql_point){ stream->enrolment->number, stream->number, segment };
}

int ql_compare_positions(const struct ql_stream *a, uint64_t a_segment, const struct ql_stream *b,
			 uint64_t b_segment)
{
	return ql_point_compare(ql_point_of(a, a_segment), ql_point_of(b, b_segment));
}

struct ql_position ql_position_of(const struct ql_stream *stream, uint64_t segment, ql_time time)
{
	struct ql_position position = { .stream = stream->number,
					.segment = segment,
					.time = time };

	memcpy(position.id, stream->enrolment->line.id, QL_ID_BYTES);
	return position;
}
