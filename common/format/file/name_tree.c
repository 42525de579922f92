// SPDX-License-Identifier: MIT
#include "common/format/file/name_tree.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "common/base/file.h"
#include "common/core/secret.h"
#include "common/format/file/seal.h"

#define MAGIC "ql-name1"
#define ID_BITS 64
#define TOP 1 /* the path of depth 0 */
#define SLOTS_AT_ONCE 128

struct slot {
	char magic[sizeof(MAGIC) - 1];
	uint64_t path; /* a 1 bit, and then the first bits of the ids below it. Little-endian */
	struct ql_block node;
};

_Static_assert(sizeof(struct slot) == 32, "a slot never spans two sectors");
_Static_assert(QL_NAMES_GROWTH_MAX == ID_BITS * sizeof(struct slot), "a slot for each level");

uint64_t ql_log_id(const char *name)
{
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	uint64_t id;

	SHA256((const uint8_t *)name, strlen(name), digest);
	memcpy(&id, digest, sizeof(id));
	return be64toh(id);
}

static bool derive(const struct ql_block *key, const char *purpose, const char *name,
		   struct ql_block *out)
{
	char text[2 * QL_LOG_NAME_MAX];
	uint8_t mac[SHA256_DIGEST_LENGTH] = { 0 };
	int length = snprintf(text, sizeof(text), "quicklog v1 %s%s", purpose, name);
	bool ok = length < (int)sizeof(text) &&
		  HMAC(EVP_sha256(), key, sizeof(*key), (uint8_t *)text, (size_t)length, mac, NULL);

	memcpy(out, mac, sizeof(*out));
	ql_wipe(mac, sizeof(mac));
	return ok;
}

static uint64_t path_to(uint64_t id, int depth)
{
	return depth ? 1ULL << depth | id >> (ID_BITS - depth) : TOP;
}

/* Moves node from depth to its child on the way to id. */
static void descend(struct ql_block *node, uint64_t id, int depth, struct ql_block *sibling)
{
	struct ql_block children[2] = { *node };
	unsigned int bit = id >> (ID_BITS - 1 - depth) & 1;

	ql_backend_portable.update(&children[0], &children[1]);
	*node = children[bit];
	*sibling = children[!bit];
	ql_wipe(children, sizeof(children));
}

/* Erases node. */
static bool root_below(struct ql_block *node, int depth, const char *name, struct ql_block *root)
{
	uint64_t id = ql_log_id(name);
	struct ql_block sibling;
	bool ok;

	for (; depth < ID_BITS; depth++)
		descend(node, id, depth, &sibling);
	ok = derive(node, "log ", name, root);
	ql_wipe(node, sizeof(*node));
	ql_wipe(&sibling, sizeof(sibling));
	return ok;
}

bool ql_log_root(const struct ql_block *host_root, const char *name, struct ql_block *root)
{
	struct ql_block node;

	return derive(host_root, "logs", "", &node) && root_below(&node, 0, name, root);
}

static ssize_t read_at(const struct ql_name_slots *store, struct slot *slots, size_t count,
		       off_t index)
{
	const size_t at = (size_t)index * sizeof(*slots);
	size_t size = count * sizeof(*slots);

	if (store->fd >= 0)
		return pread(store->fd, slots, size, (off_t)at);
	size = size < store->size - at ? size : store->size - at;
	memcpy(slots, store->memory + at, size);
	return (ssize_t)size;
}

static bool write_at(struct ql_name_slots *store, const struct slot *slots, size_t count,
		     off_t index)
{
	const size_t at = (size_t)index * sizeof(*slots), size = count * sizeof(*slots);

	if (store->fd >= 0)
		return lseek(store->fd, (off_t)at, SEEK_SET) >= 0 &&
		       ql_write_all(store->fd, slots, size);
	if (at + size > store->capacity)
		return false;
	memcpy(store->memory + at, slots, size);
	store->size = at + size > store->size ? at + size : store->size;
	return true;
}

static bool sync_slots(const struct ql_name_slots *store)
{
	return store->fd < 0 || fsync(store->fd) == 0;
}

bool ql_names_plant(struct ql_name_slots *store, const struct ql_block *host_root)
{
	struct slot top = { MAGIC, htole64(TOP), { { 0 } } };
	bool ok = derive(host_root, "logs", "", &top.node) && write_at(store, &top, 1, 0) &&
		  (store->fd < 0 || ftruncate(store->fd, sizeof(top)) == 0) && sync_slots(store);

	ql_wipe(&top, sizeof(top));
	return ok;
}

/* What a pass over the slots found above one id. A crash in a birth can leave several. */
struct search {
	uint64_t id;
	bool erases;
	int depth; /* of the highest; ID_BITS if there is none */
	struct ql_block node;
	off_t slots;
};

static bool look_at(struct ql_name_slots *store, struct search *search, const struct slot *slot)
{
	static const struct slot empty;
	uint64_t path = le64toh(slot->path);
	int depth = ID_BITS - 1 - __builtin_clzll(path | TOP);

	if (!path)
		return true;
	if (memcmp(slot->magic, MAGIC, sizeof(slot->magic)) != 0) {
		errno = EBADMSG;
		return false;
	}
	if (path != path_to(search->id, depth))
		return true;
	if (depth < search->depth) {
		search->depth = depth;
		search->node = slot->node;
	}
	return !search->erases || write_at(store, &empty, 1, search->slots);
}

static bool search_slots(struct ql_name_slots *store, struct search *search)
{
	struct slot slots[SLOTS_AT_ONCE];
	ssize_t size;
	bool ok;

	search->depth = ID_BITS;
	search->slots = 0;
	do {
		size = read_at(store, slots, SLOTS_AT_ONCE, search->slots);
		ok = size >= 0;
		for (size_t i = 0; ok && i < (size_t)size / sizeof(*slots); i++, search->slots++)
			ok = look_at(store, search, &slots[i]);
	} while (ok && size == sizeof(slots));
	ql_wipe(slots, sizeof(slots));
	return ok;
}

enum ql_name_state ql_names_derive(struct ql_name_slots *store, const char *name,
				   struct ql_block *root)
{
	struct search search = { .id = ql_log_id(name) };
	enum ql_name_state state = QL_NAME_UNREADABLE;

	if (search_slots(store, &search)) {
		if (search.depth == ID_BITS)
			state = QL_NAME_SPENT;
		else if (root_below(&search.node, search.depth, name, root))
			state = QL_NAME_UNBORN;
	}
	ql_wipe(&search, sizeof(search));
	return state;
}

static bool keep_siblings(struct ql_name_slots *store, struct search *search)
{
	struct slot siblings[ID_BITS];
	size_t count = 0;
	bool ok;

	for (int depth = search->depth; depth < ID_BITS - 1; depth++, count++) {
		memcpy(siblings[count].magic, MAGIC, sizeof(siblings[count].magic));
		siblings[count].path = htole64(path_to(search->id, depth + 1) ^ 1);
		descend(&search->node, search->id, depth, &siblings[count].node);
	}
	ok = write_at(store, siblings, count, search->slots) && sync_slots(store);
	ql_wipe(siblings, sizeof(siblings));
	return ok;
}

bool ql_names_spend(struct ql_name_slots *store, const char *name)
{
	struct search search = { .id = ql_log_id(name) };
	bool ok = search_slots(store, &search);

	if (ok && search.depth < ID_BITS) {
		search.erases = true;
		ok = keep_siblings(store, &search) && search_slots(store, &search);
	}
	ql_wipe(&search, sizeof(search));
	/* Also if nothing was found: an earlier call may have died before its sync. */
	return ok && sync_slots(store);
}
