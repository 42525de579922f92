// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/state.h"

#include <string.h>

#include "verifier/fleet/audit/store.h"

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

static bool unpack(struct ql_host_state *state, json_t *file, const char *name)
{
	const char *host, *receipt, *nonce, *head;
	int is_active, is_absent, needs_whole;
	json_t *ahead, *streams, *findings;

	if (json_unpack(file, "{ss ss ss ss sb sb sb so so so}", "host", &host, "receipt", &receipt,
			"nonce", &nonce, "head", &head, "active", &is_active, "absent", &is_absent,
			"needs_whole", &needs_whole, "ahead", &ahead, "streams", &streams,
			"findings", &findings) ||
	    strcmp(host, name) != 0 || strlen(receipt) > QL_SEAL_MAX ||
	    json_array_extend(state->ahead, ahead) || json_object_update(state->streams, streams) ||
	    json_object_update(state->findings, findings))
		return false;
	snprintf(state->receipt.text, sizeof(state->receipt.text), "%s", receipt);
	snprintf(state->nonce, sizeof(state->nonce), "%s", nonce);
	state->is_active = is_active;
	state->is_absent = is_absent;
	state->needs_whole = needs_whole;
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

	*state = (struct ql_host_state){ .ahead = json_array(),
					 .streams = json_object(),
					 .findings = json_object() };
	if (file && !unpack(state, file, name))
		ok = ql_fail(error, "restore it from a backup",
			     "%s/hosts/%s.json is damaged, or is another host's", folder, name);
	json_decref(file);
	return ok;
}

json_t *ql_host_state_pack(const struct ql_host_state *state, const char *name)
{
	char head[QL_DIGEST_TEXT_SIZE];
	json_t *file = json_pack(
		"{si ss ss ss sb sb sb sO sO sO ss}", "version", QL_FLEET_VERSION, "host", name,
		"receipt", state->receipt.text, "nonce", state->nonce, "active", state->is_active,
		"absent", state->is_absent, "needs_whole", state->needs_whole, "ahead",
		state->ahead, "streams", state->streams, "findings", state->findings, "head",
		ql_digest_text(head, state->bookmark.head));

	for (size_t i = 0; i < QL_COUNT(numbers); i++)
		json_object_set_new(
			file, numbers[i].key,
			json_integer(*(const int64_t *)((const char *)state + numbers[i].offset)));
	return file;
}

void ql_host_state_clamp(struct ql_host_state *state, ql_time now)
{
	ql_time *const times[] = { &state->checked, &state->full_check, &state->heard,
				   &state->advanced, &state->proven };
	json_t *ahead;
	size_t index;

	for (size_t i = 0; i < QL_COUNT(times); i++)
		if (*times[i] > now)
			*times[i] = now;
	json_array_foreach(state->ahead, index, ahead)
		if (ql_number_in(ahead, "seen") > now)
			json_object_set_new(ahead, "seen", json_integer((json_int_t)now));
}

void ql_host_state_free(struct ql_host_state *state)
{
	json_decref(state->ahead);
	json_decref(state->streams);
	json_decref(state->findings);
	*state = (struct ql_host_state){ 0 };
}

const char *ql_host_state_newest(const struct ql_host_state *state)
{
	size_t count = json_array_size(state->ahead);

	return count ? ql_text_in(json_array_get(state->ahead, count - 1), "seal") :
		       state->receipt.text;
}
