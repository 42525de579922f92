// SPDX-License-Identifier: MIT
#include "verifier/fleet/audit/shard.h"

#include "verifier/fleet/audit/store.h"

void ql_marks_add(struct ql_marks *marks, struct ql_witness_mark mark)
{
	mark.sibling = ql_index_get(&marks->by_head, mark.head);
	marks->items = ql_grow_or_exit(marks->items, marks->count, sizeof(mark));
	marks->items[marks->count] = mark;
	ql_index_set(&marks->by_head, mark.head, marks->count++);
}

void ql_marks_free(struct ql_marks *marks)
{
	free(marks->items);
	ql_index_free(&marks->by_head);
	*marks = (struct ql_marks){ 0 };
}

static void unpack_marks(struct ql_marks *marks, json_t *object)
{
	json_t *array, *mark;
	const char *head;
	size_t index;

	json_object_foreach(object, head, array)
		json_array_foreach(array, index, mark)
			ql_marks_add(marks, (struct ql_witness_mark){
						    .head = strtoull(head, NULL, 16),
						    .size = ql_number_in(mark, "size"),
						    .tail = ql_digest_in(mark, "tail"),
						    .offset = ql_number_in(mark, "offset"),
						    .before = ql_digest_in(mark, "before"),
					    });
}

bool ql_shard_state_load(struct ql_shard_state *state, const char *folder, const char *name)
{
	struct ql_error ignored;
	json_t *file, *value;
	const char *key;

	*state = (struct ql_shard_state){ 0 };
	if (!ql_state_folder_load(folder, "shards", name, &file, &ignored) || !file)
		return false;
	unpack_marks(&state->marks, json_object_get(file, "witnesses"));
	json_object_foreach(json_object_get(file, "strangers"), key, value)
		ql_findings_put(&state->strangers, ql_finding_from(value));
	json_object_foreach(json_object_get(file, "nodes"), key, value)
		ql_names_add(&state->nodes, key);
	json_decref(file);
	return true;
}

static json_t *pack_marks(const struct ql_marks *marks)
{
	json_t *object = json_object();
	char head[QL_DIGEST_TEXT_SIZE];

	for (size_t i = 0; i < marks->count; i++) {
		const struct ql_witness_mark *mark = &marks->items[i];

		ql_digest_text(head, mark->head);
		if (mark->sibling == QL_NONE)
			json_object_set_new(object, head, json_array());
		json_array_append_new(json_object_get(object, head),
				      json_pack("{sI so sI so}", "size", (json_int_t)mark->size,
						"tail", ql_json_digest(mark->tail), "offset",
						(json_int_t)mark->offset, "before",
						ql_json_digest(mark->before)));
	}
	return object;
}

bool ql_shard_state_save(const struct ql_shard_state *state, const char *folder, const char *name,
			 struct ql_error *error)
{
	json_t *strangers = json_object(), *nodes = json_object();

	ql_each_finding(finding, &state->strangers)
		json_object_set_new(strangers, finding->host ? finding->host : "",
				    ql_json_finding(finding));
	for (size_t i = 0; i < state->nodes.count; i++)
		json_object_set_new(nodes, state->nodes.items[i], json_true());
	return ql_state_folder_save(folder, "shards", name,
				    json_pack("{si so so so}", "version", QL_FLEET_VERSION,
					      "witnesses", pack_marks(&state->marks), "strangers",
					      strangers, "nodes", nodes),
				    error);
}

void ql_shard_state_free(struct ql_shard_state *state)
{
	ql_marks_free(&state->marks);
	ql_findings_free(&state->strangers);
	ql_names_free(&state->nodes);
}
