/* SPDX-License-Identifier: MIT */
/* Where an earlier signer left off, as the signature files tell it. Checks no signature. */
#ifndef QL_HOST_PUBLIC_RESUME_POINT_H
#define QL_HOST_PUBLIC_RESUME_POINT_H

#include "common/base/error.h"
#include "common/format/public/entry.h"

struct ql_past {
	bool has_seal, has_batch;
	struct ql_public_seal seal; /* the last */
	struct ql_public_seal batch; /* the last that has records */
};

bool ql_past_read(struct ql_past *past, const char *log_path, struct ql_error *error);

#endif
