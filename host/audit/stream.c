// SPDX-License-Identifier: MIT
#include "host/audit/stream.h"

#include <signal.h>
#include <string.h>

#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/roots.h"

struct open_secrets {
	struct ql_key_pair ephemeral;
	struct ql_block root;
	struct ql_block leaf;
};

bool ql_stream_prepare(struct ql_cursor_store *store, struct ql_stored_enrolment *enrolment,
		       struct ql_error *error)
{
	return store->describe(store, enrolment, error) == QL_STORE_ENROLLED &&
	       ql_enrolment_is_ours(enrolment, error) && ql_x25519_is_available(error) &&
	       ql_control_await_recorder(error);
}

/*
 * The leaf's number is spent in the store before the kernel can publish it. The root can be read
 * only once, so it stays in the kernel until the store, which may be a slow or busy TPM, is done.
 */
static bool wrap_and_open(struct ql_cursor_store *store, const struct ql_public_key *auditor,
			  struct open_secrets *secret, struct ql_label *label,
			  struct ql_error *error)
{
	if (!store->take(store, &ql_backend_portable, &label->stream, &secret->leaf, error) ||
	    !ql_control_read_root(&secret->root, error))
		return false;
	if (!ql_stream_root_wrap(&secret->ephemeral, auditor, &secret->leaf, &secret->root, label))
		return ql_fail(error,
			       "check that OpenSSL's configuration loads the default provider",
			       "cannot wrap the stream's root");
	ql_wipe(secret, sizeof(*secret));
	return ql_control_open(label, error);
}

bool ql_stream_open(struct ql_cursor_store *store, const struct ql_stored_enrolment *enrolment,
		    enum ql_signer_state state, struct ql_label *label, struct ql_error *error)
{
	struct open_secrets secret;
	sigset_t all, before;
	bool ok;

	memcpy(label->name, enrolment->host.name, sizeof(label->name));
	memcpy(label->id, enrolment->host.id, sizeof(label->id));
	/* An earlier open died with the only copy of that stream's root. */
	if (state == QL_SIGNER_OPENING && !ql_control_discard(error))
		return false;
	/* This waits for the random number generator, and may still be interrupted at no cost. */
	if (!ql_key_generate(&secret.ephemeral, error))
		return false;

	/* From here on, dying would cost the stream and leave its root in freed memory. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	ok = wrap_and_open(store, &enrolment->auditor, &secret, label, error);
	ql_wipe(&secret, sizeof(secret));
	ql_secrets_wipe_traces();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ok;
}
