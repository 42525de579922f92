/* SPDX-License-Identifier: MIT */
/*
 * Which file of the copy is which of the journal's. The name decides, unless the content says
 * otherwise: a rotation may have run while the copy was made.
 */
#ifndef QL_VERIFIER_MOUNT_PLACEMENT_H
#define QL_VERIFIER_MOUNT_PLACEMENT_H

#include "verifier/mount/copy.h"

/*
 * Sets `holds` in the copy's files, for each of the journal's that is kept, or for only if that is
 * not NULL. What got its name after the moment proven may have had a predecessor there.
 */
void ql_place_files(struct ql_copy *copy, const struct ql_replay *replay, uint64_t proven,
		    const struct ql_signed_file *only);

#endif
