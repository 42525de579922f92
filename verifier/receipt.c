// SPDX-License-Identifier: MIT
#include "verifier/receipt.h"

#include <stdlib.h>
#include <string.h>

#include "host/file.h"

static void put_seal(FILE *out, const char *text)
{
	fprintf(out, "type=KERNEL_OTHER msg=%s\n", text);
}

static bool is_superseded(const struct ql_keyring *keyring, const char *text)
{
	const struct ql_enrolment *first = NULL;
	struct ql_seal seal;

	if (ql_seal_parse(text, strlen(text), &seal) == QL_SEAL_WELL_FORMED)
		first = ql_hosts_find(keyring->hosts, seal.label.name, NULL);
	return first && first->host != QL_NONE && keyring->result->hosts[first->host].last_seal;
}

bool ql_receipt_write(const char *path, const struct ql_evidence *evidence, struct ql_error *error)
{
	const struct ql_result *result = evidence->keyring->result;
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	bool ok;

	if (!out)
		return ql_fail(error, NULL, "cannot write %s: %m", path);
	for (size_t i = 0; i < result->host_count; i++)
		if (result->hosts[i].last_seal)
			put_seal(out, result->hosts[i].last_seal);
	for (size_t i = 0; i < evidence->kept_count; i++)
		if (!is_superseded(evidence->keyring, evidence->kept[i]))
			put_seal(out, evidence->kept[i]);
	ok = !ferror(out);
	if (fclose(out) || !ok)
		ok = ql_fail(error, NULL, "cannot write %s: out of memory", path);
	ok = ok && ql_file_replace(path, text, size, 0666, error);
	free(text);
	return ok;
}
