// SPDX-License-Identifier: MIT
#include "common/format/key_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>

#include "common/base/file.h"
#include "common/base/pasted_key.h"
#include "common/core/secret.h"

#define HINT_KEYGEN "use the files that `quicklog keygen NAME` writes: NAME.key and NAME.pub"
#define HINT_DAMAGED "copy the key again, whole, from where it was made"
#define PASSPHRASE_MAX 1024

struct pem_block {
	char *name;
	char *header;
	unsigned char *der;
	long size;
};

/* Keeps the ASCII of each line, without its indentation. That undoes UTF-16 and marks as well. */
static void tidy(const uint8_t *data, size_t size, char *out)
{
	size_t used = 0;

	for (size_t i = 0; i < size; i++) {
		bool line_start = used == 0 || out[used - 1] == '\n';

		if (data[i] == '\r' || data[i] == '\n') {
			if (!line_start)
				out[used++] = '\n';
		} else if (data[i] < 0x7f && data[i] >= (line_start ? '!' : ' ')) {
			out[used++] = (char)data[i];
		}
	}
	out[used] = '\0';
}

static void free_block(struct pem_block *block)
{
	OPENSSL_free(block->name);
	OPENSSL_free(block->header);
	OPENSSL_clear_free(block->der, (size_t)block->size);
	ERR_clear_error();
}

/* Says what the text is, given that it lacks the wanted kind of key. */
static bool fail_wrong_kind(const char *text, struct ql_error *error)
{
	if (!text[0])
		return ql_fail(error, HINT_DAMAGED, "the key file is empty");
	if (strstr(text, "OPENSSH PRIVATE KEY") || strncmp(text, "ssh-", 4) == 0)
		return ql_fail(error, HINT_KEYGEN, "this is an SSH key, not an X25519 key in PEM");
	if (strstr(text, "quicklog-host-v"))
		return ql_fail(error, HINT_KEYGEN, "this is a hosts file, not a key");
	if (strstr(text, "-----BEGIN PUBLIC KEY-----"))
		return ql_fail(error, "give the auditor's private key, NAME.key",
			       "this is a public key, and the private key is needed");
	return ql_fail(error, HINT_KEYGEN, "this is not an X25519 key in PEM format");
}

static bool read_block(const char *text, bool private, struct pem_block *block,
		       struct ql_error *error)
{
	const char *start = strstr(text, private ? "-----BEGIN PRIVATE KEY-----" :
						   "-----BEGIN PUBLIC KEY-----");
	BIO *input;
	bool ok;

	if (!private && strstr(text, "PRIVATE KEY-----"))
		return ql_fail(
			error,
			"give the public key, NAME.pub. The private key can forge any log: never keep it on a host",
			"this is a private key, and the public key is needed");
	if (private && !start)
		start = strstr(text, "-----BEGIN ENCRYPTED PRIVATE KEY-----");
	if (!start)
		return fail_wrong_kind(text, error);
	input = BIO_new_mem_buf(start, -1);
	ok = input && PEM_read_bio(input, &block->name, &block->header, &block->der, &block->size);
	BIO_free(input);
	return ok || ql_fail(error, HINT_DAMAGED, "the key is damaged or cut short");
}

static bool find_block(const void *data, size_t size, bool private, struct pem_block *block,
		       struct ql_error *error)
{
	char text[QL_KEY_FILE_MAX + 1];
	bool ok;

	if (size > QL_KEY_FILE_MAX)
		return ql_fail(error, HINT_KEYGEN, "this is too large to be a key");
	tidy(data, size, text);
	ok = read_block(text, private, block, error) && ql_x25519_is_available(error);
	ql_wipe(text, sizeof(text));
	return ok;
}

static bool export_public(const EVP_PKEY *key, struct ql_public_key *public, struct ql_error *error)
{
	size_t size = sizeof(public->bytes);

	if (key && !EVP_PKEY_is_a(key, "X25519")) {
		const char *type = EVP_PKEY_get0_type_name(key);

		return ql_fail(error, HINT_KEYGEN, "the key's type is %s, and X25519 is needed",
			       type ? type : "unknown");
	}
	if (!key || EVP_PKEY_get_raw_public_key(key, public->bytes, &size) != 1)
		return ql_fail(error, HINT_DAMAGED, "the key is damaged");
	return true;
}

bool ql_public_key_parse(const void *data, size_t size, struct ql_public_key *key,
			 struct ql_error *error)
{
	struct pem_block block = { 0 };
	bool ok = find_block(data, size, false, &block, error);

	if (ok) {
		const unsigned char *der = block.der;
		EVP_PKEY *parsed = d2i_PUBKEY(NULL, &der, block.size);

		ok = export_public(parsed, key, error);
		EVP_PKEY_free(parsed);
	}
	free_block(&block);
	return ok;
}

bool ql_passphrase_from_terminal(char *passphrase, size_t size, void *context,
				 struct ql_error *error)
{
	/* Without a terminal OpenSSL would read standard input, which may be the log. */
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

	(void)context;
	if (terminal < 0)
		return ql_fail(
			error,
			"run this in a terminal, or give the key as <(openssl pkey -in KEY -passin file:FILE)",
			"the key is encrypted, and there is no terminal to ask for its passphrase");
	close(terminal);
	if (EVP_read_pw_string(passphrase, (int)size - 1, "Passphrase of the auditor's key: ", 0))
		return ql_fail(error, "try again", "no passphrase was given");
	return true;
}

static PKCS8_PRIV_KEY_INFO *decrypt(const struct pem_block *block, ql_passphrase_fn *ask,
				    void *context, struct ql_error *error)
{
	const unsigned char *der = block->der;
	X509_SIG *encrypted = d2i_X509_SIG(NULL, &der, block->size);
	PKCS8_PRIV_KEY_INFO *info = NULL;
	char passphrase[PASSPHRASE_MAX] = "";

	if (!encrypted) {
		ql_error_set(error, HINT_DAMAGED, "the key is damaged");
	} else if (!ask) {
		ql_error_set(error, "decrypt it with `openssl pkey`", "the key is encrypted");
	} else if (ask(passphrase, sizeof(passphrase), context, error)) {
		info = PKCS8_decrypt(encrypted, passphrase, (int)strlen(passphrase));
		if (!info)
			ql_error_set(error, "try again", "the passphrase does not decrypt the key");
	}
	ql_wipe(passphrase, sizeof(passphrase));
	X509_SIG_free(encrypted);
	return info;
}

/*
 * EVP_PKCS82PKEY() sets up every decoder that OpenSSL has, which takes a third of a short run.
 * An X25519 key needs none: by RFC 8410 it is an octet string of 32 bytes.
 */
static EVP_PKEY *key_of(const PKCS8_PRIV_KEY_INFO *info)
{
	const ASN1_OBJECT *algorithm;
	const unsigned char *der;
	ASN1_OCTET_STRING *secret;
	EVP_PKEY *key = NULL;
	int size;

	if (!PKCS8_pkey_get0(&algorithm, &der, &size, NULL, info) ||
	    OBJ_obj2nid(algorithm) != NID_X25519)
		return EVP_PKCS82PKEY(info); /* only to name its type in the error */
	secret = d2i_ASN1_OCTET_STRING(NULL, &der, size);
	if (secret)
		key = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL,
						   ASN1_STRING_get0_data(secret),
						   (size_t)ASN1_STRING_length(secret));
	ASN1_STRING_clear_free(secret);
	return key;
}

static bool decode_private(const struct pem_block *block, ql_passphrase_fn *ask, void *context,
			   struct ql_key_pair *pair, struct ql_error *error)
{
	const unsigned char *der = block->der;
	size_t size = sizeof(pair->secret);
	PKCS8_PRIV_KEY_INFO *info;
	EVP_PKEY *key;
	bool ok;

	if (strcmp(block->name, PEM_STRING_PKCS8) == 0) {
		info = decrypt(block, ask, context, error);
		if (!info)
			return false;
	} else {
		info = d2i_PKCS8_PRIV_KEY_INFO(NULL, &der, block->size);
	}
	key = info ? key_of(info) : NULL;
	ok = export_public(key, &pair->public, error) &&
	     (EVP_PKEY_get_raw_private_key(key, pair->secret, &size) == 1 ||
	      ql_fail(error, HINT_DAMAGED, "the key is damaged"));
	EVP_PKEY_free(key);
	PKCS8_PRIV_KEY_INFO_free(info);
	return ok;
}

bool ql_private_key_parse(const void *data, size_t size, ql_passphrase_fn *ask, void *context,
			  struct ql_key_pair *pair, struct ql_error *error)
{
	struct pem_block block = { 0 };
	bool ok = find_block(data, size, true, &block, error) &&
		  decode_private(&block, ask, context, pair, error);

	free_block(&block);
	return ok;
}

static bool fail_in(const char *path, struct ql_error *error)
{
	ql_error_prefix(error, "%s", path);
	return false;
}

static bool read_key_file(const char *path, char *data, size_t *size, struct ql_error *error)
{
	if (!ql_refuse_key_as_path(path, error))
		return false;
	return ql_file_read(path, data, QL_KEY_FILE_MAX + 1, size) ||
	       ql_fail(error,
		       "check the path and its permissions; `quicklog keygen NAME` makes new keys",
		       "cannot read the key %s: %m", path);
}

bool ql_private_key_load(const char *path, ql_passphrase_fn *ask, void *context,
			 struct ql_key_pair *pair, struct ql_error *error)
{
	char data[QL_KEY_FILE_MAX + 1];
	size_t size;
	bool ok = read_key_file(path, data, &size, error) &&
		  (ql_private_key_parse(data, size, ask, context, pair, error) ||
		   fail_in(path, error));

	ql_wipe(data, sizeof(data));
	return ok;
}

bool ql_public_key_load(const char *path, struct ql_public_key *key, struct ql_error *error)
{
	char data[QL_KEY_FILE_MAX + 1];
	size_t size;
	bool ok = read_key_file(path, data, &size, error) &&
		  (ql_public_key_parse(data, size, key, error) || fail_in(path, error));

	ql_wipe(data, sizeof(data)); /* it may have been the private key */
	return ok;
}

/* X25519's SubjectPublicKeyInfo is these bytes and then the key (RFC 8410). */
char *ql_public_key_format(char out[QL_PUBLIC_PEM_SIZE], const struct ql_public_key *key)
{
	uint8_t der[12 + sizeof(*key)] = { 0x30, 0x2a, 0x30, 0x05, 0x06, 0x03,
					   0x2b, 0x65, 0x6e, 0x03, 0x21, 0x00 };
	unsigned char base64[(sizeof(der) + 2) / 3 * 4 + 1];

	memcpy(der + sizeof(der) - sizeof(*key), key, sizeof(*key));
	EVP_EncodeBlock(base64, der, sizeof(der));
	snprintf(out, QL_PUBLIC_PEM_SIZE,
		 "-----BEGIN PUBLIC KEY-----\n%s\n-----END PUBLIC KEY-----\n", base64);
	return out;
}

static bool save_pem(const EVP_PKEY *key, bool private, const char *path, struct ql_error *error)
{
	BIO *pem = BIO_new(BIO_s_secmem());
	char *text = NULL;
	bool ok = key && pem &&
		  (private ? PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) :
			     PEM_write_bio_PUBKEY(pem, key));

	if (ok) {
		long size = BIO_get_mem_data(pem, &text);

		ok = ql_file_create(path, text, (size_t)size, private ? 0600 : 0644, error);
	} else {
		ql_error_set(error, "check OpenSSL's configuration",
			     "OpenSSL cannot encode the key");
	}
	BIO_free(pem);
	return ok;
}

bool ql_key_pair_save(const struct ql_key_pair *pair, const char *private_path,
		      const char *public_path, struct ql_error *error)
{
	EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, pair->secret,
						     sizeof(pair->secret));
	bool ok = save_pem(key, true, private_path, error);

	if (ok && !save_pem(key, false, public_path, error)) {
		unlink(private_path);
		ok = false;
	}
	EVP_PKEY_free(key);
	return ok;
}
