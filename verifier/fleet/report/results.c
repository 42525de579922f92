// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/results.h"

#include <string.h>

#include "common/base/file.h"
#include "verifier/fleet/report/reports.h"
#include "verifier/fleet/report/tally.h"

void ql_results_init(struct ql_results *results)
{
	*results = (struct ql_results){ json_array(), json_object(), json_object() };
}

void ql_results_free(struct ql_results *results)
{
	json_decref(results->audits);
	json_decref(results->hosts);
	json_decref(results->findings);
	*results = (struct ql_results){ 0 };
}

void ql_results_settle(struct ql_results *results)
{
	const char *id;
	json_t *finding;

	json_object_foreach(results->findings, id, finding) {
		json_t *host = json_object_get(results->hosts, ql_text_in(finding, "host"));
		enum ql_verdict verdict = ql_worse_verdict(ql_verdict_in(host, "verdict"),
							   ql_verdict_in(finding, "class"));

		if (host && ql_finding_is_open(finding))
			json_object_set_new(host, "verdict", json_string(ql_verdict_name(verdict)));
	}
}

static void write_line(FILE *out, const json_t *line)
{
	json_dumpf(line, out, JSON_COMPACT);
	fputc('\n', out);
}

static void write_lines(FILE *out, json_t *lines)
{
	json_t *ordered = ql_in_order(lines), *line;
	size_t index;

	json_array_foreach(ordered, index, line)
		write_line(out, line);
	json_decref(ordered);
}

void ql_report_findings(FILE *out, const struct ql_results *results)
{
	write_lines(out, results->findings);
}

void ql_results_write(FILE *out, const struct ql_results *results)
{
	write_line(out, json_array_get(results->audits, 0));
	write_lines(out, results->hosts);
	write_lines(out, results->findings);
	fprintf(out, "{\"type\":\"end\",\"hosts\":%zu,\"findings\":%zu}\n",
		json_object_size(results->hosts), json_object_size(results->findings));
}

static bool is_header(const json_t *line)
{
	uint64_t shard = ql_number_in(line, "shard");

	return ql_text_is(line, "type", "audit") &&
	       ql_number_in(line, "version") == QL_FLEET_VERSION && ql_time_in(line, "started") &&
	       shard && shard <= ql_number_in(line, "shards") &&
	       ql_number_in(line, "shards") <= QL_SHARDS_MAX;
}

/* Lines of a type that a later release adds are passed over. */
static bool take_line(struct ql_results *results, json_t *line, bool *has_ended)
{
	const char *host = ql_text_in(line, "host");

	if (!json_is_object(line) || *has_ended)
		return false;
	if (!json_array_size(results->audits))
		return is_header(line) && !json_array_append(results->audits, line);
	if (ql_text_is(line, "type", "host"))
		return ql_name_is_valid(host, strlen(host)) &&
		       !json_object_set(results->hosts, host, line);
	if (ql_text_is(line, "type", "finding"))
		return ql_verdict_in(line, "class") != QL_INTACT &&
		       !json_object_set(results->findings, ql_text_in(line, "id"), line);
	*has_ended = ql_text_is(line, "type", "end");
	if (!*has_ended)
		return !ql_text_is(line, "type", "audit");
	return ql_number_in(line, "hosts") == json_object_size(results->hosts) &&
	       ql_number_in(line, "findings") == json_object_size(results->findings);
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

bool ql_results_save(const struct ql_results *results, ql_report_fn *report, const char *path,
		     struct ql_error *error)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool ok = out;

	if (out) {
		report(out, results);
		ok = !ferror(out);
		ok &= !fclose(out);
	}
	if (ok)
		ok = ql_file_replace(path, text, size, 0666, error);
	else
		ql_error_set(error, NULL, "cannot write %s: out of memory", path);
	free(text);
	return ok;
}
