// SPDX-License-Identifier: MIT
#include "verifier/audit/selection.h"

#include <string.h>

#include "common/base/array.h"

static const struct ql_survey *survey_at(const void *slot)
{
	return *(struct ql_survey *const *)slot;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* ausearch reads audit.log, audit.log.1 and so on, and decompresses nothing. */
static bool is_read_by_ausearch(const struct ql_survey *survey)
{
	const char *name = basename(survey->file.path);

	return strncmp(name, "audit.log", strlen("audit.log")) == 0 &&
	       ql_rotation_of(name).stem_length == strlen("audit") &&
	       ql_rotation_of(name).numbered_by_auditd && !name[ql_without_compression(name)];
}

/* Files that start alike come together, and the one that is most surely the log's first. */
static int compare_starts(const void *left, const void *right)
{
	const struct ql_survey *a = survey_at(left), *b = survey_at(right);
	int order = compare(!a->host_count, !b->host_count);

	if (!order && a->host_count)
		order = ql_compare_landmarks(a->firsts, b->firsts);
	if (!order)
		order = compare(a->first_stamp.time, b->first_stamp.time);
	if (!order)
		order = compare(a->first_stamp.serial, b->first_stamp.serial);
	return order;
}

static int compare_claims(const void *left, const void *right)
{
	const struct ql_survey *a = survey_at(left), *b = survey_at(right);
	int order = compare_starts(left, right);

	if (!order)
		order = a->file.is_candidate - b->file.is_candidate;
	if (!order)
		order = is_read_by_ausearch(b) - is_read_by_ausearch(a);
	return order ? order : compare(a->given, b->given);
}

static bool would_both_be_read(const struct ql_survey *a, const struct ql_survey *b)
{
	const size_t length = (size_t)(basename(a->file.path) - a->file.path);

	return is_read_by_ausearch(a) && is_read_by_ausearch(b) &&
	       length == (size_t)(basename(b->file.path) - b->file.path) &&
	       memcmp(a->file.path, b->file.path, length) == 0;
}

static void find_copies(struct ql_survey **sorted, size_t count)
{
	qsort(sorted, count, sizeof(void *), compare_claims);
	for (size_t i = 1, first = 0; i < count; i++) {
		struct ql_survey *file = sorted[i];

		if (compare_starts(&sorted[first], &sorted[i]))
			first = i;
		else if ((file->has_stamps || file->host_count) &&
			 !sorted[first]->file.is_candidate &&
			 !would_both_be_read(file, sorted[i - 1]) &&
			 !would_both_be_read(file, sorted[first]) &&
			 ql_file_is_copy(&file->file, &sorted[first]->file))
			file->original = sorted[first];
	}
}

static bool is_next(const struct ql_landmark *before, const struct ql_landmark *after)
{
	if (before->enrolment != after->enrolment)
		return before->enrolment->later == after->enrolment && !after->segment;
	return before->stream == after->stream ?
		       after->segment == before->segment + 1 :
		       after->stream == before->stream + 1 && !after->segment;
}

/*
 * Between two files, it fills a hole. At either end it must join them: an old backup would turn
 * the files that were pruned since into a hole. Seals alone must be all that their segments lack.
 */
static bool fits(struct ql_survey *file, struct ql_survey *before, struct ql_survey *after)
{
	const struct ql_landmark *first = file->firsts;
	bool follows, precedes;

	ql_survey_finish(file);
	if (before)
		ql_survey_finish(before);
	if ((before && ql_compare_landmarks(&before->last, first) >= 0) ||
	    (after && ql_compare_landmarks(&file->last, after->firsts) >= 0))
		return false;
	follows = before && is_next(&before->last, first);
	precedes = after && is_next(&file->last, after->firsts);
	if (!file->has_stamps)
		return file->sealed_records == first->records &&
		       (before ? follows && before->tail >= first->records :
				 precedes && !first->records);
	return follows || precedes || !before == !after;
}

/* sorted has the files with seals, oldest first. Each that is admitted can admit its neighbour. */
static void admit_candidates(struct ql_survey **sorted, size_t count)
{
	struct ql_survey *near = NULL;

	for (size_t pass = 0; pass < 2; pass++, near = NULL) {
		for (size_t step = 0, ahead = 0; step < count; step++) {
			struct ql_survey *file = sorted[pass ? step : count - 1 - step],
					 *far = NULL;

			for (ahead = QL_MAX(ahead, step + 1); ahead < count; ahead++)
				if (!(far = sorted[pass ? ahead : count - 1 - ahead])
					     ->file.is_candidate)
					break;
			far = ahead < count ? far : NULL;
			if (file->file.is_candidate &&
			    fits(file, pass ? near : far, pass ? far : near))
				file->file.is_candidate = false;
			if (!file->file.is_candidate)
				near = file;
		}
	}
}

size_t ql_select_files(struct ql_survey **all, size_t count, struct ql_files *files)
{
	struct ql_survey **sorted = calloc(count, sizeof(void *));
	size_t sealed = 0, kept = 0;

	if (!sorted)
		return count;
	memcpy(sorted, all, count * sizeof(void *));
	find_copies(sorted, count);
	for (size_t i = 0; i < count; i++) {
		files->order_is_fixed &= !sorted[i]->file.is_candidate;
		if (sorted[i]->host_count && !sorted[i]->original)
			sorted[sealed++] = sorted[i];
	}
	admit_candidates(sorted, sealed);
	free(sorted);
	for (size_t i = 0; i < count; i++)
		if (all[i]->original || all[i]->file.is_candidate)
			ql_files_leave_out(files, &all[i]->file,
					   all[i]->original ? &all[i]->original->file : NULL);
	for (size_t i = 0; i < count; i++)
		if (all[i]->original || all[i]->file.is_candidate)
			ql_source_close(&all[i]->file);
		else
			all[kept++] = all[i];
	return kept;
}
