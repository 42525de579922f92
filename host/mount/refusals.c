// SPDX-License-Identifier: MIT
#include "host/mount/refusals.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/deadline.h"

#define PERIOD_MS 10000U
#define MESSAGES_PER_PERIOD 10U

static const struct {
	const char *verb;
	const char *rule, *hint; /* for EPERM */
} words[] = {
	[ATTEMPT_WRITE] = { "write to", "a sealed file can only grow at its end",
			    "have the program append" },
	[ATTEMPT_TRUNCATE] = { "truncate", "a sealed file can only grow at its end",
			       "rotate by renaming, and not with copytruncate" },
	[ATTEMPT_ALLOCATE] = { "allocate space in", "only a signed write can change a file", NULL },
	[ATTEMPT_CHANGE] = { "change the attributes of",
			     "only modes, owners, times and ACLs of files and folders can be set",
			     NULL },
	[ATTEMPT_CREATE] = { "create", NULL, NULL },
	[ATTEMPT_MAKE_SPECIAL] = { "create", "what passes a pipe, socket or device is not signed",
				   "keep it in another folder" },
	[ATTEMPT_HARD_LINK] = { "make the hard link",
				"a copy of the folder would hold a second file that nobody signed",
				"use a symbolic link, or do without" },
	[ATTEMPT_SYMBOLIC_LINK] = { "make the symbolic link", "it could lead out of the folder",
				    "give a relative target without .." },
	[ATTEMPT_RENAME] = { "rename", "a folder keeps its name, and a link cannot replace a file",
			     "move the files one by one" },
	[ATTEMPT_REMOVE] = { "remove", NULL, NULL },
};

/* These tell of the names that are there, as on any file system. */
static bool is_ordinary(int failure)
{
	return !failure || failure == ENOENT || failure == EEXIST || failure == ENOTEMPTY ||
	       failure == EISDIR;
}

static const char *reason_for(enum attempt attempt, const struct node *node, int failure)
{
	if (failure == ESTALE)
		return "it was removed before the journal was rotated";
	if (failure == EPERM && node->is_reserved)
		return "the journal can only be read";
	if ((failure == EPERM || failure == EOPNOTSUPP) && words[attempt].rule)
		return words[attempt].rule;
	return strerror(failure);
}

static bool may_speak(struct volume *volume)
{
	struct refusal_limit *limit = &volume->refusals;
	const uint64_t now = ql_monotonic_ms();
	struct ql_error summary;

	if (!limit->count || now - limit->since >= PERIOD_MS) {
		if (limit->count > MESSAGES_PER_PERIOD) {
			ql_error_set(&summary, NULL, "%" PRIu64 " more refusals were not shown",
				     limit->count - MESSAGES_PER_PERIOD);
			volume->journal.options.warn(&summary);
		}
		*limit = (struct refusal_limit){ .since = now };
	}
	return ++limit->count <= MESSAGES_PER_PERIOD;
}

static void explain(fuse_req_t request, enum attempt attempt, const struct node *node,
		    const char *name, int failure)
{
	const struct fuse_ctx *caller = fuse_req_ctx(request);
	const struct volume *volume = fuse_req_userdata(request);
	const struct node *folder = name ? node : node->parent;
	const char *reason = reason_for(attempt, node, failure);
	char path[QL_MOUNT_PATH_MAX + 1];
	struct ql_error error;

	name = name ? name : node->name;
	ql_error_set(&error, reason == words[attempt].rule ? words[attempt].hint : NULL,
		     "refused to let process %d of user %u %s %s/%s: %s", caller->pid, caller->uid,
		     words[attempt].verb, volume->tree.path,
		     folder && tree_path(folder, name, path) ? path : name, reason);
	volume->journal.options.warn(&error);
}

void refusal_reply(fuse_req_t request, enum attempt attempt, const struct node *node,
		   const char *name, int failure)
{
	struct volume *volume = fuse_req_userdata(request);

	if (!is_ordinary(failure)) {
		pthread_mutex_lock(&volume->lock);
		if (may_speak(volume))
			explain(request, attempt, node, name, failure);
		pthread_mutex_unlock(&volume->lock);
	}
	fuse_reply_err(request, failure);
}
