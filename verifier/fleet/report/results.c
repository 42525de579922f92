// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/results.h"

#include <string.h>

#include "common/base/file.h"
#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/stored.h"
#include "verifier/fleet/report/tally.h"

void ql_grounds_count(struct ql_grounds *grounds, enum ql_verdict verdict)
{
	if (verdict == QL_INTACT)
		return;
	grounds->gate_is_open = false;
	ql_grounds_object(grounds, verdict);
}

struct ql_grounds ql_grounds_for(enum ql_verdict verdict)
{
	struct ql_grounds grounds = { .gate_is_open = true };

	ql_grounds_count(&grounds, verdict);
	return grounds;
}

void ql_results_free(struct ql_results *results)
{
	for (size_t i = 0; i < results->names.count; i++)
		ql_lapse_list_free(&results->hosts[i].lapses);
	free(results->parts);
	free(results->hosts);
	ql_names_free(&results->names);
	ql_findings_free(&results->findings);
	*results = (struct ql_results){ 0 };
}

void ql_results_add_part(struct ql_results *results, struct ql_audit_part part)
{
	results->parts = ql_grow_or_exit(results->parts, results->part_count, sizeof(part));
	results->parts[results->part_count++] = part;
}

void ql_results_put_host(struct ql_results *results, struct ql_host_report host)
{
	size_t count = results->names.count, position = ql_names_add(&results->names, host.name);

	if (position == count)
		results->hosts = ql_grow_or_exit(results->hosts, count, sizeof(host));
	else
		ql_lapse_list_free(&results->hosts[position].lapses);
	host.name = results->names.items[position];
	results->hosts[position] = host;
}

struct ql_host_report *ql_results_host(const struct ql_results *results, const char *name)
{
	size_t position = ql_names_find(&results->names, name);

	return position == QL_NONE ? NULL : &results->hosts[position];
}

/* As when bytes hide in a compressed file: no receipt can list that. */
static void explain_shut_gate(struct ql_results *results, const char *host)
{
	struct ql_fleet_finding finding =
		ql_concern_new(QL_UNCHECKED, host, "gate",
			       "No finding is open, but its logs are still not proven whole.");

	finding.next_step =
		ql_text("Run `quicklog verify` on its logs, and mend or remove what that names.");
	ql_findings_put(&results->findings, finding);
}

void ql_results_settle(struct ql_results *results)
{
	ql_each_finding(finding, &results->findings) {
		size_t host = ql_names_find(&results->names, finding->host);

		if (host != QL_NONE && ql_finding_is_open(finding))
			ql_grounds_count(&results->hosts[host].grounds, finding->class);
	}
	for (size_t i = 0; i < results->names.count; i++)
		if (!results->hosts[i].grounds.gate_is_open &&
		    !results->hosts[i].grounds.objections)
			explain_shut_gate(results, results->hosts[i].name);
}

void ql_results_narrow(struct ql_results *results, const struct ql_names *hosts)
{
	struct ql_results all = *results;

	*results = (struct ql_results){ 0 };
	for (size_t i = 0; i < all.part_count; i++)
		ql_results_add_part(results, all.parts[i]);
	for (size_t i = 0; i < all.names.count; i++)
		if (ql_names_find(hosts, all.hosts[i].name) != QL_NONE) {
			ql_results_put_host(results, all.hosts[i]);
			all.hosts[i].lapses = (struct ql_lapse_list){ 0 };
		}
	ql_each_finding(finding, &all.findings)
		if (!finding->host || ql_names_find(hosts, finding->host) != QL_NONE)
			ql_findings_put(&results->findings, *finding);
	ql_results_free(&all);
}

/* clang-format off */
static json_t *json_part(const struct ql_audit_part *part)
{
	return json_pack("{ss si so sI sI so sb sI sI}",
			 "type", "audit",
			 "version", QL_FLEET_VERSION,
			 "started", ql_json_time(part->started),
			 "shard", (json_int_t)part->shard,
			 "shards", (json_int_t)part->shards,
			 "keys", ql_json_list(part->keys),
			 "full", part->full,
			 "log_bytes", (json_int_t)part->log_bytes,
			 "witness_bytes", (json_int_t)part->witness_bytes);
}

static json_t *json_host(const struct ql_host_report *host)
{
	return json_pack("{ss ss ss so so so so sI sI sI so so sb so}",
			 "type", "host",
			 "host", host->name,
			 "verdict", ql_verdict_name(ql_verdict_of(&host->grounds)),
			 "held_from", ql_json_time(host->held_from),
			 "proven_through", ql_json_time(host->proven_through),
			 "heard", ql_json_time(host->heard),
			 "full_check", ql_json_time(host->full_check),
			 "records", (json_int_t)host->records,
			 "uncovered", (json_int_t)host->uncovered.count,
			 "shared_stamps", (json_int_t)host->uncovered.shared_stamps,
			 "uncovered_places", ql_json_list(host->uncovered.places),
			 "lapses", ql_json_lapses(&host->lapses),
			 "first_audit", host->is_first_audit,
			 "retired", ql_json_decision(&host->retired));
}
/* clang-format on */

static struct ql_audit_part part_from(const json_t *line)
{
	return (struct ql_audit_part){
		.started = ql_time_in(line, "started"),
		.shard = ql_number_in(line, "shard"),
		.shards = ql_number_in(line, "shards"),
		.keys = ql_list_in(line, "keys"),
		.full = ql_flag_in(line, "full"),
		.log_bytes = ql_number_in(line, "log_bytes"),
		.witness_bytes = ql_number_in(line, "witness_bytes"),
	};
}

static struct ql_host_report host_from(const json_t *line)
{
	return (struct ql_host_report){
		.name = ql_text_in(line, "host"),
		.grounds = ql_grounds_for(ql_verdict_in(line, "verdict")),
		.is_first_audit = ql_flag_in(line, "first_audit"),
		.held_from = ql_time_in(line, "held_from"),
		.proven_through = ql_time_in(line, "proven_through"),
		.heard = ql_time_in(line, "heard"),
		.full_check = ql_time_in(line, "full_check"),
		.records = ql_number_in(line, "records"),
		.uncovered = { ql_number_in(line, "uncovered"), ql_number_in(line, "shared_stamps"),
			       ql_list_in(line, "uncovered_places") },
		.lapses = ql_lapses_in(line),
		.retired = ql_decision_from(json_object_get(line, "retired")),
	};
}

void ql_report_findings(FILE *out, const struct ql_results *results)
{
	size_t *order = ql_findings_in_order(&results->findings);

	for (size_t i = 0; i < results->findings.count; i++)
		ql_json_write_line(out, ql_json_finding(&results->findings.items[order[i]]));
	free(order);
}

void ql_results_write(FILE *out, const struct ql_results *results)
{
	size_t *order = ql_hosts_in_order(results);

	ql_json_write_line(out, json_part(&results->parts[0]));
	for (size_t i = 0; i < results->names.count; i++)
		ql_json_write_line(out, json_host(&results->hosts[order[i]]));
	free(order);
	ql_report_findings(out, results);
	fprintf(out, "{\"type\":\"end\",\"hosts\":%zu,\"findings\":%zu}\n", results->names.count,
		results->findings.count);
}

static bool take_header(struct ql_results *results, const json_t *line)
{
	struct ql_audit_part part = part_from(line);

	ql_results_add_part(results, part);
	return ql_number_in(line, "version") == QL_FLEET_VERSION && part.started && part.shard &&
	       part.shard <= part.shards && part.shards <= QL_SHARDS_MAX;
}

/* Lines of a type that a later release adds are passed over. */
static bool take_line(struct ql_results *results, const json_t *line, bool *has_ended)
{
	const char *type = ql_string_in(line, "type"), *host = ql_string_in(line, "host");
	bool is_header = strcmp(type, "audit") == 0;

	if (!json_is_object(line) || *has_ended || is_header != !results->part_count)
		return false;
	if (is_header)
		return take_header(results, line);
	if (strcmp(type, "host") == 0) {
		ql_results_put_host(results, host_from(line));
		return ql_name_is_valid(host, strlen(host));
	}
	if (strcmp(type, "finding") == 0) {
		ql_findings_put(&results->findings, ql_finding_from(line));
		return ql_verdict_in(line, "class") != QL_INTACT;
	}
	*has_ended = strcmp(type, "end") == 0;
	return !*has_ended || (ql_number_in(line, "hosts") == results->names.count &&
			       ql_number_in(line, "findings") == results->findings.count);
}

bool ql_results_read(struct ql_results *results, const char *path, struct ql_error *error)
{
	static const char hint[] = "run that shard again, and merge what its --results wrote";
	FILE *file = fopen(path, "re");
	bool ok = true, has_ended = false;
	size_t room = 0, number = 0;
	char *text = NULL;
	ssize_t length;

	if (!file)
		return ql_fail(error, hint, "cannot read %s: %m", path);
	while (ok && (length = getline(&text, &room, file)) > 0) {
		json_t *line = json_loadb(text, (size_t)length, 0, NULL);

		number++;
		ok = !text[strspn(text, " \r\n")] || take_line(results, line, &has_ended);
		json_decref(line);
	}
	free(text);
	fclose(file);
	if (!ok)
		return ql_fail(error, hint,
			       "%s, line %zu: these are not whole results of version %d", path,
			       number, QL_FLEET_VERSION);
	return has_ended || ql_fail(error, hint, "%s is %s", path, number ? "cut short" : "empty");
}

struct drawing {
	const struct ql_results *results;
	ql_report_fn *report;
};

static void draw(FILE *out, const void *context)
{
	const struct drawing *drawing = context;

	drawing->report(out, drawing->results);
}

bool ql_results_save(const struct ql_results *results, ql_report_fn *report, const char *path,
		     struct ql_error *error)
{
	return ql_file_replace_drawn(path, draw, &(struct drawing){ results, report }, 0666, error);
}
