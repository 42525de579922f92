// SPDX-License-Identifier: MIT
#include "verifier/file/subjects.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/secret.h"
#include "common/format/file/name_tree.h"
#include "common/format/roots.h"
#include "verifier/result/ledger.h"

#define UNWRAP_WORK 65536

void ql_subjects_free(struct ql_subjects *subjects)
{
	free(subjects->items);
	subjects->items = NULL;
	subjects->count = 0;
}

static struct ql_log_subject *find(const struct ql_subjects *subjects,
				   const struct ql_enrolment *line, const char *log)
{
	for (size_t i = subjects->count; line && i--;)
		if (subjects->items[i].line == line && strcmp(subjects->items[i].log, log) == 0)
			return &subjects->items[i];
	return NULL;
}

static const struct ql_enrolment *line_of(const struct ql_subjects *subjects,
					  const struct ql_label *label)
{
	const struct ql_enrolment *line =
		ql_hosts_find(&subjects->session->hosts, label->name, label->id);

	return line && line->host != QL_NONE ? line : NULL;
}

struct ql_log_subject *ql_subjects_find(const struct ql_subjects *subjects,
					const struct ql_log_seal *seal)
{
	return find(subjects, line_of(subjects, &seal->base.label), seal->log);
}

static struct ql_enrolment *add(struct ql_subjects *subjects, const struct ql_enrolment *line,
				const char *log, struct ql_enrolment *earlier)
{
	struct ql_log_subject *items =
		ql_array_grow(subjects->items, subjects->count, sizeof(*items));
	struct ql_enrolment *enrolment;

	if (!items) {
		ql_ledger_no_memory(subjects->session->result);
		return NULL;
	}
	subjects->items = items;
	enrolment = ql_session_expect_log(subjects->session, &line->line, log, earlier);
	if (!enrolment)
		return NULL;
	items[subjects->count] = (struct ql_log_subject){ .line = line, .enrolment = enrolment };
	snprintf(items[subjects->count++].log, sizeof(items->log), "%s", log);
	return enrolment;
}

/* Under each of the host's lines: only the first proves a start, and only the last an end. */
struct ql_log_subject *ql_subjects_expect(struct ql_subjects *subjects,
					  const struct ql_enrolment *line, const char *log)
{
	const struct ql_enrolment *each =
		ql_hosts_find(&subjects->session->hosts, line->line.name, NULL);
	struct ql_log_subject *known = find(subjects, line, log);
	struct ql_enrolment *latest = NULL;

	if (known || subjects->session->result->stopped_early)
		return known;
	do
		latest = add(subjects, each, log, latest);
	while (latest && !each++->is_last);
	return find(subjects, line, log);
}

static bool take_leaf(struct ql_log_keys *keys, bool starts_segment, uint64_t *number,
		      struct ql_block *piece, struct ql_error *error)
{
	(void)error;
	*number = 0;
	*piece = ((struct ql_segment_keys *)keys)->leaf;
	return starts_segment;
}

struct ql_log_check ql_subjects_check(const struct ql_subjects *subjects, struct ql_stream *stream,
				      const struct ql_log_seal *seal, struct ql_segment_keys *room)
{
	struct ql_log_check check = { subjects->session->keyring.backend, NULL, seal };

	room->keys = (struct ql_log_keys){ .take = take_leaf };
	ql_stream_leaf(check.backend, stream, &stream->cursor, seal->base.segment, &room->leaf);
	if (subjects->keystream)
		check.keys = ql_keystream_audit_keys(subjects->keystream, &room->supply,
						     &room->leaf, seal);
	else if (!seal->ratchet)
		check.keys = &room->keys;
	return check;
}

static bool unwrap(const struct ql_keyring *keyring, const struct ql_host *host,
		   const struct ql_log_seal *seal, struct ql_block *root)
{
	const struct ql_key_pair *auditor = ql_keyring_auditor(keyring, host);
	struct {
		struct ql_block host_root, log_root, leaf;
	} secret;
	bool ok = ql_host_root_as_auditor(auditor, &host->key, host->name, &secret.host_root) &&
		  ql_log_root(&secret.host_root, seal->log, &secret.log_root) &&
		  ql_leaf(keyring->backend, &secret.log_root, seal->base.label.stream,
			  &secret.leaf) &&
		  ql_stream_root_unwrap(auditor, &secret.leaf, &seal->base.label, root);

	ql_wipe(&secret, sizeof(secret));
	return ok;
}

static struct ql_stream *look_up(const struct ql_subjects *subjects, const struct ql_log_seal *seal,
				 struct ql_stream *wanted)
{
	const struct ql_log_subject *subject = ql_subjects_find(subjects, seal);
	const struct ql_label *label = &seal->base.label;

	*wanted = (struct ql_stream){ .enrolment = subject ? subject->enrolment : NULL,
				      .number = label->stream };
	memcpy(wanted->ephemeral, label->ephemeral, sizeof(wanted->ephemeral));
	memcpy(wanted->wrapped_root, label->wrapped_root, sizeof(wanted->wrapped_root));
	return subject ? ql_keyring_look_up(&subjects->session->keyring, wanted) : NULL;
}

static struct ql_stream *open_stream(struct ql_subjects *subjects, const struct ql_log_seal *seal,
				     enum ql_refusal *refusal)
{
	const struct ql_enrolment *line = line_of(subjects, &seal->base.label);
	struct ql_keyring *keyring = &subjects->session->keyring;
	struct ql_stream wanted, *stream = look_up(subjects, seal, &wanted);
	const struct ql_log_subject *subject = NULL;

	if (stream)
		return stream;
	*refusal = line ? QL_REFUSED_KEY : QL_REFUSED_HOST;
	if (!line || (!subjects->keystream && !ql_keyring_auditor(keyring, &line->line)))
		return NULL;
	*refusal = QL_REFUSED_ROOT;
	if (subjects->only && strcmp(seal->log, subjects->only) != 0)
		return NULL;
	if (subjects->keystream) {
		subject = ql_subjects_expect(subjects, line, seal->log);
		return subject ? ql_keystream_audit_stream(subjects->keystream, subject->enrolment,
							   &seal->base.label) :
				 NULL;
	}
	if (unwrap(keyring, &line->line, seal, &wanted.root))
		subject = ql_subjects_expect(subjects, line, seal->log);
	else
		ql_keyring_charge(keyring, UNWRAP_WORK);
	if (subject) {
		wanted.enrolment = subject->enrolment;
		stream = ql_keyring_adopt(keyring, &wanted);
	}
	ql_wipe(&wanted.root, sizeof(wanted.root));
	return stream;
}

struct ql_stream *ql_subjects_authenticate(struct ql_subjects *subjects,
					   const struct ql_log_seal *seal, const char *text,
					   size_t length, enum ql_refusal *refusal)
{
	struct ql_stream *stream = open_stream(subjects, seal, refusal);
	struct ql_segment_keys room;
	struct ql_log_check check;
	bool is_genuine;

	if (!stream)
		return NULL;
	check = ql_subjects_check(subjects, stream, seal, &room);
	is_genuine = check.keys && ql_log_check_seal(&check, text, length);
	ql_wipe(&room, sizeof(room));
	if (is_genuine)
		return stream;
	*refusal = QL_REFUSED_MAC;
	ql_keyring_charge(&subjects->session->keyring, QL_SEEK_WORK + seal->base.records);
	return NULL;
}

static bool parse_seal(void *context, const char *text, size_t size, size_t marker,
		       struct ql_claim *claim, ql_time *time)
{
	struct ql_subjects *subjects = context;

	if (!ql_seal_text_around(text, size, marker, QL_LOG_SEAL_MAX, &claim->text) ||
	    ql_log_seal_parse((const char *)claim->text.text, claim->text.length,
			      &subjects->parsed) != QL_SEAL_WELL_FORMED)
		return false;
	claim->seal = subjects->parsed.base;
	*time = ql_record_time(&claim->text);
	return true;
}

/* By the host's name alone, so that a receipt whose line has left the hosts file is refused. */
static bool expects_seal(void *context, const struct ql_claim *claim)
{
	const struct ql_subjects *subjects = context;

	return find(subjects,
		    ql_hosts_find(&subjects->session->hosts, claim->seal.label.name, NULL),
		    subjects->parsed.log);
}

static struct ql_stream *find_stream(void *context, const struct ql_claim *claim)
{
	const struct ql_subjects *subjects = context;
	struct ql_stream wanted;

	(void)claim;
	return look_up(subjects, &subjects->parsed, &wanted);
}

/* A witness may hold the seals of all of a host's logs, and makes none of them expected. */
static struct ql_stream *authenticate_seal(void *context, const struct ql_claim *claim)
{
	struct ql_subjects *subjects = context;
	enum ql_refusal refusal;

	if (!ql_subjects_find(subjects, &subjects->parsed))
		return NULL;
	return ql_subjects_authenticate(subjects, &subjects->parsed, (const char *)claim->text.text,
					claim->text.length, &refusal);
}

const struct ql_dialect ql_log_dialect = {
	.after_close = QL_CAUSE_UNSEALED_BYTES,
	.marker = QL_LOG_SEAL_PREFIX,
	.receipt_prefix = "",
	.parse = parse_seal,
	.expects = expects_seal,
	.find = find_stream,
	.authenticate = authenticate_seal,
};
