// SPDX-License-Identifier: MIT
#include "host/file/tree_keys.h"

#include <string.h>

#include "common/base/cpu.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/roots.h"

struct tree_keys {
	struct ql_log_keys keys; /* first, so that one pointer is both */
	const struct ql_backend *backend;
	struct ql_cursor cursor;
};

static bool take(struct ql_log_keys *keys, bool starts_segment, uint64_t *number,
		 struct ql_block *piece, struct ql_error *error)
{
	struct tree_keys *tree = (struct tree_keys *)keys;

	(void)starts_segment;
	*number = tree->cursor.next;
	return ql_cursor_take(tree->backend, &tree->cursor, piece) ||
	       ql_fail(error, "start the signer again", "the stream has no segment left");
}

static uint64_t left(struct ql_log_keys *keys)
{
	return QL_TREE_LEAVES - ((struct tree_keys *)keys)->cursor.next;
}

static void close_keys(struct ql_log_keys *keys)
{
	ql_log_secret_free(keys, sizeof(struct tree_keys));
}

static bool start(struct tree_keys *tree, struct ql_cursor_store *store,
		  const struct ql_public_key *auditor, struct ql_error *error)
{
	struct ql_label *label = &tree->keys.label;
	struct {
		struct ql_key_pair ephemeral;
		struct ql_block root, leaf;
	} secret;
	bool ok = ql_key_generate(&secret.ephemeral, error) &&
		  ql_random(&secret.root, sizeof(secret.root), error) &&
		  store->take(store, tree->backend, &label->stream, &secret.leaf, error) &&
		  (ql_stream_root_wrap(&secret.ephemeral, auditor, &secret.leaf, &secret.root,
				       label) ||
		   ql_fail(error, "check OpenSSL's configuration", "cannot wrap the log's root"));

	if (ok)
		ql_cursor_seek(tree->backend, &secret.root, 0, &tree->cursor);
	ql_wipe(&secret, sizeof(secret));
	return ok;
}

struct ql_log_keys *ql_tree_keys_open(struct ql_cursor_store *store,
				      const struct ql_stored_enrolment *enrolment,
				      struct ql_error *error)
{
	struct tree_keys *tree = ql_log_secret_new(sizeof(*tree), error);

	if (!tree)
		return NULL;
	tree->keys = (struct ql_log_keys){ .take = take, .left = left, .close = close_keys };
	tree->backend = ql_cpu_backend();
	memcpy(tree->keys.label.name, enrolment->host.name, sizeof(enrolment->host.name));
	memcpy(tree->keys.label.id, enrolment->host.id, sizeof(enrolment->host.id));
	if (!tree->backend)
		ql_error_set(error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
	else if (start(tree, store, &enrolment->auditor, error))
		return &tree->keys;
	close_keys(&tree->keys);
	return NULL;
}
