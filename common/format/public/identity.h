/* SPDX-License-Identifier: MIT */
/* The first line of NAME.pub, and the lines that vouch for BAFi's blocks of keys. */
#ifndef QL_COMMON_FORMAT_PUBLIC_IDENTITY_H
#define QL_COMMON_FORMAT_PUBLIC_IDENTITY_H

#include "common/base/error.h"
#include "common/format/public/entry.h"

#define QL_BLOCK_SIZE_MAX 4096U
#define QL_IBS_BLOCK_SIZE_MIN 2U /* so that two seals can each bring the block's key entry */
#define QL_POINT_BYTES 64 /* x and y */
/* After a block's factors come the sum of its blinders, and its seal's factor and blinder. */
#define QL_BLOCK_EXTRA_POINTS 3U

/* IBS, for identity-based signatures, is the scheme that users call `identity`. */
enum ql_scheme_id { QL_LOGCRYPT, QL_BAFI, QL_IBS, QL_SCHEME_COUNT };

extern const char *const ql_scheme_names[QL_SCHEME_COUNT];

struct ql_identity {
	enum ql_scheme_id scheme;
	char name[QL_NAME_MAX + 1];
	uint8_t log[QL_LOG_ID_BYTES];
	bool hashes_only;
	uint32_t block_size; /* BAFi's records, or IBS's seals; 0 for logcrypt */
	struct ql_ed25519_key key; /* signs stream 0's key entry, or the first supply */
};

/* BAFi's keys for the blocks from first to before end. */
struct ql_supply {
	uint64_t first;
	uint64_t end;
	struct ql_hash points; /* the hash of their public halves */
	struct ql_hash root; /* the hash of the secret that they grow from */
	struct ql_ed25519_key next; /* signs the next supply */
	uint8_t signature[QL_SIGNATURE_BYTES];
};

bool ql_block_size_fits(const struct ql_identity *identity);

/* Each writes a line of at most QL_ENTRY_MAX bytes, with its LF. */
char *ql_put_identity(char *out, const struct ql_identity *identity);
char *ql_put_supply(char *out, const struct ql_supply *supply);

/* The errors of these two lack the file's name. */
bool ql_scan_identity(struct ql_scanner *text, struct ql_identity *identity,
		      struct ql_error *error);
/* Accepts only the supply that starts at first and is signed by authority. */
bool ql_scan_supply(struct ql_scanner *text, const uint8_t log[QL_LOG_ID_BYTES], uint64_t first,
		    const struct ql_ed25519_key *authority, struct ql_supply *supply,
		    struct ql_error *error);

void ql_supply_message(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_supply *supply,
		       struct ql_hash *message);

#endif
