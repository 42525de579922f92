/* SPDX-License-Identifier: MIT */
/* All that `quicklog status` looks at. Gathering changes nothing on the host. */
#ifndef QL_HOST_AUDIT_FACTS_H
#define QL_HOST_AUDIT_FACTS_H

#include "host/audit/auditd_process.h"
#include "host/audit/control.h"
#include "host/audit/log_volume.h"
#include "host/audit/netlink.h"
#include "host/store/cursor_file.h"

struct ql_host_facts {
	struct ql_signer_status signer;
	struct ql_error signer_error; /* up to QL_SIGNER_DISABLED */

	enum ql_store_content store;
	struct ql_stored_enrolment enrolment;
	bool is_foreign;
	bool lacks_tee;
	struct ql_error store_error; /* unless it is enrolled, and on this machine */
	struct ql_store_place place;
	struct ql_store_place vault; /* of the key to the file logs' keys */
	enum ql_cursor_medium medium;
	const char *state_folder;
	size_t file_logs;
	bool signs_only_files; /* so the kernel and auditd are none of its business */

	struct ql_audit_settings audit;
	enum ql_audit_rules rules;
	struct ql_auditd_config auditd;
	struct ql_auditd_process process;
	struct ql_log_volume volume;
	bool booted_with_audit;
	bool needs_signed_modules;
	const char *module_key; /* where this distribution's DKMS keeps its certificate */

	bool plugin_is_running;
	bool has_export;
	struct ql_seal exported;
	uint64_t export_age; /* in seconds */
};

/* state_folder is NULL for the default. */
void ql_host_facts_gather(struct ql_host_facts *facts, const char *state_folder);

#endif
