// SPDX-License-Identifier: MIT
#include "host/open_files.h"

#include <sys/resource.h>

void ql_allow_many_files(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
