// SPDX-License-Identifier: MIT
#include "verifier/audit/forgeries.h"

#include <string.h>

#include "verifier/audit/coverage.h"
#include "verifier/audit/labels.h"
#include "verifier/audit/unsealed.h"
#include "verifier/result/ledger.h"

#define DESCRIPTION_SIZE 512

void ql_forgeries_add(struct ql_judge *judge, struct ql_node *node, const struct ql_claim *claim,
		      const struct ql_origin *origin, enum ql_refusal refusal)
{
	const struct ql_label *label = &claim->seal.label;
	ql_time time = ql_record_time(&claim->text);
	char host[QL_HOST_TEXT_SIZE];
	struct ql_extent line = { 0 };

	ql_host_text(host, label->name, label->id);
	if (origin->torn) {
		ql_extent_add(&line, origin, time);
		ql_ledger_uncovered(judge->result, QL_UNCOVERED_TORN_LINE, node->name, &line);
	} else if (refusal == QL_REFUSED_KEY) {
		if (!node->other_keys.lines.count)
			memcpy(node->other_auditor,
			       ql_hosts_find(judge->keyring->hosts, label->name, label->id)
				       ->line.auditor_id,
			       QL_ID_BYTES);
		ql_remark_add(&node->other_keys, origin, time, host, strlen(host));
	} else {
		if (!node->forged.lines.count)
			node->forged_cause = refusal == QL_REFUSED_HOST ? QL_CAUSE_UNKNOWN_HOST :
					     refusal == QL_REFUSED_ROOT ? QL_CAUSE_BAD_ROOT :
									  QL_CAUSE_BAD_MAC;
		ql_remark_add(&node->forged, origin, time, host, strlen(host));
	}
}

static void report_forged(struct ql_judge *judge, const struct ql_sighting *neighbour,
			  enum ql_cause cause, const struct ql_extent *seals, const char *text,
			  size_t hole)
{
	struct ql_finding finding = ql_finding_at(QL_FORGED_SEAL, cause, neighbour);

	if (!seals->count)
		return;
	finding.hole = hole;
	finding.has_position = false;
	finding.place = seals->place;
	finding.found = seals->count;
	finding.text = text ? strdup(text) : NULL;
	ql_ledger_finding(judge->result, &finding);
}

/* A full disk can tear a seal. The finding for the seal that is then gone speaks for it. */
static bool are_torn_seals(const struct ql_node *node, const struct ql_sighting *next)
{
	return node->spliced_seals == node->malformed.count &&
	       next->segment > node->seal.segment + node->spliced_seals;
}

void ql_forgeries_report(struct ql_judge *judge, struct ql_node *node,
			 const struct ql_sighting *next, size_t hole)
{
	const struct ql_sighting *neighbour = next ? next : &node->seal;

	if (next && next->stream == node->seal.stream && !are_torn_seals(node, next))
		report_forged(judge, next, QL_CAUSE_MALFORMED_SEAL, &node->malformed, NULL, hole);
	else
		ql_ledger_uncovered(judge->result, QL_UNCOVERED_MALFORMED_SEAL, node->name,
				    &node->malformed);
	node->malformed.count = node->spliced_seals = 0;
	if (!neighbour->stream)
		return;
	report_forged(judge, neighbour, node->forged_cause, &node->forged.lines, node->forged.text,
		      hole);
	node->forged.lines.count = 0;
}

static bool raise_problem(struct ql_judge *judge, const struct ql_node *node,
			  const struct ql_extent *lines, struct ql_problem problem)
{
	struct ql_host_result *host =
		node->seal.stream ? &judge->result->hosts[node->seal.stream->enrolment->host] :
				    NULL;

	if (!lines->count)
		return false;
	problem.node = node->name;
	problem.count = lines->count;
	problem.place = lines->place;
	ql_ledger_problem(judge->result, &problem);
	if (host)
		ql_grounds_object(&host->grounds, QL_UNVERIFIABLE);
	return true;
}

/* Returns whether one of them explains why the node has no genuine seal. */
static bool raise_remarks(struct ql_judge *judge, struct ql_node *node)
{
	char theirs[QL_ID_TEXT_SIZE], ours[QL_ID_TEXT_SIZE];
	bool explained = raise_problem(judge, node, &node->future_seals.lines,
				       (struct ql_problem){ .kind = QL_PROBLEM_UNKNOWN_VERSION });

	explained |= raise_problem(judge, node, &node->other_keys.lines,
				   (struct ql_problem){
					   .kind = QL_PROBLEM_WRONG_KEY,
					   .text = node->other_keys.text,
					   .theirs = ql_id_text(theirs, node->other_auditor),
					   .ours = ql_id_text(ours, judge->result->auditor_id),
				   });
	if (node->seal.stream)
		raise_problem(judge, node, &node->unknown_types.lines,
			      (struct ql_problem){ .kind = QL_PROBLEM_UNKNOWN_TYPE,
						   .text = node->unknown_types.text });
	return explained;
}

static bool raise_forged(struct ql_judge *judge, struct ql_node *node)
{
	struct ql_problem problem = { .kind = QL_PROBLEM_NO_GENUINE_SEAL };
	char name[QL_HOST_TEXT_SIZE], ours[DESCRIPTION_SIZE];

	if (node->forged.lines.count && node->forged_cause == QL_CAUSE_UNKNOWN_HOST) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(node->forged.text, ":"),
			 node->forged.text);
		ql_hosts_describe(judge->keyring->hosts, name, ours, sizeof(ours));
		problem = (struct ql_problem){ .kind = QL_PROBLEM_HOST_NOT_ENROLLED,
					       .theirs = node->forged.text,
					       .ours = ours };
	}
	return raise_problem(judge, node, &node->forged.lines, problem);
}

static void conclude_unsealed(struct ql_judge *judge, struct ql_node *node,
			      const struct ql_extent *malformed)
{
	struct ql_extent records;
	bool explained;

	ql_unsealed_settle(judge, node, NULL, QL_SELECT_ALL, node->pending.count);
	records = node->unsealed;
	ql_unsealed_list(judge, node, QL_NONE, QL_UNCOVERED_NO_SEALS);
	explained = raise_remarks(judge, node);
	explained |= raise_forged(judge, node);
	/* One alone is what a power cut leaves. */
	if (!explained && malformed->count > 1)
		explained = raise_problem(
			judge, node, malformed,
			(struct ql_problem){
				.kind = QL_PROBLEM_UNREADABLE,
				.text = "every seal is malformed, as if an editor or a log shipper had padded, wrapped or cut the lines; verify the files that auditd wrote" });
	if (!explained && node->has_records && !judge->result->stopped_early)
		raise_problem(judge, node, &records,
			      (struct ql_problem){ .kind = QL_PROBLEM_UNSIGNED });
}

static void unlist_left_out(struct ql_judge *judge)
{
	struct ql_result *result = judge->result;
	size_t kept = 0;

	for (size_t i = 0; i < result->uncovered_range_count; i++) {
		const char *name = result->uncovered_ranges[i].node;

		if (!ql_labels_leave_out(judge, ql_node_find(judge, (const uint8_t *)name,
							     name ? strlen(name) : 0)))
			result->uncovered_ranges[kept++] = result->uncovered_ranges[i];
	}
	result->uncovered_range_count = kept;
}

/* Under a name that the host has given up, its log does not end. */
static void announce_end(struct ql_judge *judge, const struct ql_node *node)
{
	const size_t host = node->seal.stream->enrolment->host;

	if (judge->continuity->histories[host].latest.node == node->name)
		ql_incident_announce_end(&judge->incident, host, node->shed + node->pending.count);
}

void ql_nodes_conclude(struct ql_judge *judge)
{
	struct ql_result *result = judge->result;

	for (size_t i = 0; i < judge->node_count; i++) {
		struct ql_node *node = judge->nodes[i];
		struct ql_extent malformed = node->malformed;
		bool is_left_out = ql_labels_leave_out(judge, node);

		ql_coverage_end(judge, node, is_left_out);
		if (is_left_out) {
			result->nodes_left_out++;
			result->lines_left_out += node->lines;
			continue;
		}
		ql_forgeries_report(judge, node, NULL, 0);
		if (node->seal.stream) {
			announce_end(judge, node);
			ql_unsealed_end(judge, node, QL_UNCOVERED_AFTER_END);
			raise_remarks(judge, node);
		} else {
			conclude_unsealed(judge, node, &malformed);
		}
		result->uncovered += node->uncovered;
	}
	ql_coverage_conclude(judge);
	for (size_t i = 0; i < judge->node_count; i++)
		result->shared_stamps += judge->nodes[i]->shared_stamps;
	unlist_left_out(judge);
	if (!result->seals && !result->problem_count)
		ql_ledger_problem(result, &(struct ql_problem){ .kind = QL_PROBLEM_EMPTY,
								.place = QL_NOWHERE });
}
