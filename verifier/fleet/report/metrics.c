// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"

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

/* No line break is left after the first escaping. */
static void say_label(struct ql_phrase *labels, const json_t *line, const char *key)
{
	struct ql_phrase value;

	ql_say(labels, "%s%s=\"", labels->length ? "," : "", key);
	for (const char *at = ql_say_untrusted(ql_phrase_reset(&value), ql_text_in(line, key));
	     *at && at < value.text + (size_t)4 * QL_NODE_NAME_MAX; at++)
		ql_say(labels, "%s%c", *at == '\\' || *at == '"' ? "\\" : "", *at);
	ql_say(labels, "\"");
}

static void write_open_findings(FILE *out, const struct ql_results *results)
{
	json_t *counts = json_object(), *line;
	struct ql_phrase labels;
	const char *key;

	json_object_foreach(results->findings, key, line) {
		if (!ql_finding_is_open(line))
			continue;
		say_label(ql_phrase_reset(&labels), line, "host");
		say_label(&labels, line, "kind");
		say_label(&labels, line, "class");
		json_object_set_new(
			counts, labels.text,
			json_integer((json_int_t)ql_number_in(counts, labels.text) + 1));
	}
	declare(out, "open_findings", "Findings that nobody has accepted.");
	json_object_foreach(counts, key, line)
		fprintf(out, "quicklog_audit_open_findings{%s} %" PRIu64 "\n", key,
			ql_number_in(counts, key));
	json_decref(counts);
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
	write_gauge(out, "accepted_findings", "Findings that an operator has accepted.",
		    tally.accepted);
	declare(out, "hosts", "Hosts, by their verdict.");
	for (enum ql_verdict verdict = QL_INTACT; verdict < QL_VERDICT_COUNT; verdict++)
		fprintf(out, "quicklog_audit_hosts{verdict=\"%s\"} %zu\n", ql_verdict_name(verdict),
			tally.hosts[verdict]);
	fprintf(out, "quicklog_audit_hosts{verdict=\"retired\"} %zu\n", tally.retired);
	write_open_findings(out, results);
}
