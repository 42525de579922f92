// SPDX-License-Identifier: MIT
/*
 * The whole verifier, on signatures, a form feed, and a log. Whatever it passes with the sample's
 * nonce starts with the sample's records, up to that nonce.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/public/source.h"
#include "verifier/verify.h"

#define SAMPLES "tests/samples/public-v1/"
#define UNPROVEN_BYTES (sizeof("no line end") - 1)

static char folder[] = "/tmp/quicklog-fuzz-XXXXXX", log_path[PATH_MAX], signatures[PATH_MAX];
static char sample[1024];
static size_t sample_size;

static void clean_up(void)
{
	unlink(log_path);
	unlink(signatures);
	rmdir(folder);
}

static void set_up(void)
{
	bool ok = mkdtemp(folder) && ql_path_join(log_path, folder, "log") &&
		  ql_path_join(signatures, folder, "log.sig") && !atexit(clean_up) &&
		  ql_file_read(SAMPLES "logcrypt.log", sample, sizeof(sample), &sample_size);

	assert(ok);
}

static void store(const char *path, const uint8_t *data, size_t size)
{
	int fd = (unlink(path), open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	bool ok = fd >= 0 && ql_write_all(fd, data, size) && !close(fd);

	assert(ok);
}

static void check_round_trip(const uint8_t *data, size_t size)
{
	struct ql_scanner text = { (const char *)data, (const char *)data + size };
	struct ql_public_seal entry;
	enum ql_entry_kind kind = ql_scan_entry(&text, &entry);
	char line[QL_ENTRY_MAX], *end;

	if (kind != QL_ENTRY_SEAL && kind != QL_ENTRY_KEY)
		return;
	end = kind == QL_ENTRY_SEAL ? ql_put_public_seal(line, &entry) :
				      ql_put_link(line, &entry.link);
	assert(end - line == text.at - (const char *)data &&
	       !memcmp(line, data, (size_t)(end - line)));
}

/* The samples of all schemes have the same records. */
static const char *key_for(const uint8_t *data, size_t size)
{
	if (memmem(data, size, " points=", 8))
		return "tests/samples/public-v2/identity.pub";
	return memmem(data, size, " next=", 6) ? SAMPLES "logcrypt.pub" : SAMPLES "bafi.pub";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *border = memchr(data, '\f', size), *log = border ? border + 1 : data + size;
	const size_t log_size = (size_t)(data + size - log);
	const char *const logs[] = { log_path }, *const witnesses[] = { signatures };
	const struct ql_public_options keys = { .pub_path = key_for(data, size) };
	const struct ql_verify_options options = {
		.source = ql_public_logs_verify,
		.source_options = &keys,
		.nonce = "00112233445566778899aabbccddeeff",
		.witness_paths = witnesses,
		.witness_count = size % 4 == 0,
		.log_paths = logs,
		.log_count = 1,
	};
	struct ql_result result;

	if (!sample_size)
		set_up();
	check_round_trip(data, size);
	store(signatures, data, border ? (size_t)(border - data) : size);
	store(log_path, log, log_size);
	ql_verify(&options, &result);
	assert(result.verified + result.damaged <= log_size && result.uncovered <= size);
	assert(ql_result_verdict(&result) != QL_INTACT ||
	       (log_size >= sample_size - UNPROVEN_BYTES &&
		!memcmp(log, sample, sample_size - UNPROVEN_BYTES)));
	ql_result_free(&result);
	return 0;
}
