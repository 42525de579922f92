// SPDX-License-Identifier: MIT
#include "cli/verification.h"

#include <ctype.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/auditor_keys.h"
#include "cli/fleet/places.h"
#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/time_text.h"
#include "verifier/mount/source.h"
#include "verifier/report/progress.h"
#include "verifier/report/report.h"
#include "verifier/report/saved.h"
#include "verifier/result/ledger.h"

#define DEFAULT_JOBS_MAX 8
#define HEAP_KEPT_BYTES (4 << 20)

struct request {
	const struct cli_call *call;
	struct ql_verify_options options;
	const char **witnesses;
	char nonce[QL_NONCE_MAX + 1];
	char range_path[PATH_MAX];
	const char *spool_folders[5];
	struct ql_error error;
};

unsigned int cli_default_jobs(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return 1;
	return (unsigned int)QL_MIN(CPU_COUNT(&cpus), DEFAULT_JOBS_MAX);
}

static bool take_jobs(struct request *request)
{
	const char *text = cli_value(request->call, "jobs");
	char *end = NULL;
	unsigned long jobs = text ? strtoul(text, &end, 10) : cli_default_jobs();

	if (text && (!isdigit((unsigned char)*text) || *end || !jobs))
		return ql_fail(&request->error, "give a number from 1", "--jobs %s is not valid",
			       text);
	request->options.jobs = (unsigned int)QL_MIN(jobs, QL_JOBS_MAX);
	return true;
}

static bool take_nonce(struct request *request)
{
	const char *text = cli_value(request->call, "nonce");
	size_t length = text ? strlen(text) : 0;

	if (!text)
		return true;
	for (size_t i = 0; i < length && i < QL_NONCE_MAX; i++)
		request->nonce[i] = (char)tolower((unsigned char)text[i]);
	request->options.nonce = request->nonce;
	if (length <= QL_NONCE_MAX && ql_nonce_is_valid(request->nonce, length))
		return true;
	return ql_fail(&request->error, "give the one that `quicklog seal --nonce` was given",
		       "--nonce takes %d to %d hex digits", QL_NONCE_MIN, QL_NONCE_MAX);
}

static bool take_until(struct request *request)
{
	const char *text = cli_value(request->call, "until");

	if (!text)
		return true;
	if (!cli_flag(request->call, "witness"))
		return ql_fail(&request->error, "add --witness FILE", "--until needs --witness");
	if (ql_time_parse(text, &request->options.until, &request->error))
		return true;
	ql_error_prefix(&request->error, "--until");
	return false;
}

static bool take_max_gap(struct request *request)
{
	const char *text = cli_value(request->call, "max-gap");

	if (!text)
		return true;
	request->options.has_max_gap = true;
	request->options.audit_option = "--max-gap";
	if (ql_duration_parse(text, &request->options.max_gap, &request->error))
		return true;
	ql_error_prefix(&request->error, "--max-gap");
	return false;
}

static bool take_keystream(struct request *request)
{
	struct ql_verify_options *options = &request->options;

	options->keystream_path = cli_value(request->call, "keystream");
	options->burnt_path = cli_value(request->call, "burnt");
	if (options->burnt_path && !options->keystream_path)
		return ql_fail(&request->error, "give it the auditor's copy",
			       "--burnt needs --keystream");
	return !options->keystream_path ||
	       (!options->hosts_path && !options->host && !cli_flag(request->call, "key")) ||
	       ql_fail(&request->error, "leave them out",
		       "--keystream replaces --key, --hosts and --host");
}

static bool take_mount(struct request *request)
{
	const char *range = cli_value(request->call, "range");

	request->options.mount = cli_value(request->call, "mount");
	if (range && !request->options.mount)
		return ql_fail(&request->error, "add --mount NAME", "--range needs --mount");
	return !range || ql_range_request_parse(range, request->range_path, &request->options.range,
						&request->error);
}

static bool take_format(struct request *request)
{
	struct ql_verify_options *options = &request->options;
	const char *name = cli_value(request->call, "format");

	if (name && (options->mount || options->keystream_path))
		return ql_fail(&request->error, "leave it out",
			       "--format does not go with --mount or --keystream");
	return !name || ql_format_parse(name, options, &request->error);
}

static bool take_witnesses(struct request *request)
{
	struct ql_verify_options *options = &request->options;

	request->witnesses = calloc(request->call->given_count + 1, sizeof(char *));
	if (!request->witnesses)
		return ql_fail(&request->error, NULL, "out of memory");
	while ((request->witnesses[options->witness_count] =
			cli_value_at(request->call, "witness", options->witness_count)))
		options->witness_count++;
	options->witness_paths = request->witnesses;
	return true;
}

static void choose_spool_folders(struct request *request)
{
	const char *chosen = getenv("TMPDIR");
	const char **folders = request->spool_folders;

	request->options.spool_folders = folders;
	if (chosen && *chosen) {
		*folders = chosen;
		return;
	}
	*folders++ = "/var/tmp";
	*folders++ = "/tmp";
	*folders = "/dev/shm";
}

static struct ql_saved output_of(const struct cli_call *call, enum ql_saved_kind kind)
{
	return (struct ql_saved){ kind, cli_value(call, kind == QL_SAVED_PAGE ? "html" : "receipt"),
				  cli_value(call, "since") };
}

/* An input may be empty, or absent. A receipt may replace the one that the audit started from. */
static bool spares_inputs(struct request *request, enum ql_saved_kind kind)
{
	static const char *const files[] = { "key",   "pub",	 "hosts", "keystream",
					     "burnt", "witness", "since", "receipt" };
	const struct cli_call *call = request->call;
	const struct ql_saved output = output_of(call, kind);
	size_t options = kind == QL_SAVED_RECEIPT ? QL_COUNT(files) - 2 : QL_COUNT(files);
	const char *input;

	if (!output.path)
		return true;
	for (size_t i = 0; i < call->operand_count; i++)
		if (!ql_saved_spares(&output, call->operands[i], &request->error))
			return false;
	for (size_t option = 0; option < options; option++)
		for (size_t i = 0; (input = cli_value_at(call, files[option], i)); i++)
			if (!ql_saved_spares(&output, input, &request->error))
				return false;
	return ql_saved_may_replace(&output, &request->error);
}

static bool reads_stdin_once(struct request *request)
{
	const struct cli_call *call = request->call;
	size_t uses = 0;

	for (size_t i = 0; i < call->operand_count; i++)
		uses |= strcmp(call->operands[i], "-") == 0;
	for (size_t i = 0; i < call->given_count; i++)
		uses += strcmp(call->given[i].value, "-") == 0;
	return uses <= 1 || ql_fail(&request->error, "save one of them to a file",
				    "only one input can be standard input");
}

static bool take_options(struct request *request)
{
	const struct cli_call *call = request->call;
	struct ql_verify_options *options = &request->options;

	options->hosts_path = cli_value(call, "hosts");
	options->host = cli_value(call, "host");
	options->since_path = cli_value(call, "since");
	options->wants_receipt = cli_flag(call, "receipt");
	options->accept = cli_flag(call, "accept");
	options->partial |= cli_flag(call, "partial");
	options->numbers_rise = cli_flag(call, "rising-numbers");
	options->hash_inputs = cli_flag(call, "html");
	options->log_paths = call->operands;
	options->log_count = call->operand_count;
	choose_spool_folders(request);
	if (options->accept && !options->wants_receipt)
		return ql_fail(&request->error, "add --receipt FILE", "--accept needs --receipt");
	return take_jobs(request) && take_nonce(request) && take_witnesses(request) &&
	       take_until(request) && take_max_gap(request) && take_keystream(request) &&
	       take_mount(request) && take_format(request) && reads_stdin_once(request) &&
	       spares_inputs(request, QL_SAVED_RECEIPT) && spares_inputs(request, QL_SAVED_PAGE);
}

/* All logs are open at once. An arena for each thread would reserve 64 MB of address space. */
void cli_tune_process(void)
{
	ql_allow_many_files();
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TRIM_THRESHOLD, HEAP_KEPT_BYTES);
#endif
}

static void verify_with_key(struct request *request, struct ql_result *result)
{
	struct ql_progress progress;
	struct cli_auditor_keys keys;

	if (!cli_auditor_keys_load(&keys, request->call, &request->error)) {
		ql_verify_refuse(result, QL_PROBLEM_UNREADABLE, &request->error);
		return;
	}
	ql_progress_start(&progress, stderr);
	request->options.auditor = keys.pairs;
	request->options.further_auditors = keys.count ? keys.count - 1 : 0;
	/* A bar would be drawn through the records. */
	if (!request->options.authentic || !isatty(STDOUT_FILENO))
		request->options.progress = ql_progress_update;
	request->options.progress_context = &progress;
	ql_verify(&request->options, result);
	ql_progress_finish(&progress);
	cli_auditor_keys_free(&keys);
	request->options = (struct ql_verify_options){ 0 };
}

static bool write_html(const struct cli_call *call, struct ql_result *result)
{
	const struct ql_saved output = output_of(call, QL_SAVED_PAGE);
	struct ql_error error;
	char *page = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&page, &size);
	bool ok = out && ql_report_html(out, result, call->argv);

	if ((out && fclose(out)) || !ok)
		ok = ql_fail(&error, NULL, "cannot write %s: out of memory", output.path);
	ok = ok && ql_saved_write(&output, page, size, &error);
	if (!ok)
		ql_ledger_error(result, QL_PROBLEM_UNREADABLE, &error);
	free(page);
	return ok;
}

/* Nothing was pruned behind a receipt, and nothing was accepted by one or by --partial. */
static bool saw_whole_history(const struct ql_result *result)
{
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].first.stream || result->hosts[i].first.segment)
			return false;
	return !result->finding_count && !result->findings_left_out;
}

int cli_verification_run_with(const struct cli_call *call, FILE *out,
			      const struct ql_verify_options *preset, bool *is_whole)
{
	struct request request = { .call = call, .options = *preset };
	const struct ql_saved receipt = output_of(call, QL_SAVED_RECEIPT);
	struct ql_result result;
	enum ql_verdict verdict;
	bool ok = true;

	cli_tune_process();
	if (take_options(&request)) {
		verify_with_key(&request, &result);
		if (cli_flag(call, "html"))
			ok = write_html(call, &result);
	} else {
		ql_verify_refuse(&result, QL_PROBLEM_USAGE, &request.error);
	}
	if (is_whole)
		*is_whole = saw_whole_history(&result);
	/* Records that cat printed come before the report on them. */
	ok &= !fflush(stdout) && !ferror(stdout);
	ok &= (cli_flag(call, "json") ? ql_report_json : ql_report_text)(out, &result) &&
	      !fflush(out);
	if (ok && result.receipt &&
	    !ql_saved_write(&receipt, result.receipt, strlen(result.receipt), &request.error)) {
		cli_fail(&request.error);
		ok = false;
	}
	verdict = ok ? ql_result_verdict(&result) :
		       ql_worse_verdict(ql_result_verdict(&result), QL_UNVERIFIABLE);
	ql_result_free(&result);
	free(request.witnesses);
	return (int)verdict;
}
