// SPDX-License-Identifier: MIT
/* EVP allocates for each digest, which costs more than hashing a short record. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "host/public/hash.h"

#include <endian.h>
#include <string.h>

#include <openssl/sha.h>

struct __attribute__((packed)) prefix {
	uint8_t purpose;
	uint8_t log[QL_LOG_ID_BYTES];
	uint64_t stream;
	uint64_t segment;
	uint32_t index;
	struct ql_block salt;
};

struct ql_site ql_site_at(const uint8_t log[QL_LOG_ID_BYTES], uint64_t stream, uint64_t segment)
{
	struct ql_site site = { .stream = stream, .segment = segment };

	memcpy(site.log, log, sizeof(site.log));
	return site;
}

void ql_hash_salted(enum ql_purpose purpose, const struct ql_site *site, uint32_t index,
		    const struct ql_block *salt, const void *data, size_t size,
		    struct ql_hash *hash)
{
	struct prefix prefix = {
		.purpose = (uint8_t)purpose,
		.stream = htole64(site->stream),
		.segment = htole64(site->segment),
		.index = htole32(index),
	};
	SHA256_CTX context;

	memcpy(prefix.log, site->log, sizeof(prefix.log));
	if (salt)
		prefix.salt = *salt;
	SHA256_Init(&context);
	SHA256_Update(&context, &prefix, salt ? sizeof(prefix) : offsetof(struct prefix, salt));
	SHA256_Update(&context, data, size);
	SHA256_Final(hash->bytes, &context);
}

void ql_hash_at(enum ql_purpose purpose, const struct ql_site *site, uint32_t index,
		const void *data, size_t size, struct ql_hash *hash)
{
	ql_hash_salted(purpose, site, index, NULL, data, size, hash);
}

void ql_hash_plain(const void *data, size_t size, struct ql_hash *hash)
{
	SHA256_CTX context;

	SHA256_Init(&context);
	SHA256_Update(&context, data, size);
	SHA256_Final(hash->bytes, &context);
}

uint32_t ql_head_of(const uint8_t log[QL_LOG_ID_BYTES], const uint8_t *record, size_t length)
{
	const struct ql_site anywhere = ql_site_at(log, 0, 0);
	struct ql_hash hash;
	uint32_t head;

	ql_hash_at(QL_FOR_HEAD, &anywhere, 0, record, length, &hash);
	memcpy(&head, hash.bytes, sizeof(head));
	return be32toh(head);
}
