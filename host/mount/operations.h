/* SPDX-License-Identifier: MIT */
/* The kernel's requests, answered from a struct volume. */
#ifndef QL_HOST_MOUNT_OPERATIONS_H
#define QL_HOST_MOUNT_OPERATIONS_H

#include "host/mount/session.h"

extern const struct fuse_lowlevel_ops volume_operations;

#endif
