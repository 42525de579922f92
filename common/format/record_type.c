// SPDX-License-Identifier: MIT
#include "common/format/record_type.h"

#include <libaudit.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "common/core/text.h"

#define FIRST_NAMED 1000
#define LAST_NAMED 2999
#define SLOTS 4096 /* over twice the number of types, so a search always ends */

struct named_type {
	const char *name;
	uint16_t type;
};

/* Names that the host's libaudit may write, and an older or differently built one lacks. */
static const struct named_type other_names[] = {
	{ "TIME_INJOFFSET", 1332 },
	{ "TIME_ADJNTPVAL", 1333 },
	{ "BPF", 1334 },
	{ "EVENT_LISTENER", 1335 },
	{ "URINGOP", 1336 },
	{ "OPENAT2", 1337 },
	{ "DM_CTRL", 1338 },
	{ "DM_EVENT", 1339 },
	{ "IPE_ACCESS", 1420 },
	{ "IPE_CONFIG_CHANGE", 1421 },
	{ "IPE_POLICY_LOAD", 1422 },
	{ "LANDLOCK_ACCESS", 1423 },
	{ "LANDLOCK_DOMAIN", 1424 },
	{ "MAC_TASK_CONTEXTS", 1425 },
	{ "MAC_OBJ_CONTEXTS", 1426 },
	{ "APPARMOR", 1500 },
	{ "APPARMOR_AUDIT", 1501 },
	{ "APPARMOR_ALLOWED", 1502 },
	{ "APPARMOR_DENIED", 1503 },
	{ "APPARMOR_HINT", 1504 },
	{ "APPARMOR_STATUS", 1505 },
	{ "APPARMOR_ERROR", 1506 },
	{ "APPARMOR_KILL", 1507 },
	{ "INTEGRITY_USERSPACE", 1808 },
};

/* libaudit's own look-up ignores case and takes bare numbers, so two spellings would verify. */
static struct slot {
	const char *name;
	uint32_t length;
	uint16_t type;
} slots[SLOTS];
static pthread_once_t slots_once = PTHREAD_ONCE_INIT;

/* The name's slot, or the empty one where it belongs. length is not 0. */
static struct slot *find_slot(const char *name, size_t length)
{
	const uint8_t *bytes = (const uint8_t *)name;
	size_t at = ((length * 31 + bytes[0]) * 31 + bytes[length / 2]) * 31 + bytes[length - 1];

	for (;; at++) {
		struct slot *slot = &slots[at % SLOTS];

		if (!slot->name ||
		    (slot->length == length && memcmp(slot->name, name, length) == 0))
			return slot;
	}
}

static void add_name(const char *name, int type)
{
	*find_slot(name, strlen(name)) = (struct slot){ name, strlen(name), (uint16_t)type };
}

static void fill_slots(void)
{
	for (size_t i = 0; i < QL_COUNT(other_names); i++)
		add_name(other_names[i].name, other_names[i].type);
	for (int type = FIRST_NAMED; type <= LAST_NAMED; type++) {
		const char *name = audit_msg_type_to_name(type);

		if (name)
			add_name(name, type);
	}
}

static int parse_unnamed(const char *name, size_t length)
{
	struct ql_scanner text = { name, name + length };
	uint64_t type;

	if (ql_scan_string(&text, "UNKNOWN[") && ql_scan_number(&text, UINT16_MAX, &type) &&
	    ql_scan_string(&text, "]") && text.at == text.end)
		return (int)type;
	for (size_t i = 0; i < length; i++)
		if (!(name[i] >= 'A' && name[i] <= 'Z') && !(name[i] >= '0' && name[i] <= '9') &&
		    name[i] != '_')
			return QL_TYPE_MALFORMED;
	return QL_TYPE_UNKNOWN_NAME;
}

int ql_record_type_parse(const char *name, size_t length)
{
	const struct slot *slot;

	if (length == 0)
		return QL_TYPE_MALFORMED;
	pthread_once(&slots_once, fill_slots);
	slot = find_slot(name, length);
	return slot->name ? slot->type : parse_unnamed(name, length);
}

char *ql_record_type_name(char out[QL_TYPE_NAME_SIZE], uint16_t type)
{
	const char *name = audit_msg_type_to_name(type);

	if (name)
		snprintf(out, QL_TYPE_NAME_SIZE, "%s", name);
	else
		snprintf(out, QL_TYPE_NAME_SIZE, "UNKNOWN[%u]", type);
	return out;
}
