// SPDX-License-Identifier: MIT
#include "verifier/fleet/report/lapses.h"

#include <inttypes.h>
#include <string.h>

#include "verifier/fleet/report/results.h"
#include "verifier/report/incident.h"
#include "verifier/report/names.h"

static void drop(struct ql_lapse_list *list, size_t at)
{
	memmove(list->items + at, list->items + at + 1,
		(--list->count - at) * sizeof(*list->items));
}

void ql_lapse_list_put(struct ql_lapse_list *list, struct ql_listed_lapse lapse)
{
	size_t at = list->count, least = 0;

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].id == lapse.id) {
			list->items[i] = lapse;
			return;
		}
	list->items = ql_or_exit(reallocarray(list->items, ++list->count, sizeof(lapse)));
	for (; at && list->items[at - 1].first_time > lapse.first_time; at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = lapse;
	if (list->count <= QL_LAPSES_LISTED)
		return;
	while (least < list->count && list->items[least].is_blind)
		least++;
	drop(list, least < list->count ? least : 0);
}

/* A removal turns into a reload when its rules are back, and is the same lapse. */
struct ql_listed_lapse ql_lapse_listed(const struct ql_lapse *lapse, ql_time seen)
{
	struct ql_phrase id, message;

	ql_say(ql_phrase_reset(&id), "%" PRIx64 " %" PRIu64 " %" PRIu64 " %d", lapse->start.root,
	       lapse->start.segment, lapse->start.time,
	       lapse->kind == QL_LAPSE_RULES_RELOADED ? QL_LAPSE_RULES_REMOVED : lapse->kind);
	return (struct ql_listed_lapse){
		.id = ql_digest(id.text, id.length),
		.kind = ql_text(ql_lapse_names[lapse->kind]),
		.message = ql_text(ql_describe_lapse(ql_phrase_reset(&message), lapse)),
		.first_time = lapse->start.time,
		.last_time = lapse->last_time,
		.seen = seen,
		.is_blind = ql_lapse_is_blind(lapse),
	};
}

void ql_lapse_list_expire(struct ql_lapse_list *list, ql_time now)
{
	for (size_t i = list->count; i--;)
		if (list->items[i].seen + QL_HOUR_MS * 24 * QL_LAPSES_LISTED_DAYS < now)
			drop(list, i);
}

struct ql_lapse_list ql_lapse_list_copy(const struct ql_lapse_list *list)
{
	struct ql_lapse_list copy = { 0 };

	for (size_t i = 0; i < list->count; i++)
		ql_lapse_list_put(&copy, list->items[i]);
	return copy;
}

void ql_lapse_list_free(struct ql_lapse_list *list)
{
	free(list->items);
	*list = (struct ql_lapse_list){ 0 };
}

json_t *ql_json_lapses(const struct ql_lapse_list *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++) {
		const struct ql_listed_lapse *lapse = &list->items[i];

		/* clang-format off */
		json_array_append_new(array, json_pack("{so ss sb so so so ss}",
						       "id", ql_json_digest(lapse->id),
						       "kind", lapse->kind,
						       "blind", lapse->is_blind,
						       "first_time", ql_json_time(lapse->first_time),
						       "last_time", ql_json_time(lapse->last_time),
						       "seen", ql_json_time(lapse->seen),
						       "message", lapse->message));
		/* clang-format on */
	}
	return array;
}

struct ql_lapse_list ql_lapses_in(const json_t *object)
{
	struct ql_lapse_list list = { 0 };
	const json_t *each;
	size_t index;

	json_array_foreach(json_object_get(object, "lapses"), index, each)
		ql_lapse_list_put(&list, (struct ql_listed_lapse){
						 .id = ql_digest_in(each, "id"),
						 .kind = ql_text(ql_string_in(each, "kind")),
						 .message = ql_text(ql_string_in(each, "message")),
						 .first_time = ql_time_in(each, "first_time"),
						 .last_time = ql_time_in(each, "last_time"),
						 .seen = ql_time_in(each, "seen"),
						 .is_blind = ql_flag_in(each, "blind"),
					 });
	return list;
}
