// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/reading.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "verifier/fleet/audit/roots.h"
#include "verifier/report/describe.h"

#define NEW_FINDINGS_MAX 200U /* for one host in one run */
#define UNCOVERED_PLACES_MAX 8U

void ql_reading_free(struct ql_reading *reading)
{
	ql_findings_free(&reading->findings);
	ql_findings_free(&reading->conditions);
	ql_lapse_list_free(&reading->lapses);
	free(reading->leads);
	free(reading->gate.breaks);
	*reading = (struct ql_reading){ 0 };
}

static struct ql_fleet_finding overflow_for(const struct ql_job *job,
					    const struct ql_fleet_finding *finding)
{
	struct ql_phrase subject;
	struct ql_fleet_finding overflow = ql_concern_new(
		QL_OVERFLOW, job->member->name,
		ql_say(ql_phrase_reset(&subject), "%s%s", ql_verdict_name(finding->class),
		       finding->log ? finding->log : ""),
		"There are more than %u new findings; the rest are not listed.", NEW_FINDINGS_MAX);

	overflow.log = finding->log;
	overflow.class = finding->class;
	overflow.detail = finding->id + finding->detail;
	return overflow;
}

/* Two findings with one id, such as two copies of a segment, are one that goes further. */
void ql_reading_keep(struct ql_job *job, struct ql_fleet_finding finding)
{
	struct ql_reading *reading = &job->reading;
	struct ql_fleet_finding *twin;

	if (!ql_findings_get(&job->state.findings, finding.id) &&
	    !ql_findings_get(&reading->findings, finding.id) &&
	    reading->new_findings++ >= NEW_FINDINGS_MAX)
		finding = overflow_for(job, &finding);
	finding.is_lasting = true;
	twin = ql_findings_get(&reading->findings, finding.id);
	if (twin)
		twin->detail += finding.detail;
	else
		ql_findings_put(&reading->findings, finding);
}

void ql_reading_take(struct ql_job *job, const struct ql_finding *finding,
		     struct ql_fleet_finding entry)
{
	bool is_measured = ql_roots_measure(job, finding, &entry);
	struct ql_fleet_finding *twin = ql_findings_get(&job->reading.findings, entry.id);

	/* The witnesses and the receipt may each show one cut, and a number may have many roots. */
	if (!is_measured || !twin) {
		ql_reading_keep(job, entry);
	} else if (entry.lacks_to > twin->lacks_to || entry.roots) {
		entry.is_lasting = true;
		*twin = entry;
	}
}

bool ql_finding_is_known(const struct ql_job *job, const struct ql_fleet_finding *finding)
{
	const struct ql_fleet_finding *known = ql_findings_get(&job->state.findings, finding->id);

	return known && !known->has_ended && known->detail == finding->detail &&
	       !finding->has_grown;
}

const struct ql_fleet_finding *ql_reading_news(const struct ql_job *job, const char *log)
{
	const struct ql_fleet_finding *worst = NULL;

	ql_each_finding(finding, &job->reading.findings)
		if (finding->log == log && !ql_finding_is_known(job, finding) &&
		    (!worst || worst->class != QL_TAMPERED))
			worst = finding;
	return worst;
}

/* Where reading began at a bookmark, the lines before the first seal were verified last time. */
void ql_uncovered_note(struct ql_uncovered_lines *lines, const struct ql_result *result,
		       const char *node, bool is_whole)
{
	struct ql_phrase list, phrase;
	uint64_t before = lines->count;
	size_t listed = 0;

	ql_say(ql_phrase_reset(&list), "%s", lines->places ? lines->places : "");
	for (size_t i = 0; i < result->uncovered_range_count; i++) {
		const struct ql_uncovered *range = &result->uncovered_ranges[i];

		if ((node && range->node != node) ||
		    (range->reason == QL_UNCOVERED_BEFORE_START && !is_whole))
			continue;
		lines->count += range->records;
		lines->shared_stamps += node && range->shares_stamp;
		if (listed++ >= (range->shares_stamp ? 2 : 1) * UNCOVERED_PLACES_MAX)
			continue;
		ql_say_place(ql_phrase_reset(&phrase), result, &range->place);
		ql_say(&phrase, ": ");
		ql_say_item(&list, ql_describe_uncovered(&phrase, range));
	}
	if (!node && result->uncovered_ranges_left_out)
		lines->count = QL_MAX(lines->count, before + result->uncovered);
	lines->shared_stamps += node ? 0 : result->shared_stamps;
	lines->places = ql_list(&list);
}
