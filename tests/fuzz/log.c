// SPDX-License-Identifier: MIT
/* The whole verifier, on a log that is also its own witness: its counts add up, its reports are text. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/format/key_file.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/report/report.h"
#include "verifier/verify.h"

static struct ql_key_pair auditor;
static char path[32];
static int file = -1;

static void set_up(void)
{
	struct ql_error error;
	bool loaded = ql_private_key_load("tests/cases/auditor.key", NULL, NULL, &auditor, &error);

	file = memfd_create("log", 0);
	assert(loaded && file >= 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
}

static bool count_record(void *count, const struct ql_authentic *authentic)
{
	assert(!memchr(authentic->record.text, '\n', authentic->record.length));
	++*(uint64_t *)count;
	return true;
}

static void check_reports(const struct ql_result *result)
{
	char *const command[] = { path, NULL };
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool written = out && ql_report_text(out, result) && ql_report_json(out, result) &&
		       ql_report_html(out, result, command);

	assert(written);
	fclose(out);
	for (size_t i = 0; i < size; i++)
		assert((unsigned char)text[i] >= ' ' || text[i] == '\n');
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *const paths[] = { path };
	uint64_t authentic = 0;
	const struct ql_verify_options options = {
		.auditor = &auditor,
		.hosts_path = "tests/cases/hosts",
		.host = size & 1 ? "web01" : NULL,
		.witness_paths = paths,
		.witness_count = size >> 1 & 1,
		.log_paths = paths,
		.log_count = 1,
		.jobs = 1,
		.authentic = count_record,
		.authentic_context = &authentic,
	};
	struct ql_result result;

	if (file < 0)
		set_up();
	if (ftruncate(file, 0) || pwrite(file, data, size, 0) != (ssize_t)size)
		abort();
	ql_verify(&options, &result);
	assert(result.verified == authentic || result.stopped_early);
	assert(result.damaged <= size && result.uncovered <= size);
	assert(ql_result_verdict(&result) != QL_INTACT || (result.seals && !result.damaged));
	check_reports(&result);
	ql_result_free(&result);
	return 0;
}
