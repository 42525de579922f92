/* SPDX-License-Identifier: MIT */
/* What tells a machine from a clone of its disk. It guards against accidents, not intruders. */
#ifndef QL_HOST_STORE_MACHINE_H
#define QL_HOST_STORE_MACHINE_H

#include "common/core/types.h"

#define QL_MACHINE_MARK_BYTES 16

/* Hashes, all zero where the source is absent. */
struct ql_machine {
	uint8_t system[QL_MACHINE_MARK_BYTES]; /* of /etc/machine-id */
	uint8_t firmware[QL_MACHINE_MARK_BYTES]; /* of the DMI product UUID */
};

void ql_machine_identify(struct ql_machine *machine);

/* The name of a source that both know and that differs, or NULL. */
const char *ql_machine_difference(const struct ql_machine *a, const struct ql_machine *b);

#endif
