// SPDX-License-Identifier: MIT
#include "verifier/judge/unproven.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#include "verifier/result/ledger.h"

_Static_assert(QL_BREAK_DIGEST_BYTES == SHA256_DIGEST_LENGTH, "a break's digest is a SHA-256");

void ql_gather_bytes(struct ql_gatherer *gatherer, const void *bytes, size_t length)
{
	bool ok = true;

	if (!gatherer->hashes || gatherer->result->stopped_early)
		return;
	if (!gatherer->hash) {
		gatherer->hash = EVP_MD_CTX_new();
		ok = gatherer->hash && EVP_DigestInit_ex(gatherer->hash, EVP_sha256(), NULL);
	}
	if (!ok || !EVP_DigestUpdate(gatherer->hash, bytes, length))
		ql_ledger_no_memory(gatherer->result);
}

void ql_gather_count(struct ql_gatherer *gatherer, uint64_t records, uint64_t size)
{
	gatherer->so_far.unproven.records += records;
	gatherer->so_far.unproven.size += size;
}

void ql_gatherer_move(struct ql_gatherer *gatherer, struct ql_interlude *into)
{
	if (!gatherer->so_far.unproven.size)
		return;
	if (gatherer->hash && !gatherer->result->stopped_early &&
	    !EVP_DigestFinal_ex(gatherer->hash, gatherer->so_far.unproven.digest, NULL))
		ql_ledger_no_memory(gatherer->result);
	ql_interlude_join(into, &gatherer->so_far);
	ql_gatherer_free(gatherer);
}

void ql_gatherer_free(struct ql_gatherer *gatherer)
{
	EVP_MD_CTX_free(gatherer->hash);
	gatherer->hash = NULL;
	gatherer->so_far = (struct ql_interlude){ 0 };
}

void ql_interlude_join(struct ql_interlude *interlude, const struct ql_interlude *later)
{
	struct ql_unproven *unproven = &interlude->unproven;
	uint8_t both[2][QL_BREAK_DIGEST_BYTES];

	if (!later->unproven.size)
		return;
	memcpy(both[0], unproven->digest, sizeof(both[0]));
	memcpy(both[1], later->unproven.digest, sizeof(both[1]));
	if (unproven->size)
		SHA256(both[0], sizeof(both), unproven->digest);
	else
		memcpy(unproven->digest, both[1], sizeof(both[1]));
	unproven->records += later->unproven.records;
	unproven->size += later->unproven.size;
	ql_extent_join(&interlude->lines, &later->lines);
}
