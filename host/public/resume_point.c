// SPDX-License-Identifier: MIT
#include "host/public/resume_point.h"

#include <string.h>
#include <unistd.h>

#include "common/base/rotated_files.h"

#define WINDOW_BYTES 32768

static void note(struct ql_past *past, const char *line, size_t length)
{
	struct ql_public_seal seal;

	if (ql_entry_parse(line, length, &seal) != QL_ENTRY_SEAL)
		return;
	if (!past->has_seal)
		past->seal = seal;
	past->has_seal = true;
	past->batch = seal;
	past->has_batch = seal.records > 0;
}

/* From the last line to the first. */
static bool read_backwards(struct ql_past *past, int fd, size_t end)
{
	char window[WINDOW_BYTES];

	while (end && !past->has_batch) {
		size_t size = end < sizeof(window) ? end : sizeof(window), left = size;
		const char *line_end;

		if (pread(fd, window, size, (off_t)(end - size)) != (ssize_t)size)
			return false;
		while (!past->has_batch && (line_end = memrchr(window, '\n', left))) {
			note(past, line_end + 1, (size_t)(window + left - line_end - 1));
			left = (size_t)(line_end - window);
		}
		if (size == end && !past->has_batch)
			note(past, window, left);
		end -= size == end || left == size ? size : size - left;
	}
	return true;
}

bool ql_past_read(struct ql_past *past, const char *log_path, struct ql_error *error)
{
	struct ql_rotated files;
	bool ok = ql_rotated_list(&files, log_path, QL_SIGNATURES_SUFFIX, error);

	*past = (struct ql_past){ 0 };
	for (size_t i = files.count; ok && !past->has_batch && i--;) {
		const struct ql_rotated_file *file = &files.members[i];
		int fd;

		if (file->is_compressed)
			break;
		fd = ql_rotated_open(file);
		if (fd < 0 || !read_backwards(past, fd, (size_t)file->status.st_size))
			ok = ql_fail(error, "check its owner and the disk", "cannot read %s: %m",
				     file->path);
		if (fd >= 0)
			close(fd);
	}
	ql_rotated_free(&files);
	return ok;
}
