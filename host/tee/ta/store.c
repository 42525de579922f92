// SPDX-License-Identifier: MIT
/*
 * An enrolment in secure storage: the nodes of its tree of names, and a cursor for each log.
 *
 * All of it is one object, which OP-TEE writes whole or not at all. With an object for each log,
 * root could delete one file, and have that log start again at stream 0. As on an ordinary host,
 * nothing that is stored leads to a leaf that was used.
 */
#include <string.h>

#include "host/tee/ta/ta.h"

#define VERSION 1
#define ID_BITS 64
#define TOP 1 /* the path of depth 0 */
#define ACCESS \
	(TEE_DATA_FLAG_ACCESS_READ | TEE_DATA_FLAG_ACCESS_WRITE | TEE_DATA_FLAG_ACCESS_WRITE_META)

/* Only as much of it as is in use is stored. It is wiped after each request. */
static struct store {
	uint32_t version;
	uint32_t log_count;
	uint32_t node_count;
	struct ql_tee_enrol enrolment;
	struct log {
		char name[QL_LOG_NAME_MAX + 1];
		struct ql_cursor cursor;
	} logs[QL_TEE_LOGS_MAX];
	struct node {
		uint64_t path; /* a 1 bit, and then the first bits of the ids below it */
		struct ql_block secret;
	} nodes[1 + QL_TEE_LOGS_MAX * ID_BITS];
} store;

static size_t size_up_to(const void *end)
{
	return (size_t)((const char *)end - (const char *)&store);
}

static TEE_Result open_object(const uint8_t *host, TEE_ObjectHandle *object)
{
	return TEE_OpenPersistentObject(TEE_STORAGE_PRIVATE, host, QL_PUBLIC_KEY_BYTES, ACCESS,
					object);
}

TEE_Result store_enrol(const struct ql_tee_enrol *request, uint8_t host[QL_PUBLIC_KEY_BYTES])
{
	TEE_ObjectHandle object = TEE_HANDLE_NULL;
	struct ql_block root;
	TEE_Result result;

	if (!ql_name_is_valid(request->name, strnlen(request->name, sizeof(request->name))))
		return TEE_ERROR_BAD_PARAMETERS;
	store.version = VERSION;
	store.enrolment = *request;
	store.node_count = 1;
	store.nodes[0].path = TOP;
	result = crypto_agree(request->auditor, NULL, "host ", request->name, host, &root);
	if (!result)
		result = crypto_derive(&root, "logs", "", &store.nodes[0].secret);
	if (!result)
		result = TEE_CreatePersistentObject(TEE_STORAGE_PRIVATE, host, QL_PUBLIC_KEY_BYTES,
						    ACCESS, TEE_HANDLE_NULL, &store,
						    size_up_to(&store.nodes[1]), &object);
	TEE_CloseObject(object);
	ql_wipe(&root, sizeof(root));
	ql_wipe(&store, sizeof(store));
	return result;
}

TEE_Result store_find(const uint8_t host[QL_PUBLIC_KEY_BYTES], bool erases)
{
	TEE_ObjectHandle object;
	const TEE_Result result = open_object(host, &object);

	if (result)
		return erases && result == TEE_ERROR_ITEM_NOT_FOUND ? TEE_SUCCESS : result;
	if (erases)
		return TEE_CloseAndDeletePersistentObject1(object);
	TEE_CloseObject(object);
	return TEE_SUCCESS;
}

static uint64_t path_to(uint64_t id, int depth)
{
	return depth ? 1ULL << depth | id >> (ID_BITS - depth) : TOP;
}

static int depth_of(const struct node *node)
{
	return ID_BITS - 1 - __builtin_clzll(node->path | TOP);
}

/* Replaces the node above the id by the siblings of the path down to it. False if there is none. */
static bool spend_name(uint64_t id, struct ql_block *bottom)
{
	struct node *above = store.nodes;
	struct ql_block children[2];
	int depth;

	while (above < store.nodes + store.node_count &&
	       above->path != path_to(id, depth_of(above)))
		above++;
	if (above == store.nodes + store.node_count)
		return false;
	depth = depth_of(above);
	*bottom = above->secret;
	ql_wipe(above, sizeof(*above));
	for (; depth < ID_BITS; depth++) {
		const unsigned int bit = id >> (ID_BITS - 1 - depth) & 1;

		children[0] = *bottom;
		ql_backend_portable.update(&children[0], &children[1]);
		*bottom = children[bit];
		/* A path of 64 bits does not fit. */
		if (depth < ID_BITS - 1)
			store.nodes[store.node_count++] =
				(struct node){ path_to(id, depth + 1) ^ 1, children[!bit] };
	}
	ql_wipe(children, sizeof(children));
	return true;
}

static TEE_Result bear(struct log *log, const char *name)
{
	uint8_t digest[DIGEST_BYTES];
	struct ql_block node, root;
	TEE_Result result;
	uint64_t id;

	if (store.log_count == QL_TEE_LOGS_MAX)
		return TEE_ERROR_EXCESS_DATA;
	result = crypto_hash(name, strlen(name), digest);
	memcpy(&id, digest, sizeof(id));
	if (result || !spend_name(__builtin_bswap64(id), &node))
		return TEE_ERROR_ACCESS_DENIED;
	result = crypto_derive(&node, "log ", name, &root);
	ql_cursor_seek(&ql_backend_portable, &root, 0, &log->cursor);
	memcpy(log->name, name, strlen(name));
	store.log_count++;
	ql_wipe(&node, sizeof(node));
	ql_wipe(&root, sizeof(root));
	return result;
}

static TEE_Result take_leaf(TEE_ObjectHandle object, const char *name, uint64_t *stream,
			    struct ql_block *leaf)
{
	struct log *log = store.logs;
	const void *changed_end;
	size_t size;
	TEE_Result result = TEE_ReadObjectData(object, &store, sizeof(store), &size);

	if (result)
		return result;
	if (store.version != VERSION || store.log_count > QL_TEE_LOGS_MAX ||
	    store.node_count > 1 + store.log_count * ID_BITS)
		return TEE_ERROR_CORRUPT_OBJECT;
	while (log < store.logs + store.log_count && strcmp(log->name, name) != 0)
		log++;
	changed_end = log + 1;
	if (log == store.logs + store.log_count) {
		result = bear(log, name);
		changed_end = store.nodes + store.node_count;
	}
	if (result)
		return result;
	*stream = log->cursor.next;
	if (!ql_cursor_take(&ql_backend_portable, &log->cursor, leaf))
		return TEE_ERROR_OVERFLOW;
	result = TEE_SeekObjectData(object, 0, TEE_DATA_SEEK_SET);
	return result ? result : TEE_WriteObjectData(object, &store, size_up_to(changed_end));
}

TEE_Result store_next_stream(const struct ql_tee_open *request, struct ql_label *label,
			     struct ql_block *root)
{
	uint8_t digest[DIGEST_BYTES] = { 0 };
	struct ql_block leaf, key;
	TEE_ObjectHandle object;
	TEE_Result result = open_object(request->host, &object);

	if (result)
		return result;
	result = take_leaf(object, request->log, &label->stream, &leaf);
	TEE_CloseObject(object);
	TEE_GenerateRandom(root, sizeof(*root));
	if (!result)
		result = crypto_hash(request->host, sizeof(request->host), digest);
	if (!result)
		result = crypto_agree(store.enrolment.auditor, &leaf, "stream", "",
				      label->ephemeral, &key);
	if (!result)
		result = crypto_wrap(&key, root, label->wrapped_root);
	memcpy(label->name, store.enrolment.name, sizeof(label->name));
	memcpy(label->id, digest, sizeof(label->id));
	ql_wipe(&leaf, sizeof(leaf));
	ql_wipe(&key, sizeof(key));
	ql_wipe(&store, sizeof(store));
	return result;
}
