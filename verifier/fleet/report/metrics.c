// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>

#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"
#include "verifier/report/names.h"

static void declare(FILE *out, const char *name, const char *help)
{
	fprintf(out, QL_METRICS_OPENING "%s %s\n# TYPE quicklog_audit_%s gauge\n", name, help,
		name);
}

static void write_gauge(FILE *out, const char *name, const char *help, uint64_t value)
{
	declare(out, name, help);
	fprintf(out, "quicklog_audit_%s %" PRIu64 "\n", name, value);
}

/* Texts are escaped already, and so hold no line break. */
static void say_label(struct ql_phrase *labels, const char *key, const char *value)
{
	ql_say(labels, "%s%s=\"", labels->length ? "," : "", key);
	for (size_t i = 0; value && value[i] && i < (size_t)4 * QL_NODE_NAME_MAX; i++)
		ql_say(labels, "%s%c", value[i] == '\\' || value[i] == '"' ? "\\" : "", value[i]);
	ql_say(labels, "\"");
}

static void write_open_findings(FILE *out, const struct ql_results *results)
{
	size_t *counts = ql_or_exit(calloc(results->findings.count + 1, sizeof(*counts)));
	struct ql_names series = { 0 };
	struct ql_phrase labels;

	ql_each_finding(finding, &results->findings) {
		if (!ql_finding_is_open(finding))
			continue;
		say_label(ql_phrase_reset(&labels), "host", finding->host);
		say_label(&labels, "kind", finding->kind);
		say_label(&labels, "class", ql_verdict_name(finding->class));
		counts[ql_names_add(&series, labels.text)]++;
	}
	declare(out, "open_findings", "Findings that nobody has accepted.");
	for (size_t i = 0; i < series.count; i++)
		fprintf(out, "quicklog_audit_open_findings{%s} %zu\n", series.items[i], counts[i]);
	ql_names_free(&series);
	free(counts);
}

static void write_lapses(FILE *out, const struct ql_results *results)
{
	declare(out, "lapses",
		"Unprotected times and changes of rules that the hosts' lists hold.");
	for (enum ql_lapse_kind kind = 0; kind <= QL_LAPSE_RULES_ADDED; kind++) {
		const char *name = ql_text(ql_lapse_names[kind]);
		size_t count = 0;

		for (size_t i = 0; i < results->names.count; i++)
			for (size_t j = 0; j < results->hosts[i].lapses.count; j++)
				count += results->hosts[i].lapses.items[j].kind == name;
		fprintf(out, "quicklog_audit_lapses{kind=\"%s\"} %zu\n", name, count);
	}
}

void ql_report_metrics(FILE *out, const struct ql_results *results)
{
	struct ql_tally tally = ql_tally_of(results);

	write_gauge(out, "verdict", "0 intact, 1 tampered, 2 unverifiable, 3 incomplete.",
		    tally.verdict);
	write_gauge(out, "start_timestamp_seconds", "When the audit, or its oldest part, began.",
		    tally.started / 1000);
	write_gauge(out, "full_check_timestamp_seconds",
		    "The oldest of the hosts' last full checks; 0 if none has had one.",
		    tally.full_check / 1000);
	write_gauge(out, "read_bytes", "Bytes of logs and witnesses that the audit read.",
		    tally.bytes);
	write_gauge(out, "verified_records", "Records that the audit found authentic.",
		    tally.records);
	write_gauge(out, "uncovered_lines", "Lines that the audit read, and no seal covers.",
		    tally.uncovered);
	write_gauge(out, "shared_stamps", "Those of them that bear the stamp of a signed record.",
		    tally.shared_stamps);
	write_gauge(out, "accepted_findings", "Findings that an operator has accepted.",
		    tally.accepted);
	declare(out, "hosts", "Hosts, by their verdict.");
	for (enum ql_verdict verdict = QL_INTACT; verdict < QL_VERDICT_COUNT; verdict++)
		fprintf(out, "quicklog_audit_hosts{verdict=\"%s\"} %zu\n", ql_verdict_name(verdict),
			tally.hosts[verdict]);
	fprintf(out, "quicklog_audit_hosts{verdict=\"retired\"} %zu\n", tally.retired);
	write_lapses(out, results);
	write_open_findings(out, results);
}
