// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/decisions.h"

#include <string.h>

#include "verifier/fleet/audit/state.h"

/* Takes over fields. */
static bool save(const char *state, const char *section, const char *name,
		 const struct ql_decision *decision, json_t *fields, struct ql_error *error)
{
	json_t *record = json_pack("{si}", "version", QL_FLEET_VERSION);

	json_object_update_new(record, ql_json_decision(decision));
	json_object_update_new(record, fields);
	return ql_state_folder_save(state, section, name, record, error);
}

static json_t *load(const char *state, const char *section, const char *name)
{
	struct ql_error ignored;
	json_t *record = NULL;

	if (ql_name_is_valid(name, strlen(name)))
		ql_state_folder_load(state, section, name, &record, &ignored);
	return record;
}

/* Results of another split into shards may still lie about, so the newer word counts. */
static void take_newer(struct ql_findings *reported, struct ql_index *seconds,
		       const struct ql_results *results)
{
	size_t started = (size_t)(results->parts[0].started / 1000);

	ql_each_finding(finding, &results->findings) {
		size_t other = ql_index_get(seconds, finding->id);

		if (other != QL_NONE && other > started)
			continue;
		ql_findings_put(reported, *finding);
		ql_index_set(seconds, finding->id, started);
	}
}

bool ql_reported_findings(const char *state, struct ql_findings *reported, struct ql_error *error)
{
	struct ql_index seconds = { 0 };
	struct ql_names names;
	char path[PATH_MAX];
	bool ok = ql_state_folder_list(state, "results", &names, error);

	*reported = (struct ql_findings){ 0 };
	for (size_t i = 0; ok && i < names.count; i++) {
		struct ql_results results = { 0 };

		if (ql_state_folder_path(path, state, "results", names.items[i], error) &&
		    ql_results_read(&results, path, error))
			take_newer(reported, &seconds, &results);
		ql_results_free(&results);
	}
	ql_index_free(&seconds);
	ql_names_free(&names);
	return ok;
}

bool ql_accept(const char *state, const struct ql_fleet_finding *finding,
	       const struct ql_decision *decision, struct ql_error *error)
{
	char id[QL_DIGEST_TEXT_SIZE];

	return save(state, "accepted", ql_digest_text(id, finding->id), decision,
		    json_pack("{ss? ss so sI so}", "host", finding->host, "kind", finding->kind,
			      "detail", ql_json_digest(finding->detail), "changes",
			      (json_int_t)finding->changes, "breaks",
			      ql_json_list(finding->breaks)),
		    error);
}

void ql_apply_acceptances(const char *state, struct ql_findings *findings)
{
	char id[QL_DIGEST_TEXT_SIZE];

	ql_each_finding(finding, findings) {
		json_t *record = load(state, "accepted", ql_digest_text(id, finding->id));

		finding->accepted = (struct ql_decision){ 0 };
		if (*ql_string_in(record, "detail") && ql_finding_can_be_accepted(finding) &&
		    ql_digest_in(record, "detail") == finding->detail &&
		    ql_number_in(record, "changes") == finding->changes)
			finding->accepted = ql_decision_from(record);
		json_decref(record);
	}
}

bool ql_retire(const char *state, const char *name, struct ql_retirement *retirement,
	       struct ql_error *error)
{
	struct ql_host_state host = { 0 };
	bool ok = (!ql_name_is_valid(name, strlen(name)) ||
		   ql_host_state_load(&host, state, name, error)) &&
		  (host.checked || ql_fail(error, "check the name, and --state",
					   "%s holds no audit of '%s'", state, name));

	retirement->receipt = host.receipt;
	snprintf(retirement->newest.text, sizeof(retirement->newest.text), "%s",
		 ql_host_state_newest(&host));
	ql_host_state_free(&host);
	return ok && save(state, "retired", name, &retirement->decision,
			  json_pack("{ss ss}", "receipt", retirement->receipt.text, "newest",
				    retirement->newest.text),
			  error);
}

bool ql_is_retired(const char *state, const char *name, struct ql_retirement *retirement)
{
	json_t *record = load(state, "retired", name);
	bool is_retired = record;

	if (retirement) {
		retirement->decision = ql_decision_from(record);
		snprintf(retirement->receipt.text, sizeof(retirement->receipt.text), "%s",
			 ql_string_in(record, "receipt"));
		snprintf(retirement->newest.text, sizeof(retirement->newest.text), "%s",
			 ql_string_in(record, "newest"));
	}
	json_decref(record);
	return is_retired;
}
