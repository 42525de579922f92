// SPDX-License-Identifier: MIT
#include "verifier/judge/keyring.h"

#include <endian.h>
#include <search.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "verifier/result/ledger.h"

#define RANGES_IN_ALL (8 * QL_RANGES_MAX) /* and two for each stream */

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
		.refused = calloc(QL_REFUSALS_KEPT, sizeof(*keyring->refused)),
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

struct ql_stream *ql_keyring_look_up(struct ql_keyring *keyring, const struct ql_stream *wanted)
{
	struct ql_stream **found, *stream;

	pthread_mutex_lock(&keyring->lock);
	found = tfind(wanted, &keyring->by_label, compare_labels);
	stream = found ? *found : NULL;
	pthread_mutex_unlock(&keyring->lock);
	return stream;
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

const struct ql_stream *ql_keyring_first_root(struct ql_keyring *keyring, struct ql_stream *stream)
{
	struct ql_stream **first;

	if (stream->has_genuine_seal)
		return NULL;
	stream->has_genuine_seal = true;
	first = tsearch(stream, &keyring->by_number, compare_numbers);
	if (!first)
		ql_ledger_no_memory(keyring->result);
	return first && *first != stream ? *first : NULL;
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
	memcpy(&position.root, stream->ephemeral, sizeof(position.root));
	position.root = be64toh(position.root);
	return position;
}
