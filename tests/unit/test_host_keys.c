// SPDX-License-Identifier: MIT
/* Keys, roots and hosts lines, against the known answers. */
#include <string.h>

#include <openssl/pem.h>

#include "common/base/file.h"
#include "common/core/keytree.h"
#include "common/core/text.h"
#include "common/format/hosts_line.h"
#include "common/format/key_file.h"
#include "common/format/roots.h"
#include "tests/unit/core_support.h"

#define WEB01_KEY "556e882166fe26eb08aa0ac897de3fdfdaf67ef195bb76e86479d566579d7e36"
#define WEB01 "quicklog-host-v1 web01:8799b245 " WEB01_KEY " 33f0a905"

static struct ql_key_pair auditor;
static struct ql_error error;

static int load_auditor(void **state)
{
	(void)state;
	return !ql_private_key_load("tests/cases/auditor.key", NULL, NULL, &auditor, &error);
}

static enum ql_hosts_line parse(const char *line, struct ql_host *host)
{
	return ql_hosts_line_parse(line, strlen(line), host, &error);
}

static void scan_hex(struct ql_scanner *line, uint8_t *bytes, size_t count)
{
	assert_true(ql_scan_string(line, " ") && ql_scan_hex(line, bytes, count));
}

static void check_stream(struct ql_scanner *line, const struct ql_block *host_root)
{
	struct ql_block expected, leaf, root;
	struct ql_label label;

	assert_true(ql_scan_number(line, UINT64_MAX, &label.stream));
	scan_hex(line, expected.bytes, sizeof(expected));
	scan_hex(line, label.ephemeral, sizeof(label.ephemeral));
	scan_hex(line, label.wrapped_root, sizeof(label.wrapped_root));
	ql_leaf(&ql_backend_portable, host_root, label.stream, &leaf);
	assert_true(ql_stream_root_unwrap(&auditor, &leaf, &label, &root));
	assert_block_equal(root, expected);
	ql_leaf(&ql_backend_portable, host_root, label.stream + 1, &leaf);
	assert_false(ql_stream_root_unwrap(&auditor, &leaf, &label, &root));
}

static void known_answers(void **state)
{
	FILE *file = fopen("tests/vectors.txt", "r");
	struct ql_block root, expected;
	struct ql_host host;
	int hosts = 0, streams = 0;
	char text[512];

	(void)state;
	assert_non_null(file);
	assert_int_equal(parse(WEB01, &host), QL_HOSTS_LINE_HOST);
	assert_true(ql_host_root_as_auditor(&auditor, &host.key, host.name, &root));
	while (fgets(text, sizeof(text), file)) {
		struct ql_scanner line = { text, text + strlen(text) };

		if (ql_scan_string(&line, "host web01:8799b245")) {
			scan_hex(&line, expected.bytes, sizeof(expected));
			assert_block_equal(root, expected);
			hosts++;
		} else if (ql_scan_string(&line, "stream ")) {
			check_stream(&line, &root);
			streams++;
		}
	}
	fclose(file);
	assert_int_equal(hosts, 1);
	assert_int_equal(streams, 3);
}

static void both_sides_agree(void **state)
{
	struct ql_block ours, theirs, leaf = { { 1 } };
	struct ql_key_pair host;
	struct ql_label label;

	(void)state;
	assert_true(ql_key_generate(&host, &error));
	assert_true(ql_host_root_as_host(&host, &auditor.public, "a", &ours));
	assert_true(ql_host_root_as_auditor(&auditor, &host.public, "a", &theirs));
	assert_block_equal(ours, theirs);
	assert_true(ql_host_root_as_auditor(&auditor, &host.public, "b", &theirs));
	assert_memory_not_equal(&ours, &theirs, sizeof(ours));

	assert_true(ql_stream_root_wrap(&host, &auditor.public, &leaf, &ours, &label));
	assert_true(ql_stream_root_unwrap(&auditor, &leaf, &label, &theirs));
	assert_block_equal(ours, theirs);
	for (size_t i = 0; i < sizeof(label.wrapped_root); i++) {
		label.wrapped_root[i] ^= 1;
		assert_false(ql_stream_root_unwrap(&auditor, &leaf, &label, &theirs));
		label.wrapped_root[i] ^= 1;
	}
}

static void keys_of_small_order_are_refused(void **state)
{
	const struct ql_public_key zero = { { 0 } }, one = { { 1 } };
	struct ql_block root;

	(void)state;
	assert_false(ql_host_root_as_auditor(&auditor, &zero, "a", &root));
	assert_false(ql_host_root_as_host(&auditor, &one, "a", &root));
}

static bool answer(char *passphrase, size_t size, void *context, struct ql_error *unused)
{
	(void)unused;
	snprintf(passphrase, size, "%s", (const char *)context);
	return true;
}

static void an_encrypted_key_needs_its_passphrase(void **state)
{
	EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, NULL, auditor.secret,
						     sizeof(auditor.secret));
	BIO *pem = BIO_new(BIO_s_mem());
	struct ql_key_pair pair;
	size_t size;
	char *text;

	(void)state;
	assert_true(PEM_write_bio_PrivateKey(pem, key, EVP_aes_256_cbc(), NULL, 0, NULL, "right"));
	size = (size_t)BIO_get_mem_data(pem, &text);
	assert_true(ql_private_key_parse(text, size, answer, "right", &pair, &error));
	assert_memory_equal(&pair, &auditor, sizeof(pair));
	assert_false(ql_private_key_parse(text, size, answer, "wrong", &pair, &error));
	assert_non_null(strstr(error.cause, "passphrase"));
	assert_false(ql_private_key_parse(text, size, NULL, NULL, &pair, &error));
	assert_non_null(strstr(error.cause, "encrypted"));
	BIO_free(pem);
	EVP_PKEY_free(key);
}

static void a_key_cut_anywhere_is_refused(void **state)
{
	struct ql_key_pair pair;
	char text[512];

	(void)state;
	assert_true(ql_file_read_text("tests/cases/auditor.key", text, sizeof(text)));
	for (size_t size = 0; size < strlen(text) - 1; size++)
		assert_false(ql_private_key_parse(text, size, NULL, NULL, &pair, &error));
}

static void hosts_lines_as_people_save_them(void **state)
{
	static const char *const forms[] = {
		WEB01,
		WEB01 "\r\n",
		"\xef\xbb\xbf" WEB01,
		"  " WEB01 "\t# rack 4",
		"quicklog-host-v1\tweb01:8799b245  " WEB01_KEY "\xc2\xa0"
		"33f0a905",
	};
	char line[QL_HOSTS_LINE_SIZE];
	struct ql_host host;

	(void)state;
	for (size_t i = 0; i < QL_COUNT(forms); i++) {
		assert_int_equal(parse(forms[i], &host), QL_HOSTS_LINE_HOST);
		assert_string_equal(ql_hosts_line_format(line, &host), WEB01);
	}
	assert_int_equal(parse(" \r\n", &host), QL_HOSTS_LINE_BLANK);
	assert_int_equal(parse("# " WEB01, &host), QL_HOSTS_LINE_BLANK);
}

static void bad_hosts_lines(void **state)
{
	struct ql_host host;

	(void)state;
	for (size_t length = 1; length < strlen(WEB01); length++)
		assert_int_equal(ql_hosts_line_parse(WEB01, length, &host, &error),
				 QL_HOSTS_LINE_MALFORMED);
	assert_int_equal(parse(WEB01 WEB01, &host), QL_HOSTS_LINE_MALFORMED);
	assert_int_equal(parse("quicklog-host-v1 web01:8799b246 " WEB01_KEY " 33f0a905", &host),
			 QL_HOSTS_LINE_MALFORMED);
	assert_int_equal(parse("quicklog-host-v2 web01", &host), QL_HOSTS_LINE_UNKNOWN_VERSION);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(known_answers),
		cmocka_unit_test(both_sides_agree),
		cmocka_unit_test(keys_of_small_order_are_refused),
		cmocka_unit_test(an_encrypted_key_needs_its_passphrase),
		cmocka_unit_test(a_key_cut_anywhere_is_refused),
		cmocka_unit_test(hosts_lines_as_people_save_them),
		cmocka_unit_test(bad_hosts_lines),
	};

	return cmocka_run_group_tests(tests, load_auditor, NULL);
}
