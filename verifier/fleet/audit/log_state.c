// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/log_state.h"

#include <string.h>

#include "common/base/array.h"

struct ql_log_state *ql_log_state_get(const struct ql_log_states *logs, const char *name)
{
	size_t position = ql_names_find(&logs->names, name);

	return position == QL_NONE ? NULL : &logs->items[position];
}

struct ql_log_state *ql_log_state_for(struct ql_log_states *logs, const char *name)
{
	size_t count = logs->names.count, position = ql_names_add(&logs->names, name);

	if (position == count) {
		logs->items = ql_grow_or_exit(logs->items, count, sizeof(*logs->items));
		logs->items[count] = (struct ql_log_state){ .name = logs->names.items[count] };
	}
	return &logs->items[position];
}

void ql_log_state_forget_waiting(struct ql_log_state *log, size_t at)
{
	free(log->waiting[at].text);
	memmove(log->waiting + at, log->waiting + at + 1,
		(--log->waiting_count - at) * sizeof(*log->waiting));
}

static void unpack(struct ql_log_state *log, const json_t *object)
{
	const char *breaks = ql_string_in(object, "breaks");
	const json_t *seal;
	size_t index;

	log->folder = ql_text_in(object, "folder");
	log->receipt = ql_text_in(object, "receipt");
	log->breaks = *breaks ? ql_or_exit(strdup(breaks)) : NULL;
	log->is_expected = ql_flag_in(object, "expected");
	log->is_absent = ql_flag_in(object, "absent");
	log->heard = ql_number_in(object, "heard");
	log->advanced = ql_number_in(object, "advanced");
	log->proven = ql_number_in(object, "proven");
	log->proven_through = ql_number_in(object, "proven_through");
	json_array_foreach(json_object_get(object, "ahead"), index, seal)
		if (log->waiting_count < QL_LOG_WITNESSED_KEPT)
			log->waiting[log->waiting_count++] = (struct ql_waiting_seal){
				ql_or_exit(strdup(ql_string_in(seal, "seal"))),
				ql_number_in(seal, "seen")
			};
}

void ql_log_states_unpack(struct ql_log_states *logs, const json_t *file)
{
	const char *name;
	json_t *log;

	logs->fingerprint = ql_digest_in(file, "fingerprint");
	json_object_foreach(json_object_get(file, "logs"), name, log)
		unpack(ql_log_state_for(logs, name), log);
}

static json_t *pack(const struct ql_log_state *log)
{
	json_t *ahead = json_array();

	for (size_t i = 0; i < log->waiting_count; i++)
		json_array_append_new(ahead, json_pack("{ss sI}", "seal", log->waiting[i].text,
						       "seen", (json_int_t)log->waiting[i].seen));
	/* clang-format off */
	return json_pack("{ss* ss* ss* sb sb sI sI sI sI so}",
			 "folder", log->folder,
			 "receipt", log->receipt,
			 "breaks", log->breaks,
			 "expected", log->is_expected,
			 "absent", log->is_absent,
			 "heard", (json_int_t)log->heard,
			 "advanced", (json_int_t)log->advanced,
			 "proven", (json_int_t)log->proven,
			 "proven_through", (json_int_t)log->proven_through,
			 "ahead", ahead);
	/* clang-format on */
}

void ql_log_states_pack(const struct ql_log_states *logs, json_t *file)
{
	json_t *object;

	if (!logs->names.count)
		return;
	object = json_object();
	ql_each_log(log, logs)
		json_object_set_new(object, log->name, pack(log));
	json_object_set_new(file, "logs", object);
	json_object_set_new(file, "fingerprint", ql_json_digest(logs->fingerprint));
}

void ql_log_states_clamp(struct ql_log_states *logs, ql_time now)
{
	ql_each_log(log, logs) {
		log->heard = QL_MIN(log->heard, now);
		log->advanced = QL_MIN(log->advanced, now);
		log->proven = QL_MIN(log->proven, now);
		for (size_t i = 0; i < log->waiting_count; i++)
			log->waiting[i].seen = QL_MIN(log->waiting[i].seen, now);
	}
}

void ql_log_states_free(struct ql_log_states *logs)
{
	ql_each_log(log, logs) {
		free(log->breaks);
		while (log->waiting_count)
			free(log->waiting[--log->waiting_count].text);
	}
	free(logs->items);
	ql_names_free(&logs->names);
	*logs = (struct ql_log_states){ 0 };
}
