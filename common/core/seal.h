/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The text of seals, and of the label and nonce inside them. */
#ifndef QL_CORE_SEAL_H
#define QL_CORE_SEAL_H

#include "types.h"

#define QL_SEAL_TYPE 1316
#define QL_SEAL_PREFIX "op=quicklog-seal "
#define QL_SEGMENT_MAX 65536U
#define QL_GROUP_MAX 1024U /* the largest value of tags */
#define QL_NAME_MAX 64
#define QL_ID_BYTES 4
#define QL_PUBLIC_KEY_BYTES 32
#define QL_WRAPPED_ROOT_BYTES 24
#define QL_NONCE_MIN 16
#define QL_NONCE_MAX 64
#define QL_STAMP_MAX 48 /* "audit(seconds.millis:serial): " */
#define QL_LABEL_MAX 224
#define QL_SEAL_MAX 576 /* with its stamp */
#define QL_SEAL_MAC_FIELD_BYTES 37 /* " mac=" and 32 hex digits */

enum ql_why { QL_WHY_OPEN, QL_WHY_FULL, QL_WHY_TICK, QL_WHY_ASK, QL_WHY_CLOSE };

/* What names a stream and lets the auditor recover its root. Public. */
struct ql_label {
	char name[QL_NAME_MAX + 1];
	uint8_t id[QL_ID_BYTES];
	uint64_t stream;
	uint8_t ephemeral[QL_PUBLIC_KEY_BYTES];
	uint8_t wrapped_root[QL_WRAPPED_ROOT_BYTES];
};

struct ql_seal {
	struct ql_label label;
	uint32_t tags; /* each record whose number is a multiple has a trailer; 0: none has */
	uint64_t segment;
	uint32_t records;
	enum ql_why why;
	uint64_t faults;
	uint64_t dropped;
	char nonce[QL_NONCE_MAX + 1]; /* empty for "-" */
	struct ql_block sum;
	struct ql_block mac;
};

enum ql_seal_syntax {
	QL_SEAL_WELL_FORMED,
	QL_SEAL_NOT_A_SEAL, /* no stamp, or no QL_SEAL_PREFIX behind it */
	QL_SEAL_MALFORMED,
	QL_SEAL_UNKNOWN_VERSION, /* above 2, or 2 with a value of tags that it does not define */
};

const char *ql_why_name(enum ql_why why);
bool ql_name_is_valid(const char *name, size_t length);
bool ql_nonce_is_valid(const char *nonce, size_t length);

/* "host=... stream=... eph=... root=...": at most QL_LABEL_MAX bytes, and no NUL. */
size_t ql_label_format(char *out, const struct ql_label *label);
bool ql_label_parse(const char *text, size_t length, struct ql_label *label);

/* The fields from "op=" to the sum: all that follows the stamp and is signed. No NUL. */
size_t ql_seal_format_fields(char *out, const struct ql_seal *seal);
/* Writes QL_SEAL_MAC_FIELD_BYTES bytes. */
size_t ql_seal_format_mac(char *out, const struct ql_block *mac);

/* text runs from "audit(" to the last digit of the mac. Only syntax is checked. */
enum ql_seal_syntax ql_seal_parse(const char *text, size_t length, struct ql_seal *seal);

#endif
