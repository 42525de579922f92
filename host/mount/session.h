/* SPDX-License-Identifier: MIT */
/* The kernel's side of a mount. The benchmark's pass-through uses it too, and so the same options. */
#ifndef QL_HOST_MOUNT_SESSION_H
#define QL_HOST_MOUNT_SESSION_H

#define FUSE_USE_VERSION 35
#include <fuse3/fuse_lowlevel.h>

#include "common/base/error.h"

#define SESSION_CACHE_SECONDS 1.0 /* for names and attributes */

/* Mounts. With for_others, other users may use it as far as the files' modes allow. */
struct fuse_session *session_open(struct fuse_lowlevel_ops operations, void *context,
				  const char *source, const char *mountpoint, bool for_others,
				  struct ql_error *error);
/* Serves requests in this thread, until the folder is unmounted or a signal ends the program. */
bool session_run(struct fuse_session *session, struct ql_error *error);
void session_close(struct fuse_session *session);

/* Call for each file that is opened. */
void session_set_file_options(struct fuse_file_info *info);

#endif
