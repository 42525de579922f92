// SPDX-License-Identifier: MIT
#include "host/file/vault.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <openssl/evp.h>

#include "common/base/file.h"
#include "common/base/secrets.h"
#include "common/base/system_path.h"
#include "common/core/secret.h"
#include "common/format/file/chain.h"
#include "common/format/file/seal.h"
#include "host/store/cursor_file.h"

#define FOLDER "vault"
#define KEYS_FILE FOLDER "/keys"
#define MAGIC "quicklog-vault\n"
#define VERSION 1
#define TAG_BYTES 16
#define BYTES_MAX (64U << 20)
#define HINT_ENROL \
	"run `quicklog enroll --force AUDITOR.pub`, and add the new line to the hosts file. Never restore the state folder from a backup"

/* The file is this, the ciphertext and its tag. Little-endian. */
struct header {
	char magic[16];
	uint64_t version;
	uint64_t leaf;
	uint64_t
		cursors; /* of logs. They come first in the plain text, and then the names' slots */
	uint8_t nonce[12];
	uint8_t zeros[4];
};

struct log_cursor {
	uint64_t id;
	uint64_t next;
	struct ql_block levels[QL_TREE_LEVELS];
};

struct vault {
	struct ql_cursor_store store; /* first, so that one pointer is both */
	struct ql_cursor_store *key_store; /* its lock is the vault's */
	struct ql_stored_enrolment enrolment;
	struct ql_cursor key; /* its next leaf is that of the file */
	char path[PATH_MAX];
	char name[QL_LOG_NAME_MAX + 1];
	uint8_t *plain; /* with room for a birth */
	size_t capacity;
	size_t cursors;
	struct ql_name_slots names;
};

static bool path_in(char out[PATH_MAX], const char *state, const char *name, struct ql_error *error)
{
	char standard[PATH_MAX];

	return ql_path_join(out, state ? state : ql_system_path(standard, QL_STATE_FOLDER), name) ||
	       ql_fail(error, "choose a shorter one", "the state folder's path is too long");
}

void ql_vault_locate(const char *state, struct ql_store_place *place)
{
	struct ql_error unused;
	char folder[PATH_MAX];
	struct ql_cursor_store *store =
		path_in(folder, state, FOLDER, &unused) ?
			ql_cursor_store_open(folder, QL_STORE_INSPECT, &unused) :
			NULL;

	/* One that cannot be opened is there, and whoever opens it next says why. */
	*place = (struct ql_store_place){ .is_tpm = !store };
	if (!store)
		return;
	ql_cursor_store_locate(store, place);
	store->close(store);
}

/* AES-128-GCM under the leaf that the header names, which is the key's next or the one after. */
static bool transform(const struct vault *vault, bool encrypts, const struct header *header,
		      const uint8_t *in, size_t size, uint8_t *out, uint8_t tag[TAG_BYTES])
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	struct ql_cursor cursor = vault->key;
	struct ql_block leaf = { 0 };
	bool ok = context;
	int done;

	while (ok && cursor.next <= le64toh(header->leaf))
		ok = ql_cursor_take(&ql_backend_portable, &cursor, &leaf);
	ok = ok &&
	     EVP_CipherInit_ex(context, EVP_aes_128_gcm(), NULL, leaf.bytes, header->nonce,
			       encrypts) &&
	     EVP_CipherUpdate(context, NULL, &done, (const uint8_t *)header, sizeof(*header)) &&
	     EVP_CipherUpdate(context, out, &done, in, (int)size) &&
	     (encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag)) &&
	     EVP_CipherFinal_ex(context, out + size, &done) &&
	     (!encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, tag));
	EVP_CIPHER_CTX_free(context);
	ql_wipe(&cursor, sizeof(cursor));
	ql_wipe(&leaf, sizeof(leaf));
	return ok;
}

static bool make_room(struct vault *vault, size_t cursors, size_t size, struct ql_error *error)
{
	const size_t names_at = cursors * sizeof(struct log_cursor);

	vault->capacity = size + sizeof(struct log_cursor) + QL_NAMES_GROWTH_MAX;
	vault->plain = ql_log_secret_new(vault->capacity, error);
	if (!vault->plain)
		return false;
	vault->cursors = cursors;
	vault->names = (struct ql_name_slots){ -1, vault->plain + names_at, size - names_at,
					       size - names_at + QL_NAMES_GROWTH_MAX };
	return true;
}

/* The old file is replaced, and not overwritten: it is harmless once its key is gone. */
static bool save(const struct vault *vault, uint64_t leaf, struct ql_error *error)
{
	const size_t size = vault->cursors * sizeof(struct log_cursor) + vault->names.size;
	struct header header = { MAGIC, htole64(VERSION), htole64(leaf),
				 .cursors = htole64(vault->cursors) };
	uint8_t *file = malloc(sizeof(header) + size + TAG_BYTES);
	bool ok = ql_random(header.nonce, sizeof(header.nonce), error) &&
		  ((file && transform(vault, true, &header, vault->plain, size,
				      file + sizeof(header), file + sizeof(header) + size)) ||
		   ql_fail(error, "allow more memory, and check OpenSSL's configuration",
			   "cannot encrypt %s", vault->path));

	if (ok)
		memcpy(file, &header, sizeof(header));
	ok = ok &&
	     ql_file_replace(vault->path, file, sizeof(header) + size + TAG_BYTES, 0600, error);
	free(file);
	return ok;
}

static bool erase_last_key(struct vault *vault, struct ql_error *error)
{
	struct ql_block leaf;
	uint64_t number;
	bool ok = vault->key_store->take(vault->key_store, &ql_backend_portable, &number, &leaf,
					 error) &&
		  ql_cursor_take(&ql_backend_portable, &vault->key, &leaf);

	ql_wipe(&leaf, sizeof(leaf));
	return ok;
}

/* In this order, a crash between the two leaves a file whose key the TPM can still derive. */
static bool commit(struct vault *vault, struct ql_error *error)
{
	return save(vault, vault->key.next + 1, error) && erase_last_key(vault, error);
}

static bool fail_as_damaged(const struct vault *vault, struct ql_error *error)
{
	return ql_fail(error, HINT_ENROL, "the keys of file logs in %s are damaged", vault->path);
}

static bool decrypt(struct vault *vault, uint8_t *file, size_t file_size, struct ql_error *error)
{
	struct header header;
	uint64_t leaf;
	size_t size;

	if (file_size < sizeof(header) + TAG_BYTES || memcmp(file, MAGIC, sizeof(MAGIC)) != 0)
		return fail_as_damaged(vault, error);
	memcpy(&header, file, sizeof(header));
	size = file_size - sizeof(header) - TAG_BYTES;
	leaf = le64toh(header.leaf);
	if (le64toh(header.version) != VERSION)
		return ql_fail(error, "install the release of quicklog that wrote it",
			       "%s is of a newer format", vault->path);
	if (leaf < vault->key.next)
		return ql_fail(error, HINT_ENROL, "%s is an old copy: the TPM has erased its key",
			       vault->path);
	if (leaf > vault->key.next + 1 ||
	    le64toh(header.cursors) > size / sizeof(struct log_cursor))
		return fail_as_damaged(vault, error);
	return make_room(vault, le64toh(header.cursors), size, error) &&
	       (transform(vault, false, &header, file + sizeof(header), size, vault->plain,
			  file + sizeof(header) + size) ||
		fail_as_damaged(vault, error)) &&
	       (leaf == vault->key.next || erase_last_key(vault, error));
}

static bool load(struct vault *vault, struct ql_error *error)
{
	struct stat status;
	uint8_t *file = NULL;
	size_t size = 0;
	bool ok;

	if (!stat(vault->path, &status)) {
		size = status.st_size < BYTES_MAX ? (size_t)status.st_size : BYTES_MAX;
		file = malloc(size + 1);
	}
	ok = file && ql_file_read(vault->path, file, size, &size);
	ok = ok ? decrypt(vault, file, size, error) :
		  ql_fail(error, errno == ENOENT ? HINT_ENROL : "check its owner and the disk",
			  "cannot read %s: %m", vault->path);
	free(file);
	return ok;
}

static struct log_cursor *find_cursor(const struct vault *vault)
{
	const uint64_t id = htole64(ql_log_id(vault->name));
	struct log_cursor *cursors = (struct log_cursor *)vault->plain;

	for (size_t i = 0; i < vault->cursors; i++)
		if (cursors[i].id == id)
			return &cursors[i];
	return NULL;
}

static void put_cursor(struct log_cursor *stored, const struct ql_cursor *cursor)
{
	stored->next = htole64(cursor->next);
	memcpy(stored->levels, cursor->levels, sizeof(stored->levels));
}

static bool add_log(struct vault *vault, const struct ql_cursor *cursor, struct ql_error *error)
{
	struct log_cursor *stored = (struct log_cursor *)vault->plain + vault->cursors;

	if (find_cursor(vault) || !ql_names_spend(&vault->names, vault->name))
		return fail_as_damaged(vault, error);
	vault->names.memory = memmove(stored + 1, stored, vault->names.size);
	vault->cursors++;
	stored->id = htole64(ql_log_id(vault->name));
	put_cursor(stored, cursor);
	return true;
}

static enum ql_store_content describe(struct ql_cursor_store *store,
				      struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	const struct vault *vault = (struct vault *)store;
	const struct log_cursor *stored = find_cursor(vault);

	*enrolment = vault->enrolment;
	enrolment->next_stream = stored ? le64toh(stored->next) : 0;
	if (!stored)
		ql_error_set(error, HINT_ENROL, "%s has no log %s", vault->path, vault->name);
	return stored ? QL_STORE_ENROLLED : QL_STORE_EMPTY;
}

static bool enrol(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		  const struct ql_cursor *cursor, struct ql_error *error)
{
	(void)enrolment;
	return add_log((struct vault *)store, cursor, error) &&
	       commit((struct vault *)store, error);
}

static bool take(struct ql_cursor_store *store, const struct ql_backend *backend, uint64_t *stream,
		 struct ql_block *leaf, struct ql_error *error)
{
	struct vault *vault = (struct vault *)store;
	struct log_cursor *stored = find_cursor(vault);
	struct ql_cursor cursor;
	bool ok;

	if (!stored)
		return fail_as_damaged(vault, error);
	*stream = cursor.next = le64toh(stored->next);
	memcpy(cursor.levels, stored->levels, sizeof(cursor.levels));
	ok = ql_cursor_take(backend, &cursor, leaf) ||
	     ql_fail(error, HINT_ENROL, "the log %s has no stream left", vault->name);
	put_cursor(stored, &cursor);
	ql_wipe(&cursor, sizeof(cursor));
	ok = ok && commit(vault, error);
	if (!ok)
		ql_wipe(leaf, sizeof(*leaf));
	return ok;
}

static void close_vault(struct ql_cursor_store *store)
{
	struct vault *vault = (struct vault *)store;

	if (vault->key_store)
		vault->key_store->close(vault->key_store);
	ql_log_secret_free(vault->plain, vault->capacity);
	ql_log_secret_free(vault, sizeof(*vault));
}

static struct vault *new_vault(const char *state, const char *name, struct ql_error *error)
{
	struct vault *vault = ql_log_secret_new(sizeof(*vault), error);

	if (!vault)
		return NULL;
	vault->store = (struct ql_cursor_store){ describe, enrol, take, close_vault };
	snprintf(vault->name, sizeof(vault->name), "%s", name);
	if (path_in(vault->path, state, KEYS_FILE, error))
		return vault;
	close_vault(&vault->store);
	return NULL;
}

struct ql_cursor_store *ql_vault_open(const char *state, const char *name, struct ql_error *error)
{
	struct vault *vault = new_vault(state, name, error);
	char folder[PATH_MAX];

	if (!vault)
		return NULL;
	if (path_in(folder, state, FOLDER, error) &&
	    (vault->key_store = ql_cursor_store_open(folder, QL_STORE_ADVANCE, error)) &&
	    ql_cursor_store_peek(vault->key_store, &vault->enrolment, &vault->key, error) &&
	    load(vault, error))
		return &vault->store;
	close_vault(&vault->store);
	return NULL;
}

enum ql_name_state ql_vault_derive(struct ql_cursor_store *store, struct ql_block *root)
{
	struct vault *vault = (struct vault *)store;

	return ql_names_derive(&vault->names, vault->name, root);
}

bool ql_vault_plan(struct ql_vault_plan *plan, const char *state, struct ql_error *error)
{
	char folder[PATH_MAX];

	if (!path_in(folder, state, FOLDER, error))
		return false;
	if (!plan->move.device && access(folder, F_OK))
		return true;
	plan->key = ql_cursor_store_open(folder, QL_STORE_CREATE, error);
	return plan->key && ql_cursor_store_plan(plan->key, &plan->move, error);
}

static bool fill(struct vault *vault, const struct ql_block *host_root, struct ql_error *error)
{
	struct ql_cursor cursor;
	struct ql_block root;
	bool ok = make_room(vault, 0, 0, error) &&
		  ((ql_names_plant(&vault->names, host_root) &&
		    ql_log_root(host_root, vault->name, &root)) ||
		   ql_fail(error, "check OpenSSL's configuration", "cannot derive the logs' keys"));

	ok = ok && ql_cursor_seek(&ql_backend_portable, &root, 0, &cursor) &&
	     add_log(vault, &cursor, error) && save(vault, 0, error);
	ql_wipe(&cursor, sizeof(cursor));
	ql_wipe(&root, sizeof(root));
	return ok;
}

/* What is left holds no key any more, and is used only if it names a TPM. */
static void remove_folder(const char *state)
{
	static const char *const names[] = { KEYS_FILE, FOLDER "/" QL_CURSOR_FILE_NAME, FOLDER };
	struct ql_error unused;
	char path[PATH_MAX];

	for (size_t i = 0; i < QL_COUNT(names); i++)
		if (path_in(path, state, names[i], &unused))
			(void)remove(path);
}

bool ql_vault_plant(struct ql_vault_plan *plan, const char *state,
		    const struct ql_stored_enrolment *enrolment, const struct ql_block *host_root,
		    struct ql_error *error)
{
	struct vault *vault = plan->key ? new_vault(state, QL_PARENT_LOG, error) : NULL;
	struct ql_block root;
	bool ok;

	if (!vault)
		return !plan->key;
	ok = ql_random(&root, sizeof(root), error) &&
	     ql_cursor_seek(&ql_backend_portable, &root, 0, &vault->key) &&
	     plan->key->enrol(plan->key, enrolment, &vault->key, error) &&
	     (!plan->move.device || fill(vault, host_root, error));
	if (ok && !plan->move.device)
		remove_folder(state);
	ql_wipe(&root, sizeof(root));
	close_vault(&vault->store);
	return ok;
}

void ql_vault_plan_end(struct ql_vault_plan *plan)
{
	if (plan->key)
		plan->key->close(plan->key);
	plan->key = NULL;
}
