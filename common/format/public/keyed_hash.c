// SPDX-License-Identifier: MIT
#include "common/format/public/keyed_hash.h"

#include <string.h>

#include "common/core/secret.h"
#include "common/core/text.h"

void ql_record_digest(const uint8_t *record, size_t length, struct ql_hash *digest)
{
	ql_hash_plain(record, length - (length && record[length - 1] == '\n'), digest);
}

void ql_fragment_digest(const uint8_t *fragment, size_t length, struct ql_hash *digest)
{
	uint8_t marked[1 + QL_HASH_BYTES] = { '\n' };

	ql_record_digest(fragment, length, digest);
	memcpy(marked + 1, digest, sizeof(*digest));
	ql_hash_plain(marked, sizeof(marked), digest);
	ql_wipe(marked, sizeof(marked));
}

void ql_keyed_hash_line(const struct ql_backend *backend, struct ql_block *chain,
			const struct ql_site *site, uint32_t index, const struct ql_hash *digest,
			uint8_t line[QL_HASH_LINE_BYTES])
{
	struct ql_block key;
	struct ql_hash hash;

	backend->update(chain, &key);
	ql_hash_salted(QL_FOR_KEYED_HASH, site, index, &key, digest, sizeof(*digest), &hash);
	ql_wipe(&key, sizeof(key));
	*ql_put_hex((char *)line, hash.bytes, sizeof(hash.bytes)) = '\n';
}
