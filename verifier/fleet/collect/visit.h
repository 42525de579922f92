/* SPDX-License-Identifier: MIT */
/*
 * What `quicklog add` does on a host. The ssh command is always `sh`, and the script comes on its
 * input, so the login shell does not matter. Nothing enters a script but keys and names that were
 * checked to hold no character that a shell acts on.
 */
#ifndef QL_VERIFIER_FLEET_COLLECT_VISIT_H
#define QL_VERIFIER_FLEET_COLLECT_VISIT_H

#include "common/format/hosts_line.h"
#include "verifier/fleet/collect/ssh.h"

#define QL_SSH_KEY_SIZE 3072

struct ql_visit_plan {
	const struct ql_public_key *auditor; /* NULL to leave the host as it is, and only ask */
	const char *name; /* valid; NULL for the host's own */
	bool force, tpm;
};

/* All of it is the host's word. */
struct ql_visit {
	bool needs_sudo;
	bool has_enrolled; /* `enroll` succeeded, if only by finding its work done */
	struct ql_error refusal; /* why it did not */
	bool has_line;
	struct ql_host line;
	bool is_signing;
	const char *errors, *warnings; /* lists of what `status` finds, each with its fix */
};

bool ql_visit_enrol(const struct ql_ssh_options *ssh, const struct ql_visit_plan *plan,
		    struct ql_visit *visit, struct ql_error *error);

/* Reads "TYPE BASE64" from one of OpenSSH's public key files. */
bool ql_ssh_key_load(const char *path, char key[QL_SSH_KEY_SIZE], struct ql_error *error);
/* Lets that key run `quicklog serve` as the user who logs in, and nothing else. */
bool ql_visit_authorize(const struct ql_ssh_options *ssh, const char *key, struct ql_error *error);

#endif
