// SPDX-License-Identifier: MIT
#include "host/audit/diagnosis.h"

#include <inttypes.h>
#include <string.h>

#define ADVISED_BACKLOG 8192U
/* A loss is told from tampering only if a seal within the next 64 reports it. */
#define BACKLOG_SEGMENTS 32
#define EXPORT_DELAY_SECONDS 60
#define EXPORT_DELAY_SEALS 8

#define HINT_WRITER \
	"start it: `systemctl start auditd`. For a host without auditd, see quicklog-record(1)"
#define HINT_RULES "in /etc/audit/rules.d/, then run `augenrules --load`"

const char *ql_health_name(enum ql_health health)
{
	static const char *const names[] = { "ok", "warning", "error" };

	return names[health];
}

static struct ql_error *add(struct ql_diagnosis *diagnosis, enum ql_health level, const char *id)
{
	struct ql_problem *problem;

	if (diagnosis->count < QL_PROBLEMS_MAX)
		diagnosis->count++;
	if (level > diagnosis->health)
		diagnosis->health = level;
	problem = &diagnosis->problems[diagnosis->count - 1];
	*problem = (struct ql_problem){ .id = id, .level = level };
	return &problem->text;
}

struct ql_error *ql_diagnosis_error(struct ql_diagnosis *diagnosis, const char *id)
{
	return add(diagnosis, QL_HEALTH_ERROR, id);
}

struct ql_error *ql_diagnosis_warning(struct ql_diagnosis *diagnosis, const char *id)
{
	return add(diagnosis, QL_HEALTH_WARNING, id);
}

static void advise_on_key(const struct ql_host_facts *facts, struct ql_error *text)
{
	ql_error_set(
		text, NULL,
		"Secure Boot or module.sig_enforce is on, so the kernel refuses a module whose key it does not know");
	ql_error_hint(
		text,
		"enrol the key that DKMS signs with: run `mokutil --import %s`, choose a password, and reboot. At the console, choose `Enroll MOK` and give that password",
		facts->module_key);
}

static void check_signer(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	enum ql_signer_state state = facts->signer.state;

	if (state <= QL_SIGNER_DISABLED)
		*ql_diagnosis_error(out, "no-signer") = facts->signer_error;
	else if (state != QL_SIGNER_OPEN)
		ql_error_set(
			ql_diagnosis_error(out, "not-open"),
			facts->store == QL_STORE_ENROLLED ?
				"run `quicklog open`, and have every boot do so (quicklog.service)" :
				"enrol, then run `quicklog open`",
			"no stream is open, so records are not protected");
	if (state == QL_SIGNER_ABSENT && facts->needs_signed_modules)
		advise_on_key(facts, ql_diagnosis_error(out, "secure-boot"));
}

static void check_cursor(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	if (facts->store == QL_STORE_EMPTY)
		*ql_diagnosis_error(out, "not-enrolled") = facts->store_error;
	else if (facts->store == QL_STORE_UNREADABLE)
		*ql_diagnosis_error(out, "cursor-unreadable") = facts->store_error;
	else if (facts->is_foreign)
		*ql_diagnosis_error(out, "cursor-foreign") = facts->store_error;
	else if (facts->lacks_tee)
		*ql_diagnosis_error(out, "no-tee") = facts->store_error;
	if (facts->enrolment.is_in_tee)
		return;

	if (facts->place.lacks_spare)
		ql_error_set(
			ql_diagnosis_warning(out, "tpm-no-spare"),
			"the next open makes it again, unless the TPM's owner has a password or the handle is taken. Then run `quicklog enroll --force AUDITOR.pub`, and add the new line to the hosts file",
			"one of the cursor's two NV indices is lost, so a power cut during an open could destroy the cursor");
	if (facts->medium == QL_MEDIUM_COPY_ON_WRITE && !facts->place.is_tpm)
		ql_error_set(
			ql_diagnosis_warning(out, "cursor-copy-on-write"),
			"mount ext4 or XFS on the state folder and enrol again, or enrol again with --tpm",
			"the cursor is on a copy-on-write file system, which keeps old cursors on the disk");
	else if (facts->medium == QL_MEDIUM_VOLATILE)
		ql_error_set(ql_diagnosis_warning(out, "cursor-volatile"),
			     "put the state folder on a disk, and enrol again",
			     "the cursor is in memory only, and will not survive a reboot");
}

static void check_stream(const struct ql_signer_status *signer, struct ql_diagnosis *out)
{
	if (signer->faults)
		ql_error_set(
			ql_diagnosis_warning(out, "faults"),
			"the verifier will report a loss. Find why the log's writer stalled or stopped; `quicklog close --reopen` starts a new count",
			"signed records may have been lost in this stream (faults=%" PRIu64 ")",
			signer->faults);
	if (signer->dropped)
		ql_error_set(
			ql_diagnosis_warning(out, "dropped"),
			"the verifier will report a loss. Raise the backlog limit and lift the rate limit; `quicklog close --reopen` starts a new count",
			"the kernel discarded records in this stream (dropped=%" PRIu64 ")",
			signer->dropped);
}

static void check_backlog(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	uint64_t most = BACKLOG_SEGMENTS * facts->signer.segment_size;
	uint32_t limit = facts->audit.backlog_limit;

	if (limit == 0 || limit > most) {
		struct ql_error *text = ql_diagnosis_warning(out, "backlog-large");

		ql_error_set(
			text, NULL,
			"the backlog limit (%s%" PRIu32
			") is over %d segments, so a loss could be reported too late and look like tampering",
			limit ? "" : "none: ", limit, BACKLOG_SEGMENTS);
		ql_error_hint(text,
			      "raise the signer's segment_size, or set `-b %" PRIu64
			      "` " HINT_RULES,
			      most);
	} else if (limit < ADVISED_BACKLOG && limit < most) {
		struct ql_error *text = ql_diagnosis_warning(out, "backlog-small");

		ql_error_set(text, NULL,
			     "the backlog limit is only %" PRIu32
			     ", so a burst of records will be dropped",
			     limit);
		ql_error_hint(text, "set `-b %" PRIu64 "` " HINT_RULES,
			      most < ADVISED_BACKLOG ? most : ADVISED_BACKLOG);
	}
}

static void check_kernel_audit(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	if (!facts->booted_with_audit)
		ql_error_set(
			ql_diagnosis_warning(out, "no-audit-parameter"),
			"add `audit=1 audit_backlog_limit=8192` to the kernel's command line, and reboot",
			"the kernel was booted without audit=1, so processes older than auditd are not audited");
	if (!facts->audit.known)
		return;
	if (!facts->audit.enabled)
		ql_error_set(ql_diagnosis_error(out, "audit-off"), "run `auditctl -e 1`",
			     "auditing is turned off");
	if (!facts->audit.daemon && !facts->auditd.is_recorder)
		ql_error_set(ql_diagnosis_error(out, "no-auditd"), HINT_WRITER,
			     "auditd is not running, so no record or seal is written");
	if (facts->audit.rate_limit)
		ql_error_set(ql_diagnosis_warning(out, "rate-limit"), "set `-r 0` " HINT_RULES,
			     "records beyond %" PRIu32
			     " a second are dropped, which makes the log incomplete",
			     facts->audit.rate_limit);
	if (facts->audit.never_waits)
		ql_error_set(
			ql_diagnosis_warning(out, "no-backlog-wait"),
			"set `--backlog_wait_time 60000` " HINT_RULES,
			"backlog_wait_time is 0, so records are dropped whenever the backlog is full");
	check_backlog(facts, out);
}

static void check_recorder(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	const char *recorder = facts->signer.recorder;

	if (facts->auditd.is_recorder && strcmp(recorder, "attached") != 0)
		ql_error_set(ql_diagnosis_error(out, "no-recorder"), QL_HINT_RECORDER,
			     "`quicklog record` is not running, so no record or seal is written");
	else if (!facts->auditd.is_recorder && recorder[0] && strcmp(recorder, "none") != 0)
		ql_error_set(
			ql_diagnosis_error(out, "recorder-unconfigured"),
			"put the file back, or reboot",
			"the stream lies in the log of `quicklog record`, but " QL_RECORD_CONFIG
			" is gone");
}

static void check_rules(enum ql_audit_rules rules, struct ql_diagnosis *out)
{
	if (rules == QL_RULES_NONE)
		ql_error_set(
			ql_diagnosis_warning(out, "no-rules"),
			"put /usr/share/quicklog/rules/50-quicklog.rules, or your own, " HINT_RULES,
			"no audit rule is loaded, so the log holds little more than logins");
	else if (rules == QL_RULES_NEVER_TASK)
		ql_error_set(ql_diagnosis_warning(out, "no-rules"),
			     "remove it " HINT_RULES ", and reboot",
			     "the rule `-a never,task` keeps every system call out of the log");
}

/* Whether the plugin has had ample time for a seal that it has not exported. */
static bool export_is_behind(const struct ql_host_facts *facts)
{
	const struct ql_signer_status *signer = &facts->signer;
	bool this_stream = facts->has_export && facts->exported.label.stream == signer->stream;
	uint64_t exported = this_stream ? facts->exported.segment + 1 : 0;

	if (signer->state != QL_SIGNER_OPEN || exported >= signer->segment)
		return false;
	return (!facts->has_export || facts->export_age > EXPORT_DELAY_SECONDS) &&
	       (signer->last_seal_age > EXPORT_DELAY_SECONDS ||
		signer->segment - exported > EXPORT_DELAY_SEALS);
}

static void check_plugin(const struct ql_host_facts *facts, struct ql_diagnosis *out)
{
	if (!facts->plugin_is_running && !facts->auditd.plugin_is_active)
		ql_error_set(
			ql_diagnosis_warning(out, "plugin-inactive"),
			"run `systemctl enable --now quicklog-export`. Without systemd, start `quicklog-plugin --follow` at boot",
			"quicklog-plugin is not running, so no seal leaves this host");
	else if (!facts->plugin_is_running)
		ql_error_set(
			ql_diagnosis_warning(out, "plugin-dead"),
			"restart auditd, and read its messages in syslog",
			"auditd is set to run quicklog-plugin but does not, so no seal leaves this host");
	else if (export_is_behind(facts))
		ql_error_set(
			ql_diagnosis_warning(out, "plugin-behind"),
			"check the free space for the audit log, and the plugin's messages in syslog",
			"quicklog-plugin has exported none of the newest seals");
}

void ql_diagnose(const struct ql_host_facts *facts, struct ql_diagnosis *diagnosis)
{
	diagnosis->health = QL_HEALTH_OK;
	diagnosis->count = 0;
	if (facts->signs_only_files) {
		check_cursor(facts, diagnosis);
		return;
	}
	check_signer(facts, diagnosis);
	/* Without root, the other checks would only report what they could not read. */
	if (facts->signer.state == QL_SIGNER_FORBIDDEN)
		return;
	check_cursor(facts, diagnosis);
	if (facts->signer.state <= QL_SIGNER_DISABLED)
		return;
	if (facts->signer.state == QL_SIGNER_OPEN)
		check_stream(&facts->signer, diagnosis);
	check_kernel_audit(facts, diagnosis);
	check_recorder(facts, diagnosis);
	check_rules(facts->rules, diagnosis);
	ql_diagnose_auditd(facts, diagnosis);
	check_plugin(facts, diagnosis);
}
