/* SPDX-License-Identifier: MIT */
/*
 * The latest times in which a host was not watched, and changes to its rules, as the reports list
 * them. They outlast the reading that saw them. The list is short, and is only for people: a lapse
 * that lasted too long is a finding as well, and no later entry pushes that out.
 */
#ifndef QL_VERIFIER_FLEET_REPORT_LAPSES_H
#define QL_VERIFIER_FLEET_REPORT_LAPSES_H

#include "verifier/fleet/report/stored.h"
#include "verifier/result/lapse.h"

#define QL_LAPSES_LISTED 16U
#define QL_LAPSES_LISTED_DAYS 30U

/* Its texts are ql_text()'s. */
struct ql_listed_lapse {
	uint64_t id;
	const char *kind, *message;
	ql_time first_time, last_time;
	ql_time seen; /* by the auditor's clock */
	bool is_blind;
};

/* Oldest first. All zero is empty. */
struct ql_lapse_list {
	struct ql_listed_lapse *items;
	size_t count;
};

/* In place of an earlier word on the same lapse. A change of rules gives way before a blind time. */
void ql_lapse_list_put(struct ql_lapse_list *list, struct ql_listed_lapse lapse);
struct ql_listed_lapse ql_lapse_listed(const struct ql_lapse *lapse, ql_time seen);
void ql_lapse_list_expire(struct ql_lapse_list *list, ql_time now);
struct ql_lapse_list ql_lapse_list_copy(const struct ql_lapse_list *list);
void ql_lapse_list_free(struct ql_lapse_list *list);

json_t *ql_json_lapses(const struct ql_lapse_list *list);
struct ql_lapse_list ql_lapses_in(const json_t *object);

#endif
