// SPDX-License-Identifier: MIT
#include "host/mount/acl.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/xattr.h>

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/xattr.h>

#define ENTRIES_MAX (XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry))

static bool names_an_acl(const char *name)
{
	return strcmp(name, XATTR_NAME_POSIX_ACL_ACCESS) == 0 ||
	       strcmp(name, XATTR_NAME_POSIX_ACL_DEFAULT) == 0;
}

ssize_t acl_read(const struct node *node, const char *name, void *value, size_t size)
{
	const bool may_exist = names_an_acl(name) && !node->is_link;
	ssize_t got = may_exist ? fgetxattr(node->fd, name, value, size) : -1;

	if (!may_exist || (got < 0 && errno == EOPNOTSUPP))
		errno = ENODATA;
	return got;
}

int acl_write(const struct node *node, const char *name, const void *value, size_t size, int flags)
{
	if (!names_an_acl(name))
		return EOPNOTSUPP;
	if (node->is_reserved)
		return EPERM;
	if (value ? fsetxattr(node->fd, name, value, size, flags) : fremovexattr(node->fd, name))
		return errno;
	return 0;
}

mode_t acl_creation_mask(const struct node *folder, mode_t umask)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[ENTRIES_MAX];
	} acl;
	ssize_t size = acl_read(folder, XATTR_NAME_POSIX_ACL_DEFAULT, &acl, sizeof(acl));
	mode_t owner = 0, group = 0, other = 0;

	if (size < (ssize_t)sizeof(acl.header))
		return size < 0 && errno == ENODATA ? ~umask : ~(mode_t)(S_IRWXG | S_IRWXO);
	/* The mask, if there is one, comes after the group and takes its place. */
	for (size_t i = 0; i < ((size_t)size - sizeof(acl.header)) / sizeof(acl.entries[0]); i++) {
		unsigned int tag = le16toh(acl.entries[i].e_tag);
		mode_t bits = le16toh(acl.entries[i].e_perm) & S_IRWXO;

		owner = tag == ACL_USER_OBJ ? bits : owner;
		group = tag == ACL_GROUP_OBJ || tag == ACL_MASK ? bits : group;
		other = tag == ACL_OTHER ? bits : other;
	}
	return ~(mode_t)ACCESSPERMS | owner << 6 | group << 3 | other;
}
