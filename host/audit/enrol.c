// SPDX-License-Identifier: MIT
#include "host/audit/enrol.h"

#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/roots.h"
#include "host/file/tree.h"
#include "host/store/tee_link.h"

bool ql_auditor_key_check(const struct ql_public_key *auditor, struct ql_error *error)
{
	uint8_t shared[QL_SHARED_SECRET_BYTES];
	struct ql_key_pair trial; /* used for nothing else, so no secret */

	return ql_key_generate(&trial, error) &&
	       (ql_key_agree(&trial, auditor, shared) ||
		ql_fail(error, "use a key that `quicklog keygen NAME` made",
			"the auditor's public key is a weak one, which anyone could use"));
}

static bool plant_log_tree(const char *folder, struct ql_vault_plan *vault,
			   const struct ql_stored_enrolment *enrolment, const struct ql_block *root,
			   struct ql_error *error)
{
	if (ql_log_tree_plant(folder, vault, enrolment, root, error))
		return true;
	ql_error_hint(
		error,
		"the enrolment is half made. Check the folder's owner and free space, then enrol again with --force");
	return false;
}

static __attribute__((noinline)) bool
make_and_store(struct ql_cursor_store *store, struct ql_vault_plan *vault, const char *folder,
	       const char *name, struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	struct {
		struct ql_key_pair pair;
		struct ql_block root;
		struct ql_cursor cursor;
	} secret;
	bool ok =
		ql_key_generate(&secret.pair, error) &&
		(ql_host_root_as_host(&secret.pair, &enrolment->auditor, name, &secret.root) ||
		 ql_fail(error, "check the auditor's public key", "cannot derive the host's root"));

	if (ok) {
		ql_cursor_seek(&ql_backend_portable, &secret.root, 0, &secret.cursor);
		ql_host_init(&enrolment->host, name, &secret.pair.public, &enrolment->auditor);
		/* In this order, a TPM that fails leaves the old enrolment's file logs working. */
		ok = store->enrol(store, enrolment, &secret.cursor, error) &&
		     plant_log_tree(folder, vault, enrolment, &secret.root, error);
	}
	ql_wipe(&secret, sizeof(secret));
	return ok;
}

static bool make_in_tee(struct ql_cursor_store *store, struct ql_vault_plan *vault,
			const char *folder, const char *name, struct ql_stored_enrolment *enrolment,
			struct ql_error *error)
{
	static const struct ql_cursor none;

	return ql_tee_enrol(enrolment, name, error) &&
	       store->enrol(store, enrolment, &none, error) &&
	       plant_log_tree(folder, vault, enrolment, NULL, error);
}

bool ql_enrol(struct ql_cursor_store *store, struct ql_vault_plan *vault, const char *folder,
	      const char *name, const struct ql_public_key *auditor, bool in_tee,
	      struct ql_stored_enrolment *enrolment, struct ql_error *error)
{
	bool ok;

	*enrolment = (struct ql_stored_enrolment){ .auditor = *auditor };
	ql_machine_identify(&enrolment->machine);
	ok = (in_tee ? make_in_tee : make_and_store)(store, vault, folder, name, enrolment, error);
	ql_secrets_wipe_traces();
	return ok;
}
