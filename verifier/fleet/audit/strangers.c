// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/strangers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/core/text.h"
#include "verifier/fleet/audit/decisions.h"
#include "verifier/report/names.h"
#include "verifier/report/phrase.h"

/* Anyone who can reach the collector can make up names. */
#define STRANGERS_MAX 1000U

static bool is_new_here(const struct ql_audit_run *run, const char *who)
{
	return !json_object_get(run->strangers, who) && ql_shard_holds(run->options->shard, who);
}

void ql_strangers_note(struct ql_audit_run *run, const char *who, json_t *finding)
{
	json_t *key = ql_json_text(who);

	if (json_object_size(run->strangers) >= STRANGERS_MAX && is_new_here(run, who)) {
		json_decref(finding);
		finding = ql_concern_new(QL_UNKNOWN, NULL, "", "More than %u hosts are unknown.",
					 STRANGERS_MAX);
		ql_finding_set_detail(finding, run->options->now);
		json_object_set(run->strangers, "", finding);
	} else if (is_new_here(run, json_string_value(key))) {
		json_object_set_new(finding, "first_seen", ql_json_time(run->options->now));
		json_object_set_new(finding, "lasting", json_true());
		json_object_set(run->strangers, json_string_value(key), finding);
	}
	json_decref(finding);
	json_decref(key);
}

void ql_strangers_note_witnessed(struct ql_audit_run *run, const struct ql_label *label,
				 const char *path)
{
	char who[QL_HOST_TEXT_SIZE];

	if (is_new_here(run, ql_host_text(who, label->name, label->id)))
		ql_strangers_note(run, who,
				  ql_concern_new(QL_UNKNOWN, who, "",
						 "Not in the hosts file, but has seals in %s.",
						 path));
}

static const char *say_node(struct ql_phrase *phrase, const char *node)
{
	ql_say(ql_phrase_reset(phrase), "node=");
	return ql_say_untrusted(phrase, node);
}

void ql_strangers_know_node(struct ql_audit_run *run, const char *node)
{
	struct ql_phrase phrase;
	const char *who = say_node(&phrase, node);

	json_object_set_new(run->nodes, who, json_true());
	if (ql_text_is(json_object_get(run->strangers, who), "cause",
		       ql_problem_names[QL_PROBLEM_UNSIGNED]))
		json_object_del(run->strangers, who);
}

bool ql_strangers_is_known_node(const struct ql_audit_run *run, const char *node)
{
	struct ql_phrase phrase;

	return json_object_get(run->nodes, say_node(&phrase, node));
}

static const struct ql_member *member_called(const struct ql_audit_run *run, const char *who)
{
	struct ql_scanner scanner = { who, who + strlen(who) };
	char name[QL_NAME_MAX + 1];
	size_t length = ql_scan_until(&scanner, ':');
	uint8_t id[QL_ID_BYTES];

	if (length > QL_NAME_MAX || !ql_scan_string(&scanner, ":") ||
	    !ql_scan_hex(&scanner, id, sizeof(id)))
		return NULL;
	snprintf(name, sizeof(name), "%.*s", (int)length, who);
	return ql_hosts_find(&run->roster.hosts, name, id) ? ql_roster_find(&run->roster, name) :
							     NULL;
}

bool ql_strangers_welcome(struct ql_audit_run *run)
{
	bool is_ours = false;
	const char *who;
	json_t *finding;
	void *next;

	json_object_foreach_safe(run->strangers, next, who, finding) {
		const struct ql_member *member = member_called(run, who);

		if (!member)
			continue;
		is_ours |= member->is_ours;
		json_object_del(run->strangers, who);
	}
	return is_ours;
}

static bool is_retired(const struct ql_audit_run *run, const char *name)
{
	json_t *retirement = ql_retirement_of(run->options->state, name);

	json_decref(retirement);
	return retirement != NULL;
}

/* Taking a line out of the hosts file must not make its findings go away. */
static void report_unlisted(struct ql_audit_run *run, const char *name)
{
	struct ql_host_state state;
	struct ql_error error;
	const char *id;
	json_t *finding;

	if (!ql_host_state_load(&state, run->options->state, name, &error))
		ql_findings_put(run->results->findings, ql_concern_of_error(name, &error));
	json_object_foreach(state.findings, id, finding)
		if (json_is_true(json_object_get(finding, "lasting")))
			json_object_set(run->results->findings, id, finding);
	if (!is_retired(run, name))
		ql_findings_put(run->results->findings,
				ql_concern_new(QL_UNLISTED, name, state.receipt.text,
					       "Audited before, but no longer in the hosts file."));
	ql_host_state_free(&state);
}

static void report_entry(struct ql_audit_run *run, int folder, const char *name)
{
	struct stat status;
	json_t *finding;

	if (fstatat(folder, name, &status, 0))
		return;
	if (S_ISDIR(status.st_mode)) {
		finding = ql_concern_new(QL_UNKNOWN, name, "folder",
					 "Not in the hosts file, but has a folder in the archive.");
	} else if (strcmp(name, "audit.log") == 0) {
		finding = ql_concern_new(QL_UNKNOWN, NULL, name,
					 "Without --combined, %s/%s is not read.",
					 run->options->archive, name);
		json_object_set_new(
			finding, "next_step",
			json_string("Add --combined, or move it to its host's folder."));
	} else {
		return;
	}
	ql_findings_put(run->results->findings, finding);
}

static void report_folders(struct ql_audit_run *run, const json_t *audited)
{
	DIR *listing = opendir(run->options->archive);
	const struct dirent *entry;
	struct ql_error error;

	while (listing && (errno = 0, entry = readdir(listing))) {
		const char *name = entry->d_name;

		if (name[0] != '.' && strcmp(name, "lost+found") != 0 &&
		    !ql_roster_find(&run->roster, name) &&
		    (!json_object_get(audited, name) || is_retired(run, name)) &&
		    ql_shard_holds(run->options->shard, name))
			report_entry(run, dirfd(listing), name);
	}
	if (errno) {
		ql_error_set(&error, "run as a user who may read it", "cannot list %s: %m",
			     run->options->archive);
		ql_findings_put(run->results->findings, ql_concern_of_error(NULL, &error));
	}
	if (listing)
		closedir(listing);
}

/* One finding for each auditor: the other groups may hold most of a large fleet. */
static void report_keyless(struct ql_audit_run *run)
{
	json_t *groups = json_object(), *names;
	char auditor[QL_ID_TEXT_SIZE];
	const char *id;

	for (size_t i = 0; i < run->roster.count; i++) {
		const struct ql_member *member = &run->roster.members[i];

		if (member->has_key || !ql_shard_holds(run->options->shard, member->name))
			continue;
		ql_id_text(auditor, member->last->line.auditor_id);
		if (!json_object_get(groups, auditor))
			json_object_set_new(groups, auditor, json_array());
		json_array_append_new(json_object_get(groups, auditor), json_string(member->name));
	}
	json_object_foreach(groups, id, names) {
		json_t *finding = ql_concern_new(
			QL_NO_KEY, NULL, id,
			"No --key has auditor id %s. Hosts not audited here: %zu, such as %s.", id,
			json_array_size(names), json_string_value(json_array_get(names, 0)));
		char *all = json_dumps(names, JSON_COMPACT);

		ql_finding_set_detail(finding, ql_digest(all, strlen(all)));
		ql_findings_put(run->results->findings, finding);
		free(all);
	}
	json_decref(groups);
}

void ql_strangers_report(struct ql_audit_run *run)
{
	struct ql_error error;
	json_t *audited = ql_state_folder_list(run->options->state, "hosts", &error), *value;
	const char *name;

	if (!audited)
		ql_findings_put(run->results->findings, ql_concern_of_error(NULL, &error));
	json_object_foreach(audited, name, value)
		if (!ql_roster_find(&run->roster, name) &&
		    ql_shard_holds(run->options->shard, name))
			report_unlisted(run, name);
	if (!run->options->is_combined)
		report_folders(run, audited);
	json_object_foreach(run->strangers, name, value)
		ql_findings_put(run->results->findings, json_copy(value));
	report_keyless(run);
	json_decref(audited);
}
