// SPDX-License-Identifier: MIT
#include "verifier/judge/receipt.h"

#include <stdlib.h>

#include "common/base/file.h"

static void put_seal(FILE *out, const struct ql_evidence *evidence, const char *text)
{
	fprintf(out, "%s%s\n", evidence->dialect->receipt_prefix, text);
}

bool ql_receipt_write(const char *path, const struct ql_evidence *evidence, struct ql_error *error)
{
	const struct ql_result *result = evidence->keyring->result;
	char *text = NULL;
	size_t size = 0;
	FILE *out;
	bool ok;

	if (ql_result_rests_on(result, path))
		return ql_fail(error, "choose another name",
			       "the receipt %s would overwrite a file that this run uses", path);
	out = open_memstream(&text, &size);
	if (!out)
		return ql_fail(error, NULL, "cannot write %s: %m", path);
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].last_seal)
			put_seal(out, evidence, result->hosts[i].last_seal);
	for (size_t i = 0; i < evidence->kept_count; i++) {
		const struct ql_kept_seal *kept = &evidence->kept[i];

		if (kept->host == QL_NONE || !result->hosts[kept->host].last_seal)
			put_seal(out, evidence, kept->text);
	}
	ok = !ferror(out);
	if (fclose(out) || !ok)
		ok = ql_fail(error, NULL, "cannot write %s: out of memory", path);
	ok = ok && ql_file_replace(path, text, size, 0666, error);
	free(text);
	return ok;
}
