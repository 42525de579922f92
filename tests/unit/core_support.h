/* SPDX-License-Identifier: MIT */
/* What the tests of core/ share. */
#ifndef QL_TESTS_CORE_SUPPORT_H
#define QL_TESTS_CORE_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/core/backend.h"

/* The back end under test. */
extern const struct ql_backend *tested;

/* Runs the tests once for each back end, and says which ones this CPU cannot run. */
int run_on_each_backend(const struct CMUnitTest *tests, size_t count);

/* The format's definitions, written plainly on OpenSSL's AES. */
struct ql_block plain_next_key(struct ql_block *state);
struct ql_block plain_xmac(const struct ql_block *key, const uint8_t *message, size_t length);
struct ql_block plain_tag(const struct ql_block *key, uint16_t type, const void *text,
			  size_t length);

/* A fixed sequence of pseudo-random bytes. */
void fill_seeded(void *bytes, size_t count);

#define assert_block_equal(a, b) assert_memory_equal((a).bytes, (b).bytes, QL_BLOCK_BYTES)

#endif
