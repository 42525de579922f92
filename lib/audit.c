// SPDX-License-Identifier: MIT
#include "lib/quicklog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/pasted_key.h"
#include "common/base/secrets.h"
#include "common/core/secret.h"
#include "common/format/key_file.h"
#include "verifier/report/report.h"
#include "verifier/report/saved.h"
#include "verifier/result/ledger.h"
#include "verifier/verify.h"

static size_t count_of(const char *const *paths)
{
	size_t count = 0;

	while (paths && paths[count])
		count++;
	return count;
}

static bool give_passphrase(char *passphrase, size_t size, void *audit, struct ql_error *error)
{
	const char *given = ((const struct quicklog_audit *)audit)->passphrase;

	return snprintf(passphrase, size, "%s", given) < (int)size ||
	       ql_fail(error, NULL, "the passphrase is too long");
}

static bool pass_record(void *context, const struct ql_authentic *authentic)
{
	const struct quicklog_audit *audit = context;

	if (audit->record(audit->context, authentic->host, authentic->log, authentic->record.text,
			  authentic->record.length) == 0)
		return true;
	errno = ECANCELED;
	return false;
}

/* A program that was built before a field was added gives a smaller size, and gets its default. */
static struct quicklog_audit in_full(const struct quicklog_audit *given)
{
	struct quicklog_audit audit = { 0 };

	if (given && (given->size == sizeof(audit) ||
		      given->size == offsetof(struct quicklog_audit, format)))
		memcpy(&audit, given, given->size);
	return audit;
}

static struct ql_saved receipt_of(const struct quicklog_audit *audit)
{
	return (struct ql_saved){ QL_SAVED_RECEIPT, audit->receipt, audit->since };
}

static bool is_usable_input(const struct quicklog_audit *audit, const char *path,
			    struct ql_error *error)
{
	const struct ql_saved receipt = receipt_of(audit);

	return ql_refuse_pasted_key(path, error) &&
	       (!receipt.path || ql_saved_spares(&receipt, path, error));
}

static bool has_usable_paths(const struct quicklog_audit *audit, struct ql_error *error)
{
	const struct ql_saved receipt = receipt_of(audit);
	bool ok = ql_refuse_pasted_key(audit->since, error) &&
		  ql_refuse_pasted_key(audit->receipt, error) &&
		  is_usable_input(audit, audit->key, error) &&
		  is_usable_input(audit, audit->hosts, error);

	for (size_t i = 0; ok && audit->logs[i]; i++)
		ok = is_usable_input(audit, audit->logs[i], error);
	for (size_t i = 0; ok && audit->witnesses && audit->witnesses[i]; i++)
		ok = is_usable_input(audit, audit->witnesses[i], error);
	return ok && (!receipt.path || ql_saved_may_replace(&receipt, error));
}

static bool is_valid(const struct quicklog_audit *audit, struct ql_error *error)
{
	if (!audit->key || !audit->hosts || !count_of(audit->logs))
		return ql_fail(error, "see quicklog.h",
			       "quicklog_verify needs its size, a key, a hosts file and a log");
	return !audit->nonce || ql_nonce_is_valid(audit->nonce, strlen(audit->nonce)) ||
	       ql_fail(error, "give the one that was sealed",
		       "a nonce takes 16 to 64 lower-case hex digits");
}

static __attribute__((noinline)) void verify(const struct quicklog_audit *audit,
					     struct ql_result *result)
{
	static const char *const spool_folders[] = { "/var/tmp", "/tmp", "/dev/shm", NULL };
	struct ql_key_pair auditor;
	struct ql_verify_options options = {
		.auditor = &auditor,
		.hosts_path = audit->hosts,
		.host = audit->host,
		.nonce = audit->nonce,
		.since_path = audit->since,
		.witness_paths = audit->witnesses,
		.witness_count = count_of(audit->witnesses),
		.log_paths = audit->logs,
		.log_count = count_of(audit->logs),
		.partial = audit->partial,
		.jobs = 1,
		.wants_receipt = audit->receipt != NULL,
		.accept = audit->accept,
		.spool_folders = spool_folders,
		.authentic = audit->record ? pass_record : NULL,
		.authentic_context = (void *)audit,
	};
	struct ql_error error;

	if (audit->format && !ql_format_parse(audit->format, &options, &error))
		ql_verify_refuse(result, QL_PROBLEM_USAGE, &error);
	else if (ql_private_key_load(audit->key, audit->passphrase ? give_passphrase : NULL,
				     (void *)audit, &auditor, &error))
		ql_verify(&options, result);
	else
		ql_verify_refuse(result, QL_PROBLEM_UNREADABLE, &error);
	ql_wipe(&auditor, sizeof(auditor));
}

static char *write_report(const struct ql_result *result, bool as_json)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool ok = out && (as_json ? ql_report_json : ql_report_text)(out, result);

	if (out && fclose(out) == 0 && ok)
		return text;
	free(text);
	return NULL;
}

enum quicklog_verdict quicklog_verify(const struct quicklog_audit *audit, char **report)
{
	const struct quicklog_audit full = in_full(audit);
	const struct ql_saved receipt = receipt_of(&full);
	enum quicklog_verdict verdict;
	struct ql_result result;
	struct ql_error error;

	if (is_valid(&full, &error) && has_usable_paths(&full, &error))
		verify(&full, &result);
	else
		ql_verify_refuse(&result, QL_PROBLEM_USAGE, &error);
	ql_secrets_wipe_traces();
	if (report)
		*report = write_report(&result, full.json);
	/* The next audit starts behind the receipt, so nothing may fail after it is stored. */
	if (result.receipt && report && !*report) {
		ql_ledger_no_memory(&result);
	} else if (result.receipt &&
		   !ql_saved_write(&receipt, result.receipt, strlen(result.receipt), &error)) {
		ql_ledger_error(&result, QL_PROBLEM_UNREADABLE, &error);
		if (report) {
			free(*report);
			*report = write_report(&result, full.json);
		}
	}
	verdict = (enum quicklog_verdict)ql_result_verdict(&result);
	ql_result_free(&result);
	return verdict;
}
