/* SPDX-License-Identifier: MIT */
/*
 * Writes the fullest log that several copies give: each host's segments in the order in which they
 * were signed, with every record that some copy proves. Nothing here is trusted afterwards. The
 * text goes through the verifier like any other log.
 */
#ifndef QL_VERIFIER_COMPARE_ASSEMBLE_H
#define QL_VERIFIER_COMPARE_ASSEMBLE_H

#include "verifier/compare/copy.h"

/* False if there is no memory. The caller checks out for errors. */
bool ql_assemble(FILE *out, struct ql_session *session, const struct ql_log_copy *copies,
		 size_t count);

#endif
