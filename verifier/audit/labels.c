// SPDX-License-Identifier: MIT
#include "verifier/audit/labels.h"

#include <string.h>

/* In any case of letters, and with or without a domain: "web01" and "WEB01.example.org". */
static bool are_one_name(const char *a, const char *b)
{
	size_t length;

	if (!a || !b)
		return false;
	length = strlen(a) < strlen(b) ? strlen(a) : strlen(b);
	return strncasecmp(a, b, length) == 0 &&
	       (a[length] == b[length] || a[length] == '.' || b[length] == '.');
}

/* The host that the label names, if that is not the signer. */
static const char *other_host_named(const struct ql_hosts *hosts, const char *label,
				    const char *signer)
{
	const struct ql_enrolment *exact = label ? ql_hosts_find(hosts, label, NULL) : NULL;

	if (exact)
		return strcmp(label, signer) != 0 ? exact->line.name : NULL;
	if (!label || are_one_name(label, signer))
		return NULL;
	for (size_t i = 0; i < hosts->count; i++)
		if (are_one_name(label, hosts->enrolments[i].line.name))
			return hosts->enrolments[i].line.name;
	return NULL;
}

/* A receipt knows it again by the two names, and by the seal if it is a change. */
static void report(struct ql_judge *judge, const struct ql_sighting *seal, enum ql_cause cause,
		   enum ql_break_kind kind, const char *other)
{
	struct ql_finding finding = ql_finding_at(QL_OPEN_START, cause, seal);
	const bool is_change = cause != QL_CAUSE_NODE_OF_OTHER_HOST;
	char identity[2 * QL_NODE_NAME_MAX + 64];
	struct ql_break found;

	other = other ? other : "";
	snprintf(identity, sizeof(identity), "%s %s %llu.%llu", other, seal->node ? seal->node : "",
		 is_change ? (unsigned long long)seal->stream->number : 0,
		 is_change ? (unsigned long long)seal->segment : 0);
	found = ql_break_of(kind, 1, identity, strlen(identity));
	finding.text = strdup(other);
	ql_session_report(judge->session, finding, &found);
}

void ql_labels_check(struct ql_judge *judge, const struct ql_node *node,
		     const struct ql_sighting *seal)
{
	const struct ql_enrolment *signer = seal->stream->enrolment;
	const struct ql_enrolment *before = node->seal.stream ? node->seal.stream->enrolment : NULL;
	const struct ql_sighting *latest = &judge->continuity->histories[signer->host].latest;
	char text[QL_HOST_TEXT_SIZE];
	const char *other;

	if (before && before->host != signer->host)
		report(judge, seal, QL_CAUSE_HOST_CHANGED,
		       latest->stream ? QL_BREAK_NAME : QL_BREAK_EXCERPT,
		       ql_host_text(text, before->line.name, before->line.id));
	else if (latest->stream && latest->node != node->name)
		report(judge, seal, QL_CAUSE_NODE_CHANGED, QL_BREAK_NAME, latest->node);
	if (latest->stream && latest->node == node->name)
		return;
	other = other_host_named(judge->keyring->hosts, node->name, signer->line.name);
	if (other)
		report(judge, seal, QL_CAUSE_NODE_OF_OTHER_HOST, QL_BREAK_NAME, other);
}

bool ql_labels_leave_out(const struct ql_judge *judge, const struct ql_node *node)
{
	const struct ql_result *result = judge->result;

	if (!judge->options->host || !result->seals || node->seal.stream)
		return false;
	/* The hosts file may list web01 and web01.eu as two hosts. */
	if (node->name && strcmp(node->name, judge->options->host) != 0 &&
	    ql_hosts_find(judge->keyring->hosts, node->name, NULL))
		return true;
	return !are_one_name(node->name, judge->options->host) &&
	       !are_one_name(node->name, result->hosts[0].node);
}
