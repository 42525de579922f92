// SPDX-License-Identifier: MIT
#include "common/format/keys.h"

#include <errno.h>
#include <string.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/core/text.h"

bool ql_x25519_is_available(struct ql_error *error)
{
	EVP_KEYEXCH *exchange = EVP_KEYEXCH_fetch(NULL, "X25519", NULL);

	EVP_KEYEXCH_free(exchange);
	ERR_clear_error();
	return exchange ||
	       ql_fail(error,
		       "QuickLog cannot work under the FIPS provider alone. If your policy allows it, set OPENSSL_CONF to a configuration that loads the default provider",
		       "OpenSSL, as it is configured here, has no X25519");
}

static bool derive_public(struct ql_key_pair *pair)
{
	EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, pair->secret,
						     sizeof(pair->secret));
	size_t size = sizeof(pair->public.bytes);
	bool ok = key && EVP_PKEY_get_raw_public_key(key, pair->public.bytes, &size) == 1;

	EVP_PKEY_free(key);
	return ok;
}

bool ql_key_generate(struct ql_key_pair *pair, struct ql_error *error)
{
	if (!ql_x25519_is_available(error) || !ql_random(pair->secret, sizeof(pair->secret), error))
		return false;
	if (derive_public(pair))
		return true;
	ql_wipe(pair, sizeof(*pair));
	return ql_fail(error, "check that OpenSSL's configuration loads the default provider",
		       "OpenSSL cannot make an X25519 key");
}

/* Giving both halves saves OpenSSL a scalar multiplication. */
static EVP_PKEY *import_pair(const struct ql_key_pair *pair)
{
	OSSL_PARAM parts[] = {
		OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PRIV_KEY, (void *)pair->secret,
					sizeof(pair->secret)),
		OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY, (void *)pair->public.bytes,
					sizeof(pair->public.bytes)),
		OSSL_PARAM_END,
	};
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "X25519", NULL);
	EVP_PKEY *key = NULL;

	if (context && EVP_PKEY_fromdata_init(context) == 1)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parts);
	EVP_PKEY_CTX_free(context);
	return key;
}

bool ql_key_agree(const struct ql_key_pair *own, const struct ql_public_key *peer,
		  uint8_t shared[QL_SHARED_SECRET_BYTES])
{
	static const uint8_t zero[QL_SHARED_SECRET_BYTES];
	EVP_PKEY *ours = import_pair(own);
	EVP_PKEY *theirs = EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, peer->bytes,
						       sizeof(peer->bytes));
	EVP_PKEY_CTX *context = ours ? EVP_PKEY_CTX_new(ours, NULL) : NULL;
	size_t size = QL_SHARED_SECRET_BYTES;
	bool ok = context && theirs && EVP_PKEY_derive_init(context) == 1 &&
		  EVP_PKEY_derive_set_peer(context, theirs) == 1 &&
		  EVP_PKEY_derive(context, shared, &size) == 1 &&
		  !ql_equal(shared, zero, sizeof(zero));

	EVP_PKEY_CTX_free(context);
	EVP_PKEY_free(theirs);
	EVP_PKEY_free(ours);
	ERR_clear_error();
	return ok;
}

void ql_key_id(const struct ql_public_key *key, uint8_t id[QL_ID_BYTES])
{
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };

	SHA256(key->bytes, sizeof(key->bytes), digest);
	memcpy(id, digest, QL_ID_BYTES);
}

char *ql_id_text(char out[QL_ID_TEXT_SIZE], const uint8_t id[QL_ID_BYTES])
{
	*ql_put_hex(out, id, QL_ID_BYTES) = '\0';
	return out;
}
