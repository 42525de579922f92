/* SPDX-License-Identifier: MIT */
/* The file in a host's folder that tells of the last collection whose nonce was answered. */
#ifndef QL_VERIFIER_FLEET_COLLECT_COLLECTED_H
#define QL_VERIFIER_FLEET_COLLECT_COLLECTED_H

#include <time.h>

#include "common/base/error.h"
#include "common/format/seal_line.h"

#define QL_COLLECTED_NAME "collected"

struct ql_collected {
	bool present;
	char nonce[QL_NONCE_MAX + 1];
	time_t time; /* when the nonce was drawn, by the collector's clock */
	struct ql_seal_text seal; /* the answer: well-formed, but not known to be genuine */
};

/*
 * Call before listing the folder's logs, which then hold the answer even while a collection is
 * under way. An absent file is no error.
 */
bool ql_collected_read(const char *folder, struct ql_collected *collected, struct ql_error *error);
bool ql_collected_write(const char *folder, const struct ql_collected *collected,
			struct ql_error *error);

#endif
