// SPDX-License-Identifier: MIT
#include "host/store/cursor_store.h"

#include <endian.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/core/secret.h"
#include "host/store/cursor_file.h"

/* The file always holds the public part and the lock, and says where the cursor is. */
struct state {
	struct ql_cursor_store store; /* first, so that one pointer is both */
	struct ql_cursor_store *file;
	bool lacks_spare;
	struct ql_store_move *move;
	bool has_reserved;
	struct ql_tpm_reference reserved; /* leads to no cursor, until enrol() wipes it */
};

static bool call(const struct state *state, struct ql_tpm_exchange *exchange,
		 struct ql_error *error)
{
	return ql_tpm_call(exchange, ql_cursor_file_lock(state->file), error);
}

static enum ql_store_content describe(struct ql_cursor_store *store,
				      struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	struct state *state = (struct state *)store;
	struct ql_tpm_exchange exchange = { .operation = QL_TPM_INSPECT };
	enum ql_store_content content = state->file->describe(state->file, enrolment, error);

	if (content != QL_STORE_ENROLLED ||
	    !ql_cursor_file_reference(state->file, &exchange.reference))
		return content;
	if (call(state, &exchange, error)) {
		enrolment->next_stream = exchange.stream;
		state->lacks_spare = !exchange.has_spare;
	} else {
		content = QL_STORE_UNREADABLE;
	}
	ql_wipe(&exchange, sizeof(exchange));
	return content;
}

static bool take(struct ql_cursor_store *store, const struct ql_backend *backend, uint64_t *stream,
		 struct ql_block *leaf, struct ql_error *error)
{
	const struct state *state = (struct state *)store;
	struct ql_tpm_exchange exchange = { .operation = QL_TPM_TAKE };
	bool ok;

	if (!ql_cursor_file_reference(state->file, &exchange.reference) ||
	    !exchange.reference.device[0])
		return state->file->take(state->file, backend, stream, leaf, error);
	ok = call(state, &exchange, error);
	if (ok) {
		*stream = exchange.stream;
		*leaf = exchange.leaf;
	}
	ql_wipe(&exchange, sizeof(exchange));
	return ok;
}

static bool erase(const struct state *state, const struct ql_tpm_reference *reference,
		  struct ql_error *error)
{
	struct ql_tpm_exchange exchange = { .operation = QL_TPM_ERASE,
					    .reference = *reference,
					    .owner = state->move->owner };
	const bool ok = call(state, &exchange, error);

	ql_wipe(&exchange, sizeof(exchange));
	if (!ok)
		ql_error_hint(
			error,
			"on that TPM, run `tpm2_nvundefine 0x%08x` and `tpm2_nvundefine 0x%08x`, unless `quicklog status` now names those",
			le32toh(reference->indices[0]), le32toh(reference->indices[1]));
	return ok;
}

/* A failure is only reported: a host whose TPM has died must be able to enrol again. */
static void erase_old_indices(const struct state *state)
{
	struct ql_store_move *move = state->move;
	struct ql_tpm_reference old;

	if (!ql_cursor_file_reference(state->file, &old))
		return;
	if (old.device[0]) {
		move->has_leftover = !erase(state, &old, &move->leftover);
	} else {
		move->has_leftover = true;
		ql_error_set(
			&move->leftover,
			"list them with `tpm2_nvreadpublic`, and remove those from 0x01a51c00 on that no `quicklog status` names",
			"the file that named them was damaged");
	}
	ql_wipe(&old, sizeof(old));
}

static bool fill_reserved(const struct state *state, const struct ql_cursor *cursor,
			  struct ql_error *error)
{
	struct ql_tpm_exchange exchange = { .operation = QL_TPM_FILL,
					    .reference = state->reserved,
					    .cursor = *cursor };
	const bool ok = call(state, &exchange, error);

	ql_wipe(&exchange, sizeof(exchange));
	return ok;
}

/* The old indices go before the file forgets them, so no crash leaves an old cursor behind. */
static bool enrol(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		  const struct ql_cursor *cursor, struct ql_error *error)
{
	struct state *state = (struct state *)store;

	if (!state->move)
		return ql_fail(error, NULL, "no place was chosen for the cursor");
	if (state->move->device && !fill_reserved(state, cursor, error))
		return false;
	erase_old_indices(state);
	if (!state->move->device)
		return state->file->enrol(state->file, enrolment, cursor, error);
	if (!ql_cursor_file_refer(state->file, enrolment, &state->reserved, error))
		return false;
	state->has_reserved = false;
	ql_wipe(&state->reserved, sizeof(state->reserved));
	return true;
}

static void close_state(struct ql_cursor_store *store)
{
	struct state *state = (struct state *)store;
	struct ql_error unused;

	if (state->has_reserved)
		(void)erase(state, &state->reserved, &unused);
	state->file->close(state->file);
	ql_wipe(state, sizeof(*state));
	free(state);
}

struct ql_cursor_store *ql_cursor_store_open(const char *folder, enum ql_store_access access,
					     struct ql_error *error)
{
	struct state *state = malloc(sizeof(*state));

	if (!state) {
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	*state = (struct state){ .store = { describe, enrol, take, close_state },
				 .file = ql_cursor_file_open(folder, access, error) };
	if (state->file)
		return &state->store;
	free(state);
	return NULL;
}

void ql_cursor_store_locate(struct ql_cursor_store *store, struct ql_store_place *place)
{
	const struct state *state = (struct state *)store;
	struct ql_tpm_reference reference;

	place->is_tpm = ql_cursor_file_reference(state->file, &reference);
	place->lacks_spare = state->lacks_spare;
	memcpy(place->device, reference.device, sizeof(place->device));
	for (size_t i = 0; i < QL_TPM_INDICES; i++)
		place->indices[i] = le32toh(reference.indices[i]);
	ql_wipe(&reference, sizeof(reference));
}

bool ql_cursor_store_peek(struct ql_cursor_store *store, struct ql_stored_enrolment *enrolment,
			  struct ql_cursor *cursor, struct ql_error *error)
{
	const struct state *state = (struct state *)store;
	struct ql_tpm_exchange exchange = { .operation = QL_TPM_PEEK };
	const bool ok = state->file->describe(state->file, enrolment, error) == QL_STORE_ENROLLED &&
			(ql_cursor_file_reference(state->file, &exchange.reference) ||
			 ql_fail(error, "try again", "the cursor has left the TPM")) &&
			call(state, &exchange, error);

	*cursor = exchange.cursor;
	ql_wipe(&exchange, sizeof(exchange));
	return ok;
}

bool ql_cursor_store_plan(struct ql_cursor_store *store, struct ql_store_move *move,
			  struct ql_error *error)
{
	struct state *state = (struct state *)store;
	struct ql_tpm_exchange exchange = { .operation = QL_TPM_DEFINE };

	state->move = move;
	if (!move->device)
		return true;
	if (move->device[0] != '/' || strlen(move->device) >= QL_TPM_DEVICE_SIZE)
		return ql_fail(
			error,
			"give an absolute path of less than 168 bytes, such as " QL_TPM_DEVICE,
			"'%s' cannot name a TPM", move->device);
	memcpy(exchange.reference.device, move->device, strlen(move->device));
	exchange.owner = move->owner;
	state->has_reserved = call(state, &exchange, error);
	state->reserved = exchange.reference;
	ql_wipe(&exchange, sizeof(exchange));
	return state->has_reserved;
}

/* A folder that is still to be made has no inode, so its parent and its name stand for it. */
static bool is_same_place(char *one, char *other)
{
	struct stat a, b;
	const bool has_one = stat(one, &a) == 0, has_other = stat(other, &b) == 0;

	if (has_one || has_other)
		return has_one && has_other && ql_is_same_file(&a, &b);
	return strcmp(basename(one), basename(other)) == 0 && stat(dirname(one), &a) == 0 &&
	       stat(dirname(other), &b) == 0 && ql_is_same_file(&a, &b);
}

bool ql_state_folder_is_default(const char *folder)
{
	char given[PATH_MAX], standard[PATH_MAX];

	return !folder || (snprintf(given, sizeof(given), "%s", folder) < (int)sizeof(given) &&
			   is_same_place(given, ql_system_path(standard, QL_STATE_FOLDER)));
}

bool ql_enrolment_is_ours(const struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	struct ql_machine machine;
	const char *difference;

	ql_machine_identify(&machine);
	difference = ql_machine_difference(&machine, &enrolment->machine);
	return !difference ||
	       ql_fail(error,
		       "two machines with one cursor look like tampering. Run `quicklog enroll --force AUDITOR.pub`, and add the new line to the hosts file",
		       "the cursor was enrolled on another machine, as %s: %s differs",
		       enrolment->host.name, difference);
}
