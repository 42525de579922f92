// SPDX-License-Identifier: MIT
/*
 * public-schemes FOLDER SIZE: one round of the public schemes and of Ed25519 on each record, in
 * memory. Prints a name and nanoseconds on each line. FOLDER takes the signers' state.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <openssl/evp.h>

#include "common/base/file.h"
#include "common/base/secrets.h"
#include "host/public/keygen.h"
#include "host/public/signer.h"
#include "verifier/public/scheme.h"

#define PEER_RECORDS 500
#define LOGCRYPT_RECORDS 100000
#define BAFI_BLOCKS 32
#define RECORDS_PER_LOOK 256
#define EMPTY_SEALS QL_BLOCK_SIZE_DEFAULT /* so that one of them starts a block */

static struct ql_error error;
static uint8_t *records;
static size_t size;

static void require(bool ok)
{
	if (ok)
		return;
	ql_error_print(stderr, "public-schemes: failed", &error);
	exit(1);
}

/* CPU time, which other load on the machine hardly moves. */
static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void report(const char *scheme, const char *what, double start, size_t count)
{
	printf("%s %s %.2f\n", scheme, what, (now() - start) / (double)count);
}

/* As `openssl speed` does it: one key and one context, set up before the clock starts. */
static void measure_peer(void)
{
	static uint8_t signatures[PEER_RECORDS][QL_SIGNATURE_BYTES];
	struct ql_ed25519_key key;
	EVP_PKEY *secret = ql_ed25519_from_seed(&(struct ql_hash){ { 1 } }, &key);
	EVP_MD_CTX *signing = EVP_MD_CTX_new(), *checking = EVP_MD_CTX_new();
	size_t length = QL_SIGNATURE_BYTES;
	double start;

	require(EVP_DigestSignInit(signing, NULL, NULL, NULL, secret) == 1 &&
		EVP_DigestVerifyInit(checking, NULL, NULL, NULL, secret) == 1);
	start = now();
	for (size_t i = 0; i < PEER_RECORDS; i++)
		require(EVP_DigestSign(signing, signatures[i], &length, records + i * size, size) ==
			1);
	report("ed25519", "sign", start, PEER_RECORDS);
	start = now();
	for (size_t i = 0; i < PEER_RECORDS; i++)
		require(EVP_DigestVerify(checking, signatures[i], length, records + i * size,
					 size) == 1);
	report("ed25519", "verify", start, PEER_RECORDS);
	EVP_MD_CTX_free(signing);
	EVP_MD_CTX_free(checking);
	EVP_PKEY_free(secret);
}

static void ignore(const struct ql_error *warning)
{
	(void)warning;
}

static void seal(struct ql_public_signer *signer, FILE *out)
{
	require(ql_public_signer_seal(signer, QL_WHY_TICK, NULL, &error));
	fwrite(signer->text, 1, signer->text_size, out);
}

/* Batches end as in `quicklog public sign`: when they are full, or as old as its default delay. */
static void sign_all(struct ql_public_signer *signer, size_t count, FILE *out)
{
	double due = 0;

	for (size_t i = 0; i < count; i++) {
		if (!signer->has_batch)
			due = now() + QL_DELAY_DEFAULT_MS * 1e6;
		require(ql_public_signer_add(signer, records + i * size, size, NULL, &error));
		if (ql_public_signer_is_full(signer) || i + 1 == count ||
		    (!signer->scheme->signs_at_once && i % RECORDS_PER_LOOK == 0 && now() >= due))
			seal(signer, out);
	}
}

static void verify_all(const char *pub_path, const char *text, size_t count)
{
	struct ql_scanner lines = { text, text + strlen(text) };
	struct ql_public_seal entry;
	struct ql_checker *checker;
	size_t verified = 0;
	struct ql_pub pub;

	require(ql_pub_load(&pub, pub_path, &error));
	checker = ql_checker_create(&pub);
	while (lines.at < lines.end) {
		enum ql_entry_kind kind = ql_scan_entry(&lines, &entry);

		require(ql_scan_line_end(&lines) &&
			ql_check_entry(checker, kind, &entry) == QL_GENUINE);
		require(!entry.records ||
			ql_check_batch(checker, &entry, records + entry.at) == QL_GENUINE);
		verified += entry.records;
	}
	require(verified == count);
	ql_checker_destroy(checker);
	ql_pub_free(&pub);
}

static void measure_updates(struct ql_signing *signing, const char *name)
{
	const size_t count = signing->state.identity.scheme == QL_BAFI ? 20000 : EMPTY_SEALS;
	const double start = now();
	struct ql_scalar factor, blinder;
	struct ql_block chain = { { 0 } };

	for (uint32_t i = 0; i < count; i++)
		if (signing->state.identity.scheme == QL_BAFI)
			ql_bafi_next_keys(signing->backend, &signing->site, i, &chain, &factor,
					  &blinder);
		else
			require(ql_logcrypt_first_key(signing->backend,
						      &(struct ql_signer_state){ 0 }));
	report(name, "update", start, count);
}

static void measure(const char *folder, struct ql_identity identity, size_t count)
{
	const char *name = ql_scheme_names[identity.scheme];
	char stem[PATH_MAX], signer_path[PATH_MAX], pub_path[PATH_MAX], *text = NULL;
	struct ql_public_signer *signer;
	size_t text_size = 0;
	FILE *out = open_memstream(&text, &text_size);
	double start = now();

	require(out && ql_path_join(stem, folder, name) &&
		ql_beside_signer(signer_path, stem, ".signer") &&
		ql_beside_signer(pub_path, stem, ".pub") &&
		ql_public_keygen(stem, &identity, BAFI_BLOCKS + 3, &error));
	report(name, "keygen", start, count);
	signer = ql_public_signer_load(signer_path, ignore, &error);
	require(signer && ql_public_signer_open(signer, &error));
	fwrite(signer->text, 1, signer->text_size, out);
	start = now();
	sign_all(signer, count, out);
	report(name, "sign", start, count);
	fflush(out);
	start = now();
	verify_all(pub_path, text, count);
	report(name, "verify", start, count);
	if (identity.scheme != QL_IBS)
		measure_updates(&signer->signing, name);
	start = now();
	for (size_t i = 0; identity.scheme != QL_BAFI && i < EMPTY_SEALS; i++)
		seal(signer, out);
	report(name, "seal", start, EMPTY_SEALS);
	ql_public_signer_free(signer);
	fclose(out);
	free(text);
}

int main(int argc, char **argv)
{
	require(argc == 3 && ql_secrets_protect(&error));
	size = strtoul(argv[2], NULL, 10);
	require(size >= sizeof("1000000"));
	records = malloc(LOGCRYPT_RECORDS * size);
	require(records);
	memset(records, 'x', LOGCRYPT_RECORDS * size);
	for (size_t i = 0; i < LOGCRYPT_RECORDS; i++) {
		ql_put_number((char *)records + i * size, i);
		records[(i + 1) * size - 1] = '\n';
	}
	measure_peer();
	measure(argv[1], (struct ql_identity){ .scheme = QL_LOGCRYPT, .name = "bench" },
		LOGCRYPT_RECORDS);
	measure(argv[1],
		(struct ql_identity){
			.scheme = QL_BAFI, .name = "bench", .block_size = QL_BLOCK_SIZE_DEFAULT },
		BAFI_BLOCKS * QL_BLOCK_SIZE_DEFAULT);
	measure(argv[1],
		(struct ql_identity){
			.scheme = QL_IBS, .name = "bench", .block_size = QL_BLOCK_SIZE_DEFAULT },
		LOGCRYPT_RECORDS);
	free(records);
	return 0;
}
