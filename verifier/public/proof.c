// SPDX-License-Identifier: MIT
#include "verifier/public/proof.h"

#include <string.h>

#include "common/format/keys.h"
#include "common/format/public/merkle.h"
#include "verifier/public/scheme.h"

#define OPENING "quicklog-proof v="
#define HINT_FALSE "do not rely on this record"

static char *put_record(char *out, const struct ql_public_batch *batch, uint32_t index)
{
	const struct ql_public_seal *seal = batch->seal;
	const struct ql_site site =
		ql_site_at(batch->identity->log, seal->link.stream, seal->link.segment);
	struct ql_merkle_path path = { .index = index };
	struct ql_merkle tree;
	struct ql_hash root;
	size_t at = 0;

	ql_merkle_start(&tree, &site, &seal->salt);
	tree.path = &path;
	ql_merkle_add_all(&tree, batch->text, seal->bytes);
	ql_merkle_finish(&tree, &root);
	for (uint32_t i = 0; i < index; i++)
		at += ql_record_length(batch->text + at, seal->bytes - at);
	out = ql_put_number_field(out, "record index=", index);
	out = ql_put_hex_field(out, " salt=", &path.salt, sizeof(path.salt));
	out = ql_put_hex_field(out, " path=", path.siblings, path.count * QL_HASH_BYTES);
	return ql_put_hex_field(out, " text=", batch->text + at,
				ql_record_length(batch->text + at, seal->bytes - at));
}

char *ql_put_proof(char *out, const struct ql_public_batch *batch, uint32_t index)
{
	struct ql_hash details;

	if (!batch->trail->count)
		return NULL;
	out = ql_put_trail(ql_put_string(out, OPENING "1\n"), batch->trail);
	out = ql_put_link(out, &batch->seal->link);
	out = ql_put_statement(ql_put_string(out, "\nbatch"), batch->seal);
	ql_details_hash(batch->identity->log, batch->seal, &details);
	out = ql_put_hex_field(out, " details=", &details, sizeof(details));
	return ql_put_string(put_record(ql_put_string(out, "\n"), batch, index), "\n");
}

struct proof_check {
	struct ql_checker *checker;
	struct ql_scanner text;
	struct ql_link last;
	struct ql_hash details;
	struct ql_merkle_path path;
	struct ql_error *error;
};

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

static enum ql_verdict follow_entry(struct proof_check *proof_check, bool is_first)
{
	const uint8_t *log = proof_check->checker->pub->identity.log;
	char theirs[QL_ID_TEXT_SIZE], ours[QL_ID_TEXT_SIZE];
	struct ql_public_seal entry;

	if (ql_scan_entry(&proof_check->text, &entry) != QL_ENTRY_KEY ||
	    !scan_line_ends(&proof_check->text))
		return damaged(proof_check);
	if (is_first && memcmp(entry.link.log, log, QL_ID_BYTES) != 0) {
		ql_error_set(proof_check->error, "give that log's NAME.pub",
			     "wrong key: the proof is of log %s, but the key is of log %s",
			     ql_id_text(theirs, entry.link.log), ql_id_text(ours, log));
		return QL_UNVERIFIABLE;
	}
	proof_check->last = entry.link;
	switch (ql_check_entry(proof_check->checker, QL_ENTRY_KEY, &entry)) {
	case QL_GENUINE:
		return QL_INTACT;
	case QL_FORGED:
		ql_error_set(proof_check->error, HINT_FALSE, "a key entry is not genuine: %s",
			     proof_check->checker->flaw);
		return QL_TAMPERED;
	default:
		*proof_check->error = proof_check->checker->error;
		return QL_UNVERIFIABLE;
	}
}

static bool scan_record(struct proof_check *proof_check, struct ql_proven *proven)
{
	struct ql_merkle_path *path = &proof_check->path;
	struct ql_scanner *text = &proof_check->text;
	uint64_t index;

	if (!ql_scan_number_field(text, "record index=", QL_SEGMENT_MAX - 1, &index) ||
	    !ql_scan_hex_field(text, " salt=", &path->salt, sizeof(path->salt)) ||
	    !ql_scan_string(text, " path="))
		return false;
	proven->index = path->index = (uint32_t)index;
	while (path->count < QL_MERKLE_DEPTH &&
	       ql_scan_hex(text, path->siblings[path->count].bytes, QL_HASH_BYTES))
		path->count++;
	if (!ql_scan_string(text, " text="))
		return false;
	while (proven->length < sizeof(proven->record) &&
	       ql_scan_hex(text, &proven->record[proven->length], 1))
		proven->length++;
	return proven->length && scan_line_ends(text) && text->at == text->end;
}

static enum ql_verdict check_record(struct proof_check *proof_check, struct ql_proven *proven)
{
	const uint8_t *log = proof_check->checker->pub->identity.log;
	const struct ql_link *claimed = &proven->seal.link, *last = &proof_check->last;
	struct ql_hash body, root;
	struct ql_site site;

	if (!ql_scan_statement(&proof_check->text, &proven->seal) ||
	    !ql_scan_hex_field(&proof_check->text, " details=", &proof_check->details,
			       QL_HASH_BYTES) ||
	    !scan_line_ends(&proof_check->text) || !scan_record(proof_check, proven))
		return damaged(proof_check);
	site = ql_site_at(log, claimed->stream, claimed->segment);
	ql_body_hash(log, &proven->seal, &proof_check->details, &body);
	/* A later key could sign any statement: only the one at the position claimed counts. */
	if (!last->opens_stream && last->stream == claimed->stream &&
	    last->segment == claimed->segment && !memcmp(&body, &last->body, sizeof(body)) &&
	    ql_merkle_climb(&site, proven->seal.records, &proof_check->path, proven->record,
			    proven->length, &root) &&
	    !memcmp(&root, &proven->seal.sum, sizeof(root)))
		return QL_INTACT;
	ql_error_set(proof_check->error, HINT_FALSE, "the record is not one that was signed there");
	return QL_TAMPERED;
}

static enum ql_verdict hear(struct proof_check *proof_check, struct ql_proven *proven)
{
	uint64_t version;

	if (!ql_scan_number_field(&proof_check->text, OPENING, UINT32_MAX, &version) ||
	    !scan_line_ends(&proof_check->text))
		return damaged(proof_check);
	if (version != 1) {
		ql_error_set(proof_check->error, "use a newer quicklog",
			     "the proof is of a newer format");
		return QL_UNVERIFIABLE;
	}
	for (size_t entries = 0; !entries || !ql_scan_string(&proof_check->text, "batch");
	     entries++) {
		enum ql_verdict verdict = follow_entry(proof_check, !entries);

		if (verdict != QL_INTACT)
			return verdict;
	}
	return check_record(proof_check, proven);
}

enum ql_verdict ql_proof_check(const struct ql_pub *pub, const char *text, size_t size,
			       struct ql_proven *proven, struct ql_error *error)
{
	struct proof_check proof_check = {
		.checker = ql_checker_create(pub),
		.text = ql_scanner_of(text, size),
		.error = error,
	};
	enum ql_verdict verdict = QL_UNVERIFIABLE;

	proven->seal = (struct ql_public_seal){ 0 };
	proven->length = 0;
	if (proof_check.checker)
		verdict = hear(&proof_check, proven);
	else
		ql_error_set(error, NULL, "out of memory");
	ql_checker_destroy(proof_check.checker);
	return verdict;
}
