// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/incidents.h"

#include "common/base/array.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/fleet/audit/wording.h"
#include "verifier/report/incident.h"

#define HOLES_DESCRIBED 3U /* for one host in one run: each takes a kilobyte or two */

/*
 * The next reading must begin before a lapse that may yet grow too long. Otherwise an intruder
 * need only turn auditing off just before a check. While it is off, reading again costs little.
 */
static bool must_be_followed(const struct ql_audit_run *run, const struct ql_lapse *lapse)
{
	return lapse->end == QL_LAPSE_LASTS && (lapse->kind == QL_LAPSE_AUDITING_OFF ||
						ql_lapse_duration(lapse) <= run->options->max_gap);
}

void ql_incidents_take_lapses(const struct ql_audit_run *run, struct ql_job *job,
			      const struct ql_host_result *host)
{
	for (size_t i = 0; i < host->lapse_count; i++) {
		const struct ql_lapse *lapse = &host->lapses[i];
		ql_time seen = QL_MIN(lapse->last_time, run->options->now);

		job->reading.has_open_lapse |= must_be_followed(run, lapse);
		ql_lapse_list_put(&job->reading.lapses, ql_lapse_listed(lapse, seen));
	}
}

static void add_line(void *list, const char *label, const char *text)
{
	ql_say(list, "%s%s", label, *label ? ": " : "");
	ql_say_item(list, text);
}

void ql_incidents_take_hole(struct ql_job *job, const struct ql_result *result,
			    const struct ql_finding *finding)
{
	struct ql_fleet_finding *entry;
	struct ql_phrase list;

	if (!finding->hole || job->reading.holes_described == HOLES_DESCRIBED)
		return;
	entry = ql_findings_get(&job->reading.findings,
				ql_word_finding(result, finding, job->member->name, job->nonce).id);
	if (!entry || ql_finding_is_known(job, entry))
		return;
	ql_describe_hole_of(result, finding, add_line, ql_phrase_reset(&list));
	entry->hole = ql_list(&list);
	job->reading.holes_described += entry->hole != NULL;
}
