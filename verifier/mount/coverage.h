/* SPDX-License-Identifier: MIT */
/*
 * What the gate is told of a sealed folder's files. Each file of the journal and each file of the
 * copy is owed, at the larger of its two sizes. Only a matched write, or bytes that a mount may
 * leave unsigned, pay for that, so whatever the comparison overlooks keeps the gate shut.
 */
#ifndef QL_VERIFIER_MOUNT_COVERAGE_H
#define QL_VERIFIER_MOUNT_COVERAGE_H

#include "verifier/judge/session.h"
#include "verifier/mount/copy.h"

struct ql_mount_coverage {
	struct ql_session *session;
	struct ql_copy *copy;
	size_t host;
	bool is_range; /* then only signed bytes will do */
	uint64_t first, end; /* the bytes of each file that count */
};

/* Call for each file that is asked about. found is NULL if the copy lacks it. */
void ql_coverage_file(const struct ql_mount_coverage *coverage, const struct ql_signed_file *file,
		      const struct ql_found_file *found);
/* In place of that, for one that was removed through the mount. */
enum ql_leave ql_coverage_removed(const struct ql_mount_coverage *coverage, bool was_audited);
/* For a file of the copy that the journal lacks. */
void ql_coverage_stranger(const struct ql_mount_coverage *coverage,
			  const struct ql_found_file *found);

/* The copy has this write's very bytes. */
void ql_coverage_write(const struct ql_mount_coverage *coverage, const struct ql_stretch *write);
/* Any other stretch of a file that the copy has. */
enum ql_leave ql_coverage_unsigned(const struct ql_mount_coverage *coverage,
				   struct ql_found_file *found, const struct ql_stretch *bytes);

#endif
