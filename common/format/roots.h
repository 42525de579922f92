/* SPDX-License-Identifier: MIT */
/* A host's root, and the wrapping of its streams' roots, from the host's side and the auditor's. */
#ifndef QL_COMMON_FORMAT_ROOTS_H
#define QL_COMMON_FORMAT_ROOTS_H

#include "common/format/keys.h"

/* All of these may run in several threads at once. They fail on a public key of small order. */

bool ql_host_root_as_host(const struct ql_key_pair *host, const struct ql_public_key *auditor,
			  const char *name, struct ql_block *root);
bool ql_host_root_as_auditor(const struct ql_key_pair *auditor, const struct ql_public_key *host,
			     const char *name, struct ql_block *root);

/* leaf is Leaf(host root, label->stream). Fills label->ephemeral and label->wrapped_root. */
bool ql_stream_root_wrap(const struct ql_key_pair *ephemeral, const struct ql_public_key *auditor,
			 const struct ql_block *leaf, const struct ql_block *root,
			 struct ql_label *label);

/* False if the label was not made with this leaf for this auditor. */
bool ql_stream_root_unwrap(const struct ql_key_pair *auditor, const struct ql_block *leaf,
			   const struct ql_label *label, struct ql_block *root);

#endif
