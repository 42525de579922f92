// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/breaks.h"

#include <string.h>

#include "common/core/text.h"
#include "verifier/fleet/audit/reading.h"
#include "verifier/judge/receipt.h"
#include "verifier/result/words.h"

#define BREAK QL_RECEIPT_MARKER "break "
#define BREAKS_SHOWN_BYTES 1024U /* for each finding; the receipt lists all */

/* What is needed of a receipt's line to tell whose break it is. */
struct line {
	const char *text; /* behind the marker */
	size_t length;
	struct ql_point at, from;
	bool has_from;
	struct ql_scanner kinds;
};

struct ql_gate_word ql_gate_word_of(const struct ql_evidence *evidence, size_t log)
{
	char *text = ql_or_exit(ql_receipt_text(evidence, log));
	const char *first = strstr(text, "\n" BREAK);
	struct ql_gate_word word = {
		.is_open = evidence->keyring->result->hosts[log].grounds.gate_is_open,
		.breaks = first ? ql_or_exit(strdup(first + 1)) : NULL,
	};

	free(text);
	return word;
}

bool ql_breaks_add_to(const struct ql_gate_word *word, const char *listed)
{
	return !word->is_open && word->breaks && (!listed || strcmp(listed, word->breaks) != 0);
}

void ql_breaks_take(char **listed, struct ql_gate_word *word)
{
	free(*listed);
	*listed = word->breaks;
	word->breaks = NULL;
}

static bool scan_point(struct ql_scanner *in, const char *key, struct ql_point *point)
{
	uint8_t id[QL_ID_BYTES];

	return ql_scan_string(in, key) && !ql_scan_string(in, "-") &&
	       ql_scan_hex(in, id, sizeof(id)) && ql_scan_string(in, ".") &&
	       ql_scan_number(in, UINT64_MAX, &point->stream) && ql_scan_string(in, ".") &&
	       ql_scan_number(in, UINT64_MAX, &point->segment);
}

static bool next_line(const char **lines, struct line *line)
{
	struct ql_scanner in;

	if (!*lines || !**lines)
		return false;
	in = (struct ql_scanner){ *lines, strchrnul(*lines, '\n') };
	*lines = in.end + (*in.end != '\0');
	ql_scan_string(&in, BREAK);
	*line = (struct line){ .text = in.at, .length = (size_t)(in.end - in.at) };
	scan_point(&in, "at=", &line->at);
	line->has_from = scan_point(&in, " from=", &line->from);
	ql_scan_string(&in, " kind=");
	line->kinds = in;
	return true;
}

static bool is_of_kind(struct line line, const char *kind)
{
	return ql_scan_string(&line.kinds, kind);
}

/* The others are known by a digest, and their place is only that of the latest seal. */
static bool is_between_seals(const struct line *line)
{
	static const char *const others[] = { "absent ", "two-roots ", "forged ",   "repeat ",
					      "name ",	 "excerpt ",   "leftover ", "cut " };

	for (size_t i = 0; i < QL_COUNT(others); i++)
		if (is_of_kind(*line, others[i]))
			return false;
	return true;
}

static bool has_cause(const struct ql_fleet_finding *finding, enum ql_cause cause)
{
	return finding->cause && strcmp(finding->cause, ql_cause_words(NULL, cause).name) == 0;
}

/* A lapse lies in records that are authentic, so it explains no shut gate. */
static bool can_explain(const struct ql_fleet_finding *finding, const char *log)
{
	return finding->log == log && strcmp(finding->kind, ql_kind_name(QL_UNPROTECTED)) != 0;
}

static bool is_at(const struct ql_fleet_finding *finding, struct ql_point point)
{
	return finding->has_seal && finding->stream == point.stream &&
	       finding->segment == point.segment;
}

/* A stream's end, and what follows it unsigned, are reported at the seal before the break. */
static bool shows(const struct ql_fleet_finding *finding, const struct line *line)
{
	if (has_cause(finding, QL_CAUSE_NO_CLOSE) ||
	    strcmp(finding->kind, ql_kind_name(QL_UNSEALED)) == 0)
		return is_at(finding, line->has_from ? line->from : line->at);
	return strcmp(finding->kind, ql_kind_name(QL_TRUNCATED)) != 0 && is_at(finding, line->at);
}

/* The detail of a cut or a clone follows all of it, and a late witness only shows more of the same. */
static bool spans(const struct ql_fleet_finding *finding, const struct line *line)
{
	if (is_of_kind(*line, "absent "))
		return finding->lacks_to > line->at.segment;
	return is_of_kind(*line, "two-roots ") && has_cause(finding, QL_CAUSE_TWO_ROOTS) &&
	       finding->stream == line->at.stream;
}

enum claim { NO_CLAIM, NEW_NEARBY, KNOWN_HERE, KNOWN_TO_SPAN, NEW_HERE };

/* A crash elsewhere must not stand for an edit, or accepting the one would hide the other. */
static enum claim claim_of(const struct ql_job *job, const struct ql_fleet_finding *finding,
			   const struct line *line)
{
	bool is_new =
		(job->state.lacks_list && !finding->log) || !ql_finding_is_known(job, finding);

	if (spans(finding, line))
		return is_new ? NEW_HERE : KNOWN_TO_SPAN;
	if (is_between_seals(line) && shows(finding, line))
		return is_new ? NEW_HERE : KNOWN_HERE;
	return is_new && (!is_between_seals(line) || !finding->has_seal ||
			  finding->class == QL_TAMPERED) ?
		       NEW_NEARBY :
		       NO_CLAIM;
}

static struct ql_fleet_finding *unexplained(struct ql_job *job, const char *log)
{
	struct ql_fleet_finding finding = ql_concern_new(
		QL_UNEXPLAINED, job->member->name, log ? log : "",
		"The log is not proven whole, though no rule says where it falls short.");

	finding.log = log;
	finding.is_lasting = finding.has_grown = true;
	if (!ql_findings_get(&job->reading.findings, finding.id))
		ql_findings_put(&job->reading.findings, finding);
	return ql_findings_get(&job->reading.findings, finding.id);
}

static void show(struct ql_fleet_finding *finding, const struct line *line)
{
	struct ql_phrase list;

	ql_say(ql_phrase_reset(&list), "%s", finding->breaks ? finding->breaks : "");
	if (list.length > BREAKS_SHOWN_BYTES)
		return;
	ql_say(&list, "%.*s\n", (int)line->length, line->text);
	finding->breaks = ql_list(&list);
}

static bool assign(struct ql_job *job, const char *log, const struct line *line)
{
	struct ql_fleet_finding *owner = NULL;
	enum claim best = NO_CLAIM;

	ql_each_finding(finding, &job->reading.findings) {
		enum claim claim =
			can_explain(finding, log) ? claim_of(job, finding, line) : NO_CLAIM;

		if (claim > best) {
			best = claim;
			owner = finding;
		}
	}
	if (!owner)
		owner = unexplained(job, log);
	owner->has_grown |= best == KNOWN_HERE;
	show(owner, line);
	return best == NO_CLAIM || best == KNOWN_HERE;
}

static bool has_finding_in(const struct ql_job *job, const char *log)
{
	ql_each_finding(finding, &job->reading.findings)
		if (can_explain(finding, log))
			return true;
	return false;
}

bool ql_breaks_assign(struct ql_job *job, const char *log, const char *listed,
		      const struct ql_gate_word *word)
{
	struct ql_index known = { 0 };
	bool made_news = false;
	struct line line;

	if (word->is_open)
		return false;
	while (next_line(&listed, &line))
		ql_index_set(&known, ql_digest(line.text, line.length), 0);
	for (const char *lines = word->breaks; next_line(&lines, &line);)
		if (ql_index_get(&known, ql_digest(line.text, line.length)) == QL_NONE)
			made_news |= assign(job, log, &line);
	ql_index_free(&known);
	/* A start or an end that is not proven shuts the gate too, and is no break. */
	return (!has_finding_in(job, log) && unexplained(job, log)) || made_news;
}
