// SPDX-License-Identifier: MIT
#include "verifier/file/check.h"

#include "common/base/array.h"
#include "common/core/secret.h"

#define RECORDS_AT_ONCE 256U

/* What is left of a segment's bytes. */
struct rest {
	const uint8_t *bytes;
	size_t size;
};

static struct ql_record next_record(struct rest *rest)
{
	struct ql_record record = {
		rest->bytes,
		(uint32_t)ql_log_record_length(rest->bytes, rest->size, QL_LOG_RECORD_MAX),
		QL_LOG_RECORD_TYPE,
	};

	rest->bytes += record.length;
	rest->size -= record.length;
	return record;
}

static bool fill(const struct ql_log_check *check, struct ql_log_chains *chains)
{
	struct ql_error ignored;

	return ql_log_chains_fill(chains, check->backend, check->keys, check->seal->encrypted,
				  &ignored);
}

bool ql_log_check_seal(const struct ql_log_check *check, const char *text, size_t length)
{
	struct {
		struct ql_log_chains chains;
		struct ql_block key, mac;
	} secret = { 0 };
	bool ok = true;

	for (uint32_t i = 0; ok && i <= check->seal->base.records; i++, secret.chains.left--) {
		ok = secret.chains.left || fill(check, &secret.chains);
		check->backend->update(&secret.chains.mac, &secret.key);
	}
	ok = ok &&
	     ql_tag(check->backend, &secret.key, QL_LOG_SEAL_TYPE, (const uint8_t *)text,
		    length - QL_SEAL_MAC_FIELD_BYTES, &secret.mac) &&
	     ql_equal(&secret.mac, &check->seal->base.mac, sizeof(secret.mac));
	ql_wipe(&secret, sizeof(secret));
	return ok;
}

bool ql_log_check_segment(const struct ql_log_check *check, const uint8_t *bytes)
{
	struct rest rest = { bytes, check->seal->range.length };
	struct ql_record records[RECORDS_AT_ONCE];
	struct ql_log_chains chains = { 0 };
	uint32_t left = check->seal->base.records;
	bool ok;

	while (left && rest.size && fill(check, &chains)) {
		struct ql_run run = { &chains.mac, &chains.sum, records, 0, NULL };
		size_t most = QL_MIN(QL_MIN(left, chains.left), RECORDS_AT_ONCE);

		while (run.count < most && rest.size)
			records[run.count++] = next_record(&rest);
		check->backend->sign_runs(&run, 1);
		chains.left -= (uint32_t)run.count;
		left -= (uint32_t)run.count;
	}
	ok = !left && !rest.size && ql_equal(&chains.sum, &check->seal->base.sum, QL_BLOCK_BYTES);
	ql_wipe(&chains, sizeof(chains));
	return ok;
}

static bool open_encrypted(const struct ql_log_check *check, struct rest *rest,
			   struct ql_cipher *cipher, ql_log_record_fn *receive, void *context)
{
	uint8_t text[QL_CIPHER_PLAIN_MAX];
	struct ql_record plain = { text, 0, QL_LOG_RECORD_TYPE };
	struct ql_log_chains chains = { 0 };
	bool ok = true, goes_on = true;
	size_t used = 0;

	for (; goes_on && rest->size; chains.left--) {
		struct ql_record line = next_record(rest);

		used = QL_MAX(used, QL_MIN(line.length, sizeof(text)));
		if (!fill(check, &chains))
			ok = goes_on = false;
		else if (ql_cipher_decrypt(cipher, check->backend, &chains.cipher, &line, text,
					   &plain.length))
			goes_on = receive(context, &plain);
		else
			ok = false;
	}
	ql_cipher_forget(cipher, check->backend);
	ql_wipe(text, used);
	ql_wipe(&chains, sizeof(chains));
	return ok;
}

bool ql_log_open_records(const struct ql_log_check *check, const uint8_t *bytes,
			 struct ql_cipher *cipher, ql_log_record_fn *receive, void *context)
{
	struct rest rest = { bytes, check->seal->range.length };

	if (check->seal->encrypted)
		return open_encrypted(check, &rest, cipher, receive, context);
	while (rest.size) {
		struct ql_record record = next_record(&rest);

		if (!receive(context, &record))
			break;
	}
	return true;
}
