/* SPDX-License-Identifier: MIT */
/*
 * Looks for programs that have a file of the folder open for writing. Their writes would get past
 * the mount, unsigned, and an honest log would be called tampered.
 */
#ifndef QL_HOST_MOUNT_WRITERS_H
#define QL_HOST_MOUNT_WRITERS_H

#include "host/mount/tree.h"

/* Fails if there is one, and names it and the file. Without root it sees only this user's. */
bool tree_has_no_writers(const struct tree *tree, struct ql_error *error);

#endif
