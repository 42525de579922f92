// SPDX-License-Identifier: MIT
/* The steps of kernel/stream.c on the same core/, but for its lock and its socket buffers. */
#include <string.h>

#include "bench/micro/micro.h"
#include "common/base/cpu.h"
#include "common/core/record.h"
#include "common/core/secret.h"
#include "common/core/signer.h"

#define STAMP "audit(1798194575.759:21): "

#ifdef __x86_64__
/* x87, SSE, AVX and AVX-512: the kernel switches PKRU apart, and AMX only for its users. */
#define USER_STATE 0xe7

static _Alignas(64) uint8_t saved_state[4096];

/* The kernel's XSAVES is privileged. XSAVEC writes the same compacted form. */
static void save_fpu(void)
{
	__asm__ volatile("xsavec64 %0" : "+m"(saved_state) : "a"(USER_STATE), "d"(0));
}

/* What kernel_fpu_begin() does for every record. */
static void reset_fpu_control(void)
{
	static const uint32_t mxcsr = 0x1f80;

	__asm__ volatile("ldmxcsr %0" : : "m"(mxcsr));
}

static void restore_fpu(void)
{
	__asm__ volatile("xrstor64 %0"
			 :
			 : "m"(saved_state), "a"(USER_STATE), "d"(0)
			 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
			   "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}
#else
#error "the cost of saving the FPU is modelled for x86-64 alone"
#endif

enum steps { FPU = 1, REWRITE = 2, LOCKED = 4, ALL_STEPS = FPU | REWRITE | LOCKED };

struct outcome {
	char seals[SEGMENTS][QL_SEAL_MAX];
};

static struct ql_signer opened[2];
static struct outcome expected[2];

static inline void under_the_lock(const struct ql_backend *backend, struct ql_signer *signer,
				  const struct ql_record *record, struct outcome *outcome)
{
	bool deep = backend == &ql_backend_portable;

	ql_signer_sign(backend, signer, record, (char *)record->text + record->length);
	if (signer->records == SEGMENT_RECORDS) {
		char *seal = strcpy(outcome->seals[signer->segment], STAMP);

		ql_signer_seal(backend, signer, QL_WHY_FULL, "", seal, strlen(STAMP));
		deep = true;
	}
	backend->wipe_registers();
	if (deep)
		ql_wipe_traces();
	else
		ql_wipe_traces_shallow();
}

static inline void sign_all(const struct ql_backend *backend, bool tags,
			    const struct workload *workload, enum steps steps,
			    struct outcome *outcome)
{
	struct ql_signer signer = opened[tags];
	bool fpu = (steps & FPU) && backend != &ql_backend_portable;
	bool saved = false;

	for (size_t i = 0; i < RECORDS; i++) {
		struct ql_record record = workload->records[i];

		if (fpu) {
			if (!saved)
				save_fpu();
			reset_fpu_control();
			saved = !workload->ends_event[i] && i + 1 < RECORDS;
		}
		if (steps & REWRITE)
			record.length = (uint32_t)ql_record_rewrite(backend, (uint8_t *)record.text,
								    record.length);
		if (steps & LOCKED)
			under_the_lock(backend, &signer, &record, outcome);
		if (fpu && !saved)
			restore_fpu();
	}
}

static void prepare(const struct contender *self, const struct workload *workload)
{
	static const struct ql_label label = { .name = "bench" };
	struct ql_signer *signer = &opened[self->tags];
	struct ql_block root = { { 1 } };

	*signer = (struct ql_signer){ 0 };
	ql_signer_start(&ql_backend_portable, signer, &root, self->tags);
	ql_signer_take_root(signer, &root);
	ql_signer_open(signer, &label);
	sign_all(&ql_backend_portable, self->tags, workload, ALL_STEPS, &expected[self->tags]);
}

static inline bool signs_rightly(const struct contender *self, const struct workload *workload,
				 enum steps steps)
{
	struct outcome outcome = { 0 };

	sign_all(self->backend, self->tags, workload, steps, &outcome);
	return memcmp(&outcome, &expected[self->tags], sizeof(outcome)) == 0;
}

static bool pass_whole(const struct contender *self, const struct workload *workload)
{
	return signs_rightly(self, workload, ALL_STEPS);
}

static bool pass_locked(const struct contender *self, const struct workload *workload)
{
	return signs_rightly(self, workload, LOCKED);
}

/* Volatile instructions and no result: nothing here can be optimised away. */
static bool pass_fpu(const struct contender *self, const struct workload *workload)
{
	sign_all(self->backend, false, workload, FPU, NULL);
	return true;
}

void add_quicklog_signers(void)
{
	const struct ql_backend *best = ql_backend_choose(ql_cpu_features());

	for (const struct ql_backend *const *each = ql_backends; *each; each++) {
		if (ql_backend_is_usable(*each, ql_cpu_features()))
			add_contender(
				(struct contender){ "sign", "", *each, false, prepare, pass_whole },
				"QuickLog2", (*each)->name);
	}
	add_contender((struct contender){ "sign", "", best, true, prepare, pass_whole }, "QuickLog",
		      best->name);
	add_contender((struct contender){ "parts", "", best, false, NULL, pass_fpu },
		      "FPU save and restore", "");
	add_contender((struct contender){ "parts", "", best, false, NULL, pass_locked },
		      "under the lock", "QuickLog2");
	add_contender((struct contender){ "parts", "", best, true, NULL, pass_locked },
		      "under the lock", "QuickLog");
}
