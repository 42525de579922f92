// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/state.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"
#include "verifier/judge/receipt.h"

#define STREAM_KEY_SIZE 64

static const struct {
	const char *key;
	size_t offset;
} numbers[] = {
	{ "offset", offsetof(struct ql_host_state, bookmark.offset) },
	{ "line", offsetof(struct ql_host_state, bookmark.line) },
	{ "checked", offsetof(struct ql_host_state, checked) },
	{ "full_check", offsetof(struct ql_host_state, full_check) },
	{ "heard", offsetof(struct ql_host_state, heard) },
	{ "advanced", offsetof(struct ql_host_state, advanced) },
	{ "proven", offsetof(struct ql_host_state, proven) },
	{ "held_from", offsetof(struct ql_host_state, held_from) },
	{ "proven_through", offsetof(struct ql_host_state, proven_through) },
};

static int compare_streams(struct ql_stream_end a, struct ql_stream_end b)
{
	return ql_rank_compare((struct ql_rank){ a.enrolment, a.number, a.root },
			       (struct ql_rank){ b.enrolment, b.number, b.root });
}

void ql_stream_ends_note(struct ql_stream_ends *ends, struct ql_stream_end stream)
{
	struct ql_stream_end *all = ends->items;
	size_t at = 0;

	while (at < ends->count && compare_streams(all[at], stream) < 0)
		at++;
	if (at < ends->count && !compare_streams(all[at], stream)) {
		all[at] = stream;
	} else if (ends->count < QL_STREAMS_KEPT) {
		memmove(all + at + 1, all + at, (ends->count++ - at) * sizeof(*all));
		all[at] = stream;
	} else if (at) {
		memmove(all, all + 1, (at - 1) * sizeof(*all));
		all[at - 1] = stream;
	}
}

uint64_t ql_stream_ends_find(const struct ql_stream_ends *ends, struct ql_stream_end stream)
{
	for (size_t i = 0; i < ends->count; i++)
		if (!compare_streams(ends->items[i], stream))
			return ends->items[i].end;
	return 0;
}

char *ql_receipt_of(const char *seal, const char *breaks)
{
	char *text;

	if (asprintf(&text, QL_RECEIPT_HEADING "\n%s\n%s", seal, breaks ? breaks : "") < 0)
		text = NULL;
	return ql_or_exit(text);
}

void ql_ahead_insert(struct ql_host_state *state, size_t at, const struct ql_ahead *ahead)
{
	state->ahead =
		ql_or_exit(reallocarray(state->ahead, state->ahead_count + 1, sizeof(*ahead)));
	memmove(state->ahead + at + 1, state->ahead + at,
		(state->ahead_count++ - at) * sizeof(*ahead));
	state->ahead[at] = *ahead;
}

void ql_ahead_remove(struct ql_host_state *state, size_t at)
{
	memmove(state->ahead + at, state->ahead + at + 1,
		(--state->ahead_count - at) * sizeof(*state->ahead));
}

static bool unpack_ahead(struct ql_host_state *state, const json_t *array)
{
	const json_t *each;
	size_t index;

	json_array_foreach(array, index, each) {
		struct ql_ahead ahead = { .seen = ql_number_in(each, "seen") };

		snprintf(ahead.seal.text, sizeof(ahead.seal.text), "%s",
			 ql_string_in(each, "seal"));
		ql_ahead_insert(state, index, &ahead);
	}
	return json_is_array(array);
}

static bool unpack_streams(struct ql_host_state *state, json_t *object)
{
	const char *key;
	json_t *end;

	json_object_foreach(object, key, end) {
		struct ql_stream_end stream = { .end = ql_number_in(object, key) };
		struct ql_scanner in = { key, key + strlen(key) };

		if (!ql_scan_number(&in, UINT64_MAX, &stream.enrolment) ||
		    !ql_scan_string(&in, "-") || !ql_scan_number(&in, UINT64_MAX, &stream.number) ||
		    !ql_scan_string(&in, "-"))
			return false;
		stream.root = strtoull(in.at, NULL, 16);
		ql_stream_ends_note(&state->streams, stream);
	}
	return json_is_object(object);
}

static bool unpack_findings(struct ql_host_state *state, json_t *object)
{
	const char *id;
	json_t *finding;

	json_object_foreach(object, id, finding)
		ql_findings_put(&state->findings, ql_finding_from(finding));
	return json_is_object(object);
}

static void unpack_breaks(struct ql_host_state *state, const json_t *file)
{
	const char *breaks = json_string_value(json_object_get(file, "breaks"));

	if (breaks && *breaks)
		state->breaks = ql_or_exit(strdup(breaks));
	state->lacks_list = ql_flag_in(file, "lacks_list") || (!breaks && state->findings.count);
}

static bool unpack(struct ql_host_state *state, json_t *file, const char *name)
{
	const char *host, *receipt, *nonce, *head;
	int is_active, is_absent, needs_whole;

	if (json_unpack(file, "{ss ss ss ss sb sb sb}", "host", &host, "receipt", &receipt, "nonce",
			&nonce, "head", &head, "active", &is_active, "absent", &is_absent,
			"needs_whole", &needs_whole) ||
	    strcmp(host, name) != 0 || strlen(receipt) > QL_SEAL_MAX ||
	    !unpack_ahead(state, json_object_get(file, "ahead")) ||
	    !unpack_streams(state, json_object_get(file, "streams")) ||
	    !unpack_findings(state, json_object_get(file, "findings")))
		return false;
	snprintf(state->receipt.text, sizeof(state->receipt.text), "%s", receipt);
	snprintf(state->nonce, sizeof(state->nonce), "%s", nonce);
	snprintf(state->unanswered, sizeof(state->unanswered), "%s",
		 ql_string_in(file, "unanswered"));
	state->is_active = is_active;
	state->is_absent = is_absent;
	state->needs_whole = needs_whole;
	unpack_breaks(state, file);
	state->lapses = ql_lapses_in(file);
	ql_log_states_unpack(&state->logs, file);
	for (size_t i = 0; i < QL_COUNT(numbers); i++)
		*(uint64_t *)((char *)state + numbers[i].offset) =
			ql_number_in(file, numbers[i].key);
	state->bookmark.head = state->bookmark.line ? strtoull(head, NULL, 16) : 0;
	return true;
}

bool ql_host_state_load(struct ql_host_state *state, const char *folder, const char *name,
			struct ql_error *error)
{
	json_t *file;
	bool ok = ql_state_folder_load(folder, "hosts", name, &file, error);

	*state = (struct ql_host_state){ 0 };
	if (file && !unpack(state, file, name))
		ok = ql_fail(error, "restore it from a backup",
			     "%s/hosts/%s.json is damaged, or is another host's", folder, name);
	json_decref(file);
	return ok;
}

static json_t *pack_ahead(const struct ql_host_state *state)
{
	json_t *array = json_array();

	for (size_t i = 0; i < state->ahead_count; i++)
		json_array_append_new(array, json_pack("{ss sI}", "seal", state->ahead[i].seal.text,
						       "seen", (json_int_t)state->ahead[i].seen));
	return array;
}

static json_t *pack_streams(const struct ql_stream_ends *ends)
{
	json_t *object = json_object();
	char key[STREAM_KEY_SIZE];

	for (const struct ql_stream_end *at = ends->items; at < ends->items + ends->count; at++) {
		snprintf(key, sizeof(key), "%" PRIu64 "-%" PRIu64 "-%016" PRIx64, at->enrolment,
			 at->number, at->root);
		json_object_set_new(object, key, json_integer((json_int_t)at->end));
	}
	return object;
}

static json_t *pack_findings(const struct ql_findings *findings)
{
	json_t *object = json_object();
	char id[QL_DIGEST_TEXT_SIZE];

	ql_each_finding(finding, findings)
		json_object_set_new(object, ql_digest_text(id, finding->id),
				    ql_json_finding(finding));
	return object;
}

bool ql_host_state_save(const struct ql_host_state *state, struct ql_state_folder *store,
			const char *name, struct ql_error *error)
{
	/* clang-format off */
	json_t *file = json_pack("{si ss ss ss sb ss ss sb sb sb so so so so}",
				 "version", QL_FLEET_VERSION,
				 "host", name,
				 "receipt", state->receipt.text,
				 "breaks", state->breaks ? state->breaks : "",
				 "lacks_list", state->lacks_list,
				 "nonce", state->nonce,
				 "unanswered", state->unanswered,
				 "active", state->is_active,
				 "absent", state->is_absent,
				 "needs_whole", state->needs_whole,
				 "ahead", pack_ahead(state),
				 "streams", pack_streams(&state->streams),
				 "findings", pack_findings(&state->findings),
				 "head", ql_json_digest(state->bookmark.head));
	/* clang-format on */

	for (size_t i = 0; i < QL_COUNT(numbers); i++)
		json_object_set_new(
			file, numbers[i].key,
			json_integer(*(const int64_t *)((const char *)state + numbers[i].offset)));
	json_object_set_new(file, "lapses", ql_json_lapses(&state->lapses));
	ql_log_states_pack(&state->logs, file);
	return ql_state_folder_put_host(store, name, file, error);
}

void ql_host_state_clamp(struct ql_host_state *state, ql_time now)
{
	ql_time *const times[] = { &state->checked, &state->full_check, &state->heard,
				   &state->advanced, &state->proven };

	for (size_t i = 0; i < QL_COUNT(times); i++)
		*times[i] = QL_MIN(*times[i], now);
	for (size_t i = 0; i < state->ahead_count; i++)
		state->ahead[i].seen = QL_MIN(state->ahead[i].seen, now);
	ql_log_states_clamp(&state->logs, now);
}

void ql_host_state_free(struct ql_host_state *state)
{
	free(state->ahead);
	free(state->breaks);
	ql_lapse_list_free(&state->lapses);
	ql_log_states_free(&state->logs);
	ql_findings_free(&state->findings);
	*state = (struct ql_host_state){ 0 };
}

const char *ql_host_state_newest(const struct ql_host_state *state)
{
	return state->ahead_count ? state->ahead[state->ahead_count - 1].seal.text :
				    state->receipt.text;
}
