// SPDX-License-Identifier: MIT
#include "common/format/file/cipher.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "common/core/secret.h"

#define OPENSSL_STACK_BYTES 8192

static void list_pairs(struct ql_cipher *cipher)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t i = 0; i < QL_COUNT(cipher->pairs); i++) {
		cipher->pairs[i][0] = digits[i >> 6];
		cipher->pairs[i][1] = digits[i & 63];
	}
}

struct ql_cipher *ql_cipher_new(void)
{
	struct ql_cipher *cipher = calloc(1, sizeof(*cipher));

	if (!cipher)
		return NULL;
	list_pairs(cipher);
	cipher->algorithm = EVP_CIPHER_fetch(NULL, "AES-128-GCM", NULL);
	cipher->context = EVP_CIPHER_CTX_new();
	if (cipher->algorithm && cipher->context)
		return cipher;
	ql_cipher_free(cipher);
	return NULL;
}

void ql_cipher_free(struct ql_cipher *cipher)
{
	if (!cipher)
		return;
	EVP_CIPHER_CTX_free(cipher->context);
	EVP_CIPHER_free(cipher->algorithm);
	free(cipher);
}

/* The nonce may be constant, because a key encrypts one record. */
static bool next_key(struct ql_cipher *cipher, const struct ql_backend *backend,
		     struct ql_block *chain, bool encrypts)
{
	static const uint8_t nonce[12];
	struct ql_block key;

	backend->update(chain, &key);
	cipher->is_keyed =
		EVP_CipherInit_ex2(cipher->context, cipher->is_keyed ? NULL : cipher->algorithm,
				   key.bytes, nonce, encrypts, NULL) == 1;
	ql_wipe(&key, sizeof(key));
	return cipher->is_keyed;
}

/* EVP_EncodeBlock() alone takes longer than the encryption. The table sees only ciphertext. */
static void encode(const struct ql_cipher *cipher, size_t size, uint8_t *line)
{
	const uint8_t *bytes = cipher->sealed;

	for (; size >= sizeof(uint64_t); size -= 6, bytes += 6, line += 8) {
		uint64_t word;

		memcpy(&word, bytes, sizeof(word));
		word = be64toh(word);
		UNROLLED
		for (size_t i = 0; i < 4; i++)
			memcpy(line + 2 * i, cipher->pairs[word >> (52 - 12 * i) & 0xfff], 2);
	}
	line[EVP_EncodeBlock(line, bytes, (int)size)] = '\n';
}

bool ql_cipher_encrypt(struct ql_cipher *cipher, const struct ql_backend *backend,
		       struct ql_block *chain, const struct ql_record *plain, uint8_t *line)
{
	uint8_t *end = cipher->sealed + plain->length;
	OSSL_PARAM tag[] = { OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, end,
						     QL_CIPHER_TAG_BYTES),
			     OSSL_PARAM_END };
	int size;

	if (plain->length > QL_CIPHER_PLAIN_MAX || !next_key(cipher, backend, chain, true) ||
	    EVP_EncryptUpdate(cipher->context, cipher->sealed, &size, plain->text,
			      (int)plain->length) != 1 ||
	    EVP_EncryptFinal_ex(cipher->context, end, &size) != 1 ||
	    EVP_CIPHER_CTX_get_params(cipher->context, tag) != 1)
		return false;
	encode(cipher, plain->length + QL_CIPHER_TAG_BYTES, line);
	return true;
}

/* Returns the size of the ciphertext without its tag, or a negative number. */
static int decode(struct ql_cipher *cipher, const struct ql_record *line)
{
	int size;

	if (line->length < QL_CIPHER_LINE_BYTES(1) || line->length > sizeof(cipher->sealed))
		return -1;
	size = EVP_DecodeBlock(cipher->sealed, line->text, (int)line->length - 1);
	size -= (line->text[line->length - 2] == '=') + (line->text[line->length - 3] == '=');
	size -= (int)QL_CIPHER_TAG_BYTES;
	return size <= (int)QL_CIPHER_PLAIN_MAX ? size : -1;
}

bool ql_cipher_decrypt(struct ql_cipher *cipher, const struct ql_backend *backend,
		       struct ql_block *chain, const struct ql_record *line, uint8_t *plain,
		       uint32_t *length)
{
	int size = decode(cipher, line), written;

	*length = (uint32_t)size;
	return next_key(cipher, backend, chain, false) && size > 0 &&
	       EVP_DecryptUpdate(cipher->context, plain, &written, cipher->sealed, size) == 1 &&
	       EVP_CIPHER_CTX_ctrl(cipher->context, EVP_CTRL_AEAD_SET_TAG, QL_CIPHER_TAG_BYTES,
				   cipher->sealed + size) == 1 &&
	       EVP_DecryptFinal_ex(cipher->context, plain + size, &written) == 1;
}

static __attribute__((noinline)) void wipe_stack(void)
{
	uint8_t dead[OPENSSL_STACK_BYTES];

	ql_wipe(dead, sizeof(dead));
}

/* A new key would leave the last block of key stream behind. A reset clears the whole context. */
void ql_cipher_forget(struct ql_cipher *cipher, const struct ql_backend *backend)
{
	EVP_CIPHER_CTX_reset(cipher->context);
	cipher->is_keyed = false;
	backend->wipe_registers();
	wipe_stack();
	ql_wipe_traces();
}
