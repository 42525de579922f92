// SPDX-License-Identifier: MIT
/* Two names, cut apart at a slash. An age lies within its name, and the index finds its log. */
#include <limits.h>
#include <stdio.h>

#include "common/base/rotated_name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char name[NAME_MAX + 1], *live;
	struct ql_folder lives = { &live, 1 };
	const char *age;
	size_t length;

	snprintf(name, sizeof(name), "%.*s", (int)size, size ? (const char *)data : "");
	live = strchr(name, '/');
	if (!live || live == name || !live[1] || strchr(live + 1, '/'))
		return 0;
	*live++ = '\0';
	age = ql_rotation_age(name, live, &length);
	assert(age ? age >= name && age + length <= name + strlen(name) : !length);
	assert(ql_rotation_of(name).stem_length <= strlen(name));
	assert(ql_without_compression(name) && ql_compressions_named(name) < strlen(name));
	assert(!age || *live == '.' || ql_live_name_of(&lives, name, ql_is_rotated_from) == 0);
	ql_may_be_kin(name, live);
	return 0;
}
