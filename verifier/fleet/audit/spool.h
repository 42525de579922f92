/* SPDX-License-Identifier: MIT */
/* Lines, sorted into piles. Memory is bounded: the rest waits in an unlinked file. */
#ifndef QL_VERIFIER_FLEET_AUDIT_SPOOL_H
#define QL_VERIFIER_FLEET_AUDIT_SPOOL_H

#include <stdint.h>

#include "common/base/error.h"

struct ql_pile;

struct ql_spool {
	struct ql_pile *piles;
	size_t count;
	size_t held, held_max; /* bytes in memory */
	const char *folder;
	FILE *file;
	uint64_t written;
};

/* These set errno when they fail. */

bool ql_spool_init(struct ql_spool *spool, size_t count, const char *folder, size_t held_max);
void ql_spool_free(struct ql_spool *spool);

/* text holds no NUL. */
bool ql_spool_add(struct ql_spool *spool, size_t pile, const void *text, size_t length);

bool ql_spool_holds(const struct ql_spool *spool, size_t pile);
/* Hands out the pile's lines in their order, as strings, until take returns false. */
typedef bool ql_spool_fn(void *context, const char *line);
bool ql_spool_read(const struct ql_spool *spool, size_t pile, ql_spool_fn *take, void *context);

#endif
