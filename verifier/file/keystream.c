// SPDX-License-Identifier: MIT
#include "verifier/file/keystream.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/secret.h"
#include "verifier/file/words.h"
#include "verifier/result/ledger.h"

#define LABEL_WORK 1024

static bool stop(struct ql_keystream_audit *audit, const struct ql_error *error)
{
	ql_ledger_stop(audit->session->result, QL_PROBLEM_UNREADABLE, error);
	return false;
}

bool ql_keystream_audit_open(struct ql_keystream_audit *audit, struct ql_session *session)
{
	const struct ql_verify_options *options = session->options;
	struct ql_error error;

	*audit = (struct ql_keystream_audit){ .session = session };
	if (!ql_keystream_file_open(&audit->file, options->keystream_path, false, &error) ||
	    !ql_keystream_file_is(&audit->file, QL_COPY_AUDITOR, &error) ||
	    !ql_sha256_open(&audit->sha256, &error))
		return stop(audit, &error);
	memcpy(audit->host.name, audit->file.header.name, sizeof(audit->host.name));
	memcpy(audit->host.id, audit->file.header.id, sizeof(audit->host.id));
	audit->has_burns = options->burnt_path;
	return !audit->has_burns ||
	       ql_burns_read(&audit->burns, &audit->file, options->burnt_path, &audit->sha256,
			     &error) ||
	       stop(audit, &error);
}

void ql_keystream_audit_close(struct ql_keystream_audit *audit)
{
	if (audit->session)
		ql_keystream_file_close(&audit->file);
	ql_sha256_close(&audit->sha256);
	ql_burns_free(&audit->burns);
	ql_ranges_free(&audit->explained);
}

static bool made(struct ql_keystream_audit *audit, const struct ql_label *label,
		 struct ql_block *root)
{
	const struct ql_keystream_header *header = &audit->file.header;
	struct ql_error error;
	struct ql_label ours = *label;

	if (label->stream >= header->pieces)
		return false;
	if (!ql_keystream_read(&audit->file, header->pieces - 1 - label->stream, root, 1, &error))
		return stop(audit, &error);
	if (!ql_keystream_root(&audit->sha256, header, &ours, root)) {
		ql_ledger_no_memory(audit->session->result);
		return false;
	}
	return memcmp(ours.ephemeral, label->ephemeral, sizeof(ours.ephemeral)) == 0 &&
	       ql_equal(ours.wrapped_root, label->wrapped_root, sizeof(ours.wrapped_root));
}

struct ql_stream *ql_keystream_audit_stream(struct ql_keystream_audit *audit,
					    const struct ql_enrolment *enrolment,
					    const struct ql_label *label)
{
	struct ql_keyring *keyring = &audit->session->keyring;
	struct ql_stream wanted = { .enrolment = enrolment, .number = label->stream }, *stream;

	memcpy(wanted.ephemeral, label->ephemeral, sizeof(wanted.ephemeral));
	memcpy(wanted.wrapped_root, label->wrapped_root, sizeof(wanted.wrapped_root));
	stream = ql_keyring_look_up(keyring, &wanted);
	if (!stream && made(audit, label, &wanted.root))
		stream = ql_keyring_adopt(keyring, &wanted);
	else if (!stream)
		ql_keyring_charge(keyring, LABEL_WORK);
	ql_wipe(&wanted.root, sizeof(wanted.root));
	return stream;
}

static bool take(struct ql_log_keys *keys, bool starts_segment, uint64_t *number,
		 struct ql_block *piece, struct ql_error *error)
{
	struct ql_keystream_supply *supply = (struct ql_keystream_supply *)keys;

	(void)starts_segment;
	if (supply->next == supply->end)
		return ql_fail(error, NULL, "the segment has more records than its seal says");
	if (supply->at == supply->count) {
		size_t count = (size_t)QL_MIN(supply->end - supply->next, QL_SUPPLY_PIECES);

		if (!ql_keystream_read(supply->file, supply->next, supply->pieces, count, error))
			return false;
		supply->at = 0;
		supply->count = count;
	}
	supply->backend->update(&supply->masks, piece);
	ql_block_xor(piece, &supply->pieces[supply->at++]);
	*number = supply->next++;
	return true;
}

struct ql_log_keys *ql_keystream_audit_keys(const struct ql_keystream_audit *audit,
					    struct ql_keystream_supply *supply,
					    const struct ql_block *leaf,
					    const struct ql_log_seal *seal)
{
	uint64_t pieces = audit->file.header.pieces;

	if (!seal->ratchet || seal->piece >= pieces || ql_log_seal_piece_end(seal) > pieces)
		return NULL;
	supply->keys = (struct ql_log_keys){ .ratchet = seal->ratchet, .take = take };
	supply->file = &audit->file;
	supply->backend = audit->session->keyring.backend;
	supply->masks = *leaf;
	supply->next = seal->piece;
	supply->end = ql_log_seal_piece_end(seal);
	supply->at = supply->count = 0;
	return &supply->keys;
}

static bool follows(const struct ql_log_seal *seal, const struct ql_log_seal *before)
{
	return seal->base.label.stream == before->base.label.stream &&
	       seal->base.segment == before->base.segment + 1 &&
	       seal->piece == ql_log_seal_piece_end(before);
}

/* A seal's mac proves only its last piece: one of an intruder's could claim burnt ones before it. */
void ql_keystream_audit_saw(struct ql_keystream_audit *audit, const struct ql_log_seal *seal)
{
	uint64_t end = ql_log_seal_piece_end(seal);
	uint64_t first = audit->has_seal && follows(seal, &audit->latest) ? seal->piece : end - 1;

	ql_keyring_note(&audit->session->keyring, &audit->explained, first, end);
	audit->latest = *seal;
	audit->has_seal = true;
}

/* What precedes the log's oldest seal was rotated away, or shows as an unproven start. */
static uint64_t first_explained(const struct ql_keystream_audit *audit)
{
	return audit->explained.count ? audit->explained.items[0].start : 0;
}

static uint64_t count_unexplained(const struct ql_keystream_audit *audit,
				  const struct ql_ranges *set)
{
	uint64_t floor = first_explained(audit), count = 0;

	for (size_t i = 0; i < set->count; i++) {
		uint64_t start = QL_MAX(set->items[i].start, floor), end = set->items[i].end;

		if (start < end)
			count += end - start - ql_ranges_overlap(&audit->explained, start, end);
	}
	return count;
}

static bool report_cut(struct ql_keystream_audit *audit, size_t host, enum ql_cause cause,
		       const struct ql_ranges *set)
{
	struct ql_session *session = audit->session;
	const struct ql_sighting *latest = &session->continuity.histories[host].latest;
	struct ql_finding finding = {
		.kind = QL_TRUNCATED, .cause = cause, .host = host, .place = QL_NOWHERE
	};

	if (latest->stream)
		finding = ql_finding_at(QL_TRUNCATED, cause, latest);
	finding.found = count_unexplained(audit, set);
	if (!finding.found)
		return false;
	finding.text = strdup(session->options->burnt_path);
	ql_session_report(session, finding,
			  &(struct ql_break){ .kinds = QL_BREAK_CUT, .count = finding.found });
	return true;
}

/* Then the burnt copy is another log's, and accuses nobody. */
static bool is_other_log(const struct ql_result *result)
{
	for (size_t i = 0; !result->seals && i < result->problem_count; i++)
		if (result->problems[i].kind != QL_PROBLEM_EMPTY &&
		    result->problems[i].kind != QL_PROBLEM_UNSIGNED)
			return true;
	return false;
}

void ql_keystream_audit_conclude(struct ql_keystream_audit *audit, size_t host)
{
	const struct ql_history *history = &audit->session->continuity.histories[host];
	const struct ql_result *result = audit->session->result;
	const struct ql_burns *burns = &audit->burns;
	size_t runs = audit->explained.count;
	uint64_t end = runs ? audit->explained.items[runs - 1].end : 0;
	struct ql_end_evidence word = { .doubt = QL_CAUSE_PIECES_TAKEN };

	if (!audit->has_burns || result->stopped_early || is_other_log(result))
		return;
	word.shows_cut = report_cut(audit, host, QL_CAUSE_PIECES_SEALED, &burns->sealed);
	word.shows_cut |= report_cut(audit, host, QL_CAUSE_PIECES_DESTROYED, &burns->destroyed);
	if (word.shows_cut)
		word.proof = QL_PROOF_NONE;
	else if (first_explained(audit) < burns->known_from)
		ql_ledger_limit(audit->session->result,
				"no signer burns like that: treat it as hostile",
				"%s is burnt in more separate places than the log has streams",
				audit->session->options->burnt_path);
	else if (ql_ranges_overlap(&burns->taken, end, QL_KEYSTREAM_PIECES_MAX))
		word.has_doubt = true;
	/* A copy that is older than the close knows nothing of what came after it. */
	else if (history->newest.closes && (ql_ranges_overlap(&burns->sealed, end - 1, end) ||
					    ql_ranges_overlap(&burns->taken, end - 1, end)))
		word.proof = QL_PROOF_KEYSTREAM;
	ql_session_end_evidence(audit->session, host, word);
}
