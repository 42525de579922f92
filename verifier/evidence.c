// SPDX-License-Identifier: MIT
#include "verifier/evidence.h"

#include <openssl/sha.h>
#include <string.h>

#include "core/text.h"
#include "verifier/array.h"
#include "verifier/ledger.h"
#include "verifier/source/reader.h"

#define WINDOW_BYTES (256U << 10)
#define JSON_ESCAPE_BYTES 6 /* \u003d */
#define OVERLAP (QL_SEAL_TEXT_MAX + JSON_ESCAPE_BYTES)
#define RECEIPT_BYTES_MAX (256U << 20)

/* One file, searched through a window, because an export may be one endless line. */
struct search {
	struct ql_evidence *evidence;
	struct ql_result *result;
	struct ql_origin origin;
	bool is_receipt;
	bool may_lead;
	bool has_text;
	char *window;
	size_t size;
	size_t done; /* seals that start before this were dealt with */
	size_t counted; /* line ends before this are in origin */
};

bool ql_seal_text_around(const char *text, size_t size, size_t marker, size_t most,
			 struct ql_record *seal)
{
	static const char opening[] = "audit(";
	size_t reach = QL_MIN(marker, QL_STAMP_MAX), room;
	const char *start = memrchr(text + marker - reach, '(', reach), *mac;

	if (!start || (size_t)(start + 1 - text) < strlen(opening))
		return false;
	start -= strlen(opening) - 1;
	room = QL_MIN((size_t)(text + size - start), most);
	mac = memmem(start, room, " mac=", strlen(" mac="));
	if (!mac || (size_t)(mac - start) + QL_SEAL_MAC_FIELD_BYTES > room)
		return false;
	*seal = (struct ql_record){ (const uint8_t *)start,
				    (uint32_t)(mac - start) + QL_SEAL_MAC_FIELD_BYTES,
				    QL_SEAL_TYPE };
	return true;
}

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

/* The first sorted entry for this segment or a later one. */
static size_t first_from(const struct ql_stream *stream, uint64_t segment)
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

const struct ql_attested *ql_evidence_match(struct ql_stream *stream, const struct ql_claim *claim)
{
	struct ql_attested *match = NULL;

	for (size_t i = first_from(stream, claim->seal.segment);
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
	if (ql_keyring_is_second_root(keyring, stream))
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

static void remember_receipt(struct search *search, struct ql_stream *stream,
			     const struct ql_claim *claim, ql_time time)
{
	struct ql_evidence *evidence = search->evidence;
	struct ql_receipt_seal *newest;

	if (!evidence->receipts)
		evidence->receipts = calloc(search->result->host_count, sizeof(*newest));
	if (!evidence->receipts) {
		ql_ledger_no_memory(search->result);
		return;
	}
	newest = &evidence->receipts[stream->enrolment->host];
	if (!newest->stream || ql_compare_positions(stream, claim->seal.segment, newest->stream,
						    newest->seal.segment) > 0)
		*newest = (struct ql_receipt_seal){ stream, claim->seal, time };
}

static void keep_text(struct search *search, const struct ql_record *text, size_t host)
{
	struct ql_evidence *evidence = search->evidence;
	struct ql_kept_seal *kept =
		ql_array_grow(evidence->kept, evidence->kept_count, sizeof(*kept));

	if (kept) {
		evidence->kept = kept;
		kept[evidence->kept_count] =
			(struct ql_kept_seal){ strndup((const char *)text->text, text->length),
					       host };
	}
	if (kept && kept[evidence->kept_count].text)
		evidence->kept_count++;
	else
		ql_ledger_no_memory(search->result);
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
	const struct ql_evidence *evidence = search->evidence;
	struct ql_stream *stream = claim ? attest(search, claim, time) : NULL;

	if (!stream && (!claim || evidence->dialect->expects(evidence->context, claim))) {
		refuse_receipt(search, "a seal in it is damaged, or is not genuine");
		return NULL;
	}
	keep_text(search, &claim->text, stream ? stream->enrolment->host : QL_NONE);
	if (stream) {
		search->result->inputs[search->origin.input].genuine_seals++;
		remember_receipt(search, stream, claim, time);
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

static void take_seal(struct search *search, size_t at)
{
	const struct ql_evidence *evidence = search->evidence;
	struct ql_claim claim = { 0 };
	ql_time time = 0;
	bool well_formed;

	if (evidence->dialect->takes_aside &&
	    evidence->dialect->takes_aside(evidence->context, search->window, search->size, at))
		return;
	well_formed = evidence->dialect->parse(evidence->context, search->window, search->size, at,
					       &claim, &time);
	if (search->is_receipt)
		take_from_receipt(search, well_formed ? &claim : NULL, time);
	else
		take_from_witness(search, well_formed ? &claim : NULL, time);
}

static void count_lines(struct search *search, size_t until)
{
	const char *at = search->window + search->counted, *end = search->window + until;

	for (; at < end && (at = memchr(at, '\n', (size_t)(end - at))); at++)
		search->origin.line++;
	search->counted = until;
}

/* The character that \u00XX stands for, or 0 unless it is one that a seal can hold. */
static char escaped_character(const char *escape)
{
	int high = ql_hex_value(escape[4]), low = ql_hex_value((char)(escape[5] | 0x20));

	if (memcmp(escape, "\\u00", 4) != 0 || high < 2 || high > 7 || low < 0 ||
	    high * 16 + low == '\\')
		return 0;
	return (char)(high * 16 + low);
}

/* Some JSON writers escape "=", and some all punctuation. */
static void unescape(struct search *search)
{
	char *to = memchr(search->window + search->done, '\\', search->size - search->done);
	const char *from = to, *end = search->window + search->size;

	if (!to)
		return;
	while (from < end) {
		char meant = 0;

		if (*from == '\\' && end - from >= JSON_ESCAPE_BYTES)
			meant = escaped_character(from);
		*to++ = (char)(meant ? meant : *from);
		from += meant ? JSON_ESCAPE_BYTES : 1;
	}
	search->size = (size_t)(to - search->window);
}

static void search_window(struct search *search, bool is_last)
{
	const char *marker = search->evidence->dialect->marker;
	size_t limit, keep;
	const char *found;

	unescape(search);
	limit = is_last ? search->size : search->size - OVERLAP;
	while (!search->result->stopped_early &&
	       (found = memmem(search->window + search->done, search->size - search->done, marker,
			       strlen(marker))) &&
	       found < search->window + limit) {
		search->done = (size_t)(found - search->window);
		count_lines(search, search->done);
		take_seal(search, search->done++);
	}
	count_lines(search, limit);
	if (is_last)
		return;
	keep = limit - QL_STAMP_MAX;
	memmove(search->window, search->window + keep, search->size - keep);
	search->size -= keep;
	search->done = search->counted = QL_STAMP_MAX;
}

static bool has_more_than_blanks(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!text[i] || !strchr(" \t\r\n", text[i]))
			return true;
	return false;
}

static bool search_all(struct search *search, struct ql_reader *reader, struct ql_error *error)
{
	struct ql_input *input = &search->result->inputs[search->origin.input];
	uint64_t text_bytes = 0;
	bool is_last = false;
	size_t got;

	while (!is_last && !search->result->stopped_early) {
		if (!ql_reader_read(reader, search->window + search->size,
				    WINDOW_BYTES - search->size, &got, error))
			return false;
		search->size += got;
		text_bytes += got;
		is_last = search->size < WINDOW_BYTES;
		search->has_text |= has_more_than_blanks(search->window, search->size);
		if (ql_is_overexpanded(text_bytes, ql_reader_stored(reader)))
			return ql_fail(error, "if it is no compression bomb, decompress it first",
				       "%s expands to over %u times its size", input->path,
				       QL_EXPANSION_MAX);
		if (search->is_receipt && text_bytes > RECEIPT_BYTES_MAX)
			return ql_fail(error, "check the path", "%s is too large for a receipt",
				       input->path);
		search_window(search, is_last);
	}
	input->lines =
		search->origin.line - (!search->size || search->window[search->size - 1] == '\n');
	return !is_last || ql_reader_describe(reader, input, error);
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

void ql_evidence_sort(struct ql_evidence *evidence)
{
	for (struct ql_stream *stream = evidence->keyring->streams; stream; stream = stream->next)
		sort_attested(stream);
}

void ql_evidence_read(struct ql_evidence *evidence, const struct ql_file *file, enum ql_role role)
{
	struct ql_result *result = evidence->keyring->result;
	size_t input = ql_ledger_input(result, file->path, role);
	struct ql_reader *reader = NULL;
	struct ql_error error;
	struct search search;

	if (input == QL_NONE)
		return;
	search = search_of(evidence, input);
	search.window = malloc(WINDOW_BYTES);
	if (!search.window)
		ql_ledger_no_memory(result);
	else if (!(reader = ql_reader_open(file, evidence->hash, &error)) ||
		 !search_all(&search, reader, &error))
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	else if (search.is_receipt && search.has_text && !evidence->kept_count)
		refuse_receipt(&search, "it holds no seal");
	ql_evidence_sort(evidence);
	ql_reader_close(reader);
	free(search.window);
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
	for (size_t i = 0; i < evidence->kept_count; i++)
		free(evidence->kept[i].text);
	free(evidence->kept);
	free(evidence->receipts);
	*evidence = (struct ql_evidence){ 0 };
}
