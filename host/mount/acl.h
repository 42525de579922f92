/* SPDX-License-Identifier: MIT */
/*
 * The backing files' POSIX ACLs. The mount acts as root, so only the kernel's check of each caller
 * keeps a log private. Under an ACL a mode's group bits are a mask, and a kernel that saw the mode
 * alone would grant them to the file's group. So it is shown the ACLs, and no other attribute.
 */
#ifndef QL_HOST_MOUNT_ACL_H
#define QL_HOST_MOUNT_ACL_H

#include "host/mount/tree.h"

/* As fgetxattr(). A file system without ACLs has none on any file. */
ssize_t acl_read(const struct node *node, const char *name, void *value, size_t size);
/* value is NULL to remove it. Returns 0 or an errno value. */
int acl_write(const struct node *node, const char *name, const void *value, size_t size, int flags);
/* The bits that a new file in that folder may have: by its default ACL, or else by the umask. */
mode_t acl_creation_mask(const struct node *folder, mode_t umask);

#endif
