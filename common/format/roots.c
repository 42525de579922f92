// SPDX-License-Identifier: MIT
#include "common/format/roots.h"

#include <string.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include "common/core/secret.h"

#define HOST_INFO "quicklog v1 host "
#define STREAM_INFO "quicklog v1 stream"

/* One X25519 exchange between a host's short-lived key and the auditor's, from either end. */
struct exchange {
	const struct ql_key_pair *own;
	const struct ql_public_key *peer;
	struct ql_public_key salt[2]; /* the host's key, then the auditor's */
};

static struct exchange as_host(const struct ql_key_pair *own, const struct ql_public_key *auditor)
{
	return (struct exchange){ own, auditor, { own->public, *auditor } };
}

static struct exchange as_auditor(const struct ql_key_pair *own, const struct ql_public_key *host)
{
	return (struct exchange){ own, host, { *host, own->public } };
}

static bool hkdf(uint8_t *material, size_t size, const struct exchange *exchange, const char *info,
		 struct ql_block *key)
{
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, material, size),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SALT, (void *)exchange->salt,
					sizeof(exchange->salt)),
		OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, (void *)info, strlen(info)),
		OSSL_PARAM_END,
	};
	EVP_KDF *kdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
	EVP_KDF_CTX *context = kdf ? EVP_KDF_CTX_new(kdf) : NULL;
	bool ok = context && EVP_KDF_derive(context, key->bytes, sizeof(*key), parameters) == 1;

	EVP_KDF_CTX_free(context);
	EVP_KDF_free(kdf);
	return ok;
}

/* leaf may be NULL. */
static bool derive(struct exchange exchange, const struct ql_block *leaf, const char *info,
		   struct ql_block *key)
{
	uint8_t material[QL_SHARED_SECRET_BYTES + QL_BLOCK_BYTES];
	bool ok;

	if (leaf)
		memcpy(material + QL_SHARED_SECRET_BYTES, leaf, sizeof(*leaf));
	ok = ql_key_agree(exchange.own, exchange.peer, material) &&
	     hkdf(material, leaf ? sizeof(material) : QL_SHARED_SECRET_BYTES, &exchange, info, key);
	ql_wipe(material, sizeof(material));
	return ok;
}

static bool host_root(struct exchange exchange, const char *name, struct ql_block *root)
{
	char info[sizeof(HOST_INFO) + QL_NAME_MAX];

	if (!ql_name_is_valid(name, strlen(name)))
		return false;
	snprintf(info, sizeof(info), HOST_INFO "%s", name);
	return derive(exchange, NULL, info, root);
}

bool ql_host_root_as_host(const struct ql_key_pair *host, const struct ql_public_key *auditor,
			  const char *name, struct ql_block *root)
{
	return host_root(as_host(host, auditor), name, root);
}

bool ql_host_root_as_auditor(const struct ql_key_pair *auditor, const struct ql_public_key *host,
			     const char *name, struct ql_block *root)
{
	return host_root(as_auditor(auditor, host), name, root);
}

/* RFC 3394 with the default IV, in either direction. */
static bool key_wrap(const struct ql_block *key, bool wrap, const uint8_t *in, uint8_t *out)
{
	const int in_size = wrap ? QL_BLOCK_BYTES : QL_WRAPPED_ROOT_BYTES;
	const int out_size = wrap ? QL_WRAPPED_ROOT_BYTES : QL_BLOCK_BYTES;
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	uint8_t result[2 * QL_WRAPPED_ROOT_BYTES]; /* OpenSSL may use a block more than its input */
	int size = 0;
	bool ok =
		context &&
		EVP_CipherInit_ex(context, EVP_aes_128_wrap(), NULL, key->bytes, NULL, wrap) == 1 &&
		EVP_CipherUpdate(context, result, &size, in, in_size) == 1 && size == out_size;

	if (ok)
		memcpy(out, result, (size_t)out_size);
	ql_wipe(result, sizeof(result));
	EVP_CIPHER_CTX_free(context);
	ERR_clear_error();
	return ok;
}

bool ql_stream_root_wrap(const struct ql_key_pair *ephemeral, const struct ql_public_key *auditor,
			 const struct ql_block *leaf, const struct ql_block *root,
			 struct ql_label *label)
{
	struct ql_block key;
	bool ok = derive(as_host(ephemeral, auditor), leaf, STREAM_INFO, &key) &&
		  key_wrap(&key, true, root->bytes, label->wrapped_root);

	memcpy(label->ephemeral, ephemeral->public.bytes, sizeof(label->ephemeral));
	ql_wipe(&key, sizeof(key));
	return ok;
}

bool ql_stream_root_unwrap(const struct ql_key_pair *auditor, const struct ql_block *leaf,
			   const struct ql_label *label, struct ql_block *root)
{
	struct ql_public_key ephemeral;
	struct ql_block key;
	bool ok;

	memcpy(ephemeral.bytes, label->ephemeral, sizeof(ephemeral.bytes));
	ok = derive(as_auditor(auditor, &ephemeral), leaf, STREAM_INFO, &key) &&
	     key_wrap(&key, false, label->wrapped_root, root->bytes);
	ql_wipe(&key, sizeof(key));
	return ok;
}
