// SPDX-License-Identifier: MIT
/* EVP allocates for each digest, which costs more than hashing a short record. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "common/format/public/hash.h"

#include <endian.h>
#include <string.h>

#include <openssl/sha.h>

#define SHORT_BYTES 1024
#define PADDING_MIN 9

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

/* Pads the message here, so that OpenSSL hashes all of its blocks in one call and copies nothing. */
static void hash_in_place(uint8_t message[SHORT_BYTES], size_t size, struct ql_hash *hash)
{
	const size_t padded =
		(size + PADDING_MIN + SHA256_CBLOCK - 1) & ~(size_t)(SHA256_CBLOCK - 1);
	const uint64_t bits = htobe64(8 * size);
	SHA256_CTX context = { .h = { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
				      0x9b05688c, 0x1f83d9ab, 0x5be0cd19 } };

	memset(message + size, 0, SHA256_CBLOCK);
	message[size] = 0x80;
	memcpy(message + padded - sizeof(bits), &bits, sizeof(bits));
	SHA256_Update(&context, message, padded);
	UNROLLED
	for (size_t i = 0; i < QL_COUNT(context.h); i++) {
		const uint32_t word = htobe32(context.h[i]);

		memcpy(hash->bytes + i * sizeof(word), &word, sizeof(word));
	}
}

void ql_hash_salted(enum ql_purpose purpose, const struct ql_site *site, uint32_t index,
		    const struct ql_block *salt, const void *data, size_t size,
		    struct ql_hash *hash)
{
	const size_t start = salt ? sizeof(struct prefix) : offsetof(struct prefix, salt);
	_Alignas(SHA256_CBLOCK) union {
		struct prefix prefix;
		uint8_t bytes[SHORT_BYTES];
	} message;
	SHA256_CTX context;

	message.prefix.purpose = (uint8_t)purpose;
	memcpy(message.prefix.log, site->log, sizeof(site->log));
	message.prefix.stream = htole64(site->stream);
	message.prefix.segment = htole64(site->segment);
	message.prefix.index = htole32(index);
	if (salt)
		message.prefix.salt = *salt;
	if (start + size + PADDING_MIN + SHA256_CBLOCK <= SHORT_BYTES) {
		if (size)
			memcpy(message.bytes + start, data, size);
		hash_in_place(message.bytes, start + size, hash);
		return;
	}
	SHA256_Init(&context);
	SHA256_Update(&context, message.bytes, start);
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

void ql_bafi_digest(const struct ql_site *site, uint32_t slot, const struct ql_block *salt,
		    const void *data, size_t size, struct ql_hash *digest)
{
	ql_hash_salted(QL_FOR_DIGEST, site, slot, salt, data, size, digest);
	digest->bytes[0] &= 0x7f;
}
