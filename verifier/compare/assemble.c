// SPDX-License-Identifier: MIT
#include "verifier/compare/assemble.h"

#include "common/base/array.h"
#include "common/format/record_type.h"
#include "verifier/compare/repair.h"

struct assembly {
	FILE *out;
	struct ql_session *session;
	const struct ql_log_copy *copies;
	size_t count;
	size_t *next; /* each copy's first piece that is not written yet */
	struct ql_version *versions;
	struct ql_segment_name key;
	struct ql_slots slots, scratch;
};

static void write_item(const struct assembly *assembly, const struct ql_item *item)
{
	char name[QL_TYPE_NAME_SIZE];

	/* Each node is a log of its own, and a node's name is not signed. */
	if (assembly->session->result->host_count > 1)
		fprintf(assembly->out, "node=%s ", assembly->key.stream->enrolment->line.name);
	fprintf(assembly->out, "type=%s msg=", ql_record_type_name(name, item->type));
	fwrite_unlocked(item + 1, 1, item->length, assembly->out);
	fputc_unlocked('\n', assembly->out);
}

static bool advance(struct assembly *assembly)
{
	const struct ql_segment_name *least = NULL;

	for (size_t i = 0; i < assembly->count; i++) {
		const struct ql_pieces *pieces = &assembly->copies[i].proven;
		size_t *next = &assembly->next[i];

		while (*next < pieces->count && assembly->key.stream &&
		       !ql_segment_name_compare(&pieces->items[*next].key, &assembly->key))
			++*next;
		if (*next < pieces->count &&
		    (!least || ql_segment_name_compare(&pieces->items[*next].key, least) < 0))
			least = &pieces->items[*next].key;
	}
	if (least)
		assembly->key = *least;
	return least;
}

static const struct ql_item *seal_in(struct assembly *assembly, size_t copy)
{
	ql_slots_clear(&assembly->scratch);
	ql_slots_fill(&assembly->scratch, &assembly->copies[copy], &assembly->key);
	return assembly->scratch.seal;
}

/* Stolen keys can sign a segment again. The seal that was kept elsewhere is then the older one. */
static const struct ql_item *choose_seal(struct assembly *assembly)
{
	const struct ql_item *chosen = NULL;

	for (size_t i = 0; i < assembly->count; i++) {
		const struct ql_item *seal = seal_in(assembly, i);
		const struct ql_record text = seal ? ql_item_record(seal) : (struct ql_record){ 0 };

		if (seal && (!chosen || (!ql_items_are_equal(seal, chosen) &&
					 ql_evidence_holds(assembly->key.stream,
							   assembly->key.segment, &text))))
			chosen = seal;
	}
	return chosen;
}

static bool repair_from_pairs(struct assembly *assembly, const struct ql_claim *claim)
{
	for (size_t i = 0; i < assembly->count; i++)
		for (size_t j = i + 1; j < assembly->count; j++)
			if (ql_repair(&assembly->session->keyring, assembly->key.stream, claim,
				      (const struct ql_version[]){ assembly->versions[i],
								   assembly->versions[j] },
				      &assembly->slots))
				return true;
	return false;
}

/* If nothing of the segment is proven, its lines stay, so that the report does not call them gone. */
static void keep_fullest_version(struct assembly *assembly, uint32_t records)
{
	const struct ql_version *best = NULL;
	struct ql_slots *slots = &assembly->slots;

	for (const struct ql_version *each = assembly->versions;
	     each < assembly->versions + assembly->count; each++)
		if (each->ends_with_seal && (!best || each->count > best->count))
			best = each;
	if (!best)
		return;
	slots->count = (uint32_t)QL_MIN(best->count, records);
	for (uint32_t i = 0; i < slots->count; i++)
		slots->records[i + 1] = best->lines[best->count - slots->count + i];
}

static void complete(struct assembly *assembly, const struct ql_item *seal)
{
	struct ql_claim claim = { .text = ql_item_record(seal) };

	ql_seal_parse((const char *)claim.text.text, claim.text.length, &claim.seal);
	if (ql_slots_are_whole(&assembly->slots, claim.seal.records))
		return;
	for (size_t i = 0; i < assembly->count; i++)
		assembly->versions[i] = ql_version_of(&assembly->copies[i], &assembly->key);
	if (!repair_from_pairs(assembly, &claim) && !assembly->slots.count)
		keep_fullest_version(assembly, claim.seal.records);
	for (size_t i = 0; i < assembly->count; i++)
		free(assembly->versions[i].lines);
}

static void write_segment(struct assembly *assembly)
{
	const struct ql_item *seal = choose_seal(assembly);
	struct ql_slots *slots = &assembly->slots;

	ql_slots_clear(slots);
	/* First the copies that have the seal: a trailer without one may be a thief's work too. */
	for (int has_seal = 1; has_seal >= 0; has_seal--) {
		for (size_t i = 0; i < assembly->count; i++) {
			const struct ql_item *own = seal_in(assembly, i);

			if (has_seal ? own && ql_items_are_equal(own, seal) : !own)
				ql_slots_fill(slots, &assembly->copies[i], &assembly->key);
		}
	}
	if (seal)
		complete(assembly, seal);
	for (uint32_t index = 1; index <= slots->count; index++)
		if (slots->records[index])
			write_item(assembly, slots->records[index]);
	if (seal)
		write_item(assembly, seal);
}

bool ql_assemble(FILE *out, struct ql_session *session, const struct ql_log_copy *copies,
		 size_t count)
{
	struct assembly *assembly = calloc(1, sizeof(*assembly));
	bool has_memory;

	if (!assembly)
		return false;
	assembly->out = out;
	assembly->session = session;
	assembly->copies = copies;
	assembly->count = count;
	assembly->next = calloc(count, sizeof(*assembly->next));
	assembly->versions = calloc(count, sizeof(*assembly->versions));
	has_memory = assembly->next && assembly->versions;
	while (has_memory && !ferror(out) && advance(assembly))
		write_segment(assembly);
	free(assembly->next);
	free(assembly->versions);
	free(assembly);
	return has_memory;
}
