// SPDX-License-Identifier: MIT
#include "host/public/refill.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/core/secret.h"

#define SUFFIX ".refill"
#define FILE_MAX (QL_ENTRY_MAX + QL_BLOCK_BYTES)

bool ql_refill_write(const char *path, const struct ql_supply *supply, const struct ql_block *root,
		     struct ql_error *error)
{
	char text[FILE_MAX], *end = mempcpy(ql_put_supply(text, supply), root, sizeof(*root));
	bool ok = ql_file_create(path, text, (size_t)(end - text), 0600, error);

	ql_wipe(text, sizeof(text));
	return ok;
}

static enum ql_refill_outcome absorb(struct ql_scanner *text, struct ql_signer_state *state,
				     struct ql_error *error)
{
	struct ql_identity *identity = &state->identity;
	struct ql_supply supply = { 0 };
	struct ql_hash hash;

	if (!ql_scan_supply(text, identity->log, state->spare_end, &identity->key, &supply, error))
		return memcmp(&supply.next, &identity->key, sizeof(supply.next)) ? QL_REFILL_BAD :
										   QL_REFILL_KNOWN;
	ql_hash_plain(text->at, (size_t)(text->end - text->at), &hash);
	if (text->end - text->at != QL_BLOCK_BYTES ||
	    !ql_equal(&hash, &supply.root, sizeof(hash))) {
		ql_error_set(error, "copy the file again, byte for byte", "its secret is damaged");
		return QL_REFILL_BAD;
	}
	if (state->spare_end != state->end)
		return QL_REFILL_NONE;
	memcpy(&state->spare, text->at, sizeof(state->spare));
	state->spare_end = supply.end;
	identity->key = supply.next;
	return QL_REFILL_TAKEN;
}

enum ql_refill_outcome ql_refill_read(const char *signer, struct ql_signer_state *state,
				      struct ql_error *error)
{
	enum ql_refill_outcome outcome = QL_REFILL_BAD;
	char path[PATH_MAX], text[FILE_MAX];
	size_t size;

	if (!ql_beside_signer(path, signer, SUFFIX))
		return QL_REFILL_NONE;
	if (ql_file_read(path, text, sizeof(text), &size) && !access(path, W_OK))
		outcome = absorb(&(struct ql_scanner){ text, text + size }, state, error);
	else if (errno == ENOENT)
		outcome = QL_REFILL_NONE;
	else
		ql_error_set(error, "let the signer read and write it", "%m");
	if (outcome == QL_REFILL_BAD)
		ql_error_prefix(error, "ignoring %s", path);
	ql_wipe(text, sizeof(text));
	return outcome;
}

/* Only the secret is overwritten: after a crash, the rest still shows which refill this was. */
bool ql_refill_destroy(const char *signer, struct ql_error *error)
{
	static const struct ql_block zeros;
	char path[PATH_MAX];
	int fd = ql_beside_signer(path, signer, SUFFIX) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
	bool ok = fd >= 0 && lseek(fd, -QL_BLOCK_BYTES, SEEK_END) >= 0 &&
		  ql_write_all(fd, &zeros, sizeof(zeros)) && !fdatasync(fd) && !unlink(path);

	if (!ok)
		ql_error_set(error, "erase it yourself: the signer has taken its keys",
			     "cannot erase %s: %m", path);
	if (fd >= 0)
		close(fd);
	return ok;
}
