// SPDX-License-Identifier: MIT
/* The verifier's work on records that are parsed already: leaves, chains, tags and seals. */
#include "bench/micro/micro.h"
#include "common/base/cpu.h"
#include "common/core/keytree.h"
#include "common/core/record.h"
#include "common/core/seal.h"
#include "common/core/secret.h"
#include "common/core/xmac.h"

#define SEAL_BYTES 300

struct outcome {
	struct ql_block sums[SEGMENTS];
	struct ql_block macs[SEGMENTS];
	struct ql_block tags[RECORDS];
};

static struct ql_cursor first_leaf;
static struct outcome expected, actual;

static void compute(const struct ql_backend *backend, bool tags, const struct workload *workload,
		    struct outcome *out)
{
	static const uint8_t seal[SEAL_BYTES];
	struct ql_cursor cursor = first_leaf;
	struct ql_block chains[SEGMENTS], key;
	struct ql_run runs[SEGMENTS];

	for (size_t i = 0; i < SEGMENTS; i++) {
		size_t first = i * SEGMENT_RECORDS;

		ql_cursor_take(backend, &cursor, &chains[i]);
		out->sums[i] = (struct ql_block){ 0 };
		runs[i] = (struct ql_run){ &chains[i], &out->sums[i], &workload->records[first],
					   SEGMENT_RECORDS, tags ? &out->tags[first] : NULL };
	}
	ql_sign_runs(backend, runs, SEGMENTS);
	for (size_t i = 0; i < SEGMENTS; i++) {
		backend->update(&chains[i], &key);
		ql_tag(backend, &key, QL_SEAL_TYPE, seal, sizeof(seal), &out->macs[i]);
	}
}

static void prepare(const struct contender *self, const struct workload *workload)
{
	(void)self;
	ql_cursor_seek(&ql_backend_portable, &(struct ql_block){ { 1 } }, 0, &first_leaf);
	compute(&ql_backend_portable, true, workload, &expected);
}

static bool pass(const struct contender *self, const struct workload *workload)
{
	bool right;

	compute(self->backend, self->tags, workload, &actual);
	right = ql_equal(actual.sums, expected.sums, sizeof(actual.sums)) &&
		ql_equal(actual.macs, expected.macs, sizeof(actual.macs));
	for (size_t i = 0; self->tags && i < RECORDS; i++)
		right &= ql_equal(&actual.tags[i], &expected.tags[i], QL_TRAILER_TAG_BYTES);
	return right;
}

void add_quicklog_verifiers(void)
{
	const struct ql_backend *best = ql_backend_choose(ql_cpu_features());

	for (const struct ql_backend *const *each = ql_backends; *each; each++) {
		if (ql_backend_is_usable(*each, ql_cpu_features()))
			add_contender((struct contender){ "verify", "", *each, false, NULL, pass },
				      "QuickLog2", (*each)->name);
	}
	add_contender((struct contender){ "verify", "", best, true, prepare, pass }, "QuickLog",
		      best->name);
}
