// SPDX-License-Identifier: MIT
#include "verifier/public/lookup.h"

#include <string.h>

#include "common/base/cpu.h"
#include "common/core/secret.h"
#include "common/format/public/secret_file.h"

bool ql_lookup_prepare(struct ql_lookup *lookup, const char *key_path, const uint8_t *record,
		       size_t length, struct ql_error *error)
{
	struct ql_secret_file file;
	bool ok = ql_secret_file_open(&file, "hashkey", key_path, false, error) &&
		  ql_secret_file_load(&file, &lookup->key, sizeof(lookup->key), error);

	ql_secret_file_close(&file);
	lookup->backend = ql_cpu_backend();
	ql_record_digest(record, length, &lookup->digest);
	return ok;
}

bool ql_lookup_accepts(void *context, const struct ql_identity *identity, struct ql_error *error)
{
	const struct ql_lookup *lookup = context;

	if (!identity->hashes_only)
		return ql_fail(error, "verify it, and search it as any other text",
			       "this log holds its records, not their hashes");
	return !memcmp(lookup->key.log, identity->log, sizeof(identity->log)) ||
	       ql_fail(error, "give the NAME.hashkey that was made with this NAME.pub",
		       "wrong key: the hash key is of another log");
}

bool ql_lookup_takes(void *context, const struct ql_public_batch *batch)
{
	const struct ql_link *link = &batch->seal->link;
	const struct ql_site site = ql_site_at(batch->identity->log, link->stream, link->segment);
	struct ql_lookup *lookup = context;
	uint8_t line[QL_HASH_LINE_BYTES];
	struct ql_block root, chain;

	ql_leaf(lookup->backend, &lookup->key.root, link->stream, &root);
	ql_leaf(lookup->backend, &root, link->segment, &chain);
	for (uint32_t i = 0; i < batch->seal->bytes / sizeof(line); i++) {
		ql_keyed_hash_line(lookup->backend, &chain, &site, i, &lookup->digest, line);
		if (ql_equal(line, batch->text + i * sizeof(line), sizeof(line))) {
			lookup->matches++;
			lookup->found(batch, batch->line + i);
		}
	}
	ql_wipe(&root, sizeof(root));
	ql_wipe(&chain, sizeof(chain));
	return true;
}
