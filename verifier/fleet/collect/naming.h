/* SPDX-License-Identifier: MIT */
/*
 * Finds the folder for a host of which only the address is known. The audit looks for it under the
 * enrolled name, which the first answer bears. That name is the host's own word, so it is heard
 * once, and can only take a name that is free: no host writes into another's folder.
 */
#ifndef QL_VERIFIER_FLEET_COLLECT_NAMING_H
#define QL_VERIFIER_FLEET_COLLECT_NAMING_H

#include "verifier/fleet/collect/collect.h"

/* The folder that host has named before, or else host itself, which must suit a folder. */
bool ql_naming_find(const char *archive, const char *host, char name[QL_NAME_MAX + 1],
		    struct ql_error *error);
/* After the first answer in the folder called host. Updates collection if the folder is renamed. */
bool ql_naming_follow(const char *archive, const char *host, struct ql_collection *collection);

#endif
