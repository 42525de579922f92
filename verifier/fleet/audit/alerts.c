// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/alerts.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/base/file.h"
#include "verifier/fleet/audit/store.h"
#include "verifier/fleet/report/announce.h"

#define FAILING_MS_MAX 60000U /* spent on commands that fail, in one run */
#define WAITS_FOR_COMMAND_MS (QL_HOUR_MS * 24 * 30) /* in runs that have none */
#define HINT "check that the state folder is writable and has free space"

struct ql_alert {
	uint64_t id, changes;
	const struct ql_fleet_finding *finding; /* the results', or kept; NULL if neither has it */
	struct ql_fleet_finding *kept; /* from the ledger, while it is owed to someone */
	uint64_t failures; /* of the command */
	ql_time raised;
	bool is_logged, is_handed;
	bool is_accepted; /* nobody is owed anything, until it is open again */
	bool is_current;
};

static struct ql_alert *find(const struct ql_alerts *alerts, uint64_t id)
{
	size_t position = ql_index_get(&alerts->by_id, id);

	return position == QL_NONE ? NULL : &alerts->items[position];
}

static struct ql_alert *put(struct ql_alerts *alerts, struct ql_alert alert)
{
	struct ql_alert *place = find(alerts, alert.id);

	if (place) {
		free(place->kept);
	} else {
		alerts->items = ql_grow_or_exit(alerts->items, alerts->count, sizeof(alert));
		ql_index_set(&alerts->by_id, alert.id, alerts->count);
		place = &alerts->items[alerts->count++];
	}
	*place = alert;
	return place;
}

/* A later line replaces an earlier one. A line that a kill tore is passed over. */
static void take_line(struct ql_alerts *alerts, const json_t *line)
{
	const json_t *finding = json_object_get(line, "finding");
	struct ql_alert alert = {
		.id = ql_digest_in(line, "id"),
		.changes = ql_number_in(line, "changes"),
		.failures = ql_number_in(line, "failures"),
		.raised = ql_number_in(line, "raised"),
		.is_logged = ql_flag_in(line, "logged"),
		.is_handed = ql_flag_in(line, "handed"),
		.is_accepted = ql_flag_in(line, "accepted"),
	};

	alerts->has_had_command |= ql_flag_in(line, "command");
	alerts->is_stale |= !line || find(alerts, alert.id);
	if (!*ql_string_in(line, "id"))
		return;
	if (finding) {
		alert.finding = alert.kept = ql_or_exit(malloc(sizeof(*alert.kept)));
		*alert.kept = ql_finding_from(finding);
	}
	put(alerts, alert);
}

static bool load(struct ql_alerts *alerts, struct ql_error *error)
{
	FILE *file = fopen(alerts->path, "re");
	char *text = NULL;
	size_t room = 0;
	ssize_t length;

	if (!file)
		return errno == ENOENT || ql_fail(error, "run as the user who owns it",
						  "cannot read %s: %m", alerts->path);
	while ((length = getline(&text, &room, file)) > 0) {
		json_t *line = json_loadb(text, (size_t)length, 0, NULL);

		alerts->is_stale |= text[length - 1] != '\n';
		take_line(alerts, line);
		json_decref(line);
	}
	free(text);
	fclose(file);
	return true;
}

bool ql_alerts_open(struct ql_alerts *alerts, const char *state, const char *part,
		    struct ql_error *error)
{
	char lock[PATH_MAX + sizeof(".lock")];

	*alerts = (struct ql_alerts){ 0 };
	if (!ql_state_folder_path(alerts->path, state, "alerts", part, error))
		return false;
	snprintf(lock, sizeof(lock), "%s.lock", alerts->path);
	alerts->lock = fopen(lock, "ae");
	if (!alerts->lock || TEMP_FAILURE_RETRY(flock(fileno(alerts->lock), LOCK_EX)))
		return ql_fail(error, HINT, "cannot lock %s: %m", lock);
	return load(alerts, error);
}

void ql_alerts_close(struct ql_alerts *alerts)
{
	for (size_t i = 0; i < alerts->count; i++)
		free(alerts->items[i].kept);
	free(alerts->items);
	ql_index_free(&alerts->by_id);
	ql_findings_free(&alerts->ended);
	if (alerts->lock)
		fclose(alerts->lock);
	*alerts = (struct ql_alerts){ 0 };
}

bool ql_alerts_know(const struct ql_alerts *alerts, uint64_t id)
{
	return find(alerts, id);
}

/* News is a finding that is new, that has grown, or that is open again after an acceptance. */
static void follow(struct ql_alerts *alerts, const struct ql_findings *findings, ql_time now)
{
	ql_each_finding(finding, findings) {
		struct ql_alert *alert = find(alerts, finding->id);
		bool is_accepted = !ql_finding_is_open(finding);

		if (!alert || alert->changes != finding->changes ||
		    alert->is_accepted != is_accepted) {
			alert = put(alerts, (struct ql_alert){ .id = finding->id,
							       .changes = finding->changes,
							       .raised = now,
							       .is_accepted = is_accepted });
			alerts->is_stale = true;
		}
		alert->finding = finding;
		alert->is_current = true;
	}
}

static bool is_owed_to_syslog(const struct ql_alert *alert)
{
	return alert->finding && !alert->is_accepted && !alert->is_logged;
}

static bool is_owed_to_command(const struct ql_alerts *alerts, const struct ql_alert *alert)
{
	return alert->finding && !alert->is_accepted && !alert->is_handed &&
	       alerts->has_had_command;
}

static bool is_owed(const struct ql_alerts *alerts, const struct ql_alert *alert)
{
	return is_owed_to_syslog(alert) || is_owed_to_command(alerts, alert);
}

/* So that the ledger does not grow for ever once the operator has given the command up. */
static void forget_ended(struct ql_alerts *alerts, const char *command, ql_time now)
{
	for (size_t i = 0; i < alerts->count; i++) {
		struct ql_alert *alert = &alerts->items[i];

		if (alert->is_current)
			continue;
		if (!command && alert->raised + WAITS_FOR_COMMAND_MS < now)
			alert->finding = NULL;
		alerts->is_stale |= !is_owed(alerts, alert);
	}
}

static void tell_syslog(struct ql_alerts *alerts)
{
	struct ql_syslog syslog = { .socket = -1 };

	for (size_t i = 0; i < alerts->count; i++) {
		struct ql_alert *alert = &alerts->items[i];

		if (!is_owed_to_syslog(alert))
			continue;
		if (!ql_announce_to_syslog(&syslog, alert->finding))
			break;
		alerts->is_stale = alert->is_logged = true;
	}
	ql_syslog_close(&syslog);
}

static void write_alert(FILE *out, const struct ql_alerts *alerts, const struct ql_alert *alert)
{
	/* clang-format off */
	ql_json_write_line(out, json_pack(
		"{so sI sI sI sb sb sb so*}",
		"id", ql_json_digest(alert->id),
		"changes", (json_int_t)alert->changes,
		"raised", (json_int_t)alert->raised,
		"failures", (json_int_t)alert->failures,
		"logged", alert->is_logged,
		"handed", alert->is_handed,
		"accepted", alert->is_accepted,
		"finding", is_owed(alerts, alert) ? ql_json_finding(alert->finding) : NULL));
	/* clang-format on */
}

static void write_ledger(FILE *out, const void *context)
{
	const struct ql_alerts *alerts = context;

	ql_json_write_line(out, json_pack("{si sb}", "version", QL_FLEET_VERSION, "command",
					  alerts->has_had_command));
	for (size_t i = 0; i < alerts->count; i++)
		if (alerts->items[i].is_current || is_owed(alerts, &alerts->items[i]))
			write_alert(out, alerts, &alerts->items[i]);
}

static bool append(const struct ql_alerts *alerts, const struct ql_alert *alert,
		   struct ql_error *error)
{
	FILE *out = fopen(alerts->path, "ae");
	bool ok = out;

	if (out) {
		write_alert(out, alerts, alert);
		ok = !fflush(out) && !fdatasync(fileno(out));
		ok &= !fclose(out);
	}
	return ok || ql_fail(error, HINT, "cannot write %s: %m", alerts->path);
}

/* Those that have failed least come first, so one that always fails holds back no other. */
static int compare_turns(const void *left, const void *right, void *context)
{
	const struct ql_alert *all = context;
	const struct ql_alert *a = &all[*(const size_t *)left], *b = &all[*(const size_t *)right];
	bool is_a_worse = a->finding->class == QL_TAMPERED;

	if (a->failures != b->failures)
		return a->failures < b->failures ? -1 : 1;
	if (is_a_worse != (b->finding->class == QL_TAMPERED))
		return is_a_worse ? -1 : 1;
	return (a > b) - (a < b);
}

static bool tell_command(struct ql_alerts *alerts, const char *command, struct ql_error *error)
{
	size_t *turns = ql_or_exit(calloc(alerts->count + 1, sizeof(*turns))), count = 0, done = 0;
	uint64_t failing_ms = 0;
	bool ok = true;

	for (size_t i = 0; i < alerts->count; i++)
		if (is_owed_to_command(alerts, &alerts->items[i]))
			turns[count++] = i;
	qsort_r(turns, count, sizeof(*turns), compare_turns, alerts->items);
	for (size_t i = 0; ok && i < count && failing_ms < FAILING_MS_MAX; i++) {
		struct ql_alert *alert = &alerts->items[turns[i]];
		uint64_t started = ql_monotonic_ms();

		alert->is_handed = ql_announce_to_command(command, alert->finding, error);
		done += alert->is_handed;
		alert->failures += !alert->is_handed;
		failing_ms += alert->is_handed ? 0 : ql_monotonic_ms() - started;
		ok = append(alerts, alert, error);
	}
	free(turns);
	if (ok && done < count)
		ql_error_hint(error, "mend it; the next run hands it the %zu that it has not taken",
			      count - done);
	return ok && done == count;
}

bool ql_alerts_send(struct ql_alerts *alerts, const struct ql_results *results, const char *command,
		    struct ql_error *error)
{
	ql_time now = results->parts[0].started;

	alerts->is_stale |= command && !alerts->has_had_command;
	alerts->has_had_command |= command != NULL;
	follow(alerts, &alerts->ended, now);
	follow(alerts, &results->findings, now);
	forget_ended(alerts, command, now);
	tell_syslog(alerts);
	return (!alerts->is_stale ||
		ql_file_replace_drawn(alerts->path, write_ledger, alerts, 0666, error)) &&
	       (!command || tell_command(alerts, command, error));
}
