// SPDX-License-Identifier: MIT
#include "host/file/keystream_past.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/rotated_files.h"

/* The newest seal is the last, unless a crash has left torn lines or zeros behind it. */
#define TAIL_BYTES 65536

static bool is_ahead(const struct ql_log_seal *seal, const struct ql_keystream_header *header)
{
	return seal->ratchet &&
	       memcmp(seal->base.label.ephemeral, header->id, sizeof(header->id)) == 0 &&
	       (seal->base.label.stream >= header->streams ||
		ql_log_seal_piece_end(seal) > header->burnt);
}

static bool ends_ahead(const char *sidecar, const struct ql_keystream_header *header)
{
	int fd = open(sidecar, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	off_t end = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
	struct ql_log_seal seal;
	char tail[TAIL_BYTES];
	ssize_t size;

	if (fd < 0)
		return false;
	size = pread(fd, tail, sizeof(tail), end > TAIL_BYTES ? end - TAIL_BYTES : 0);
	close(fd);
	for (ssize_t at = 0; at < size;) {
		size_t length = ql_log_record_length((const uint8_t *)tail + at,
						     (size_t)(size - at), TAIL_BYTES);
		const char *line = tail + at;

		at += (ssize_t)length;
		if (ql_log_seal_parse(line, length - (line[length - 1] == '\n'), &seal) ==
			    QL_SEAL_WELL_FORMED &&
		    is_ahead(&seal, header))
			return true;
	}
	return false;
}

static bool check_sidecar(const struct ql_keystream_file *file, const char *sidecar,
			  struct ql_error *error)
{
	return !ends_ahead(sidecar, &file->header) ||
	       ql_fail(error,
		       "never restore a keystream. Audit this log, move it away, and start with a new pair from `quicklog keystream`",
		       "the keystream %s is older than the seals in %s", file->path, sidecar);
}

bool ql_keystream_is_current(const struct ql_keystream_file *file, const char *log_path,
			     struct ql_error *error)
{
	struct ql_rotated sidecars;
	struct ql_error ignored;
	char live[PATH_MAX];
	bool ok;

	snprintf(live, sizeof(live), "%s" QL_SIDECAR_SUFFIX, log_path);
	ok = check_sidecar(file, live, error);
	/* A signer may write in a folder that it cannot list. */
	(void)ql_rotated_list(&sidecars, log_path, QL_SIDECAR_SUFFIX, &ignored);
	for (size_t i = 0; ok && i < sidecars.count; i++)
		ok = sidecars.members[i].is_live || sidecars.members[i].is_compressed ||
		     check_sidecar(file, sidecars.members[i].path, error);
	ql_rotated_free(&sidecars);
	return ok;
}
