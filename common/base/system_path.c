// SPDX-License-Identifier: MIT
#include "common/base/system_path.h"

#include <stdio.h>
#include <stdlib.h>

static const char *root(void)
{
	const char *folder = secure_getenv("QUICKLOG_ROOT");

	return folder ? folder : "";
}

char *ql_system_path(char out[PATH_MAX], const char *path)
{
	if (snprintf(out, PATH_MAX, "%s%s", root(), path) >= PATH_MAX)
		out[0] = '\0';
	return out;
}

bool ql_system_is_live(void)
{
	return !root()[0];
}
