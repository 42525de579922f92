// SPDX-License-Identifier: MIT
#include "verifier/audit/order.h"

#include <math.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/selection.h"

#define SORTING_PASSES 4
#define INTERLEAVING 8.0 /* how far the serials of neighbouring records may differ */
#define FAR 1e30

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static const struct ql_survey *survey_at(const void *slot)
{
	return *(struct ql_survey *const *)slot;
}

static int compare_names(const void *a, const void *b)
{
	return ql_rotation_compare(survey_at(a)->file.path, survey_at(b)->file.path);
}

static int compare_stamps(const void *left, const void *right)
{
	const struct ql_survey *a = survey_at(left), *b = survey_at(right);
	int order = compare(!a->host_count, !b->host_count);

	if (!order)
		order = compare(a->lone_host, b->lone_host);
	if (!order)
		order = compare(a->first_stamp.time, b->first_stamp.time);
	if (!order)
		order = compare(a->first_stamp.serial, b->first_stamp.serial);
	if (!order)
		order = compare(a->last_stamp.serial, b->last_stamp.serial);
	return order ? order : compare(a->given, b->given);
}

static int compare_seals(const void *a, const void *b, void *host)
{
	int order = ql_compare_landmarks(ql_survey_first_of(survey_at(a), *(size_t *)host),
					 ql_survey_first_of(survey_at(b), *(size_t *)host));

	return order ? order : compare(survey_at(a)->given, survey_at(b)->given);
}

/* Sorts the files that hold the host's seals within their own slots. True if any moved. */
static bool sort_for_host(struct ql_survey **all, size_t count, struct ql_survey **scratch,
			  size_t host)
{
	size_t found = 0;
	bool moved = false;

	for (size_t i = 0; i < count; i++)
		if (ql_survey_first_of(all[i], host))
			scratch[found++] = all[i];
	qsort_r(scratch, found, sizeof(void *), compare_seals, &host);
	for (size_t i = count; i--;) {
		if (!ql_survey_first_of(all[i], host))
			continue;
		moved |= all[i] != scratch[--found];
		all[i] = scratch[found];
	}
	return moved;
}

static bool sort_by_seals(struct ql_survey **all, size_t count, size_t host_count)
{
	struct ql_survey **scratch = calloc(count, sizeof(void *));
	bool *is_met = calloc(host_count + 1, sizeof(*is_met));
	bool moved = false;

	for (size_t i = 0; scratch && is_met && i < count; i++)
		for (size_t j = 0; j < all[i]->host_count; j++)
			is_met[all[i]->firsts[j].enrolment->host] = true;
	for (size_t host = 0; scratch && is_met && host < host_count; host++)
		if (is_met[host])
			moved |= sort_for_host(all, count, scratch, host);
	free(scratch);
	free(is_met);
	return moved;
}

static bool are_rotations_of_one_name(struct ql_survey *const *all, size_t count)
{
	const char *first = all[0]->file.path;
	size_t stem = ql_rotation_of(first).stem_length;

	for (size_t i = 1; i < count; i++)
		if (ql_rotation_of(all[i]->file.path).stem_length != stem ||
		    strncmp(all[i]->file.path, first, stem) != 0)
			return false;
	return true;
}

/* A step back happens too, but is the less likely. */
static double apart(uint64_t a, uint64_t b)
{
	return a > b ? 2 * (double)(a - b) : (double)(b - a);
}

/* Serials restart at a boot and clocks step, but seldom where a file ends. */
static double distance(const struct ql_survey *before, const struct ql_survey *after)
{
	if (!before || !after || !before->has_stamps || !after->has_stamps)
		return FAR;
	return apart(before->last_stamp.serial, after->first_stamp.serial) +
	       apart(before->last_stamp.time, after->first_stamp.time) / 1000;
}

/* How many records are lacking before the first seal of all[slot]; -1 if the seals do not say. */
static int64_t lacking_before(struct ql_survey *const *all, size_t slot)
{
	const struct ql_landmark *next = &all[slot]->firsts[0], *last;
	uint64_t found = all[slot]->head;
	size_t before = slot;

	for (; before && !all[before - 1]->host_count; before--)
		found += all[before - 1]->tail;
	if (all[slot]->host_count > 1 || found > next->records)
		return -1;
	/* More than n may precede the first seal of all, so a full count there rules nothing out. */
	if (!before)
		return found < next->records ? INT64_MAX : -1;
	last = &all[before - 1]->last;
	found += all[before - 1]->tail;
	if (all[before - 1]->host_count > 1 || last->enrolment != next->enrolment ||
	    last->stream != next->stream || last->segment + 1 != next->segment ||
	    found > next->records)
		return -1;
	return (int64_t)(next->records - found);
}

/* One near neighbour is enough, but two, around a segment that lacks records, are better. */
static double misfit(struct ql_survey *const *all, size_t count, size_t slot)
{
	const struct ql_survey *file = all[count];
	int64_t lacking = slot < count ? lacking_before(all, slot) : -1;
	double back = distance(slot ? all[slot - 1] : NULL, file);
	double forth = distance(file, slot < count ? all[slot] : NULL);
	double nearer = 2 * QL_MIN(back, forth);

	if (lacking < 0)
		return nearer + INTERLEAVING;
	if ((uint64_t)lacking < file->tail)
		return INFINITY;
	return QL_MIN((slot ? back : forth) + forth, nearer + INTERLEAVING / 2);
}

/* Moves all[count], which has no seal, to just before a file that has, or leaves it last. */
static void place_sealless(struct ql_survey **all, size_t count)
{
	struct ql_survey *file = all[count];
	double least = misfit(all, count, count);
	size_t best = count;

	for (size_t slot = count; slot--;) {
		double cost = all[slot]->host_count ? misfit(all, count, slot) : INFINITY;

		if (cost < least) {
			best = slot;
			least = cost;
		}
	}
	memmove(all + best + 1, all + best, (count - best) * sizeof(void *));
	all[best] = file;
}

static void order_by_content(struct ql_survey **all, size_t count, size_t host_count)
{
	size_t sealed = 0;

	qsort(all, count, sizeof(void *), compare_stamps);
	while (sealed < count && all[sealed]->host_count)
		sealed++;
	for (int pass = 0;
	     sealed && pass < SORTING_PASSES && sort_by_seals(all, sealed, host_count);)
		pass++;
	if (!sealed || sealed == count)
		return;
	for (size_t i = 0; i < sealed; i++)
		ql_survey_finish(all[i]);
	for (size_t placed = sealed; placed < count; placed++)
		place_sealless(all, placed);
}

/* Names are believed if a rotation gave them, or if the seals could have shown them wrong. */
static bool order_by_names(struct ql_survey **all, size_t count, size_t host_count)
{
	size_t sealed = 0, rotations = 0, length;

	for (size_t i = 0; i < count; i++) {
		sealed += all[i]->host_count > 0;
		rotations += ql_log_age(all[i]->file.path, &length) != NULL;
	}
	if ((sealed < 2 && rotations < count) || !are_rotations_of_one_name(all, count))
		return false;
	qsort(all, count, sizeof(void *), compare_names);
	return !sort_by_seals(all, count, host_count);
}

static bool can_be_ordered(const struct ql_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (!files->items[i].seekable)
			return false;
	return files->count > 1;
}

void ql_files_order(struct ql_files *files, const struct ql_hosts *hosts)
{
	struct ql_survey *surveys, **all;

	if (!can_be_ordered(files))
		return;
	surveys = calloc(files->count, sizeof(*surveys));
	all = calloc(files->count, sizeof(void *));
	for (size_t i = 0; surveys && all && i < files->count; i++) {
		surveys[i] =
			(struct ql_survey){ .file = files->items[i], .given = i, .hosts = hosts };
		all[i] = &surveys[i];
	}
	if (surveys && all) {
		for (size_t i = 0; i < files->count; i++)
			ql_survey_start(all[i]);
		files->count = ql_select_files(all, files->count, files);
		if (files->count && !files->order_is_fixed &&
		    !order_by_names(all, files->count, hosts->count))
			order_by_content(all, files->count, hosts->count);
		for (size_t i = 0; i < files->count; i++)
			files->items[i] = all[i]->file;
	}
	free(surveys);
	free(all);
}
