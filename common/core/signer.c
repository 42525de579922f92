// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "signer.h"

#include "secret.h"

/* A stream that has used its 2^40 segments ends unclosed. */
static void start_segment(const struct ql_backend *backend, struct ql_signer *signer)
{
	struct ql_signer_secrets *secrets = &signer->secrets;

	signer->segment = secrets->cursor.next;
	signer->records = 0;
	signer->group_end = signer->tags;
	ql_wipe(&secrets->sum, sizeof(secrets->sum));
	ql_wipe(secrets->published, sizeof(secrets->published));
	if (!ql_cursor_take(backend, &secrets->cursor, &secrets->chain))
		ql_signer_discard(signer);
}

void ql_signer_start(const struct ql_backend *backend, struct ql_signer *signer,
		     const struct ql_block *root, uint32_t tags)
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

size_t ql_signer_end_group(struct ql_signer *signer, char *trailer)
{
	struct ql_signer_secrets *secrets = &signer->secrets;
	uint64_t before, now, tag;

	_Static_assert(sizeof(tag) == QL_TRAILER_TAG_BYTES, "a trailer's tag is one word");
	__builtin_memcpy(&before, secrets->published, sizeof(before));
	__builtin_memcpy(&now, secrets->sum.bytes, sizeof(now));
	__builtin_memcpy(secrets->published, &now, sizeof(now));
	tag = before ^ now;
	signer->group_end += signer->tags;
	return ql_trailer_format(trailer, signer->segment, signer->records, (const uint8_t *)&tag);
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
