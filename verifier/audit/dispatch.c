// SPDX-License-Identifier: MIT
#include "verifier/audit/dispatch.h"

#include <string.h>

#include "verifier/audit/absence.h"
#include "verifier/audit/coverage.h"
#include "verifier/audit/segments.h"
#include "verifier/result/ledger.h"

/* Whether the entry is a run of records, and the next is a seal of the same node. */
static bool is_sealed_run(const struct ql_batch *batch, uint32_t index)
{
	const struct ql_entry *run = &batch->entries[index], *seal = run + 1;

	return index + 1 < batch->entry_count && run->kind == QL_LINE_RECORD &&
	       seal->kind == QL_LINE_SEAL && run->node.length == seal->node.length &&
	       (!run->node.length || !memcmp(run->node.bytes, seal->node.bytes, run->node.length));
}

void ql_audit_prove(struct ql_batch *batch, struct ql_prover *prover, struct ql_keyring *keyring)
{
	for (uint32_t i = 1; i < batch->entry_count; i++) {
		const struct ql_entry *run = &batch->entries[i - 1], *seal = run + 1;

		if (is_sealed_run(batch, i - 1) && run->count == seal->claim->seal.records)
			ql_prover_add(prover, keyring, seal->claim, &batch->records[run->first]);
	}
	ql_prover_flush(prover);
}

static struct ql_node *node_of(struct ql_audit *audit, const struct ql_entry *entry)
{
	struct ql_node *node = audit->node;
	const struct ql_slice *name = &entry->node;

	if (entry->kind == QL_LINE_GARBLED)
		return node ? node : ql_node_find(audit->judge, NULL, 0);
	/* An excerpt may start inside a line. */
	if (node && !audit->met_parsed_line && !node->uncovered)
		ql_node_christen(audit->judge, name->bytes, name->length);
	audit->met_parsed_line = true;
	if (node && node->name_length == name->length &&
	    (!name->length || !memcmp(node->name, name->bytes, name->length)))
		return node;
	return ql_node_find(audit->judge, name->bytes, name->length);
}

static struct ql_lines lines_of(const struct ql_audit *audit, const struct ql_batch *batch,
				const struct ql_entry *entry)
{
	return (struct ql_lines){
		.records = &batch->records[entry->first],
		.count = entry->count,
		.origin = {
			.line = audit->lines + entry->line + 1,
			.input = audit->input,
			.form = entry->kind == QL_LINE_GARBLED	    ? QL_FORM_GARBLED :
				entry->kind == QL_LINE_UNKNOWN_TYPE ? QL_FORM_UNKNOWN_TYPE :
								      QL_FORM_PLAIN,
			.torn = entry->torn,
			.has_nul = entry->has_nul,
		},
	};
}

static void take_uncovered(struct ql_audit *audit, const struct ql_entry *entry,
			   const struct ql_lines *line)
{
	struct ql_node *node = audit->node;
	struct ql_extent extent = { 0 };

	ql_extent_add(&extent, &line->origin, ql_record_time(line->records));
	if (entry->kind == QL_LINE_UNSIGNED || entry->torn)
		ql_node_aside(audit->judge, node, line->records, &line->origin);
	node->was_reconfigured |= line->records->type == AUDIT_DAEMON_CONFIG ||
				  line->records->type == AUDIT_DAEMON_START;
	if (entry->kind == QL_LINE_UNSIGNED)
		ql_node_uncovered(audit->judge, node, QL_UNCOVERED_UNSIGNED_TYPE, &extent);
	else if (entry->torn)
		ql_node_uncovered(audit->judge, node, QL_UNCOVERED_TORN_LINE, &extent);
	else
		ql_extent_join(&node->malformed, &extent);
	if (entry->kind == QL_LINE_MALFORMED_SEAL && !entry->torn)
		node->spliced_seals += ql_is_spliced(line->records);
	if (entry->kind == QL_LINE_FUTURE_SEAL && !entry->torn)
		ql_extent_join(&node->future_seals.lines, &extent);
	if (entry->kind == QL_LINE_UNSIGNED)
		ql_coverage_unsigned_type(audit->judge, node, line->records, &line->origin);
	else
		ql_coverage_odd_line(audit->judge, node, line->records, &line->origin,
				     entry->kind == QL_LINE_FUTURE_SEAL);
}

/* Returns how many entries it took. */
static uint32_t take_records(struct ql_audit *audit, const struct ql_batch *batch, uint32_t index)
{
	const struct ql_entry *entry = &batch->entries[index];
	struct ql_lines lines = lines_of(audit, batch, entry), seal;

	if (entry->kind == QL_LINE_UNKNOWN_TYPE)
		ql_remark_add(&audit->node->unknown_types, &lines.origin,
			      ql_record_time(lines.records), entry->name.bytes, entry->name.length);
	if (!is_sealed_run(batch, index)) {
		ql_segments_add_records(audit->judge, audit->node, &lines);
		return 1;
	}
	seal = lines_of(audit, batch, entry + 1);
	audit->node->lines++;
	ql_segments_add_seal(audit->judge, audit->node, &lines, entry[1].claim, &seal.origin);
	return 2;
}

static uint32_t take_entry(struct ql_audit *audit, const struct ql_batch *batch, uint32_t index)
{
	const struct ql_entry *entry = &batch->entries[index];
	struct ql_lines line;

	audit->node->lines += entry->count;
	if (entry->kind == QL_LINE_RECORD || entry->kind == QL_LINE_UNKNOWN_TYPE ||
	    (entry->kind == QL_LINE_GARBLED && !entry->torn))
		return take_records(audit, batch, index);
	line = lines_of(audit, batch, entry);
	if (entry->kind == QL_LINE_SEAL)
		ql_segments_add_seal(audit->judge, audit->node, NULL, entry->claim, &line.origin);
	else
		take_uncovered(audit, entry, &line);
	return 1;
}

static void locate_seals(const struct ql_audit *audit, const struct ql_batch *batch)
{
	const uint8_t *text = batch->text.bytes;

	for (uint32_t i = 0; i < batch->claim_count; i++) {
		struct ql_claim *claim = &batch->claims[i];
		const uint8_t *feed = memrchr(text, '\n', (size_t)(claim->text.text - text));

		claim->offset = audit->bytes + (feed ? (size_t)(feed + 1 - text) : 0);
	}
}

static void count_lookalikes(const struct ql_audit *audit, const struct ql_batch *batch)
{
	struct ql_input *input = &audit->judge->result->inputs[audit->input];

	if (batch->lookalikes && !input->lookalikes)
		input->first_lookalike_line = audit->lines + batch->first_lookalike + 1;
	input->lookalikes += batch->lookalikes;
}

bool ql_audit_take(void *context, const struct ql_batch *batch)
{
	struct ql_audit *audit = context;
	const struct ql_result *result = audit->judge->result;

	locate_seals(audit, batch);
	count_lookalikes(audit, batch);
	for (uint32_t i = 0; i < batch->entry_count && !result->stopped_early;) {
		audit->node = node_of(audit, &batch->entries[i]);
		if (audit->node)
			i += take_entry(audit, batch, i);
	}
	audit->parsed += batch->record_count;
	audit->lines += batch->lines;
	audit->bytes += batch->text.length;
	return !result->stopped_early;
}
