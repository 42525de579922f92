// SPDX-License-Identifier: MIT
#include "common/base/helper.h"

#include <libgen.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/system_path.h"
#include "common/core/types.h"

bool ql_helper_find(char path[PATH_MAX], const char *name, const char *package,
		    struct ql_error *error)
{
	static const char *const places[] = { "", "/../libexec/quicklog" };
	static const char *const installed[] = { "/usr/libexec/quicklog",
						 "/usr/local/libexec/quicklog" };
	char program[PATH_MAX] = "";
	const char *folder;

	if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		return ql_fail(error, "mount /proc", "cannot look for %s: /proc/self/exe: %m",
			       name);
	folder = dirname(program);
	for (size_t i = 0; i < QL_COUNT(places); i++)
		if (snprintf(path, PATH_MAX, "%s%s/%s", folder, places[i], name) < PATH_MAX &&
		    access(path, X_OK) == 0)
			return true;
	for (size_t i = 0; i < QL_COUNT(installed); i++)
		if (ql_path_join(path, ql_system_path(program, installed[i]), name) &&
		    access(path, X_OK) == 0)
			return true;
	ql_error_set(error, NULL, "%s is not installed", name);
	ql_error_hint(error, "install the package %s, or run `make install`", package);
	return false;
}
