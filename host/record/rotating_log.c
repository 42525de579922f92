// SPDX-License-Identifier: MIT
#include "host/record/rotating_log.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"

#define FILES_MAX 999 /* as auditd */

static bool open_file(struct ql_rotating_log *log, const char *path, struct ql_error *error)
{
	(void)ql_make_parent(path); /* if this fails, so does the next step */
	return ql_output_open(&log->file, path, "", error);
}

static bool has_sound_limits(const struct ql_auditd_config *settings, struct ql_error *error)
{
	if (!settings->max_log_file)
		return ql_fail(error, "give it in MiB, as in `max_log_file = 32`",
			       "max_log_file in " QL_RECORD_CONFIG " is not a positive number");
	if (settings->num_logs < 2 || settings->num_logs > FILES_MAX)
		return ql_fail(error, "give it as in `num_logs = 16`",
			       "num_logs in " QL_RECORD_CONFIG " is not a number from 2 to %d",
			       FILES_MAX);
	return true;
}

bool ql_rotating_log_open(struct ql_rotating_log *log, const struct ql_auditd_config *settings,
			  struct ql_error *error)
{
	*log = (struct ql_rotating_log){ .size_limit = settings->max_log_file << 20,
					 .file_limit = (unsigned int)settings->num_logs };
	if (!has_sound_limits(settings, error) || !open_file(log, settings->log_file, error))
		return false;
	/* A power cut may have torn the last line, and the next record must not join it. */
	return !ql_output_ends_mid_line(&log->file) || ql_output_write(&log->file, "\n", 1, error);
}

static char *generation(char out[PATH_MAX + 16], const char *path, unsigned int number)
{
	snprintf(out, PATH_MAX + 16, number ? "%s.%u" : "%s", path, number);
	return out;
}

/* Only the names up to the first free one move, so a rotation that is tried again deletes no more. */
static bool shift_names(const struct ql_rotating_log *log, struct ql_error *error)
{
	char from[PATH_MAX + 16], to[PATH_MAX + 16];
	const char *path = log->file.path;
	unsigned int last = 0;

	while (last < log->file_limit - 1 && !access(generation(to, path, last), F_OK))
		last++;
	for (; last; last--)
		if (rename(generation(from, path, last - 1), generation(to, path, last)))
			return ql_fail(error, "check the log's folder and its disk",
				       "cannot rename %s: %m", from);
	return true;
}

/* The file is closed first: a renamed file that is still written counts as a replaced log. */
static bool rotate(struct ql_rotating_log *log, struct ql_error *error)
{
	char path[PATH_MAX];

	if (log->file.fd >= 0 && !ql_output_sync(&log->file, error))
		return false;
	ql_output_close(&log->file);
	snprintf(path, sizeof(path), "%s", log->file.path);
	return shift_names(log, error) && open_file(log, path, error);
}

size_t ql_rotating_log_append(struct ql_rotating_log *log, const char *lines, size_t size,
			      struct ql_error *error)
{
	const bool is_full = !log->is_mid_line && log->file.end + size > log->size_limit;
	size_t taken;

	if ((log->file.fd < 0 || is_full) && !rotate(log, error))
		return 0;
	taken = ql_output_write(&log->file, lines, size, error);
	log->file.end += taken;
	if (taken)
		log->is_mid_line = lines[taken - 1] != '\n';
	return taken;
}
