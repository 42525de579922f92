// SPDX-License-Identifier: MIT
#include "verifier/public/proof.h"

#include <stdlib.h>
#include <string.h>

#include "common/format/keys.h"
#include "common/format/public/merkle.h"
#include "verifier/public/scheme.h"

#define HINT_FALSE "do not rely on these records"
#define VERSION_MAX 2

struct proof_check {
	struct ql_checker *checker;
	const struct ql_identity *identity;
	struct ql_scanner text;
	struct ql_proven *proven;
	struct ql_error *error;
	bool has_log; /* something has named the key's own log */
	struct ql_link link; /* the last key entry */
	struct ql_public_seal seal; /* the last batch */
	uint32_t next_index; /* in that batch */
	bool is_mid_line; /* the last record has no LF, and no piece can follow it */
	struct ql_hash digests[QL_BLOCK_SIZE_MAX]; /* with BAFi, of its records */
};

unsigned int ql_proof_version(const struct ql_identity *identity, uint64_t records)
{
	return identity->scheme == QL_LOGCRYPT && records == 1 ? 1 : 2;
}

bool ql_seal_follows(const struct ql_identity *identity, const struct ql_public_seal *before,
		     const struct ql_public_seal *seal)
{
	const struct ql_link *a = &before->link, *b = &seal->link;

	if (before->why != QL_WHY_CLOSE)
		return b->stream == a->stream && b->segment == a->segment + 1;
	return !b->segment &&
	       b->stream == a->stream + 1 + (identity->scheme == QL_BAFI ? a->segment : 0);
}

/* And the blank lines after it. */
static bool scan_line_ends(struct ql_scanner *text)
{
	bool ok = ql_scan_line_end(text);

	while (ok && text->at < text->end && ql_scan_line_end(text))
		continue;
	return ok;
}

static enum ql_verdict damaged(struct proof_check *proof_check)
{
	ql_error_set(proof_check->error, "get it again, as `quicklog public prove` wrote it",
		     "the proof is damaged, or is not a proof");
	return QL_UNVERIFIABLE;
}

static enum ql_verdict forged(struct proof_check *proof_check, const char *cause)
{
	ql_error_set(proof_check->error, HINT_FALSE, "%s", cause);
	return QL_TAMPERED;
}

static enum ql_verdict weigh(struct proof_check *proof_check, enum ql_judgement judgement,
			     const char *what)
{
	if (judgement == QL_GENUINE)
		return QL_INTACT;
	if (judgement == QL_FORGED)
		ql_error_set(proof_check->error, HINT_FALSE, "%s is not genuine: %s", what,
			     proof_check->checker->flaw);
	else if (judgement == QL_BEYOND_KEYS)
		ql_error_set(proof_check->error, "get the NAME.pub of the last refill",
			     "the public key has no keys for the proof's block");
	else
		*proof_check->error = proof_check->checker->error;
	return judgement == QL_FORGED ? QL_TAMPERED : QL_UNVERIFIABLE;
}

/* A proof that starts with another log is a mistake, and no forgery. */
static bool is_of_this_log(struct proof_check *proof_check, const struct ql_link *link)
{
	const uint8_t *log = proof_check->identity->log;
	char theirs[QL_ID_TEXT_SIZE], ours[QL_ID_TEXT_SIZE];

	proof_check->has_log |= !memcmp(link->log, log, QL_ID_BYTES);
	return proof_check->has_log ||
	       ql_fail(proof_check->error, "give that log's NAME.pub",
		       "wrong key: the proof is of log %s, but the key is of log %s",
		       ql_id_text(theirs, link->log), ql_id_text(ours, log));
}

static enum ql_verdict take_key_entry(struct proof_check *proof_check)
{
	struct ql_public_seal entry;

	if (ql_scan_entry(&proof_check->text, &entry) != QL_ENTRY_KEY ||
	    !scan_line_ends(&proof_check->text))
		return damaged(proof_check);
	if (!is_of_this_log(proof_check, &entry.link))
		return QL_UNVERIFIABLE;
	proof_check->link = entry.link;
	return weigh(proof_check, ql_check_entry(proof_check->checker, QL_ENTRY_KEY, &entry),
		     "a key entry");
}

static bool scan_batch(struct proof_check *proof_check, struct ql_public_seal *seal)
{
	const struct ql_identity *identity = proof_check->identity;
	struct ql_scanner *text = &proof_check->text;
	struct ql_hash details;

	if (!ql_scan_hex_field(text, " details=", &details, sizeof(details)) ||
	    (identity->scheme != QL_LOGCRYPT && !ql_scan_signature(text, seal)))
		return false;
	ql_body_hash(identity->log, seal, &details, &seal->link.body);
	return (identity->scheme != QL_BAFI ||
		(seal->records <= identity->block_size &&
		 ql_scan_hex_field(text, " salt=", &seal->salt, sizeof(seal->salt)) &&
		 ql_scan_hex_field(text, " digests=", proof_check->digests,
				   seal->records * sizeof(struct ql_hash)))) &&
	       scan_line_ends(text);
}

static enum ql_verdict check_seal(struct proof_check *proof_check,
				  const struct ql_public_seal *seal)
{
	const struct ql_link *link = &proof_check->link;
	struct ql_checker *checker = proof_check->checker;
	enum ql_judgement judgement;

	/* A later key could sign any statement: only the one at the position claimed counts. */
	if (proof_check->identity->scheme == QL_LOGCRYPT)
		return !link->opens_stream && link->stream == seal->link.stream &&
				       link->segment == seal->link.segment &&
				       !memcmp(&link->body, &seal->link.body, sizeof(link->body)) ?
			       QL_INTACT :
			       forged(proof_check, "a batch is not the one that was signed there");
	judgement = ql_check_hashed_entry(checker, QL_ENTRY_SEAL, seal);
	if (judgement == QL_GENUINE && proof_check->identity->scheme == QL_BAFI)
		judgement = ql_bafi_check_digests(checker, seal, proof_check->digests);
	return weigh(proof_check, judgement, "a seal");
}

static enum ql_verdict take_batch(struct proof_check *proof_check)
{
	const bool is_first = !proof_check->proven->records;
	struct ql_public_seal seal = { 0 };
	enum ql_verdict verdict;

	if (!ql_scan_statement(&proof_check->text, &seal))
		return damaged(proof_check);
	if (!is_of_this_log(proof_check, &seal.link))
		return QL_UNVERIFIABLE;
	if (!scan_batch(proof_check, &seal))
		return damaged(proof_check);
	verdict = check_seal(proof_check, &seal);
	if (verdict == QL_INTACT && !is_first &&
	    (proof_check->next_index != proof_check->seal.records ||
	     !ql_seal_follows(proof_check->identity, &proof_check->seal, &seal)))
		return forged(proof_check, "records were left out between those of the proof");
	proof_check->seal = seal;
	proof_check->next_index = 0;
	return verdict;
}

static bool scan_path(struct ql_scanner *text, struct ql_merkle_path *path)
{
	if (!ql_scan_hex_field(text, " salt=", &path->salt, sizeof(path->salt)) ||
	    !ql_scan_string(text, " path="))
		return false;
	while (path->count < QL_MERKLE_DEPTH &&
	       ql_scan_hex(text, path->siblings[path->count].bytes, QL_HASH_BYTES))
		path->count++;
	return true;
}

static bool is_in_batch(const struct proof_check *proof_check, const struct ql_merkle_path *path,
			const uint8_t *record, size_t length)
{
	const struct ql_public_seal *seal = &proof_check->seal;
	const struct ql_site site =
		ql_site_at(proof_check->identity->log, seal->link.stream, seal->link.segment);
	struct ql_hash hash;

	if (path->index >= seal->records)
		return false;
	if (proof_check->identity->scheme != QL_BAFI)
		return ql_merkle_climb(&site, seal->records, path, record, length, &hash) &&
		       !memcmp(&hash, &seal->sum, sizeof(hash));
	ql_bafi_digest(&site, path->index, &seal->salt, record, length, &hash);
	return !memcmp(&hash, &proof_check->digests[path->index], sizeof(hash));
}

static enum ql_verdict take_record(struct proof_check *proof_check)
{
	struct ql_proven *proven = proof_check->proven;
	struct ql_scanner *text = &proof_check->text;
	struct ql_merkle_path path = { 0 };
	uint8_t *record;
	size_t length = 0;
	uint64_t index;

	/* As in the log, where the next stream ends such a line. */
	if (proof_check->is_mid_line)
		proven->text[proven->length++] = '\n';
	record = proven->text + proven->length;
	if (!ql_scan_number(text, QL_SEGMENT_MAX - 1, &index) ||
	    (proof_check->identity->scheme != QL_BAFI && !scan_path(text, &path)) ||
	    !ql_scan_string(text, " text="))
		return damaged(proof_check);
	while (length < QL_PUBLIC_RECORD_MAX && ql_scan_hex(text, &record[length], 1))
		length++;
	if (!length || !scan_line_ends(text))
		return damaged(proof_check);
	path.index = (uint32_t)index;
	if (!is_in_batch(proof_check, &path, record, length))
		return forged(proof_check, "a record is not one that was signed there");
	if (proven->records && index != proof_check->next_index)
		return forged(proof_check, "records were left out between those of the proof");
	if (!proven->records++) {
		proven->first = proof_check->seal;
		proven->index = path.index;
	}
	proven->last = proof_check->seal;
	proven->length += length;
	proof_check->next_index = path.index + 1;
	proof_check->is_mid_line = length < QL_PUBLIC_RECORD_MAX && record[length - 1] != '\n';
	return QL_INTACT;
}

static enum ql_verdict take_all(struct proof_check *proof_check)
{
	struct ql_scanner *text = &proof_check->text;
	enum ql_verdict verdict = QL_INTACT;
	bool ends_in_record = false;
	uint64_t version;

	if (!ql_scan_number_field(text, QL_PROOF_OPENING, UINT32_MAX, &version) ||
	    !scan_line_ends(text))
		return damaged(proof_check);
	if (version > VERSION_MAX) {
		ql_error_set(proof_check->error, "use a newer quicklog",
			     "the proof is of a newer format");
		return QL_UNVERIFIABLE;
	}
	while (verdict == QL_INTACT && text->at < text->end) {
		ends_in_record = ql_scan_string(text, "record index=");
		if (ends_in_record)
			verdict = take_record(proof_check);
		else if (ql_scan_string(text, "batch"))
			verdict = take_batch(proof_check);
		else
			verdict = take_key_entry(proof_check);
	}
	if (verdict == QL_INTACT &&
	    (!ends_in_record ||
	     version != ql_proof_version(proof_check->identity, proof_check->proven->records)))
		return damaged(proof_check);
	return verdict;
}

enum ql_verdict ql_proof_check(const struct ql_pub *pub, const char *text, size_t size,
			       struct ql_proven *proven, struct ql_error *error)
{
	struct proof_check *proof_check = calloc(1, sizeof(*proof_check));
	struct ql_checker *checker = ql_checker_create(pub);
	enum ql_verdict verdict = QL_UNVERIFIABLE;

	/* A record takes more than twice its length in the proof. */
	*proven = (struct ql_proven){ .text = malloc(size / 2 + 2) };
	if (proof_check && checker && proven->text) {
		proof_check->checker = checker;
		proof_check->identity = &pub->identity;
		proof_check->text = ql_scanner_of(text, size);
		proof_check->proven = proven;
		proof_check->error = error;
		verdict = take_all(proof_check);
	} else {
		ql_error_set(error, NULL, "out of memory");
	}
	ql_checker_destroy(checker);
	free(proof_check);
	return verdict;
}
