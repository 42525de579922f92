/* SPDX-License-Identifier: MIT */
/* What the libFuzzer targets share. Each checks a property, besides not crashing. */
#ifndef QL_TESTS_FUZZ_H
#define QL_TESTS_FUZZ_H

#undef NDEBUG
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
