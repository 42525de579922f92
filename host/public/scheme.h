/* SPDX-License-Identifier: MIT */
/* What a scheme does for the signer. */
#ifndef QL_HOST_PUBLIC_SCHEME_H
#define QL_HOST_PUBLIC_SCHEME_H

#include <openssl/ec.h>

#include "common/format/public/merkle.h"
#include "common/format/public/trail.h"
#include "host/public/scalar.h"
#include "host/public/state.h"

typedef void ql_warning_fn(const struct ql_error *warning);

struct ql_logcrypt_keys {
	struct ql_cursor segments; /* at the leaf after key's */
	EVP_PKEY *key; /* signs the next seal */
	struct ql_merkle tree;
};

struct ql_ibs_key;

/* Beside logcrypt's, whose chain has a link for each block here. */
struct ql_ibs_keys {
	struct ql_cursor masters; /* a leaf for each block */
	struct ql_hash master; /* the public half of the open block's */
	struct ql_ibs_key *block; /* a key for each of its seals, erased as it signs */
	EC_GROUP *curve;
};

struct ql_bafi_keys {
	struct ql_block chain; /* of the open block */
	struct ql_scalar aggregate;
	uint64_t reserved; /* the file's cursor stands at this block */
	uint64_t reach; /* of the last reservation */
	uint64_t reserved_at; /* seconds */
	uint64_t warn_at; /* blocks left */
};

/* Lives in locked memory, and is erased whole. */
struct ql_signing {
	const struct ql_backend *backend;
	struct ql_secret_file file;
	struct ql_signer_state state;
	ql_warning_fn *warn;
	struct ql_site site; /* of the batch in hand, or the next */
	struct ql_public_seal seal; /* its salt and its count of records so far */
	struct ql_logcrypt_keys logcrypt;
	struct ql_ibs_keys ibs;
	struct ql_bafi_keys bafi;
	struct ql_trail trail; /* to the last seal, or its block. Empty with BAFi */
};

struct ql_signing_scheme {
	bool signs_at_once; /* a record's key is gone when add() returns, so batches can wait */
	/* Starts stream number site.stream, which is the cursor's next leaf. */
	bool (*open)(struct ql_signing *signing, struct ql_error *error);
	/* Whether there are keys for so many more seals. Warns when few are left. */
	bool (*can_afford)(struct ql_signing *signing, uint64_t seals, struct ql_error *error);
	/* Before a batch. For segment 0, and whenever else it must, it saves the state. */
	bool (*begin)(struct ql_signing *signing, struct ql_error *error);
	void (*add)(struct ql_signing *signing, const uint8_t *record, size_t length);
	/* Sets the seal's sum and signature, and erases the key. */
	bool (*seal)(struct ql_signing *signing, struct ql_error *error);
};

extern const struct ql_signing_scheme ql_logcrypt_signing, ql_bafi_signing, ql_ibs_signing;

/* The key that a new log's NAME.pub holds. */
bool ql_logcrypt_first_key(const struct ql_backend *backend, struct ql_signer_state *state);

/* Signs the link's position and body with the chain's next key, and makes it the trail's last. */
bool ql_logcrypt_vouch(struct ql_signing *signing, struct ql_link *link, struct ql_error *error);

void ql_ibs_keys_free(struct ql_signing *signing);

/* The two secrets of a block's slot, from the chain's next key. factor may be NULL. */
void ql_bafi_next_keys(const struct ql_backend *backend, const struct ql_site *block, uint32_t slot,
		       struct ql_block *chain, struct ql_scalar *factor, struct ql_scalar *blinder);

#endif
