/* SPDX-License-Identifier: MIT */
/* The benchmark of single records. */
#ifndef QL_BENCH_MICRO_H
#define QL_BENCH_MICRO_H

#include "common/core/backend.h"

#define SEGMENT_RECORDS 1024
#define SEGMENTS 2
#define RECORDS (SEGMENTS * SEGMENT_RECORDS)
/* Behind each text, for a trailer. */
#define TRAILER_ROOM 48

struct workload {
	char name[16];
	struct ql_record records[RECORDS];
	/* A system call's records share one saving and restoring of the FPU. */
	bool ends_event[RECORDS];
};

/* The fixed sizes, the sample's mix, and its first four-record event. Returns how many. */
size_t make_workloads(const char *sample_path, struct workload **workloads);

struct contender {
	const char *table;
	char name[48];
	const struct ql_backend *backend;
	bool tags;
	/* Works out, untimed and by other code where there is any, what pass() must arrive at. */
	void (*prepare)(const struct contender *self, const struct workload *workload);
	/* Handles every record once. False if the result is wrong. */
	bool (*pass)(const struct contender *self, const struct workload *workload);
};

void add_contender(struct contender contender, const char *name, const char *variant);

void add_quicklog_signers(void);
void add_quicklog_verifiers(void);
void add_kennyloggings(void);
void add_aes_limit(void);

#endif
