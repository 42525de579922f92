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
	return !ql_findings_get(&run->shard.strangers, ql_concern_id(QL_UNKNOWN, who, "")) &&
	       ql_shard_holds(run->options->shard, who);
}

void ql_strangers_note(struct ql_audit_run *run, const char *who, struct ql_fleet_finding finding)
{
	if (!is_new_here(run, who))
		return;
	if (run->shard.strangers.count >= STRANGERS_MAX) {
		finding = ql_concern_new(QL_UNKNOWN, NULL, "", "More than %u hosts are unknown.",
					 STRANGERS_MAX);
		finding.detail = run->options->now;
	} else {
		finding.first_seen = run->options->now;
		finding.is_lasting = true;
	}
	ql_findings_put(&run->shard.strangers, finding);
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
	return ql_say(ql_phrase_reset(phrase), "node=%s", node ? node : "");
}

void ql_strangers_know_node(struct ql_audit_run *run, const char *node)
{
	struct ql_phrase phrase;
	const char *who = say_node(&phrase, node);
	const struct ql_fleet_finding *finding =
		ql_findings_get(&run->shard.strangers, ql_concern_id(QL_UNKNOWN, who, ""));

	ql_names_add(&run->shard.nodes, who);
	if (finding && finding->cause == ql_text(ql_problem_names[QL_PROBLEM_UNSIGNED]))
		ql_findings_remove(&run->shard.strangers, finding->id);
}

bool ql_strangers_is_known_node(const struct ql_audit_run *run, const char *node)
{
	struct ql_phrase phrase;

	return ql_names_find(&run->shard.nodes, say_node(&phrase, node)) != QL_NONE;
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
	struct ql_findings rest = { 0 };
	bool is_ours = false;

	ql_each_finding(finding, &run->shard.strangers) {
		const struct ql_member *member =
			finding->host ? member_called(run, finding->host) : NULL;

		if (member)
			is_ours |= member->is_ours;
		else
			ql_findings_put(&rest, *finding);
	}
	ql_findings_free(&run->shard.strangers);
	run->shard.strangers = rest;
	return is_ours;
}

static bool is_retired(const struct ql_audit_run *run, const char *name)
{
	return ql_is_retired(run->options->state, name, NULL);
}

/* Taking a line out of the hosts file must not make its findings go away. */
static void report_unlisted(struct ql_audit_run *run, const char *name)
{
	struct ql_host_state state;
	struct ql_error error;

	if (!ql_host_state_load(&state, run->options->state, name, &error))
		ql_findings_put(&run->results->findings, ql_concern_of_error(name, &error));
	ql_each_finding(finding, &state.findings)
		if (finding->is_lasting)
			ql_findings_put(&run->results->findings, *finding);
	if (!is_retired(run, name))
		ql_findings_put(&run->results->findings,
				ql_concern_new(QL_UNLISTED, name, state.receipt.text,
					       "Audited before, but no longer in the hosts file."));
	ql_host_state_free(&state);
}

static void report_entry(struct ql_audit_run *run, int folder, const char *name)
{
	struct ql_fleet_finding finding;
	struct stat status;

	if (fstatat(folder, name, &status, 0))
		return;
	if (S_ISDIR(status.st_mode)) {
		finding = ql_concern_new(QL_UNKNOWN, name, "folder",
					 "Not in the hosts file, but has a folder in the archive.");
	} else if (strcmp(name, "audit.log") == 0) {
		finding = ql_concern_new(QL_UNKNOWN, NULL, name,
					 "Without --combined, %s/%s is not read.",
					 run->options->archive, name);
		finding.next_step = ql_text("Add --combined, or move it to its host's folder.");
	} else {
		return;
	}
	ql_findings_put(&run->results->findings, finding);
}

static void report_folders(struct ql_audit_run *run, const struct ql_names *audited)
{
	DIR *listing = opendir(run->options->archive);
	const struct dirent *entry;
	struct ql_error error;

	while (listing && (errno = 0, entry = readdir(listing))) {
		const char *name = entry->d_name;

		if (name[0] != '.' && strcmp(name, "lost+found") != 0 &&
		    !ql_roster_find(&run->roster, name) &&
		    (ql_names_find(audited, name) == QL_NONE || is_retired(run, name)) &&
		    ql_shard_holds(run->options->shard, name))
			report_entry(run, dirfd(listing), name);
	}
	if (errno) {
		ql_error_set(&error, "run as a user who may read it", "cannot list %s: %m",
			     run->options->archive);
		ql_findings_put(&run->results->findings, ql_concern_of_error(NULL, &error));
	}
	if (listing)
		closedir(listing);
}

struct keyless {
	const char *example;
	size_t count;
	FILE *out; /* writes their names, in the form that the finding's detail digests */
	char *names;
	size_t size;
};

static void report_group(struct ql_audit_run *run, const char *auditor, struct keyless *group)
{
	struct ql_fleet_finding finding = ql_concern_new(
		QL_NO_KEY, NULL, auditor,
		"No --key has auditor id %s. Hosts not audited here: %zu, such as %s.", auditor,
		group->count, group->example);

	fputc(']', group->out);
	fclose(group->out);
	finding.detail = ql_digest(ql_or_exit(group->names), group->size);
	ql_findings_put(&run->results->findings, finding);
	free(group->names);
}

/* One finding for each auditor: the other groups may hold most of a large fleet. */
static void report_keyless(struct ql_audit_run *run)
{
	struct keyless *groups = ql_or_exit(calloc(run->roster.count, sizeof(*groups))), *group;
	struct ql_names auditors = { 0 };
	char id[QL_ID_TEXT_SIZE];

	for (size_t i = 0; i < run->roster.count; i++) {
		const struct ql_member *member = &run->roster.members[i];

		if (member->has_key || !ql_shard_holds(run->options->shard, member->name))
			continue;
		group = &groups[ql_names_add(&auditors,
					     ql_id_text(id, member->last->line.auditor_id))];
		if (!group->count) {
			group->example = member->name;
			group->out = ql_or_exit(open_memstream(&group->names, &group->size));
		}
		fprintf(group->out, "%c\"%s\"", group->count++ ? ',' : '[', member->name);
	}
	for (size_t i = 0; i < auditors.count; i++)
		report_group(run, auditors.items[i], &groups[i]);
	ql_names_free(&auditors);
	free(groups);
}

void ql_strangers_report(struct ql_audit_run *run)
{
	struct ql_names audited;
	struct ql_error error;

	if (!ql_state_folder_list(run->options->state, "hosts", &audited, &error))
		ql_findings_put(&run->results->findings, ql_concern_of_error(NULL, &error));
	for (size_t i = 0; i < audited.count; i++)
		if (!ql_roster_find(&run->roster, audited.items[i]) &&
		    ql_shard_holds(run->options->shard, audited.items[i]))
			report_unlisted(run, audited.items[i]);
	if (!run->options->is_combined)
		report_folders(run, &audited);
	ql_each_finding(finding, &run->shard.strangers)
		ql_findings_put(&run->results->findings, *finding);
	report_keyless(run);
	ql_names_free(&audited);
}
