// SPDX-License-Identifier: MIT
#include "verifier/result/result.h"

#include <stdlib.h>
#include <string.h>

#include "verifier/result/hole.h"
#include "verifier/result/lapse.h"

const char *ql_verdict_name(enum ql_verdict verdict)
{
	static const char *const names[] = { "intact", "tampered", "unverifiable", "incomplete" };

	return names[verdict];
}

const char *ql_kind_name(enum ql_kind kind)
{
	static const char *const names[QL_KIND_COUNT] = {
		[QL_ALTERED] = "altered",	  [QL_INSERTED] = "inserted",
		[QL_MISSING] = "missing",	  [QL_REORDERED] = "reordered",
		[QL_DUPLICATE] = "duplicate",	  [QL_FORGED_SEAL] = "forged-seal",
		[QL_TRUNCATED] = "truncated",	  [QL_LOST] = "lost",
		[QL_UNCLOSED] = "unclosed",	  [QL_MISSING_STREAM] = "missing-stream",
		[QL_UNSEALED] = "unsealed",	  [QL_OPEN_START] = "open-start",
		[QL_OPEN_END] = "open-end",	  [QL_REMOVED] = "removed",
		[QL_UNPROTECTED] = "unprotected",
	};

	return names[kind];
}

enum ql_verdict ql_kind_class(enum ql_kind kind)
{
	/* No default, so that the compiler asks about each new kind. */
	switch (kind) {
	case QL_LOST:
	case QL_UNCLOSED:
	case QL_MISSING_STREAM:
	case QL_UNSEALED:
	case QL_OPEN_START:
	case QL_OPEN_END:
	case QL_REMOVED:
	case QL_UNPROTECTED:
		return QL_INCOMPLETE;
	case QL_ALTERED:
	case QL_INSERTED:
	case QL_MISSING:
	case QL_REORDERED:
	case QL_DUPLICATE:
	case QL_FORGED_SEAL:
	case QL_TRUNCATED:
	case QL_KIND_COUNT:
		break;
	}
	return QL_TAMPERED;
}

enum ql_verdict ql_worse_verdict(enum ql_verdict a, enum ql_verdict b)
{
	static const int badness[] = {
		[QL_INTACT] = 0,
		[QL_INCOMPLETE] = 1,
		[QL_UNVERIFIABLE] = 2,
		[QL_TAMPERED] = 3,
	};

	return badness[a] >= badness[b] ? a : b;
}

enum ql_verdict ql_verdict_of(const struct ql_grounds *grounds)
{
	static const enum ql_verdict worst_first[] = { QL_TAMPERED, QL_UNVERIFIABLE,
						       QL_INCOMPLETE };

	for (size_t i = 0; i < QL_COUNT(worst_first); i++)
		if (grounds->objections >> worst_first[i] & 1)
			return worst_first[i];
	return grounds->gate_is_open ? QL_INTACT : QL_UNVERIFIABLE;
}

enum ql_verdict ql_result_verdict(const struct ql_result *result)
{
	return ql_verdict_of(&result->grounds);
}

void ql_grounds_object(struct ql_grounds *grounds, enum ql_verdict verdict)
{
	grounds->objections |= 1U << verdict;
}

bool ql_result_has_caveat(const struct ql_result *result, const char *name)
{
	for (size_t i = 0; i < result->caveat_count; i++)
		if (result->caveats[i].name && strcmp(result->caveats[i].name, name) == 0)
			return true;
	return false;
}

void ql_result_free(struct ql_result *result)
{
	for (size_t i = 0; i < result->input_count; i++) {
		free(result->inputs[i].path);
		free(result->inputs[i].first_name);
	}
	for (size_t i = 0; i < result->host_count; i++) {
		free(result->hosts[i].log);
		free(result->hosts[i].timeline);
		free(result->hosts[i].gaps);
		for (size_t j = 0; j < result->hosts[i].lapse_count; j++)
			free(result->hosts[i].lapses[j].keys);
		free(result->hosts[i].lapses);
		free(result->hosts[i].last_seal);
	}
	for (size_t i = 0; i < result->finding_count; i++) {
		free(result->findings[i].text);
		free(result->findings[i].records);
	}
	for (size_t i = 0; i < result->hole_count; i++)
		ql_hole_free(result->holes[i]);
	for (size_t i = 0; i < result->problem_count; i++) {
		free(result->problems[i].text);
		free(result->problems[i].theirs);
		free(result->problems[i].ours);
	}
	for (size_t i = 0; i < result->caveat_count; i++)
		free(result->caveats[i].text);
	for (size_t i = 0; i < result->node_count; i++)
		free(result->nodes[i]);
	free(result->inputs);
	free(result->hosts);
	free(result->findings);
	free(result->holes);
	free(result->uncovered_ranges);
	free(result->problems);
	free(result->caveats);
	free(result->receipt);
	free(result->nodes);
	memset(result, 0, sizeof(*result));
}
