// SPDX-License-Identifier: MIT
#include "verifier/judge/receipt.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"
#include "verifier/result/ledger.h"

#define ANY_HEADING QL_RECEIPT_MARKER "receipt-v"
#define BREAK QL_RECEIPT_MARKER "break "
#define UNLISTED QL_RECEIPT_MARKER "unlisted through="

/* By the number of each kind's bit. */
static const char *const kind_names[QL_BREAK_KINDS] = {
	"dropped", "enrolment", "unclosed", "missing-stream", "unsigned",  "short",
	"altered", "skipped",	"order",    "absent",	      "two-roots", "forged",
	"repeat",  "name",	"excerpt",  "leftover",	      "cut",
};

/* A point names its enrolment by id, since lines may join or leave the hosts file. */
static const struct ql_enrolment *first_of(const struct ql_enrolment *enrolment)
{
	while (enrolment->earlier)
		enrolment = enrolment->earlier;
	return enrolment;
}

/* *is_known is false for "-", and for an enrolment that has left the hosts file. */
static bool scan_point(struct ql_scanner *in, const struct ql_enrolment *any,
		       struct ql_point *point, bool *is_known)
{
	uint8_t id[QL_ID_BYTES];

	*is_known = false;
	if (ql_scan_string(in, "-"))
		return true;
	if (!ql_scan_hex(in, id, sizeof(id)) || !ql_scan_string(in, ".") ||
	    !ql_scan_number(in, UINT64_MAX, &point->stream) || !ql_scan_string(in, ".") ||
	    !ql_scan_number(in, UINT64_MAX, &point->segment))
		return false;
	for (const struct ql_enrolment *each = first_of(any); each; each = each->later) {
		if (memcmp(each->line.id, id, sizeof(id)) == 0) {
			point->enrolment = each->number;
			*is_known = true;
		}
	}
	return true;
}

static bool scan_kinds(struct ql_scanner *in, unsigned int *kinds)
{
	for (unsigned int bit = 0; bit < QL_BREAK_KINDS; bit++) {
		if (!ql_scan_string(in, kind_names[bit]))
			continue;
		*kinds |= 1U << bit;
		if (!ql_scan_string(in, "+"))
			return true;
	}
	return false;
}

static bool take_break(struct ql_gate *gate, const struct ql_checked *seal,
		       const struct ql_enrolment *enrolment, struct ql_scanner *in)
{
	struct ql_break accepted = { 0 };
	bool is_known;

	if (!ql_scan_string(in, "at=") || !scan_point(in, enrolment, &accepted.at, &is_known) ||
	    !ql_scan_string(in, " from=") ||
	    !scan_point(in, enrolment, &accepted.from, &accepted.has_from) ||
	    !ql_scan_string(in, " kind=") || !scan_kinds(in, &accepted.kinds) ||
	    !ql_scan_string(in, " count=") || !ql_scan_number(in, UINT64_MAX, &accepted.count) ||
	    !ql_scan_string(in, " sha256=") ||
	    !ql_scan_hex(in, accepted.digest, sizeof(accepted.digest)))
		return false;
	/* Only a seal's break goes with its enrolment. A source's is known by its digest. */
	if (!is_known)
		accepted.at = seal->at;
	if (is_known || accepted.kinds > QL_BREAK_TWO_ROOTS)
		ql_gate_list(gate, seal->log, &accepted);
	return true;
}

static bool take_unlisted(struct ql_gate *gate, const struct ql_checked *seal,
			  const struct ql_enrolment *enrolment, struct ql_scanner *in)
{
	struct ql_point through = seal->at;
	bool is_known = true;

	if (!ql_scan_string(in, "seal") && !scan_point(in, enrolment, &through, &is_known))
		return false;
	if (is_known)
		ql_gate_unlisted(gate, seal->log, through);
	return true;
}

static void keep_line(struct ql_result *result, struct ql_kept_seal *kept, const char *line,
		      size_t length)
{
	char *lines = realloc(kept->lines, kept->lines_length + length + 1);

	if (!lines) {
		ql_ledger_no_memory(result);
		return;
	}
	kept->lines = lines;
	memcpy(lines + kept->lines_length, line, length);
	kept->lines_length += length;
	lines[kept->lines_length++] = '\n';
}

enum ql_receipt_line ql_receipt_take_line(struct ql_evidence *evidence, const char *text,
					  size_t size, size_t at)
{
	struct ql_scanner in = { text + at, text + at };
	struct ql_kept_seal *kept;
	bool is_break;

	/* A log may have any name, and its seal holds that. */
	if (at && !isspace((unsigned char)text[at - 1]))
		return QL_RECEIPT_OTHER_LINE;
	while (in.end < text + size && *in.end != '\n' && *in.end != '\r')
		in.end++;
	if (ql_scan_string(&in, ANY_HEADING)) {
		evidence->has_heading =
			ql_scan_string(&in, "2") && (in.at == in.end || isspace((uint8_t)*in.at));
		return evidence->has_heading ? QL_RECEIPT_LINE_TAKEN : QL_RECEIPT_UNKNOWN_VERSION;
	}
	is_break = ql_scan_string(&in, BREAK);
	if (!is_break && !ql_scan_string(&in, UNLISTED))
		return QL_RECEIPT_OTHER_LINE;
	if (!evidence->has_heading || !evidence->kept_count)
		return QL_RECEIPT_LINE_DAMAGED;
	kept = &evidence->kept[evidence->kept_count - 1];
	keep_line(evidence->keyring->result, kept, text + at, (size_t)(in.end - text) - at);
	if (!kept->enrolment)
		return QL_RECEIPT_LINE_TAKEN;
	return (is_break ? take_break : take_unlisted)(evidence->gate, &kept->checked,
						       kept->enrolment, &in) ?
		       QL_RECEIPT_LINE_TAKEN :
		       QL_RECEIPT_LINE_DAMAGED;
}

struct writer {
	FILE *out;
	const struct ql_enrolment *enrolment; /* any of the log's */
	size_t to_skip;
};

static void put_point(const struct writer *writer, const struct ql_point *point)
{
	const struct ql_enrolment *each = first_of(writer->enrolment);
	char id[QL_ID_TEXT_SIZE];

	while (point && each && each->number != point->enrolment)
		each = each->later;
	if (point && each)
		fprintf(writer->out, "%s.%" PRIu64 ".%" PRIu64, ql_id_text(id, each->line.id),
			point->stream, point->segment);
	else
		fputc('-', writer->out);
}

static void count_break(void *count, const struct ql_break *each)
{
	(void)each;
	++*(size_t *)count;
}

static void put_break(void *context, const struct ql_break *each)
{
	char digest[2 * QL_BREAK_DIGEST_BYTES + 1];
	struct writer *writer = context;
	const char *separator = " kind=";

	if (writer->to_skip) {
		writer->to_skip--;
		return;
	}
	fputs(BREAK "at=", writer->out);
	put_point(writer, &each->at);
	fputs(" from=", writer->out);
	put_point(writer, each->has_from ? &each->from : NULL);
	for (unsigned int bit = 0; bit < QL_BREAK_KINDS; bit++) {
		if (each->kinds >> bit & 1) {
			fprintf(writer->out, "%s%s", separator, kind_names[bit]);
			separator = "+";
		}
	}
	*ql_put_hex(digest, each->digest, sizeof(each->digest)) = '\0';
	fprintf(writer->out, " count=%" PRIu64 " sha256=%s\n", each->count, digest);
}

/* Past the limit the oldest breaks give way: rotation has most likely taken them. */
static void put_log(FILE *out, const struct ql_evidence *evidence,
		    const struct ql_enrolment *enrolment)
{
	struct writer writer = { out, enrolment, 0 };
	struct ql_point unlisted;
	size_t count = 0;

	fprintf(out, "%s%s\n", evidence->dialect->receipt_prefix,
		evidence->keyring->result->hosts[enrolment->host].last_seal);
	if (ql_gate_each_break(evidence->gate, enrolment->host, count_break, &count, &unlisted)) {
		fputs(UNLISTED, out);
		put_point(&writer, &unlisted);
		fputc('\n', out);
	}
	writer.to_skip = count - QL_MIN(count, QL_BREAKS_MAX);
	ql_gate_each_break(evidence->gate, enrolment->host, put_break, &writer, &unlisted);
}

static void pass_on(FILE *out, const struct ql_evidence *evidence, const struct ql_kept_seal *kept)
{
	fprintf(out, "%s%s\n", evidence->dialect->receipt_prefix, kept->text);
	if (!kept->has_list)
		fputs(UNLISTED "seal\n", out);
	if (kept->lines)
		fwrite(kept->lines, 1, kept->lines_length, out);
}

char *ql_receipt_text(const struct ql_evidence *evidence, size_t only)
{
	const struct ql_result *result = evidence->keyring->result;
	size_t size = 0, end = only == QL_NONE ? result->host_count : only + 1;
	char *text = NULL;
	FILE *out = open_memstream(&text, &size);
	bool ok;

	if (!out)
		return NULL;
	fputs(QL_RECEIPT_HEADING "\n", out);
	for (size_t i = only == QL_NONE ? 0 : only; i < end; i++)
		if (result->hosts[i].last_seal)
			put_log(out, evidence, evidence->logs[i].enrolment);
	for (size_t i = 0; only == QL_NONE && i < evidence->kept_count; i++) {
		const struct ql_kept_seal *kept = &evidence->kept[i];

		if (!kept->enrolment || !result->hosts[kept->enrolment->host].last_seal)
			pass_on(out, evidence, kept);
	}
	ok = !ferror(out);
	if (fclose(out) == 0 && ok)
		return text;
	free(text);
	return NULL;
}
