/* SPDX-License-Identifier: MIT */
/*
 * How each host is reached: the file that `quicklog add` writes, with a line of JSON for each host.
 * It grants no trust. Only the hosts file says whose seals are genuine, and that is why the two are
 * apart: the hosts file goes to workers and courts, and this one stays with the collector.
 */
#ifndef QL_VERIFIER_FLEET_COLLECT_ADDRESSES_H
#define QL_VERIFIER_FLEET_COLLECT_ADDRESSES_H

#include "verifier/fleet/collect/collect.h"
#include "verifier/fleet/report/texts.h"

/* It owns its strings, but for the name, which is a ql_text(). */
struct ql_address {
	const char *name; /* as it is enrolled, and fit to name a folder */
	char *destination; /* [USER@]HOST; NULL if the address was dropped */
	bool needs_sudo;
	char *collector_key; /* the path of a key that can only collect, or NULL */
	char **arguments; /* for ssh */
	size_t argument_count;
};

/* All zero is empty. */
struct ql_addresses {
	struct ql_names names;
	struct ql_address *items; /* one for each name */
};

bool ql_name_suits_folder(const char *name);

/* An absent file is no error. Free them in either case. */
bool ql_addresses_load(struct ql_addresses *addresses, const char *path, struct ql_error *error);
bool ql_addresses_save(const struct ql_addresses *addresses, const char *path,
		       struct ql_error *error);
void ql_addresses_free(struct ql_addresses *addresses);

/* These return NULL if there is none. */
const struct ql_address *ql_address_of(const struct ql_addresses *addresses, const char *name);
/*
 * Of the machine that ssh would reach, as any user. Options can lead one name to several machines,
 * so if there are any, they must be the same. Without them, no second address may fit.
 */
const struct ql_address *ql_address_at(const struct ql_addresses *addresses,
				       const struct ql_ssh_options *ssh);

/* Copies its arguments, which may be those of the address that it replaces. */
void ql_addresses_set(struct ql_addresses *addresses, const char *name,
		      const struct ql_ssh_options *ssh, bool needs_sudo, const char *collector_key);
void ql_addresses_drop(struct ql_addresses *addresses, const char *name);

/* Adds the address's arguments behind those that ssh has, which therefore win. */
void ql_address_add_arguments(const struct ql_address *address, struct ql_ssh_options *ssh);
/* Points a collection at the host. */
void ql_address_apply(const struct ql_address *address, struct ql_collect_options *options);

#endif
