// SPDX-License-Identifier: MIT
#include "verifier/compare/copy.h"

#include <libaudit.h>
#include <openssl/sha.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "verifier/judge/wrapped_roots.h"
#include "verifier/result/ledger.h"
#include "verifier/verify.h"

struct ql_spooling {
	FILE *file;
	const struct ql_stream *theirs, *ours; /* the same stream, in the two sessions */
	struct ql_segment_name *seals; /* each host's latest */
	size_t host; /* of the stretch */
	uint64_t start; /* of the stretch */
};

int ql_segment_name_compare(const struct ql_segment_name *a, const struct ql_segment_name *b)
{
	const size_t a_host = a->stream->enrolment->host, b_host = b->stream->enrolment->host;
	int order = (a_host > b_host) - (a_host < b_host);

	if (!order)
		order = ql_compare_positions(a->stream, 0, b->stream, 0);
	if (!order && a->stream != b->stream)
		order = memcmp(a->stream->ephemeral, b->stream->ephemeral, QL_PUBLIC_KEY_BYTES);
	if (!order && a->stream != b->stream)
		order = memcmp(a->stream->wrapped_root, b->stream->wrapped_root,
			       QL_WRAPPED_ROOT_BYTES);
	return order ? order : (a->segment > b->segment) - (a->segment < b->segment);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct ql_piece *a = left, *b = right;
	int order = ql_segment_name_compare(&a->key, &b->key);

	return order ? order : (a->start > b->start) - (a->start < b->start);
}

const struct ql_piece *ql_pieces_find(const struct ql_pieces *pieces,
				      const struct ql_segment_name *key)
{
	size_t low = 0, high = pieces->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ql_segment_name_compare(&pieces->items[middle].key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < pieces->count ? &pieces->items[low] : NULL;
}

static bool cannot_spool(const struct ql_log_copy *copy)
{
	struct ql_error error;

	ql_error_set(&error, "set TMPDIR to a folder with room for all copies, uncompressed",
		     "cannot keep the lines of %s: %m", copy->name);
	ql_ledger_stop(copy->session->result, QL_PROBLEM_UNREADABLE, &error);
	return false;
}

bool ql_log_copy_begin(struct ql_log_copy *copy)
{
	struct ql_spooling *spooling = copy->spooling = calloc(1, sizeof(*spooling));
	int fd;

	if (!spooling || !(spooling->seals = calloc(copy->session->result->host_count + 1,
						    sizeof(struct ql_segment_name))))
		return cannot_spool(copy);
	fd = ql_file_open_unlinked(copy->session->options->spool_folders);
	spooling->file = fd < 0 ? NULL : fdopen(fd, "w+");
	if (spooling->file)
		return true;
	cannot_spool(copy);
	if (fd >= 0)
		close(fd);
	return false;
}

static bool add_piece(struct ql_pieces *pieces, struct ql_piece piece)
{
	struct ql_piece *items = ql_array_grow(pieces->items, pieces->count, sizeof(piece));

	if (!items)
		return false;
	pieces->items = items;
	items[pieces->count++] = piece;
	return true;
}

/* A stretch that no seal ends may hold any later segment of the stream. */
static bool end_stretch(struct ql_log_copy *copy, const struct ql_segment_name *seal)
{
	struct ql_spooling *spooling = copy->spooling;
	const struct ql_segment_name before = spooling->seals[spooling->host];
	const struct ql_piece stretch = {
		seal ? *seal : (struct ql_segment_name){ before.stream, UINT64_MAX }, before,
		spooling->start, copy->size
	};
	const bool is_wanted = stretch.end > stretch.start && stretch.key.stream;

	spooling->start = copy->size;
	return !is_wanted || add_piece(&copy->stretches, stretch);
}

static const struct ql_stream *our_stream(struct ql_log_copy *copy, const struct ql_stream *theirs)
{
	struct ql_spooling *spooling = copy->spooling;
	struct ql_label label = { .stream = theirs->number };
	enum ql_refusal refusal;

	if (theirs == spooling->theirs)
		return spooling->ours;
	memcpy(label.name, theirs->enrolment->line.name, sizeof(label.name));
	memcpy(label.id, theirs->enrolment->line.id, sizeof(label.id));
	memcpy(label.ephemeral, theirs->ephemeral, sizeof(label.ephemeral));
	memcpy(label.wrapped_root, theirs->wrapped_root, sizeof(label.wrapped_root));
	spooling->theirs = theirs;
	return spooling->ours = ql_keyring_open(&copy->session->keyring, &label, &refusal);
}

static bool note_path(struct ql_log_copy *copy, const char *path, uint32_t *number)
{
	char **paths;

	for (*number = (uint32_t)copy->path_count; (*number)--;)
		if (strcmp(copy->paths[*number], path) == 0)
			return true;
	paths = ql_array_grow(copy->paths, copy->path_count, sizeof(*paths));
	if (!paths)
		return false;
	copy->paths = paths;
	*number = (uint32_t)copy->path_count;
	paths[*number] = strdup(path);
	copy->path_count += paths[*number] != NULL;
	return paths[*number];
}

static bool write_item(struct ql_log_copy *copy, const struct ql_judged *judged)
{
	static const uint8_t padding[sizeof(uint64_t)];
	struct ql_item item = { .line = judged->line,
				.length = judged->record.length + judged->trailer_length,
				.index = judged->index,
				.type = judged->record.type,
				.status = (uint8_t)judged->status,
				.trailer_length = (uint8_t)judged->trailer_length };
	FILE *file = copy->spooling->file;

	if (!note_path(copy, judged->path, &item.path))
		return false;
	fwrite_unlocked(&item, sizeof(item), 1, file);
	if (item.length)
		fwrite_unlocked(judged->record.text, 1, item.length, file);
	fwrite_unlocked(padding, 1, ql_item_size(&item) - sizeof(item) - item.length, file);
	copy->size += ql_item_size(&item);
	return !ferror_unlocked(file);
}

static bool add_proven(struct ql_log_copy *copy, const struct ql_segment_name *key, uint64_t start)
{
	struct ql_piece *last =
		copy->proven.count ? &copy->proven.items[copy->proven.count - 1] : NULL;

	if (!last || last->key.stream != key->stream || last->key.segment != key->segment)
		return add_piece(
			&copy->proven,
			(struct ql_piece){ .key = *key, .start = start, .end = copy->size });
	last->end = copy->size;
	return true;
}

static bool take(struct ql_log_copy *copy, const struct ql_judged *judged, size_t host,
		 const struct ql_segment_name *key)
{
	struct ql_spooling *spooling = copy->spooling;
	const uint64_t start = copy->size;

	if (host != spooling->host && !end_stretch(copy, NULL))
		return false;
	spooling->host = host;
	if (!write_item(copy, judged))
		return false;
	if (judged->status == QL_STATUS_DAMAGED || judged->status == QL_STATUS_UNCOVERED)
		return true;
	if (judged->status == QL_STATUS_SEAL) {
		if (!end_stretch(copy, key))
			return false;
		spooling->seals[host] = *key;
	}
	return add_proven(copy, key, start);
}

bool ql_log_copy_hear(void *context, const struct ql_judged *judged)
{
	const uint16_t type = judged->record.type;
	struct ql_log_copy *copy = context;
	const struct ql_session *session = copy->session;
	struct ql_segment_name key = { judged->stream ? our_stream(copy, judged->stream) : NULL,
				       judged->segment };
	const struct ql_enrolment *signer =
		key.stream   ? key.stream->enrolment :
		judged->host ? ql_hosts_find(&session->hosts, judged->host, NULL) :
			       NULL;

	if (judged->stream && !key.stream)
		return false;
	if (judged->status == QL_STATUS_UNCOVERED && type >= AUDIT_FIRST_DAEMON &&
	    type <= AUDIT_LAST_DAEMON)
		return true;
	return take(copy, judged, signer ? signer->host : session->result->host_count, &key) ||
	       cannot_spool(copy);
}

bool ql_log_copy_end(struct ql_log_copy *copy)
{
	FILE *file = copy->spooling->file;
	void *bytes;

	if (copy->session->result->stopped_early)
		return false;
	if (!end_stretch(copy, NULL) || fflush(file))
		return cannot_spool(copy);
	if (!copy->size)
		return true;
	bytes = mmap(NULL, copy->size, PROT_READ, MAP_SHARED, fileno(file), 0);
	if (bytes == MAP_FAILED)
		return cannot_spool(copy);
	copy->bytes = bytes;
	if (copy->proven.count)
		qsort(copy->proven.items, copy->proven.count, sizeof(struct ql_piece),
		      compare_pieces);
	if (copy->stretches.count)
		qsort(copy->stretches.items, copy->stretches.count, sizeof(struct ql_piece),
		      compare_pieces);
	return true;
}

/* A copy without a seal is compared like any other. What else keeps it from a verdict is passed on. */
static void take_result(struct ql_log_copy *copy, const struct ql_result *own)
{
	struct ql_result *result = copy->session->result;

	copy->verdict = ql_result_verdict(own);
	copy->has_seals = own->seals;
	for (size_t i = own->finding_count; i--;)
		if (own->findings[i].waiver == QL_COUNTS &&
		    ql_kind_class(own->findings[i].kind) == copy->verdict)
			copy->worst_kind = own->findings[i].kind;
	for (size_t i = 0; i < own->problem_count && !result->stopped_early; i++) {
		struct ql_problem problem = own->problems[i];

		if (!own->seals &&
		    (problem.kind == QL_PROBLEM_EMPTY || problem.kind == QL_PROBLEM_UNSIGNED))
			continue;
		problem.node = NULL;
		problem.place = ql_place_of_input(ql_ledger_input(
			result,
			problem.place.input == QL_NONE ? copy->name :
							 own->inputs[problem.place.input].path,
			QL_ROLE_LOG));
		ql_ledger_problem(result, &problem);
	}
	result->stopped_early |= own->stopped_early;
}

bool ql_log_copy_read(struct ql_log_copy *copy, const char *hosts_text)
{
	const struct ql_verify_options *given = copy->session->options;
	const struct ql_verify_options options = {
		.auditor = given->auditor,
		.further_auditors = given->further_auditors,
		.hosts_path = given->hosts_path,
		.hosts_text = hosts_text,
		.host = given->host,
		.log_paths = &copy->name,
		.log_count = 1,
		.format = given->format ? given->format : QL_FORMAT_AUDIT,
		.json_field = given->json_field,
		.numbers_rise = given->numbers_rise,
		.partial = true,
		.jobs = given->jobs,
		.spool_folders = given->spool_folders,
		.judged = ql_log_copy_hear,
		.authentic_context = copy,
	};
	struct ql_result own;

	if (!ql_log_copy_begin(copy))
		return false;
	ql_verify(&options, &own);
	take_result(copy, &own);
	ql_result_free(&own);
	return ql_log_copy_end(copy);
}

void ql_log_copy_free(struct ql_log_copy *copy)
{
	if (copy->bytes)
		munmap((void *)copy->bytes, copy->size);
	if (copy->spooling && copy->spooling->file)
		fclose(copy->spooling->file);
	if (copy->spooling)
		free(copy->spooling->seals);
	for (size_t i = 0; i < copy->path_count; i++)
		free(copy->paths[i]);
	free(copy->spooling);
	free(copy->paths);
	free(copy->proven.items);
	free(copy->stretches.items);
}

bool ql_items_are_equal(const struct ql_item *a, const struct ql_item *b)
{
	return a->type == b->type && a->length == b->length && !memcmp(a + 1, b + 1, a->length);
}

uint64_t ql_item_digest(const struct ql_item *item)
{
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	uint64_t word;

	SHA256((const uint8_t *)(item + 1), item->length, digest);
	memcpy(&word, digest, sizeof(word));
	return word ^ item->type;
}

void ql_slots_clear(struct ql_slots *slots)
{
	memset(slots->records, 0, (slots->count + 1) * sizeof(void *));
	slots->count = 0;
	slots->seal = NULL;
}

void ql_slots_fill(struct ql_slots *slots, const struct ql_log_copy *copy,
		   const struct ql_segment_name *key)
{
	const struct ql_piece *piece = ql_pieces_find(&copy->proven, key);

	for (; piece && piece < copy->proven.items + copy->proven.count &&
	       !ql_segment_name_compare(&piece->key, key);
	     piece++) {
		for (uint64_t at = piece->start; at < piece->end;
		     at += ql_item_size(ql_item_at(copy, at))) {
			const struct ql_item *item = ql_item_at(copy, at);

			if (item->status == QL_STATUS_SEAL && !slots->seal)
				slots->seal = item;
			if (item->status != QL_STATUS_AUTHENTIC || slots->records[item->index])
				continue;
			slots->records[item->index] = item;
			slots->count = QL_MAX(slots->count, item->index);
		}
	}
}

bool ql_slots_are_whole(const struct ql_slots *slots, uint32_t records)
{
	for (uint32_t index = 1; index <= records; index++)
		if (!slots->records[index])
			return false;
	return true;
}
