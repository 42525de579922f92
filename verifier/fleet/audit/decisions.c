// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/decisions.h"

#include <string.h>

#include "verifier/fleet/audit/state.h"
#include "verifier/fleet/audit/store.h"

static json_t *record_of(const struct ql_decision *decision)
{
	return json_pack("{si so so so}", "version", QL_FLEET_VERSION, "reason",
			 ql_json_text(decision->reason), "by", ql_json_text(decision->by), "time",
			 ql_json_time(decision->time));
}

/* Results of another split into shards may still lie about, so the newer word counts. */
static void take_newer(json_t *reported, const struct ql_results *results)
{
	json_t *started = json_object_get(json_array_get(results->audits, 0), "started"), *finding;
	const char *id;

	json_object_foreach(results->findings, id, finding) {
		json_object_set(finding, "reported", started);
		if (ql_time_in(finding, "reported") >=
		    ql_time_in(json_object_get(reported, id), "reported"))
			json_object_set(reported, id, finding);
	}
}

json_t *ql_reported_findings(const char *state, struct ql_error *error)
{
	json_t *names = ql_state_folder_list(state, "results", error), *reported, *unused;
	struct ql_results results;
	char path[PATH_MAX];
	const char *name;

	if (!names)
		return NULL;
	reported = json_object();
	json_object_foreach(names, name, unused) {
		ql_results_init(&results);
		if (ql_state_folder_path(path, state, "results", name, error) &&
		    ql_results_read(&results, path, error))
			take_newer(reported, &results);
		ql_results_free(&results);
	}
	json_decref(names);
	return reported;
}

bool ql_accept(const char *state, const json_t *finding, const struct ql_decision *decision,
	       struct ql_error *error)
{
	json_t *record = record_of(decision);

	json_object_set(record, "host", json_object_get(finding, "host"));
	json_object_set(record, "kind", json_object_get(finding, "kind"));
	json_object_set(record, "detail", json_object_get(finding, "detail"));
	json_object_set(record, "changes", json_object_get(finding, "changes"));
	return ql_state_folder_save(state, "accepted", ql_text_in(finding, "id"), record, error);
}

/* A decision that cannot be read is not made: the alert comes back. */
static json_t *load(const char *state, const char *section, const char *name)
{
	struct ql_error ignored;
	json_t *record = NULL;

	if (ql_name_is_valid(name, strlen(name)))
		ql_state_folder_load(state, section, name, &record, &ignored);
	json_object_del(record, "version");
	return record;
}

void ql_apply_acceptances(const char *state, json_t *findings)
{
	const char *id;
	json_t *finding;

	json_object_foreach(findings, id, finding) {
		json_t *record = load(state, "accepted", id);

		if (record && ql_finding_can_be_accepted(finding) &&
		    ql_text_is(record, "detail", ql_text_in(finding, "detail")) &&
		    ql_number_in(record, "changes") == ql_number_in(finding, "changes"))
			json_object_set_new(finding, "accepted",
					    json_pack("{ss ss ss}", "reason",
						      ql_text_in(record, "reason"), "by",
						      ql_text_in(record, "by"), "time",
						      ql_text_in(record, "time")));
		json_decref(record);
	}
}

json_t *ql_retire(const char *state, const char *name, const struct ql_decision *decision,
		  struct ql_error *error)
{
	struct ql_host_state host = { 0 };
	json_t *record = NULL;

	if (ql_name_is_valid(name, strlen(name)) && !ql_host_state_load(&host, state, name, error))
		goto out;
	if (!host.checked) {
		ql_error_set(error, "check the name, and --state", "%s holds no audit of '%s'",
			     state, name);
		goto out;
	}
	record = record_of(decision);
	json_object_set_new(record, "receipt", json_string(host.receipt.text));
	json_object_set_new(record, "newest", json_string(ql_host_state_newest(&host)));
	if (!ql_state_folder_save(state, "retired", name, json_incref(record), error)) {
		json_decref(record);
		record = NULL;
	}
out:
	ql_host_state_free(&host);
	return record;
}

json_t *ql_retirement_of(const char *state, const char *name)
{
	return load(state, "retired", name);
}
