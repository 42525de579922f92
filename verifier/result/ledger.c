// SPDX-License-Identifier: MIT
#include "verifier/result/ledger.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/result/fold.h"
#include "verifier/result/hole.h"

/* Room kept for each kind, so that a flood of one cannot push another off the list. */
#define RESERVED_FOR_EACH_KIND 10U
#define FINDINGS_OF_ANY_KIND (QL_FINDINGS_MAX - QL_KIND_COUNT * RESERVED_FOR_EACH_KIND)

bool ql_ledger_open(struct ql_result *result)
{
	*result = (struct ql_result){
		.findings = calloc(QL_FINDINGS_MAX, sizeof(*result->findings)),
		.uncovered_ranges = calloc(QL_UNCOVERED_LISTED_MAX, sizeof(struct ql_uncovered)),
		.problems = calloc(QL_PROBLEMS_MAX, sizeof(*result->problems)),
	};
	if (result->findings && result->uncovered_ranges && result->problems)
		return true;
	ql_ledger_no_memory(result);
	return false;
}

size_t ql_ledger_input(struct ql_result *result, const char *path, enum ql_role role)
{
	struct ql_input *inputs =
		ql_array_grow(result->inputs, result->input_count, sizeof(*inputs));
	char *copy = inputs ? strdup(path) : NULL;

	if (inputs)
		result->inputs = inputs;
	if (!copy) {
		ql_ledger_no_memory(result);
		return QL_NONE;
	}
	inputs[result->input_count] = (struct ql_input){ .path = copy, .role = role };
	return result->input_count++;
}

void ql_finding_free(struct ql_finding *finding)
{
	free(finding->text);
	free(finding->records);
	finding->text = NULL;
	finding->records = NULL;
}

static bool has_room(const struct ql_result *result, const struct ql_finding *finding)
{
	size_t listed = 0;

	if (result->finding_count < FINDINGS_OF_ANY_KIND)
		return true;
	for (size_t i = FINDINGS_OF_ANY_KIND; i < result->finding_count; i++)
		listed += result->findings[i].kind == finding->kind;
	return finding->waiver == QL_COUNTS && listed < RESERVED_FOR_EACH_KIND;
}

void ql_ledger_finding(struct ql_result *result, const struct ql_finding *finding)
{
	struct ql_hole *hole = ql_hole_of(result, finding);
	struct ql_finding entry = *finding;

	if (result->observer)
		result->observer->finding(result->observer->context, result, finding);
	if (entry.host != QL_NONE && entry.kind != QL_UNPROTECTED)
		result->hosts[entry.host].findings++;
	if (entry.waiver == QL_COUNTS) {
		ql_grounds_object(&result->grounds, ql_kind_class(entry.kind));
		if (entry.host != QL_NONE)
			ql_grounds_object(&result->hosts[entry.host].grounds,
					  ql_kind_class(entry.kind));
	}
	if (hole)
		hole->counts |= entry.waiver == QL_COUNTS;
	if (ql_fold_new(result, &entry))
		return;
	result->kind_counts[entry.kind]++;
	if (has_room(result, &entry)) {
		if (hole && hole->finding_count < QL_HOLE_FINDINGS_MAX)
			hole->findings[hole->finding_count++] = result->finding_count;
		result->findings[result->finding_count++] = entry;
	} else {
		result->findings_left_out++;
		ql_finding_free(&entry);
	}
}

struct ql_uncovered *ql_ledger_uncovered(struct ql_result *result, enum ql_uncovered_reason reason,
					 const char *node, const struct ql_extent *lines)
{
	struct ql_uncovered *entry;

	if (!lines->count)
		return NULL;
	if (result->uncovered_range_count == QL_UNCOVERED_LISTED_MAX) {
		result->uncovered_ranges_left_out++;
		return NULL;
	}
	entry = &result->uncovered_ranges[result->uncovered_range_count++];
	*entry = (struct ql_uncovered){
		.reason = reason, .node = node, .place = lines->place, .records = lines->count
	};
	return entry;
}

static char *copy_of(const char *string)
{
	return string ? strdup(string) : NULL;
}

void ql_ledger_caveat(struct ql_result *result, struct ql_caveat caveat)
{
	struct ql_caveat *caveats =
		ql_array_grow(result->caveats, result->caveat_count, sizeof(caveat));

	if (!caveats) {
		ql_ledger_no_memory(result);
		return;
	}
	caveat.text = copy_of(caveat.text);
	result->caveats = caveats;
	caveats[result->caveat_count++] = caveat;
}

void ql_ledger_problem(struct ql_result *result, const struct ql_problem *problem)
{
	struct ql_problem *entry;

	if (result->observer)
		result->observer->problem(result->observer->context, result, problem);
	ql_grounds_object(&result->grounds, QL_UNVERIFIABLE);
	if (!result->problems || result->problem_count == QL_PROBLEMS_MAX) {
		result->problems_left_out++;
		return;
	}
	entry = &result->problems[result->problem_count++];
	*entry = *problem;
	entry->text = copy_of(problem->text);
	entry->theirs = copy_of(problem->theirs);
	entry->ours = copy_of(problem->ours);
}

void ql_ledger_error(struct ql_result *result, enum ql_problem_kind kind,
		     const struct ql_error *error)
{
	char text[sizeof(*error) + 2];
	struct ql_problem problem = { .kind = kind, .text = text, .place = QL_NOWHERE };

	snprintf(text, sizeof(text), "%s%s%s", error->cause, error->hint[0] ? "; " : "",
		 error->hint);
	ql_ledger_problem(result, &problem);
}

void ql_ledger_stop(struct ql_result *result, enum ql_problem_kind kind,
		    const struct ql_error *error)
{
	if (!result->stopped_early)
		ql_ledger_error(result, kind, error);
	result->stopped_early = true;
	result->grounds.gate_is_open = false;
}

void ql_ledger_limit(struct ql_result *result, const char *hint, const char *format, ...)
{
	struct ql_error error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.cause, sizeof(error.cause), format, arguments);
	va_end(arguments);
	ql_error_hint(&error, "%s", hint);
	ql_ledger_stop(result, QL_PROBLEM_LIMIT, &error);
}

void ql_ledger_no_memory(struct ql_result *result)
{
	ql_ledger_limit(result, "allow more memory, or use --jobs 1", "out of memory");
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_places(const struct ql_place *a, const struct ql_place *b)
{
	int order = compare_numbers(a->input, b->input);

	if (!order)
		order = compare_numbers(a->last_line, b->last_line);
	return order ? order : compare_numbers(a->end_byte, b->end_byte);
}

static int compare_findings(const void *left, const void *right)
{
	const struct ql_finding *a = left, *b = right;
	int order = compare_places(&a->place, &b->place);

	if (!order)
		order = compare_numbers(a->host, b->host);
	return order ? order : compare_numbers(a->cause, b->cause);
}

static int compare_uncovered(const void *left, const void *right)
{
	const struct ql_uncovered *a = left, *b = right;
	int order = compare_places(&a->place, &b->place);

	return order ? order : compare_numbers(a->reason, b->reason);
}

void ql_ledger_close(struct ql_result *result)
{
	if (result->finding_count)
		qsort(result->findings, result->finding_count, sizeof(*result->findings),
		      compare_findings);
	if (result->uncovered_range_count)
		qsort(result->uncovered_ranges, result->uncovered_range_count,
		      sizeof(*result->uncovered_ranges), compare_uncovered);
	for (size_t i = 0; i < result->host_count; i++)
		if (result->stopped_early || (!result->seals && result->problem_count))
			ql_grounds_object(&result->hosts[i].grounds, QL_UNVERIFIABLE);
}
