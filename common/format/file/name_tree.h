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

#define QL_NAMES_GROWTH_MAX 2048U /* in bytes: the top, and the siblings of one birth */

/* The host's side: the nodes that are left. They are in a file that the caller has locked, or in memory. */
struct ql_name_slots {
	int fd; /* or -1 */
	uint8_t *memory;
	size_t size, capacity;
};

bool ql_names_plant(struct ql_name_slots *store, const struct ql_block *host_root);

enum ql_name_state { QL_NAME_UNBORN, QL_NAME_SPENT, QL_NAME_UNREADABLE };

/* Sets root if the name is unborn. */
enum ql_name_state ql_names_derive(struct ql_name_slots *store, const char *name,
				   struct ql_block *root);
/* Durably erases the way to the name's root, if there still is one. Sets errno if it fails. */
bool ql_names_spend(struct ql_name_slots *store, const char *name);

#endif
