// SPDX-License-Identifier: MIT
#include "verifier/result/hole.h"

#include "common/base/array.h"

struct ql_hole *ql_hole_add(struct ql_result *result, size_t host)
{
	struct ql_hole **holes, *hole;

	/* Each host may have one at its start and one at its end without being damaged. */
	if (result->hole_count >= QL_FINDINGS_MAX + 2 * result->host_count)
		return NULL;
	holes = ql_array_grow(result->holes, result->hole_count, sizeof(void *));
	if (!holes)
		return NULL;
	result->holes = holes;
	hole = calloc(1, sizeof(*hole));
	if (!hole)
		return NULL;
	hole->host = host;
	return holes[result->hole_count++] = hole;
}

void ql_hole_free(struct ql_hole *hole)
{
	free(hole->absent);
	free(hole->logins);
	free(hole);
}

struct ql_hole *ql_hole_of(const struct ql_result *result, const struct ql_finding *finding)
{
	return finding->hole ? result->holes[finding->hole - 1] : NULL;
}

void ql_toll_add(struct ql_toll *total, const struct ql_toll *more)
{
	total->gone += more->gone;
	total->changed += more->changed;
	total->added += more->added;
	total->seals_gone += more->seals_gone;
	total->may_be_more |= more->may_be_more;
}

struct ql_toll ql_result_toll(const struct ql_result *result)
{
	struct ql_toll total = result->toll_left_out;

	for (size_t i = 0; i < result->hole_count; i++)
		if (result->holes[i]->counts && result->holes[i]->site != QL_HOLE_AT_START)
			ql_toll_add(&total, &result->holes[i]->toll);
	return total;
}
