// SPDX-License-Identifier: MIT
/* A hosts line that is accepted has a valid name and its key's id, and survives being written. */
#include "common/format/hosts_line.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/judge/hosts.h"

static void check_line(const uint8_t *data, size_t size)
{
	char line[QL_HOSTS_LINE_SIZE];
	struct ql_host host, again;
	uint8_t id[QL_ID_BYTES];
	struct ql_error error;
	enum ql_hosts_line kind;

	if (ql_hosts_line_parse((const char *)data, size, &host, &error) != QL_HOSTS_LINE_HOST)
		return;
	ql_key_id(&host.key, id);
	assert(memcmp(id, host.id, sizeof(id)) == 0);
	assert(ql_name_is_valid(host.name, strlen(host.name)));
	ql_hosts_line_format(line, &host);
	kind = ql_hosts_line_parse(line, strlen(line), &again, &error);
	assert(kind == QL_HOSTS_LINE_HOST && strcmp(host.name, again.name) == 0);
	assert(memcmp(&host.key, &again.key, sizeof(host.key)) == 0);
	assert(memcmp(host.auditor_id, again.auditor_id, QL_ID_BYTES) == 0);
}

static void check_file(const uint8_t *data, size_t size)
{
	struct ql_result result = { 0 };
	struct ql_hosts hosts = { 0 };
	struct ql_error error;
	bool parsed = ql_hosts_parse(&hosts, (const char *)data, size, NULL, &result, &error);

	for (size_t i = 0; parsed && i < hosts.count; i++) {
		const struct ql_enrolment *enrolment = &hosts.enrolments[i];
		const struct ql_enrolment *found =
			ql_hosts_find(&hosts, enrolment->line.name, enrolment->line.id);

		assert(found == enrolment && enrolment->host < result.host_count);
	}
	ql_hosts_free(&hosts);
	ql_result_free(&result);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_line(data, size);
	check_file(data, size);
	return 0;
}
