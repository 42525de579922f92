// SPDX-License-Identifier: MIT
#include "verifier/public/scheme.h"

#include <string.h>

struct ql_checker *ql_checker_create(const struct ql_pub *pub)
{
	static const struct ql_checking_scheme *const schemes[QL_SCHEME_COUNT] = {
		[QL_LOGCRYPT] = &ql_logcrypt_checking,
		[QL_BAFI] = &ql_bafi_checking,
		[QL_IBS] = &ql_ibs_checking,
	};

	return ql_checker_create_as(schemes[pub->identity.scheme], pub);
}

struct ql_checker *ql_checker_create_as(const struct ql_checking_scheme *scheme,
					const struct ql_pub *pub)
{
	struct ql_checker *checker = scheme->create(pub);

	if (checker) {
		checker->scheme = scheme;
		checker->pub = pub;
	}
	return checker;
}

void ql_checker_destroy(struct ql_checker *checker)
{
	if (checker)
		checker->scheme->destroy(checker);
}

enum ql_judgement ql_forged(struct ql_checker *checker, const char *flaw)
{
	checker->flaw = flaw;
	return QL_FORGED;
}

enum ql_judgement ql_out_of_memory(struct ql_checker *checker)
{
	ql_error_set(&checker->error, "allow more memory, and check OpenSSL's configuration",
		     "cannot check a signature");
	return QL_CANNOT_JUDGE;
}

/* Else a link of the chain could pose as an identity-based seal, at the position of its block. */
static bool is_of_scheme(enum ql_scheme_id scheme, enum ql_entry_kind kind,
			 const struct ql_public_seal *entry)
{
	if (kind == QL_ENTRY_KEY)
		return scheme != QL_BAFI;
	return entry->vouches == (scheme == QL_LOGCRYPT) &&
	       entry->is_by_identity == (scheme == QL_IBS);
}

enum ql_judgement ql_check_hashed_entry(struct ql_checker *checker, enum ql_entry_kind kind,
					const struct ql_public_seal *entry)
{
	const struct ql_identity *identity = &checker->pub->identity;

	if (memcmp(entry->link.log, identity->log, sizeof(entry->link.log)) != 0)
		return ql_forged(checker, "it is of another log");
	if (!is_of_scheme(identity->scheme, kind, entry))
		return ql_forged(checker, "it is of another scheme");
	return checker->scheme->check_entry(checker, entry);
}

enum ql_judgement ql_check_entry(struct ql_checker *checker, enum ql_entry_kind kind,
				 struct ql_public_seal *entry)
{
	if (kind == QL_ENTRY_SEAL)
		ql_public_seal_hash(checker->pub->identity.log, entry);
	return ql_check_hashed_entry(checker, kind, entry);
}

enum ql_judgement ql_check_batch(struct ql_checker *checker, const struct ql_public_seal *seal,
				 const uint8_t *text)
{
	uint32_t records = 0;
	size_t at = 0;

	for (; at < seal->bytes && records < seal->records; records++)
		at += ql_record_length(text + at, seal->bytes - at);
	if (at != seal->bytes || records != seal->records)
		return QL_FORGED;
	return checker->scheme->check_batch(checker, seal, text);
}

int64_t ql_check_cost(const struct ql_checker *checker, const struct ql_public_seal *seal)
{
	return seal->bytes + (int64_t)seal->records * checker->scheme->record_cost;
}
