// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/roster.h"

#include <stdlib.h>
#include <string.h>

#include "common/format/file/seal.h"
#include "verifier/result/place.h"
#include "verifier/fleet/report/findings.h"

uint64_t ql_shard_start(uint64_t number, uint64_t count)
{
	return ((number - 1) << QL_SHARD_HASH_BITS) / count;
}

/* A stranger's NAME:ID goes to NAME's shard, which must read its seals again once it is listed. */
bool ql_shard_holds(struct ql_shard shard, const char *name)
{
	uint64_t hash = shard.count > 1 ? ql_digest(name, strcspn(name, ":")) : 0;

	hash >>= 64 - QL_SHARD_HASH_BITS;
	return hash >= ql_shard_start(shard.number, shard.count) &&
	       hash < ql_shard_start(shard.number + 1, shard.count);
}

static bool list_members(struct ql_roster *roster, size_t count)
{
	roster->members = calloc(count, sizeof(*roster->members));
	if (!roster->members)
		return false;
	roster->count = count;
	for (size_t i = 0; i < roster->hosts.count; i++) {
		const struct ql_enrolment *enrolment = &roster->hosts.enrolments[i];
		struct ql_member *member = &roster->members[enrolment->host];

		if (enrolment->is_first)
			member->first = enrolment;
		member->last = enrolment;
		member->name = enrolment->line.name;
	}
	return true;
}

bool ql_roster_load(struct ql_roster *roster, const char *path, struct ql_error *error)
{
	struct ql_result names = { 0 };
	struct ql_input input = { 0 };
	size_t size;
	char *text;
	bool ok = ql_hosts_read(path, false, &text, &size, &input, error);

	*roster = (struct ql_roster){ 0 };
	if (ok && !(ok = ql_hosts_parse(&roster->hosts, text, size, NULL, &names, error)))
		ql_error_prefix(error, "hosts file %s", path);
	ok = ok &&
	     (list_members(roster, names.host_count) || ql_fail(error, NULL, "out of memory"));
	ql_result_free(&names);
	free(text);
	return ok;
}

void ql_roster_assign(struct ql_roster *roster, const struct ql_key_pair *keys, size_t key_count,
		      struct ql_shard shard)
{
	for (size_t key = 0; key < key_count; key++) {
		uint8_t id[QL_ID_BYTES];

		ql_key_id(&keys[key].public, id);
		for (size_t i = 0; i < roster->count; i++) {
			struct ql_member *member = &roster->members[i];

			if (memcmp(member->last->line.auditor_id, id, sizeof(id)) != 0)
				continue;
			member->has_key = true;
			member->is_ours = ql_shard_holds(shard, member->name);
		}
	}
}

void ql_roster_free(struct ql_roster *roster)
{
	ql_hosts_free(&roster->hosts);
	free(roster->members);
	*roster = (struct ql_roster){ 0 };
}

const struct ql_member *ql_roster_find(const struct ql_roster *roster, const char *name)
{
	const struct ql_enrolment *first = ql_hosts_find(&roster->hosts, name, NULL);

	return first ? &roster->members[first->host] : NULL;
}

char *ql_roster_text(const struct ql_member *members, size_t count)
{
	size_t lines = 0;
	char *text, *end;

	for (size_t i = 0; i < count; i++)
		lines += (size_t)(members[i].last - members[i].first) + 1;
	text = end = calloc(lines + 1, QL_HOSTS_LINE_SIZE);
	for (size_t i = 0; text && i < count; i++)
		for (const struct ql_enrolment *at = members[i].first; at <= members[i].last;
		     at++) {
			end += strlen(ql_hosts_line_format(end, &at->line));
			*end++ = '\n';
		}
	return text;
}

struct ql_rank ql_rank_at(const struct ql_member *member, const uint8_t *id, uint64_t stream,
			  uint64_t segment)
{
	for (const struct ql_enrolment *at = member->first; at <= member->last; at++)
		if (memcmp(at->line.id, id, QL_ID_BYTES) == 0)
			return (struct ql_rank){ at->number + 1, stream, segment };
	return (struct ql_rank){ 0 };
}

struct ql_rank ql_rank_of(const struct ql_member *member, const char *seal)
{
	struct ql_log_seal any;
	const struct ql_label *label = &any.base.label;

	if (!seal || (ql_seal_parse(seal, strlen(seal), &any.base) != QL_SEAL_WELL_FORMED &&
		      ql_log_seal_parse(seal, strlen(seal), &any) != QL_SEAL_WELL_FORMED))
		return (struct ql_rank){ 0 };
	return ql_rank_at(member, label->id, label->stream, any.base.segment);
}

ql_time ql_stamp_of(const char *seal)
{
	return ql_record_time(
		&(struct ql_record){ (const uint8_t *)seal, (uint32_t)strlen(seal), QL_SEAL_TYPE });
}

int ql_rank_compare(struct ql_rank a, struct ql_rank b)
{
	if (a.line != b.line)
		return a.line < b.line ? -1 : 1;
	if (a.stream != b.stream)
		return a.stream < b.stream ? -1 : 1;
	return (a.segment > b.segment) - (a.segment < b.segment);
}
