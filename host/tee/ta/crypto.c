// SPDX-License-Identifier: MIT
/* What OpenSSL does for the ordinary signer, on OP-TEE's own calls and its copy of Mbed TLS. */
#include <mbedtls/md.h>
#include <mbedtls/nist_kw.h>
#include <stdio.h>
#include <string.h>

#include "host/tee/ta/ta.h"

#define X25519_BITS 256
#define AES_BITS 128
#define INFO_MAX (2 * QL_LOG_NAME_MAX)

static TEE_Result checked(int failure)
{
	return failure ? TEE_ERROR_GENERIC : TEE_SUCCESS;
}

static const mbedtls_md_info_t *sha256(void)
{
	return mbedtls_md_info_from_type(MBEDTLS_MD_SHA256);
}

TEE_Result crypto_hash(const void *bytes, size_t size, uint8_t digest[DIGEST_BYTES])
{
	return checked(mbedtls_md(sha256(), bytes, size, digest));
}

static TEE_Result keyed(const void *key, size_t key_size, const char *purpose, const char *name,
			const char *end, struct ql_block *out)
{
	uint8_t mac[DIGEST_BYTES] = { 0 };
	char text[INFO_MAX];
	const int length = snprintf(text, sizeof(text), "quicklog v1 %s%s%s", purpose, name, end);
	const int failure =
		mbedtls_md_hmac(sha256(), key, key_size, (uint8_t *)text, (size_t)length, mac);

	memcpy(out, mac, sizeof(*out));
	ql_wipe(mac, sizeof(mac));
	return checked(failure);
}

TEE_Result crypto_derive(const struct ql_block *key, const char *purpose, const char *name,
			 struct ql_block *out)
{
	return keyed(key, sizeof(*key), purpose, name, "", out);
}

static TEE_Result read_attribute(TEE_ObjectHandle object, uint32_t attribute, uint8_t *to)
{
	size_t size = QL_PUBLIC_KEY_BYTES;
	const TEE_Result result = TEE_GetObjectBufferAttribute(object, attribute, to, &size);

	return result ? result : checked(size != QL_PUBLIC_KEY_BYTES);
}

static TEE_Result x25519(const uint8_t *peer, uint8_t *own, uint8_t *shared)
{
	static const uint8_t small_order[QL_PUBLIC_KEY_BYTES];
	TEE_ObjectHandle pair = TEE_HANDLE_NULL, secret = TEE_HANDLE_NULL;
	TEE_OperationHandle operation = TEE_HANDLE_NULL;
	TEE_Attribute other;
	TEE_Result result = TEE_ERROR_OUT_OF_MEMORY;

	TEE_InitRefAttribute(&other, TEE_ATTR_X25519_PUBLIC_VALUE, peer, QL_PUBLIC_KEY_BYTES);
	if (!TEE_AllocateTransientObject(TEE_TYPE_X25519_KEYPAIR, X25519_BITS, &pair) &&
	    !TEE_AllocateTransientObject(TEE_TYPE_GENERIC_SECRET, X25519_BITS, &secret) &&
	    !TEE_AllocateOperation(&operation, TEE_ALG_X25519, TEE_MODE_DERIVE, X25519_BITS) &&
	    !TEE_GenerateKey(pair, X25519_BITS, NULL, 0) && !TEE_SetOperationKey(operation, pair)) {
		TEE_DeriveKey(operation, &other, 1, secret);
		result = checked(read_attribute(pair, TEE_ATTR_X25519_PUBLIC_VALUE, own) ||
				 read_attribute(secret, TEE_ATTR_SECRET_VALUE, shared) ||
				 ql_equal(shared, small_order, sizeof(small_order)));
	}
	if (operation)
		TEE_FreeOperation(operation);
	TEE_FreeTransientObject(secret);
	TEE_FreeTransientObject(pair);
	return result;
}

/* HKDF for one block is two HMACs. The kit's Mbed TLS is built without it. */
TEE_Result crypto_agree(const uint8_t auditor[QL_PUBLIC_KEY_BYTES], const struct ql_block *leaf,
			const char *purpose, const char *name, uint8_t own[QL_PUBLIC_KEY_BYTES],
			struct ql_block *key)
{
	uint8_t material[QL_PUBLIC_KEY_BYTES + QL_BLOCK_BYTES], salt[2 * QL_PUBLIC_KEY_BYTES];
	uint8_t extracted[DIGEST_BYTES];
	TEE_Result result = x25519(auditor, own, material);

	memcpy(salt, own, QL_PUBLIC_KEY_BYTES);
	memcpy(salt + QL_PUBLIC_KEY_BYTES, auditor, QL_PUBLIC_KEY_BYTES);
	if (leaf)
		memcpy(material + QL_PUBLIC_KEY_BYTES, leaf, sizeof(*leaf));
	if (!result)
		result = checked(mbedtls_md_hmac(sha256(), salt, sizeof(salt), material,
						 leaf ? sizeof(material) : QL_PUBLIC_KEY_BYTES,
						 extracted));
	if (!result)
		result = keyed(extracted, sizeof(extracted), purpose, name, "\x01", key);
	ql_wipe(material, sizeof(material));
	ql_wipe(extracted, sizeof(extracted));
	return result;
}

TEE_Result crypto_wrap(const struct ql_block *key, const struct ql_block *root,
		       uint8_t wrapped[QL_WRAPPED_ROOT_BYTES])
{
	mbedtls_nist_kw_context context;
	size_t size;
	int failure;

	mbedtls_nist_kw_init(&context);
	failure =
		mbedtls_nist_kw_setkey(&context, MBEDTLS_CIPHER_ID_AES, key->bytes, AES_BITS, 1) ||
		mbedtls_nist_kw_wrap(&context, MBEDTLS_KW_MODE_KW, root->bytes, sizeof(*root),
				     wrapped, &size, QL_WRAPPED_ROOT_BYTES);
	mbedtls_nist_kw_free(&context);
	return checked(failure);
}

TEE_Result cipher_begin(struct cipher *cipher)
{
	*cipher = (struct cipher){ TEE_HANDLE_NULL, TEE_HANDLE_NULL };
	return checked(TEE_AllocateOperation(&cipher->operation, TEE_ALG_AES_GCM, TEE_MODE_ENCRYPT,
					     AES_BITS) ||
		       TEE_AllocateTransientObject(TEE_TYPE_AES, AES_BITS, &cipher->key));
}

/* The nonce may be constant, because a key encrypts one record. */
TEE_Result cipher_encrypt(struct cipher *cipher, const struct ql_block *key,
			  const struct ql_record *plain, uint8_t *sealed)
{
	static const uint8_t nonce[12];
	size_t size = plain->length, tag_size = GCM_TAG_BYTES;
	TEE_Attribute value;

	TEE_InitRefAttribute(&value, TEE_ATTR_SECRET_VALUE, key, sizeof(*key));
	TEE_ResetTransientObject(cipher->key);
	return checked(
		TEE_PopulateTransientObject(cipher->key, &value, 1) ||
		TEE_SetOperationKey(cipher->operation, cipher->key) ||
		TEE_AEInit(cipher->operation, nonce, sizeof(nonce), 8 * GCM_TAG_BYTES, 0, 0) ||
		TEE_AEEncryptFinal(cipher->operation, plain->text, plain->length, sealed, &size,
				   sealed + plain->length, &tag_size));
}

void cipher_end(struct cipher *cipher)
{
	if (cipher->operation)
		TEE_FreeOperation(cipher->operation);
	TEE_FreeTransientObject(cipher->key);
}
