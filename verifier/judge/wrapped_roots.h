/* SPDX-License-Identifier: MIT */
/*
 * The keys of the logs that XMAC signs: a stream's root, which its seals carry wrapped for the
 * auditor, and the leaves that follow from it. A stream enters the keyring only once its root has
 * unwrapped, and each label that does not is charged as wasted work.
 */
#ifndef QL_VERIFIER_JUDGE_WRAPPED_ROOTS_H
#define QL_VERIFIER_JUDGE_WRAPPED_ROOTS_H

#include "verifier/judge/keyring.h"

#define QL_SEEK_WORK (QL_TREE_LEVELS * 256LL)

enum ql_refusal { QL_REFUSED_HOST, QL_REFUSED_KEY, QL_REFUSED_ROOT, QL_REFUSED_MAC };

/* Only streams that are known already. Any thread may make this call. */
struct ql_stream *ql_keyring_find(struct ql_keyring *keyring, const struct ql_label *label);
/* Unwraps the label's root if need be. */
struct ql_stream *ql_keyring_open(struct ql_keyring *keyring, const struct ql_label *label,
				  enum ql_refusal *refusal);

/* Moves cursor, which is all zero or belongs to stream, past the leaf. Returns the work done. */
int64_t ql_stream_leaf(const struct ql_backend *backend, const struct ql_stream *stream,
		       struct ql_cursor *cursor, uint64_t segment, struct ql_block *leaf);

#endif
