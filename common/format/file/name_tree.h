/* SPDX-License-Identifier: MIT */
/* A root for each log's name, which the host can derive once, and the auditor at any time. */
#ifndef QL_COMMON_FORMAT_FILE_NAME_TREE_H
#define QL_COMMON_FORMAT_FILE_NAME_TREE_H

#include "common/base/error.h"
#include "common/core/backend.h"

/* name is escaped, here and below. */
uint64_t ql_log_id(const char *name);

/* The auditor's side. Leaf(root, stream) wraps a stream's root, as Leaf(host root, stream) does. */
bool ql_log_root(const struct ql_block *host_root, const char *name, struct ql_block *root);

/* The host's side: the file fd, which the caller has locked, holds the nodes that are left. */
bool ql_names_plant(int fd, const struct ql_block *host_root);

enum ql_name_state { QL_NAME_UNBORN, QL_NAME_SPENT, QL_NAME_UNREADABLE };

/* Sets root if the name is unborn. */
enum ql_name_state ql_names_derive(int fd, const char *name, struct ql_block *root);
/* Durably erases the way to the name's root, if there still is one. Sets errno if it fails. */
bool ql_names_spend(int fd, const char *name);

#endif
