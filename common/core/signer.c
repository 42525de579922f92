// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signer.h"

#include "record.h"
#include "secret.h"

/* A stream that has used its 2^40 segments ends unclosed. */
static void start_segment(const struct ql_backend *backend, struct ql_signer *signer)
{
	struct ql_signer_secrets *secrets = &signer->secrets;

	signer->segment = secrets->cursor.next;
	signer->records = 0;
	ql_wipe(&secrets->sum, sizeof(secrets->sum));
	if (!ql_cursor_take(backend, &secrets->cursor, &secrets->chain))
		ql_signer_discard(signer);
}

void ql_signer_start(const struct ql_backend *backend, struct ql_signer *signer,
		     const struct ql_block *root, bool tags)
{
	signer->phase = QL_PHASE_UNOPENED;
	signer->tags = tags;
	signer->secrets.root = *root;
	ql_cursor_seek(backend, root, 0, &signer->secrets.cursor);
	start_segment(backend, signer);
}

void ql_signer_discard(struct ql_signer *signer)
{
	/* They may stand for records of sealed segments, whose loss would look like tampering. */
	uint64_t unreported_faults = signer->faults - signer->sealed_faults;

	ql_wipe(signer, sizeof(*signer));
	signer->faults = unreported_faults;
}

bool ql_signer_take_root(struct ql_signer *signer, struct ql_block *root)
{
	if (signer->phase != QL_PHASE_UNOPENED)
		return false;
	*root = signer->secrets.root;
	ql_wipe(&signer->secrets.root, sizeof(signer->secrets.root));
	signer->phase = QL_PHASE_OPENING;
	return true;
}

bool ql_signer_open(struct ql_signer *signer, const struct ql_label *label)
{
	if (signer->phase != QL_PHASE_OPENING)
		return false;
	signer->label = *label;
	signer->phase = QL_PHASE_OPEN;
	return true;
}

void ql_signer_abandon_segment(const struct ql_backend *backend, struct ql_signer *signer)
{
	if (signer->phase == QL_PHASE_IDLE)
		return;
	signer->faults++;
	start_segment(backend, signer);
}

size_t ql_signer_sign_with_trailer(const struct ql_backend *backend, struct ql_signer *signer,
				   const struct ql_record *record, char *trailer)
{
	struct ql_block tag;
	size_t length;

	backend->sign(&signer->secrets.chain, record, &signer->secrets.sum, &tag);
	length = ql_trailer_format(trailer, signer->segment, signer->records, &tag);
	ql_wipe(&tag, sizeof(tag));
	return length;
}

static size_t format_fields(const struct ql_signer *signer, enum ql_why why, const char *nonce,
			    char *out)
{
	struct ql_seal seal = {
		.label = signer->label,
		.tags = signer->tags,
		.segment = signer->segment,
		.records = signer->records,
		.why = why,
		.faults = signer->faults,
		.dropped = signer->dropped,
		.sum = signer->secrets.sum,
	};

	for (size_t i = 0; i < QL_NONCE_MAX && nonce[i]; i++)
		seal.nonce[i] = nonce[i];
	return ql_seal_format_fields(out, &seal);
}

size_t ql_signer_seal(const struct ql_backend *backend, struct ql_signer *signer, enum ql_why why,
		      const char *nonce, char *text, size_t stamp_length)
{
	struct ql_block key, mac;
	size_t length;

	if (signer->phase != QL_PHASE_OPEN || stamp_length > QL_STAMP_MAX)
		return 0;
	length = stamp_length + format_fields(signer, why, nonce, text + stamp_length);
	backend->update(&signer->secrets.chain, &key);
	backend->mac(&key, QL_SEAL_TYPE, (const uint8_t *)text, length, &mac);
	ql_wipe(&key, sizeof(key));
	length += ql_seal_format_mac(text + length, &mac);

	signer->sealed_faults = signer->faults;
	if (why == QL_WHY_CLOSE)
		ql_signer_discard(signer);
	else
		start_segment(backend, signer);
	return length;
}
