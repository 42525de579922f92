// SPDX-License-Identifier: MIT
#include "host/public/signer.h"

#include <stdlib.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "common/base/cpu.h"
#include "common/base/deadline.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"

#define STACK_USED (32 * 1024)

static const struct ql_signing_scheme *const schemes[QL_SCHEME_COUNT] = {
	[QL_LOGCRYPT] = &ql_logcrypt_signing,
	[QL_BAFI] = &ql_bafi_signing,
	[QL_IBS] = &ql_ibs_signing,
};

struct ql_public_signer *ql_public_signer_load(const char *path, ql_warning_fn *warn,
					       struct ql_error *error)
{
	struct ql_public_signer *signer = calloc(1, sizeof(*signer));
	struct ql_signing *signing;

	if (!signer) {
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	ql_secrets_lock(signer, offsetof(struct ql_public_signer, text));
	signing = &signer->signing;
	signing->warn = warn;
	signing->backend = ql_cpu_backend();
	if (!signing->backend) {
		ql_error_set(error, "unset QUICKLOG_BACKEND", "no AES back end is usable");
	} else if (ql_secret_file_open(&signing->file, "signer", path, true, error) &&
		   ql_state_load(&signing->file, &signing->state, error)) {
		signer->scheme = schemes[signing->state.identity.scheme];
		signing->site =
			ql_site_at(signing->state.identity.log, signing->state.keys.next, 0);
		return signer;
	}
	ql_public_signer_free(signer);
	return NULL;
}

void ql_public_signer_free(struct ql_public_signer *signer)
{
	if (!signer)
		return;
	EVP_PKEY_free(signer->signing.logcrypt.key);
	ql_ibs_keys_free(&signer->signing);
	ql_secret_file_close(&signer->signing.file);
	ql_wipe(signer, sizeof(*signer));
	free(signer);
}

__attribute__((noinline)) void ql_public_signer_wipe_traces(const struct ql_public_signer *signer)
{
	uint8_t dead[STACK_USED];

	ql_wipe(dead, sizeof(dead));
	signer->signing.backend->wipe_registers();
}

/* The scheme saves the state as it begins segment 0, and so spends this leaf too. */
static void take_hash_keys(struct ql_public_signer *signer)
{
	struct ql_signing *signing = &signer->signing;
	struct ql_block root;

	ql_cursor_advance(signing->backend, &signing->state.hash_keys, signing->site.stream);
	ql_cursor_take(signing->backend, &signing->state.hash_keys, &root);
	ql_cursor_seek(signing->backend, &root, 0, &signer->hash_keys);
	ql_wipe(&root, sizeof(root));
}

bool ql_public_signer_open(struct ql_public_signer *signer, struct ql_error *error)
{
	if (!signer->scheme->open(&signer->signing, error))
		return false;
	if (signer->signing.state.identity.hashes_only)
		take_hash_keys(signer);
	return ql_public_signer_seal(signer, QL_WHY_OPEN, NULL, error);
}

bool ql_public_signer_has_keys(struct ql_public_signer *signer, struct ql_error *error)
{
	return signer->scheme->can_afford(&signer->signing, 2, error);
}

static bool begin(struct ql_public_signer *signer, struct ql_error *error)
{
	struct ql_signing *signing = &signer->signing;
	struct ql_public_seal *seal = &signing->seal;

	*seal = (struct ql_public_seal){
		.link = { .stream = signing->site.stream, .segment = signing->site.segment },
		.file = signer->file,
		.at = signer->at,
	};
	memcpy(seal->link.log, signing->site.log, sizeof(seal->link.log));
	if (RAND_bytes(seal->salt.bytes, sizeof(seal->salt.bytes)) != 1)
		return ql_fail(error, "check OpenSSL's configuration", "cannot get random bytes");
	if (signing->state.identity.hashes_only)
		ql_cursor_take(signing->backend, &signer->hash_keys, &signer->hash_chain);
	signer->has_batch = signer->scheme->begin(signing, error);
	return signer->has_batch;
}

bool ql_public_signer_add(struct ql_public_signer *signer, const uint8_t *record, size_t length,
			  uint8_t hash_line[QL_HASH_LINE_BYTES], struct ql_error *error)
{
	struct ql_signing *signing = &signer->signing;
	struct ql_public_seal *seal = &signing->seal;
	struct ql_hash digest;

	if (!signer->has_batch && !begin(signer, error))
		return false;
	if (hash_line) {
		(signer->is_in_fragments ? ql_fragment_digest : ql_record_digest)(record, length,
										  &digest);
		ql_keyed_hash_line(signing->backend, &signer->hash_chain, &signing->site,
				   seal->records, &digest, hash_line);
		record = hash_line;
		length = QL_HASH_LINE_BYTES;
	}
	if (!seal->records)
		seal->head = ql_head_of(signing->site.log, record, length);
	signer->scheme->add(signing, record, length);
	seal->records++;
	seal->bytes += (uint32_t)length;
	return true;
}

uint64_t ql_public_signer_end(const struct ql_public_signer *signer)
{
	return signer->at + (signer->has_batch ? signer->signing.seal.bytes : 0);
}

bool ql_public_signer_is_full(const struct ql_public_signer *signer)
{
	const struct ql_public_seal *seal = &signer->signing.seal;
	const struct ql_identity *identity = &signer->signing.state.identity;

	return seal->records ==
		       (identity->scheme == QL_BAFI ? identity->block_size : QL_SEGMENT_MAX) ||
	       seal->bytes > QL_BATCH_BYTES_MAX - QL_PUBLIC_RECORD_MAX;
}

/* That link is the seal before this one; or this is one of the first two seals of its block. */
static bool needs_last_link(const struct ql_signing *signing, const struct ql_link *last)
{
	const uint64_t segment = signing->seal.link.segment;

	if (signing->seal.is_by_identity)
		return segment % signing->state.identity.block_size < 2;
	return !last->opens_stream && last->segment + 1 == segment;
}

/* Each link that later seals depend on is written twice, so that one damaged line costs one batch. */
static void write_text(struct ql_public_signer *signer)
{
	const struct ql_signing *signing = &signer->signing;
	const struct ql_public_seal *seal = &signing->seal;
	const bool is_first = seal->why == QL_WHY_OPEN || seal->file != signer->sealed_file;
	const size_t lead = ql_trail_lead(&signing->trail, seal);
	char *end = signer->text;

	if (is_first || signer->was_first)
		end = ql_put_trail(end, &signing->trail, seal, 0);
	else if (lead && needs_last_link(signing, &signing->trail.links[lead - 1]))
		end = ql_put_trail(end, &signing->trail, seal, lead - 1);
	signer->was_first = is_first;
	end = ql_put_string(ql_put_public_seal(end, seal), "\n");
	signer->text_size = (size_t)(end - signer->text);
	signer->sealed_file = seal->file;
}

bool ql_public_signer_seal(struct ql_public_signer *signer, enum ql_why why, const char *nonce,
			   struct ql_error *error)
{
	struct ql_public_seal *seal = &signer->signing.seal;
	bool ok;

	if (!signer->has_batch && !begin(signer, error))
		return false;
	seal->time = ql_time_of_day();
	seal->why = why;
	seal->lost = signer->lost;
	snprintf(seal->nonce, sizeof(seal->nonce), "%s", nonce ? nonce : "");
	ok = signer->scheme->seal(&signer->signing, error);
	ql_wipe(&signer->hash_chain, sizeof(signer->hash_chain));
	ql_public_signer_wipe_traces(signer);
	write_text(signer);
	signer->has_batch = false;
	signer->signing.site.segment++;
	signer->at += seal->bytes;
	return ok;
}
