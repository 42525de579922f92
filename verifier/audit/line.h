/* SPDX-License-Identifier: MIT */
/* One line of an audit log: [node=N ]type=NAME msg=TEXT[0x1d enrichment]. */
#ifndef QL_VERIFIER_AUDIT_LINE_H
#define QL_VERIFIER_AUDIT_LINE_H

#include "common/core/backend.h"
#include "common/core/seal.h"

#define QL_ENRICHMENT_MARK 0x1d
#define QL_SOCKADDR_TYPE 1306

enum ql_line_kind {
	QL_LINE_SKIPPED,
	QL_LINE_RECORD,
	QL_LINE_GARBLED,
	QL_LINE_UNKNOWN_TYPE,
	QL_LINE_UNSIGNED, /* of a type that the kernel never signs */
	QL_LINE_SEAL, /* well-formed; not yet known to be genuine */
	QL_LINE_MALFORMED_SEAL,
	QL_LINE_FUTURE_SEAL,
};

static inline bool ql_line_can_be_signed(enum ql_line_kind kind)
{
	return kind == QL_LINE_RECORD || kind == QL_LINE_UNKNOWN_TYPE;
}

struct ql_slice {
	const uint8_t *bytes;
	size_t length;
};

struct ql_line {
	enum ql_line_kind kind;
	struct ql_slice node; /* empty if there is none */
	struct ql_slice name;
	struct ql_record record; /* with its trailer, if it has one */
};

/* text has neither enrichment nor a line end. Sets *seal for QL_LINE_SEAL. */
void ql_line_parse(const uint8_t *text, size_t length, struct ql_line *line, struct ql_seal *seal);

/* Whether lines of this type are records, whatever their text. */
bool ql_type_is_ordinary(uint16_t type);

/* Whether text, the start of an input, has CR where its line ends should be. */
bool ql_has_bare_cr_lines(const uint8_t *text, size_t size);

#endif
