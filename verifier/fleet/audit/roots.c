// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/roots.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/fleet/audit/wording.h"

/* What this reading has made of it so far, which includes what the earlier audits did. */
static const struct ql_fleet_finding *so_far(const struct ql_job *job, uint64_t id)
{
	const struct ql_fleet_finding *twin = ql_findings_get(&job->reading.findings, id);

	return twin ? twin : ql_findings_get(&job->state.findings, id);
}

static void measure_cut(const struct ql_job *job, const struct ql_finding *finding,
			struct ql_fleet_finding *cut)
{
	const struct ql_fleet_finding *known = so_far(job, cut->id);
	struct ql_phrase phrase;

	cut->lacks_to = QL_MAX(known ? known->lacks_to : 0, finding->other.segment + 1);
	ql_say(ql_phrase_reset(&phrase), "%" PRIu64 " %" PRIu64, finding->breaks_off,
	       cut->lacks_to);
	cut->detail = ql_digest(phrase.text, phrase.length);
}

static void add_root(struct ql_phrase *roots, uint64_t root)
{
	char text[QL_DIGEST_TEXT_SIZE];

	if (!strstr(roots->text, ql_digest_text(text, root)))
		ql_say_item(roots, text);
}

static void measure_clone(const struct ql_job *job, const struct ql_finding *finding,
			  struct ql_fleet_finding *clone)
{
	const struct ql_fleet_finding *known = so_far(job, clone->id);
	struct ql_phrase roots;

	ql_say(ql_phrase_reset(&roots), "%s", known && known->roots ? known->roots : "");
	add_root(&roots, finding->first_root);
	add_root(&roots, finding->position.root);
	clone->roots = ql_list(&roots);
	clone->detail = roots.length / QL_DIGEST_TEXT_SIZE;
}

bool ql_roots_measure(const struct ql_job *job, const struct ql_finding *finding,
		      struct ql_fleet_finding *entry)
{
	if (finding->kind == QL_TRUNCATED && finding->has_other)
		measure_cut(job, finding, entry);
	else if (finding->cause == QL_CAUSE_TWO_ROOTS)
		measure_clone(job, finding, entry);
	else
		return false;
	return true;
}

bool ql_cut_is_known(const struct ql_job *job, const struct ql_position *seal)
{
	const struct ql_fleet_finding *known =
		ql_findings_get(&job->state.findings, ql_cut_id(job->member->name, seal));

	return known && seal->segment < known->lacks_to;
}
