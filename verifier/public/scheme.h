/* SPDX-License-Identifier: MIT */
/* What a scheme does for the verifier. It needs no secret. */
#ifndef QL_VERIFIER_PUBLIC_SCHEME_H
#define QL_VERIFIER_PUBLIC_SCHEME_H

#include "common/format/public/pub_file.h"

enum ql_judgement {
	QL_GENUINE,
	QL_FORGED, /* the checker's flaw says why */
	QL_BEYOND_KEYS, /* the public key does not reach that far */
	QL_CANNOT_JUDGE, /* the checker's error says why */
};

struct ql_checker {
	const struct ql_checking_scheme *scheme;
	const struct ql_pub *pub;
	const char *flaw;
	struct ql_error error;
};

struct ql_checking_scheme {
	/* Only scheme and pub are left for the caller to set. NULL if there is no memory. */
	struct ql_checker *(*create)(const struct ql_pub *pub);
	void (*destroy)(struct ql_checker *checker);
	/* A key entry, or a seal whose body is set. A genuine one may make later ones checkable. */
	enum ql_judgement (*check_entry)(struct ql_checker *checker,
					 const struct ql_public_seal *entry);
	/* Whether text, which has the seal's number of bytes and records, has its sum. */
	enum ql_judgement (*check_batch)(struct ql_checker *checker,
					 const struct ql_public_seal *seal, const uint8_t *text);
	uint32_t record_cost; /* of check_batch(), in bytes hashed */
};

extern const struct ql_checking_scheme ql_logcrypt_checking, ql_bafi_checking, ql_ibs_checking;

struct ql_checker *ql_checker_create(const struct ql_pub *pub);
struct ql_checker *ql_checker_create_as(const struct ql_checking_scheme *scheme,
					const struct ql_pub *pub);
void ql_checker_destroy(struct ql_checker *checker);

/* Sets a seal's body, and checks that the entry is of this log and scheme. */
enum ql_judgement ql_check_entry(struct ql_checker *checker, enum ql_entry_kind kind,
				 struct ql_public_seal *entry);
/* The same for one whose body is set. */
enum ql_judgement ql_check_hashed_entry(struct ql_checker *checker, enum ql_entry_kind kind,
					const struct ql_public_seal *entry);
/* text has the seal's number of bytes. The answer proves something only if the seal is genuine. */
enum ql_judgement ql_check_batch(struct ql_checker *checker, const struct ql_public_seal *seal,
				 const uint8_t *text);

/* Of ql_check_batch(), in bytes hashed. */
int64_t ql_check_cost(const struct ql_checker *checker, const struct ql_public_seal *seal);

/* Of logcrypt's checker: the body of the genuine link at that position, or NULL. */
const struct ql_hash *ql_logcrypt_body_at(struct ql_checker *checker, uint64_t stream,
					  uint64_t segment);
/* Of BAFi's: as ql_check_batch(), with each record's digest in its place. */
enum ql_judgement ql_bafi_check_digests(struct ql_checker *checker,
					const struct ql_public_seal *seal,
					const struct ql_hash *digests);

/* For a scheme to return. */
enum ql_judgement ql_forged(struct ql_checker *checker, const char *flaw);
enum ql_judgement ql_out_of_memory(struct ql_checker *checker);

#endif
