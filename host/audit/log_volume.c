// SPDX-License-Identifier: MIT
#include "host/audit/log_volume.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/base/array.h"
#include "common/base/file.h"

#define MIB (UINT64_C(1) << 20)
#define HOUR 3600
#define SHORTEST_SAMPLE_SECONDS 10

static void measure_disk(const struct ql_auditd_config *auditd, struct ql_log_volume *volume)
{
	const struct ql_auditd_space *least = &auditd->space_left;
	char folder[PATH_MAX];
	struct statfs disk;

	snprintf(folder, sizeof(folder), "%s", auditd->log_file);
	if (statfs(dirname(folder), &disk) || !disk.f_blocks)
		return;
	volume->is_full = ql_auditd_disk_is_full(&disk);
	volume->free_mib = disk.f_bavail * (uint64_t)disk.f_bsize / MIB;
	volume->is_low =
		least->amount >
		(least->is_percentage ? disk.f_bavail * 100 / disk.f_blocks : volume->free_mib);
}

/* Adds the file to the sample, which then starts at its first record. */
static bool add_file(const char *path, uint64_t *bytes, time_t *start)
{
	static const char before_time[] = " msg=audit(";
	const char *stamp;
	struct stat file;
	char text[512];

	if (stat(path, &file) || !S_ISREG(file.st_mode) ||
	    !ql_file_read_text(path, text, sizeof(text)) || !(stamp = strstr(text, before_time)))
		return false;
	*bytes += (uint64_t)file.st_size;
	*start = (time_t)strtoll(stamp + strlen(before_time), NULL, 10);
	return true;
}

/* The present rate is that of the two newest files, since the live one may have just begun. */
static void measure_rate(const struct ql_auditd_config *auditd, struct ql_log_volume *volume)
{
	const time_t now = time(NULL);
	char rotated[PATH_MAX + 2];
	time_t start = now;
	uint64_t bytes = 0;

	snprintf(rotated, sizeof(rotated), "%s.1", auditd->log_file);
	(void)add_file(auditd->log_file, &bytes, &start);
	volume->has_rotated = add_file(rotated, &bytes, &start);
	if (start > 0 && now - start >= SHORTEST_SAMPLE_SECONDS)
		volume->bytes_per_hour = QL_MAX(bytes * HOUR / (uint64_t)(now - start), 1);
}

struct ql_log_volume ql_log_volume_measure(const struct ql_auditd_config *auditd)
{
	struct ql_log_volume volume = { 0 };

	measure_disk(auditd, &volume);
	measure_rate(auditd, &volume);
	/* Just after a rotation the live file is empty, so one file less is certain. */
	if (volume.bytes_per_hour && auditd->num_logs > 1 &&
	    strcmp(auditd->actions[QL_ON_MAX_LOG_FILE].word, "rotate") == 0)
		volume.reach = (auditd->num_logs - 1) * auditd->max_log_file * MIB * HOUR /
			       volume.bytes_per_hour;
	return volume;
}
