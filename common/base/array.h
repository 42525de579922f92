/* SPDX-License-Identifier: MIT */
/* Arrays that grow by doubling, and need no capacity field. */
#ifndef QL_COMMON_BASE_ARRAY_H
#define QL_COMMON_BASE_ARRAY_H

#include <stdlib.h>

#define QL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define QL_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Returns the array with room for one more element, or NULL and leaves it as it was. */
static inline void *ql_array_grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return reallocarray(array, count ? 2 * count : 1, size);
}

#endif
