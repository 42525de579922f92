/* SPDX-License-Identifier: MIT */
/* The lines of a signature file: seals, and the key entries that lead to their keys. */
#ifndef QL_COMMON_FORMAT_PUBLIC_ENTRY_H
#define QL_COMMON_FORMAT_PUBLIC_ENTRY_H

#include "common/core/seal.h"
#include "common/core/text.h"
#include "common/format/public/ed25519.h"

#define QL_ENTRY_MARKER "quicklog-public-"
#define QL_ENTRY_MAX 768 /* with its LF */
#define QL_PUBLIC_RECORD_MAX 65536U /* bytes, with the LF. A longer line is several records */
#define QL_BATCH_BYTES_MAX (8U << 20)

#define QL_IBS_POINT_BYTES 33 /* of P-256, compressed */

/* One key's signature. In logcrypt's chain it vouches for two later keys. */
struct ql_link {
	uint8_t log[QL_ID_BYTES];
	uint64_t stream;
	uint64_t segment; /* 0 for a stream's own key */
	bool opens_stream; /* then body is the key of the stream's segment 0 */
	struct ql_hash body;
	struct ql_ed25519_key next;
	struct ql_ed25519_key skip;
	uint8_t signature[QL_SIGNATURE_BYTES]; /* one on P-256 fills the first half */
};

struct ql_public_seal {
	struct ql_link link; /* its body is not in the text: ql_public_seal_hash() sets it */
	bool vouches; /* it has next, skip and an Ed25519 signature */
	bool is_by_identity; /* it has points */
	struct {
		uint8_t of_key[QL_IBS_POINT_BYTES], of_signature[QL_IBS_POINT_BYTES];
	} points;

	/* The statement, which a proof shows. */
	enum ql_why why;
	uint64_t time; /* milliseconds since 1970 */
	uint32_t records;
	struct ql_hash sum;

	/* The details, of which a proof shows only a hash. */
	uint64_t lost; /* the times, in this stream, that files went by unsigned */
	uint64_t file; /* counts the log's rotations */
	uint64_t at; /* the batch's offset in that file */
	uint32_t bytes;
	char nonce[QL_NONCE_MAX + 1];
	struct ql_block salt;
	uint32_t head;
};

enum ql_entry_kind { QL_ENTRY_MALFORMED, QL_ENTRY_SEAL, QL_ENTRY_KEY, QL_ENTRY_UNKNOWN_VERSION };

/* Each writes no NUL, and returns the end of what it wrote. */
char *ql_put_public_seal(char *out, const struct ql_public_seal *seal);
char *ql_put_link(char *out, const struct ql_link *link);
char *ql_put_statement(char *out, const struct ql_public_seal *seal);
char *ql_put_signature(char *out, const struct ql_public_seal *seal);
char *ql_put_number_field(char *out, const char *label, uint64_t number);
char *ql_put_hex_field(char *out, const char *label, const void *bytes, size_t count);

/* Reads one entry from the start of text. A key entry fills in only the link. */
enum ql_entry_kind ql_scan_entry(struct ql_scanner *text, struct ql_public_seal *entry);
/* The same for a whole line, which may end in LF or CRLF. */
enum ql_entry_kind ql_entry_parse(const char *line, size_t length, struct ql_public_seal *entry);
bool ql_scan_statement(struct ql_scanner *text, struct ql_public_seal *seal);
bool ql_scan_signature(struct ql_scanner *text, struct ql_public_seal *entry);
bool ql_scan_number_field(struct ql_scanner *text, const char *label, uint64_t max,
			  uint64_t *number);
bool ql_scan_hex_field(struct ql_scanner *text, const char *label, void *bytes, size_t count);
/* Any blanks, and then LF, CRLF, or the end of the text. */
bool ql_scan_line_end(struct ql_scanner *text);

void ql_details_hash(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_public_seal *seal,
		     struct ql_hash *details);
void ql_body_hash(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_public_seal *seal,
		  const struct ql_hash *details, struct ql_hash *body);
void ql_public_seal_hash(const uint8_t log[QL_LOG_ID_BYTES], struct ql_public_seal *seal);
/* What the link's key signs. */
void ql_link_message(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_link *link,
		     struct ql_hash *message);

/* The two challenges of an identity-based signature: of the key, and of a seal whose body is set. */
void ql_ibs_identity_hash(const struct ql_site *site, const struct ql_hash *master,
			  const uint8_t key_point[QL_IBS_POINT_BYTES], struct ql_hash *hash);
void ql_ibs_challenge(const struct ql_site *site, const struct ql_hash *master,
		      const struct ql_public_seal *seal, struct ql_hash *hash);

/* The length of the record that text starts with, taking the end of text as an end. */
size_t ql_record_length(const uint8_t *text, size_t size);

#endif
