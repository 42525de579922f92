/* SPDX-License-Identifier: MIT */
/* The choice of an AES back end in user space. */
#ifndef QL_COMMON_BASE_CPU_H
#define QL_COMMON_BASE_CPU_H

#include "common/core/backend.h"

/* This CPU's QL_CPU_* bits. */
unsigned int ql_cpu_features(void);

/*
 * The fastest back end that passes its known-answer test, or the one that the
 * environment variable QUICKLOG_BACKEND names. NULL if that one is unknown,
 * cannot run here or fails the test. Each call tests again: keep the result.
 */
const struct ql_backend *ql_cpu_backend(void);

#endif
