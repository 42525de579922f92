/* SPDX-License-Identifier: MIT */
/*
 * Takes audit lines out of what a log shipper made of them: a line behind a syslog prefix, or a
 * field of a JSON object. Unwrapping only proposes bytes to the check, so a wrong guess can only
 * fail. A line that a reader would take for an audit record is never passed over.
 */
#ifndef QL_VERIFIER_AUDIT_SHIPPED_H
#define QL_VERIFIER_AUDIT_SHIPPED_H

#include "verifier/input/lines.h"

/* What the lines so far say of the option. One reader at a time writes it. */
struct ql_shipping_fit {
	bool has_seal; /* one came through */
	bool has_better;
	struct ql_error better; /* names the option under which the first seal would have */
};

struct ql_shipping {
	struct ql_line_filter filter;
	const char *field; /* such as "result._raw"; NULL for syslog */
	struct ql_shipping_fit *fit;
};

struct ql_shipping ql_shipping_of(const char *field, struct ql_shipping_fit *fit);

/*
 * The error, if a shipping's filter met seals and let none through; or NULL. Beside a witness, a
 * mistyped field would otherwise look like an emptied log.
 */
const struct ql_error *ql_shipping_misfit(const struct ql_line_filter *filter);

/* Whether text, the start of an input, has only wrapped seals. Then the error names the option. */
bool ql_shipping_shows(const uint8_t *text, size_t size, struct ql_error *error);

#endif
