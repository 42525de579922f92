// SPDX-License-Identifier: MIT
#include "host/mount/session.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "common/format/file/journal_entry.h"

static void negotiate(void *context, struct fuse_conn_info *connection)
{
	(void)context;
	/* Splicing would cost two more system calls a write, and the bytes must be read anyway. */
	connection->want &= ~(unsigned int)(FUSE_CAP_SPLICE_READ | FUSE_CAP_HANDLE_KILLPRIV);
	/* The kernel is to check ACLs, and to leave the umask to us: a default ACL overrides it. */
	connection->want |= FUSE_CAP_POSIX_ACL | FUSE_CAP_DONT_MASK;
	if (connection->max_write > QL_MOUNT_WRITE_MAX)
		connection->max_write = QL_MOUNT_WRITE_MAX;
}

/* Past the page cache, each write arrives before it returns, and shared mappings are refused. */
void session_set_file_options(struct fuse_file_info *info)
{
	info->direct_io = 1;
}

static struct fuse_session *create(const struct fuse_lowlevel_ops *operations, void *context,
				   const char *source, bool for_others)
{
	struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
	struct fuse_session *session = NULL;
	char name[PATH_MAX + 8], *options = NULL;

	snprintf(name, sizeof(name), "fsname=%s", source);
	if (!fuse_opt_add_opt(&options, "default_permissions,subtype=quicklog") &&
	    !fuse_opt_add_opt_escaped(&options, name) &&
	    !(for_others && fuse_opt_add_opt(&options, "allow_other")) &&
	    !fuse_opt_add_arg(&arguments, "quicklog") && !fuse_opt_add_arg(&arguments, "-o") &&
	    !fuse_opt_add_arg(&arguments, options))
		session = fuse_session_new(&arguments, operations, sizeof(*operations), context);
	fuse_opt_free_args(&arguments);
	free(options);
	return session;
}

struct fuse_session *session_open(struct fuse_lowlevel_ops operations, void *context,
				  const char *source, const char *mountpoint, bool for_others,
				  struct ql_error *error)
{
	struct fuse_session *session;

	operations.init = negotiate;
	session = create(&operations, context, source, for_others);
	if (session && !fuse_set_signal_handlers(session) &&
	    !fuse_session_mount(session, mountpoint))
		return session;
	ql_error_set(
		error,
		"it needs /dev/fuse, and root or fusermount3. For --allow-other without root, add user_allow_other to /etc/fuse.conf",
		"cannot mount on %s", mountpoint);
	if (session)
		session_close(session);
	return NULL;
}

bool session_run(struct fuse_session *session, struct ql_error *error)
{
	errno = -fuse_session_loop(session);
	return errno <= 0 || ql_fail(error, "mount it again", "the kernel ended the mount: %m");
}

void session_close(struct fuse_session *session)
{
	fuse_session_unmount(session);
	fuse_remove_signal_handlers(session);
	fuse_session_destroy(session);
}
