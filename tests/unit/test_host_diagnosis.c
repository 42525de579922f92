// SPDX-License-Identifier: MIT
/* The checks of `quicklog status` whose facts no folder can stand in for. */
#include "host/audit/diagnosis.h"
#include "tests/unit/core_support.h"

static struct ql_host_facts facts;

static int make_healthy(void **state)
{
	(void)state;
	facts = (struct ql_host_facts){
		.signer = { .state = QL_SIGNER_OPEN, .segment_size = 1024 },
		.store = QL_STORE_ENROLLED,
		.audit = { .known = true, .enabled = true, .daemon = 1, .backlog_limit = 8192 },
		.booted_with_audit = true,
		.plugin_is_running = true,
	};
	return 0;
}

/* id is NULL for a healthy host. */
static void expect(const char *id, enum ql_health health)
{
	static struct ql_diagnosis diagnosis;

	ql_diagnose(&facts, &diagnosis);
	assert_int_equal(diagnosis.health, health);
	assert_int_equal(diagnosis.count, id != NULL);
	if (id) {
		assert_string_equal(diagnosis.problems[0].id, id);
		assert_true(diagnosis.problems[0].text.hint[0]);
	}
}

static void expect_backlog(uint32_t limit, uint64_t segment_size, const char *id)
{
	facts.audit.backlog_limit = limit;
	facts.signer.segment_size = segment_size;
	expect(id, id ? QL_HEALTH_WARNING : QL_HEALTH_OK);
}

static void backlog(void **state)
{
	(void)state;
	expect_backlog(8191, 1024, "backlog-small");
	expect_backlog(8192, 1024, NULL);
	expect_backlog(32 * 1024, 1024, NULL);
	expect_backlog(32 * 1024 + 1, 1024, "backlog-large");
	expect_backlog(0, 1024, "backlog-large");
	expect_backlog(8192, 64, "backlog-large");
	expect_backlog(32 * 64, 64, NULL);
}

static void kernel_settings(void **state)
{
	facts.audit.rate_limit = 100;
	expect("rate-limit", QL_HEALTH_WARNING);
	make_healthy(state);
	facts.audit.daemon = 0;
	expect("no-auditd", QL_HEALTH_ERROR);
	make_healthy(state);
	facts.audit.enabled = false;
	expect("audit-off", QL_HEALTH_ERROR);
	make_healthy(state);
	facts.audit.never_waits = true;
	expect("no-backlog-wait", QL_HEALTH_WARNING);
}

static void file_systems(void **state)
{
	(void)state;
	facts.medium = QL_MEDIUM_COPY_ON_WRITE;
	expect("cursor-copy-on-write", QL_HEALTH_WARNING);
	facts.medium = QL_MEDIUM_VOLATILE;
	expect("cursor-volatile", QL_HEALTH_WARNING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(backlog, make_healthy),
		cmocka_unit_test_setup(kernel_settings, make_healthy),
		cmocka_unit_test_setup(file_systems, make_healthy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
