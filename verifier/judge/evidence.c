// SPDX-License-Identifier: MIT
#include "verifier/judge/evidence.h"

#include <openssl/sha.h>
#include <string.h>

#include "common/base/array.h"
#include "verifier/judge/receipt.h"
#include "verifier/result/ledger.h"

/* One witness or receipt, being read. */
struct search {
	struct ql_evidence *evidence;
	struct ql_result *result;
	struct ql_origin origin;
	bool is_receipt;
	bool may_lead;
};

static uint64_t fingerprint_of(const struct ql_record *text)
{
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	uint64_t fingerprint;

	SHA256(text->text, text->length, digest);
	memcpy(&fingerprint, digest, sizeof(fingerprint));
	return fingerprint;
}

static int compare_attested(const void *left, const void *right)
{
	const struct ql_attested *a = left, *b = right;

	if (a->segment != b->segment)
		return a->segment < b->segment ? -1 : 1;
	return (a->fingerprint > b->fingerprint) - (a->fingerprint < b->fingerprint);
}

static void sort_attested(struct ql_stream *stream)
{
	struct ql_attested *all = stream->attested;
	size_t kept = 0;

	if (stream->attested_sorted == stream->attested_count)
		return;
	qsort(all, stream->attested_count, sizeof(*all), compare_attested);
	for (size_t i = 1; i < stream->attested_count; i++) {
		if (compare_attested(&all[kept], &all[i]))
			all[++kept] = all[i];
		all[kept].in_witness |= all[i].in_witness;
		all[kept].in_receipt |= all[i].in_receipt;
		all[kept].may_lead &= all[i].may_lead;
	}
	stream->attested_sorted = stream->attested_count = kept + 1;
}

size_t ql_attested_from(const struct ql_stream *stream, uint64_t segment)
{
	size_t low = 0, high = stream->attested_sorted;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (stream->attested[middle].segment < segment)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct ql_attested *find_attested(const struct ql_stream *stream,
					 const struct ql_attested *wanted)
{
	if (!stream || !stream->attested_sorted)
		return NULL;
	return bsearch(wanted, stream->attested, stream->attested_sorted, sizeof(*wanted),
		       compare_attested);
}

bool ql_evidence_holds(const struct ql_stream *stream, uint64_t segment,
		       const struct ql_record *text)
{
	return find_attested(stream, &(struct ql_attested){ .segment = segment,
							    .fingerprint = fingerprint_of(text) });
}

const struct ql_attested *ql_evidence_match(struct ql_stream *stream, const struct ql_claim *claim)
{
	struct ql_attested *match = NULL;

	for (size_t i = ql_attested_from(stream, claim->seal.segment);
	     i < stream->attested_count && stream->attested[i].segment == claim->seal.segment;
	     i++) {
		struct ql_attested *entry = &stream->attested[i];

		if (entry->fingerprint == fingerprint_of(&claim->text)) {
			entry->in_log = true;
			match = entry;
		} else {
			entry->contradicted = true;
		}
	}
	return match;
}

void ql_check_root(struct ql_keyring *keyring, struct ql_stream *stream, uint64_t segment,
		   const char *node, const struct ql_place *place)
{
	const struct ql_stream *first = ql_keyring_first_root(keyring, stream);

	if (first)
		ql_ledger_finding(
			keyring->result,
			&(struct ql_finding){
				.kind = QL_DUPLICATE,
				.cause = QL_CAUSE_TWO_ROOTS,
				.host = stream->enrolment->host,
				.node = node,
				.place = *place,
				.has_position = true,
				.position = ql_position_of(stream, segment, place->last_time),
				.first_root = ql_position_of(first, 0, 0).root,
			});
}

static void append(struct search *search, struct ql_stream *stream, const struct ql_attested *entry)
{
	struct ql_attested *all =
		ql_array_grow(stream->attested, stream->attested_count, sizeof(*all));
	size_t count = stream->attested_count;

	if (!all) {
		ql_ledger_no_memory(search->result);
		return;
	}
	stream->attested = all;
	all[stream->attested_count++] = *entry;
	if (stream->attested_sorted == count && (!count || all[count - 1].segment < entry->segment))
		stream->attested_sorted++;
	else if (count >= 2 * stream->attested_sorted)
		sort_attested(stream);
}

/* Returns the seal's stream if it is genuine. A repeated seal costs no second check. */
static struct ql_stream *attest(struct search *search, const struct ql_claim *claim, ql_time time)
{
	const struct ql_evidence *evidence = search->evidence;
	const struct ql_dialect *dialect = evidence->dialect;
	struct ql_stream *stream = dialect->find ? dialect->find(evidence->context, claim) : NULL;
	struct ql_attested entry = {
		.segment = claim->seal.segment,
		.fingerprint = fingerprint_of(&claim->text),
		.time = time,
		.input = search->origin.input,
		.records = claim->seal.records,
		.serial = ql_record_serial(&claim->text),
		.in_witness = !search->is_receipt,
		.in_receipt = search->is_receipt,
		.may_lead = search->may_lead,
	}, *known = find_attested(stream, &entry);
	struct ql_place place = ql_place_at(&search->origin, entry.time);

	if (known) {
		known->in_witness |= entry.in_witness;
		known->in_receipt |= entry.in_receipt;
		known->may_lead &= entry.may_lead;
		return stream;
	}
	stream = dialect->authenticate(evidence->context, claim);
	if (stream) {
		ql_check_root(evidence->keyring, stream, entry.segment, NULL, &place);
		append(search, stream, &entry);
	}
	return stream;
}

const struct ql_receipt_seal *ql_evidence_receipt(const struct ql_evidence *evidence, size_t host)
{
	return evidence->logs[host].receipt.stream ? &evidence->logs[host].receipt : NULL;
}

struct ql_range ql_evidence_next_streams(const struct ql_evidence *evidence,
					 const struct ql_stream *stream, uint64_t segment,
					 bool closes)
{
	if (evidence->dialect->next_streams)
		return evidence->dialect->next_streams(stream->number, segment, closes);
	return (struct ql_range){ stream->number + 1, stream->number + 2 };
}

static struct ql_checked checked_at(const struct ql_stream *stream, uint64_t segment)
{
	return (struct ql_checked){ .log = stream->enrolment->host,
				    .at = ql_point_of(stream, segment),
				    .root = (uintptr_t)stream };
}

struct ql_checked ql_evidence_checked(const struct ql_evidence *evidence,
				      const struct ql_stream *stream, const struct ql_seal *seal)
{
	struct ql_checked checked = checked_at(stream, seal->segment);

	checked.records = seal->records;
	checked.faults = seal->faults;
	checked.dropped = seal->dropped;
	checked.is_first_enrolment = stream->enrolment->is_first;
	checked.opens = seal->why == QL_WHY_OPEN;
	checked.closes = seal->why == QL_WHY_CLOSE;
	checked.next_stream = ql_evidence_next_streams(evidence, stream, seal->segment, true).start;
	return checked;
}

void ql_evidence_attest_all(const struct ql_evidence *evidence)
{
	for (const struct ql_stream *stream = evidence->keyring->streams; stream;
	     stream = stream->next) {
		for (size_t i = 0; i < stream->attested_count; i++) {
			const struct ql_attested *seal = &stream->attested[i];
			const struct ql_checked checked = checked_at(stream, seal->segment);

			ql_gate_attest(evidence->gate, &checked,
				       (seal->in_witness ? QL_BY_WITNESS : 0) |
					       (seal->in_receipt ? QL_BY_RECEIPT : 0) |
					       (seal->may_lead ? QL_MAY_LEAD : 0),
				       seal->in_log);
		}
	}
}

static void remember_receipt(struct ql_evidence *evidence, struct ql_stream *stream,
			     const struct ql_claim *claim, ql_time time, struct ql_kept_seal *kept)
{
	struct ql_receipt_seal *newest = &evidence->logs[stream->enrolment->host].receipt;

	if (!newest->stream || ql_compare_positions(stream, claim->seal.segment, newest->stream,
						    newest->seal.segment) > 0)
		*newest = (struct ql_receipt_seal){ stream, claim->seal, time };
	kept->enrolment = stream->enrolment;
	kept->checked = ql_evidence_checked(evidence, stream, &claim->seal);
	ql_gate_receipt(evidence->gate, &kept->checked);
	if (!kept->has_list)
		ql_gate_unlisted(evidence->gate, kept->checked.log, kept->checked.at);
}

/* NULL once the run has stopped. */
static struct ql_kept_seal *keep_text(struct search *search, const struct ql_record *text)
{
	struct ql_evidence *evidence = search->evidence;
	struct ql_kept_seal *kept =
		ql_array_grow(evidence->kept, evidence->kept_count, sizeof(*kept));

	if (kept) {
		evidence->kept = kept;
		kept += evidence->kept_count;
		*kept = (struct ql_kept_seal){ strndup((const char *)text->text, text->length),
					       .has_list = evidence->has_heading };
	}
	if (!kept || !kept->text) {
		ql_ledger_no_memory(search->result);
		return NULL;
	}
	evidence->kept_count++;
	return kept;
}

/* To go on without it would quietly drop the proof that the log once reached that far. */
static void refuse_receipt(struct search *search, const char *fault)
{
	struct ql_error error;

	ql_error_set(&error,
		     "use the receipt that `verify --receipt` wrote with this key and hosts file",
		     "receipt %s: %s", search->result->inputs[search->origin.input].path, fault);
	ql_ledger_stop(search->result, QL_PROBLEM_UNREADABLE, &error);
}

static struct ql_stream *take_from_receipt(struct search *search, const struct ql_claim *claim,
					   ql_time time)
{
	struct ql_evidence *evidence = search->evidence;
	struct ql_stream *stream = claim ? attest(search, claim, time) : NULL;
	struct ql_kept_seal *kept;

	if (!stream && (!claim || evidence->dialect->expects(evidence->context, claim))) {
		refuse_receipt(search, "a seal in it is damaged, or is not genuine");
		return NULL;
	}
	kept = keep_text(search, &claim->text);
	if (stream && kept) {
		search->result->inputs[search->origin.input].genuine_seals++;
		remember_receipt(evidence, stream, claim, time, kept);
	}
	return stream;
}

static void take_from_witness(struct search *search, const struct ql_claim *claim, ql_time time)
{
	struct ql_input *input = &search->result->inputs[search->origin.input];
	ql_time until = search->evidence->until;

	if (claim && until && time > until)
		input->later_seals++;
	else if (claim && attest(search, claim, time))
		input->genuine_seals++;
	else if (!input->ignored_seals++)
		input->first_ignored_line = search->origin.line;
}

static bool take_seal(void *context, const char *text, size_t size, size_t at, uint64_t line)
{
	struct search *search = context;
	const struct ql_evidence *evidence = search->evidence;
	const struct ql_dialect *dialect = evidence->dialect;
	struct ql_claim claim = { 0 };
	ql_time time = 0;
	bool well_formed;

	search->origin.line = line;
	if (dialect->takes_aside && dialect->takes_aside(evidence->context, text, size, at))
		return !search->result->stopped_early;
	well_formed = dialect->parse(evidence->context, text, size, at, &claim, &time);
	if (search->is_receipt)
		take_from_receipt(search, well_formed ? &claim : NULL, time);
	else
		take_from_witness(search, well_formed ? &claim : NULL, time);
	return !search->result->stopped_early;
}

/* A receipt is searched for what its own lines and all kinds of seals have in common. */
static bool take_receipt_line(void *context, const char *text, size_t size, size_t at,
			      uint64_t line)
{
	struct search *search = context;
	const char *marker = search->evidence->dialect->marker;
	size_t before = (size_t)(strstr(marker, QL_RECEIPT_MARKER) - marker);

	switch (ql_receipt_take_line(search->evidence, text, size, at)) {
	case QL_RECEIPT_LINE_DAMAGED:
		refuse_receipt(search, "a line of its list of breaks is damaged");
		break;
	case QL_RECEIPT_UNKNOWN_VERSION:
		refuse_receipt(search, "a newer quicklog wrote it");
		break;
	case QL_RECEIPT_OTHER_LINE:
		if (at >= before && size - (at - before) >= strlen(marker) &&
		    memcmp(text + at - before, marker, strlen(marker)) == 0)
			take_seal(search, text, size, at - before, line);
		break;
	default:
		break;
	}
	return !search->result->stopped_early;
}

static struct search search_of(struct ql_evidence *evidence, size_t input)
{
	struct ql_result *result = evidence->keyring->result;

	return (struct search){
		.evidence = evidence,
		.result = result,
		.origin = { .line = 1, .input = (uint32_t)input },
		.is_receipt = result->inputs[input].role == QL_ROLE_RECEIPT,
	};
}

const struct ql_stream *ql_evidence_add(struct ql_evidence *evidence, size_t input,
					const struct ql_claim *claim, bool may_lead)
{
	struct search search = search_of(evidence, input);
	ql_time time = ql_record_time(&claim->text);

	search.may_lead = may_lead;
	if (search.is_receipt)
		return take_from_receipt(&search, claim, time);
	return attest(&search, claim, time);
}

void ql_evidence_read_text(struct ql_evidence *evidence, size_t input, const char *text)
{
	struct search search = search_of(evidence, input);
	const char *marker = search.is_receipt ? QL_RECEIPT_MARKER : evidence->dialect->marker;
	size_t size = strlen(text);

	for (const char *at = text; (at = strstr(at, marker)); at++)
		if (!(search.is_receipt ? take_receipt_line : take_seal)(&search, text, size,
									 (size_t)(at - text), 1))
			break;
	evidence->has_heading = false;
}

void ql_evidence_sort(struct ql_evidence *evidence)
{
	for (struct ql_stream *stream = evidence->keyring->streams; stream; stream = stream->next)
		sort_attested(stream);
}

void ql_evidence_read(struct ql_evidence *evidence, const struct ql_file *file, enum ql_role role)
{
	struct ql_result *result = evidence->keyring->result;
	size_t input = ql_ledger_input(result, file->path, role);
	struct search search;
	struct ql_seal_search job = { .marker = evidence->dialect->marker,
				      .found = take_seal,
				      .context = &search,
				      .path = file->path,
				      .is_receipt = role == QL_ROLE_RECEIPT };
	struct ql_reader *reader;
	struct ql_error error;

	if (input == QL_NONE)
		return;
	search = search_of(evidence, input);
	if (job.is_receipt) {
		job.marker = QL_RECEIPT_MARKER;
		job.found = take_receipt_line;
	}
	reader = ql_reader_open(file, evidence->hash, &error);
	if (!reader || !ql_seal_search(&job, reader, &error) ||
	    (!result->stopped_early && !ql_reader_describe(reader, &result->inputs[input], &error)))
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	else if (job.is_receipt && !evidence->kept_count)
		refuse_receipt(&search, job.has_text ? "it holds no seal" : "it is empty");
	result->inputs[input].lines = job.lines;
	ql_evidence_sort(evidence);
	ql_reader_close(reader);
}

void ql_evidence_load(struct ql_evidence *evidence, const char *path, enum ql_role role)
{
	struct ql_result *result = evidence->keyring->result;
	struct ql_error error;
	struct ql_file file;

	if (ql_source_open(&file, path, &error))
		ql_evidence_read(evidence, &file, role);
	else if (ql_ledger_input(result, path, role) != QL_NONE)
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	ql_source_close(&file);
}

void ql_evidence_free(struct ql_evidence *evidence)
{
	for (size_t i = 0; i < evidence->kept_count; i++) {
		free(evidence->kept[i].text);
		free(evidence->kept[i].lines);
	}
	free(evidence->kept);
	free(evidence->logs);
	*evidence = (struct ql_evidence){ 0 };
}
