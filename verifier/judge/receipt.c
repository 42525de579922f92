// SPDX-License-Identifier: MIT
#include "verifier/judge/receipt.h"

#include <stdlib.h>

static void put_seal(FILE *out, const struct ql_evidence *evidence, const char *text)
{
	fprintf(out, "%s%s\n", evidence->dialect->receipt_prefix, text);
}

char *ql_receipt_text(const struct ql_evidence *evidence)
{
	const struct ql_result *result = evidence->keyring->result;
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool ok;

	if (!out)
		return NULL;
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].last_seal)
			put_seal(out, evidence, result->hosts[i].last_seal);
	for (size_t i = 0; i < evidence->kept_count; i++) {
		const struct ql_kept_seal *kept = &evidence->kept[i];

		if (kept->host == QL_NONE || !result->hosts[kept->host].last_seal)
			put_seal(out, evidence, kept->text);
	}
	ok = !ferror(out);
	if (fclose(out) == 0 && ok)
		return text;
	free(text);
	return NULL;
}
