// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/findings.h"

#include <endian.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MESSAGE_SIZE 2048

static const struct {
	const char *kind;
	enum ql_verdict class;
	const char *next_step;
} concerns[] = {
	[QL_SILENT] = { "silent", QL_INCOMPLETE,
			"Run `quicklog status` on the host. If it is gone for good, retire it with `quicklog audit retire`." },
	[QL_ABSENT] = { "absent", QL_INCOMPLETE,
			"Collect the host's logs. If it is gone for good, retire it with `quicklog audit retire`." },
	[QL_BEHIND] = { "behind", QL_INCOMPLETE,
			"Collect the host's logs again. If they lack those seals too, they were cut." },
	[QL_UNWITNESSED] = { "open-end", QL_INCOMPLETE,
			     "Check that the host's seals reach a --witness, or fetch its logs with `quicklog collect`." },
	[QL_UNREACHABLE] = { "unreachable", QL_INCOMPLETE,
			     "Find out why the host is away: an intruder can shut the collector out too. If it is gone for good, retire it with `quicklog audit retire`." },
	[QL_UNANSWERED] = { "unanswered", QL_INCOMPLETE,
			    "Run `quicklog status` on the host, and do not restart auditd or quicklog-record before you have: it may hold the only whole copy of the log." },
	[QL_REPLACED] = { "replaced", QL_INCOMPLETE,
			  "Compare the host's present log with the archive, which has the original: what differs is what somebody wanted gone." },
	[QL_PRUNED] = { "pruned", QL_INCOMPLETE,
			"Find out who removed the old logs, and restore them." },
	[QL_REVIVED] = { "revived", QL_INCOMPLETE,
			 "Find out who started the host, or a copy of it. It is audited again." },
	[QL_OVERFLOW] = { "overflow", QL_INCOMPLETE, "Run `quicklog verify` on the host's logs." },
	[QL_UNEXPLAINED] = { "unexplained", QL_UNVERIFIABLE,
			     "Treat the log as changed, run `quicklog verify` on it, and report this as a fault in QuickLog." },
	[QL_UNKNOWN] = { "unknown", QL_UNVERIFIABLE,
			 "If the host is yours, add the line that `quicklog enroll` printed to the hosts file." },
	[QL_UNLISTED] = { "unlisted", QL_UNVERIFIABLE,
			  "Put its line back, or retire it with `quicklog audit retire`." },
	[QL_NO_KEY] = { "no-key", QL_UNVERIFIABLE,
			"Add that --key, or merge these results with those of the machine that has it." },
	[QL_UNCHECKED] = { "unchecked", QL_UNVERIFIABLE, NULL },
	[QL_MISSING_SHARD] = { "missing-shard", QL_UNVERIFIABLE,
			       "Run that shard again, then merge again." },
	[QL_DOUBLED] = { "doubled", QL_UNVERIFIABLE,
			 "Give each shard's results once, and remove those of earlier runs." },
	[QL_STALE] = { "stale", QL_UNVERIFIABLE, "Run that shard again, then merge again." },
	[QL_UNAUDITED] = { "unaudited", QL_UNVERIFIABLE,
			   "Check that every shard and every key was run, and with this hosts file." },
};

struct ql_fleet_finding *ql_findings_get(const struct ql_findings *findings, uint64_t id)
{
	size_t position = ql_index_get(&findings->index, id);

	return position == QL_NONE ? NULL : &findings->items[position];
}

void ql_findings_put(struct ql_findings *findings, struct ql_fleet_finding finding)
{
	struct ql_fleet_finding *twin = ql_findings_get(findings, finding.id);

	if (twin) {
		*twin = finding;
		return;
	}
	findings->items = ql_grow_or_exit(findings->items, findings->count, sizeof(finding));
	findings->items[findings->count] = finding;
	ql_index_set(&findings->index, finding.id, findings->count++);
}

void ql_findings_remove(struct ql_findings *findings, uint64_t id)
{
	struct ql_findings rest = { 0 };

	ql_each_finding(finding, findings)
		if (finding->id != id)
			ql_findings_put(&rest, *finding);
	ql_findings_free(findings);
	*findings = rest;
}

void ql_findings_free(struct ql_findings *findings)
{
	free(findings->items);
	ql_index_free(&findings->index);
	*findings = (struct ql_findings){ 0 };
}

uint64_t ql_digest(const void *data, size_t size)
{
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	uint64_t start;

	SHA256(data, size, digest);
	memcpy(&start, digest, sizeof(start));
	return be64toh(start);
}

char *ql_digest_text(char out[QL_DIGEST_TEXT_SIZE], uint64_t digest)
{
	snprintf(out, QL_DIGEST_TEXT_SIZE, "%016" PRIx64, digest);
	return out;
}

uint64_t ql_finding_id(const char *host, const char *cause, const char *subject)
{
	struct ql_phrase phrase;

	ql_say(ql_phrase_reset(&phrase), "%s\n%s\n%s", host ? host : "", cause, subject);
	return ql_digest(phrase.text, phrase.length);
}

uint64_t ql_concern_id(enum ql_concern concern, const char *host, const char *subject)
{
	return ql_finding_id(host, concerns[concern].kind, subject);
}

struct ql_fleet_finding ql_concern_new(enum ql_concern concern, const char *host,
				       const char *subject, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	return (struct ql_fleet_finding){
		.id = ql_concern_id(concern, host, subject),
		.host = ql_text(host),
		.kind = ql_text(concerns[concern].kind),
		.class = concerns[concern].class,
		.message = ql_text(message),
		.next_step = ql_text(concerns[concern].next_step),
	};
}

struct ql_fleet_finding ql_concern_of_error(const char *host, const struct ql_error *error)
{
	return ql_concern_new(QL_UNCHECKED, host, error->cause, "%s%s%s", error->cause,
			      error->hint[0] ? "; " : "", error->hint);
}

bool ql_finding_is(const struct ql_fleet_finding *finding, enum ql_concern concern)
{
	return strcmp(finding->kind, concerns[concern].kind) == 0;
}

bool ql_finding_can_be_accepted(const struct ql_fleet_finding *finding)
{
	return !ql_finding_is(finding, QL_UNCHECKED) || finding->is_lasting;
}
