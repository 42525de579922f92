// SPDX-License-Identifier: MIT
#include "verifier/audit/node.h"

#include <search.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/labels.h"
#include "verifier/result/ledger.h"

static int compare_names(const void *left, const void *right)
{
	const struct ql_node *a = left, *b = right;

	if (a->name_length != b->name_length)
		return a->name_length < b->name_length ? -1 : 1;
	return a->name_length ? memcmp(a->name, b->name, a->name_length) : 0;
}

static bool set_name(struct ql_result *result, struct ql_node *node, const uint8_t *name,
		     size_t length)
{
	char **names;

	if (!length)
		return true;
	names = ql_array_grow(result->nodes, result->node_count, sizeof(*names));
	if (!names)
		return false;
	result->nodes = names;
	node->name = names[result->node_count] = strndup((const char *)name, length);
	if (!node->name)
		return false;
	node->name_length = length;
	result->node_count++;
	return true;
}

static struct ql_node *add_node(struct ql_judge *judge, const uint8_t *name, size_t length)
{
	struct ql_node **nodes = ql_array_grow(judge->nodes, judge->node_count, sizeof(void *));
	struct ql_node *node = nodes ? calloc(1, sizeof(*node)) : NULL;

	if (nodes)
		judge->nodes = nodes;
	if (node)
		node->unproven = ql_session_gatherer(judge->session);
	if (node && set_name(judge->result, node, name, length) &&
	    tsearch(node, &judge->nodes_by_name, compare_names))
		return nodes[judge->node_count++] = node;
	free(node);
	ql_ledger_no_memory(judge->result);
	return NULL;
}

struct ql_node *ql_node_find(struct ql_judge *judge, const uint8_t *name, size_t length)
{
	size_t limit = QL_MAX(QL_NODES_MAX, 2 * judge->keyring->hosts->count);
	struct ql_node wanted, **found;

	wanted.name = (const char *)name;
	wanted.name_length = length;
	found = tfind(&wanted, &judge->nodes_by_name, compare_names);
	if (found)
		return *found;
	if (judge->node_count < limit)
		return add_node(judge, name, length);
	ql_ledger_limit(judge->result, "split the log by node, and verify the parts",
			"the log names more than %zu nodes", limit);
	return NULL;
}

void ql_node_christen(struct ql_judge *judge, const uint8_t *name, size_t length)
{
	if (!set_name(judge->result, judge->nodes[0], name, length))
		ql_ledger_no_memory(judge->result);
}

void ql_judge_free(struct ql_judge *judge)
{
	ql_store_free(&judge->store);
	ql_key_table_free(&judge->sealed_keys);
	ql_key_table_free(&judge->tail_keys);
	ql_key_table_free(&judge->other_keys);
	for (size_t i = 0; i < judge->node_count; i++)
		ql_gatherer_free(&judge->nodes[i]->unproven);
	tdestroy(judge->nodes_by_name, free);
	ql_repeats_free(&judge->repeats);
	free(judge->files);
	free(judge->nodes);
}

void ql_remark_add(struct ql_remark *remark, const struct ql_origin *origin, ql_time time,
		   const void *text, size_t length)
{
	if (!remark->lines.count)
		snprintf(remark->text, sizeof(remark->text), "%.*s", (int)length,
			 (const char *)text);
	ql_extent_add(&remark->lines, origin, time);
}

struct ql_uncovered *ql_node_uncovered(struct ql_judge *judge, struct ql_node *node,
				       enum ql_uncovered_reason reason,
				       const struct ql_extent *records)
{
	node->uncovered += records->count;
	return ql_ledger_uncovered(judge->result, reason, node->name, records);
}

static uint64_t record_number(uint64_t segment, uint32_t index)
{
	return segment * QL_SEGMENT_MAX + index - 1;
}

static void check_output(struct ql_judge *judge, bool is_written)
{
	struct ql_error error;

	if (is_written)
		return;
	ql_error_set(&error, "check where it goes, and that there is free space",
		     "cannot write the records: %m");
	ql_ledger_stop(judge->result, QL_PROBLEM_UNREADABLE, &error);
}

static void hand_out(struct ql_judge *judge, const struct ql_node *node, struct ql_judged judged,
		     const struct ql_origin *origin)
{
	const struct ql_enrolment *signer = judged.stream ? judged.stream->enrolment : node->signer;

	if (!judge->options->judged || judge->result->stopped_early ||
	    (!signer && ql_labels_leave_out(judge, node)))
		return;
	judged.host = signer ? signer->line.name : NULL;
	judged.node = node->name;
	judged.path = judge->result->inputs[origin->input].path;
	judged.line = origin->line;
	check_output(judge, judge->options->judged(judge->options->authentic_context, &judged));
}

static void hand_out_authentic(struct ql_judge *judge, const struct ql_node *node,
			       const struct ql_proven_run *run, size_t at)
{
	const struct ql_verify_options *options = judge->options;
	const struct ql_record *whole = &run->records[at];
	struct ql_authentic authentic = { .host = run->stream->enrolment->line.name,
					  .node = node->name,
					  .record = ql_proven_record(run, at) };
	const struct ql_origin origin = ql_proven_origin(run, at);

	if (!options->judged) {
		check_output(judge, options->authentic(options->authentic_context, &authentic));
		return;
	}
	hand_out(judge, node,
		 (struct ql_judged){ .status = QL_STATUS_AUTHENTIC,
				     .record = authentic.record,
				     .trailer_length = whole->length - authentic.record.length,
				     .stream = run->stream,
				     .segment = run->segment,
				     .index = run->index + (uint32_t)at },
		 &origin);
}

size_t ql_node_authentic(struct ql_judge *judge, const struct ql_node *node,
			 const struct ql_proven_run *run)
{
	const bool is_wanted = judge->options->authentic || judge->options->judged;
	const uint64_t start = record_number(run->segment, run->index), count = run->count;
	struct ql_stream *stream = run->stream;
	uint64_t repeats = ql_ranges_overlap(&stream->counted, start, start + count);
	struct ql_result *result = judge->result;

	if (repeats == count || result->stopped_early)
		return 0;
	for (size_t i = 0; is_wanted && i < count && !result->stopped_early; i++)
		if (!repeats || !ql_ranges_overlap(&stream->counted, start + i, start + i + 1))
			hand_out_authentic(judge, node, run, i);
	ql_incident_authentic(&judge->incident, run);
	result->verified += count - repeats;
	result->hosts[stream->enrolment->host].verified += count - repeats;
	ql_keyring_note(judge->keyring, &stream->counted, start, start + count);
	return count - repeats;
}

void ql_node_aside(struct ql_judge *judge, const struct ql_node *node, const struct ql_record *line,
		   const struct ql_origin *origin)
{
	hand_out(judge, node, (struct ql_judged){ .status = QL_STATUS_UNCOVERED, .record = *line },
		 origin);
}

void ql_node_unproven(struct ql_judge *judge, const struct ql_node *node,
		      const struct ql_sighting *seal, const struct ql_record *line,
		      const struct ql_origin *origin)
{
	if (node->signer)
		ql_incident_unproven(&judge->incident, node->signer->host,
				     seal ? seal->stream : NULL, line, origin);
	if (seal)
		hand_out(judge, node,
			 (struct ql_judged){ .status = QL_STATUS_DAMAGED,
					     .record = *line,
					     .stream = seal->stream,
					     .segment = seal->segment },
			 origin);
	else
		ql_node_aside(judge, node, line, origin);
}

void ql_node_seal(struct ql_judge *judge, const struct ql_node *node,
		  const struct ql_segment *segment)
{
	const struct ql_sighting *seal = &segment->seal;

	if (judge->options->judged)
		hand_out(judge, node,
			 (struct ql_judged){ .status = QL_STATUS_SEAL,
					     .record = segment->claim->text,
					     .stream = seal->stream,
					     .segment = seal->segment },
			 &(struct ql_origin){ .input = (uint32_t)seal->place.input,
					      .line = seal->place.last_line });
}

void ql_node_segment_ends(struct ql_judge *judge, struct ql_stream *stream, uint64_t segment,
			  uint32_t records)
{
	if (records < QL_SEGMENT_MAX)
		ql_keyring_note(judge->keyring, &stream->counted,
				record_number(segment, records + 1), record_number(segment + 1, 1));
}
