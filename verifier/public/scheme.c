// SPDX-License-Identifier: MIT
#include "verifier/public/scheme.h"

#include <string.h>

struct ql_checker *ql_checker_create(const struct ql_pub *pub)
{
	const struct ql_checking_scheme *scheme =
		pub->identity.scheme == QL_BAFI ? &ql_bafi_checking : &ql_logcrypt_checking;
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

enum ql_judgement ql_check_entry(struct ql_checker *checker, enum ql_entry_kind kind,
				 struct ql_public_seal *entry)
{
	const struct ql_identity *identity = &checker->pub->identity;

	if (memcmp(entry->link.log, identity->log, sizeof(entry->link.log)) != 0)
		return ql_forged(checker, "it is of another log");
	if (entry->vouches != (identity->scheme == QL_LOGCRYPT))
		return ql_forged(checker, "it is of another scheme");
	if (kind == QL_ENTRY_SEAL)
		ql_public_seal_hash(identity->log, entry);
	return checker->scheme->check_entry(checker, entry);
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
