// SPDX-License-Identifier: MIT
#include "verifier/mount/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "verifier/result/ledger.h"

#define WINDOWS 256U
#define WINDOW_BYTES 32768U

/* Writes to many files are interleaved, and each file's are in order. */
struct ql_read_ahead {
	const struct ql_found_file *file;
	uint64_t offset;
	size_t size;
	uint8_t bytes[WINDOW_BYTES];
};

static bool cannot_read(struct ql_copy *copy, const char *path)
{
	struct ql_error error;

	ql_error_set(&error,
		     errno == EMFILE ? "raise the limit on open files" :
				       "check the permissions, or copy the folder again",
		     "cannot read %s/%s: %m", copy->folder, path);
	ql_ledger_stop(copy->result, QL_PROBLEM_UNREADABLE, &error);
	return false;
}

static bool add(struct ql_copy *copy, const FTSENT *entry, const char *path)
{
	struct ql_found_file *file = ql_array_grow(copy->files, copy->count, sizeof(*file));
	struct stat status;

	if (file) {
		copy->files = file;
		file += copy->count;
		*file = (struct ql_found_file){ .path = strdup(path),
						.fd = -1,
						.window = copy->count % WINDOWS };
	}
	if (!file || !file->path) {
		ql_ledger_no_memory(copy->result);
		return false;
	}
	copy->count++;
	if (entry->fts_info != FTS_F)
		return true;
	file->fd = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	/* A running mount may have renamed it just now. */
	if (file->fd < 0 || fstat(file->fd, &status))
		return errno == ENOENT || cannot_read(copy, path);
	file->size = (uint64_t)status.st_size;
	return true;
}

static bool visit(struct ql_copy *copy, FTS *walk, FTSENT *entry, size_t prefix)
{
	const char *path = entry->fts_level ? entry->fts_path + prefix : ".";

	path += *path == '/';
	if (entry->fts_level == 1 && strcmp(entry->fts_name, QL_MOUNT_FOLDER) == 0)
		return !fts_set(walk, entry, FTS_SKIP);
	if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC)
		return true;
	errno = entry->fts_errno;
	if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
		return errno == ENOENT || cannot_read(copy, path);
	if (copy->count < (size_t)QL_COPY_FILES_MAX)
		return add(copy, entry, path);
	ql_ledger_limit(copy->result, "no mount makes so many: treat the folder as hostile",
			"%s holds more than %u files", copy->folder, QL_COPY_FILES_MAX);
	return false;
}

static int compare_paths(const void *left, const void *right)
{
	const struct ql_found_file *a = left, *b = right;

	return strcmp(a->path, b->path);
}

static bool list(struct ql_copy *copy)
{
	char *const roots[] = { (char *)copy->folder, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	size_t prefix = strlen(copy->folder);
	bool ok = true;
	FTSENT *entry;

	if (!walk)
		return cannot_read(copy, ".");
	while (ok && (entry = fts_read(walk)))
		ok = visit(copy, walk, entry, prefix);
	ok = ok && (!errno || cannot_read(copy, "."));
	fts_close(walk);
	if (copy->count)
		qsort(copy->files, copy->count, sizeof(*copy->files), compare_paths);
	return ok;
}

bool ql_copy_open(struct ql_copy *copy)
{
	struct ql_error error;

	if (!ql_sha256_open(&copy->sha256, &error)) {
		ql_ledger_stop(copy->result, QL_PROBLEM_USAGE, &error);
		return false;
	}
	if (!list(copy))
		return false;
	copy->windows = calloc(QL_MIN(copy->count + 1, WINDOWS), sizeof(*copy->windows));
	copy->long_write = malloc(QL_MOUNT_WRITE_MAX);
	if (copy->windows && copy->long_write)
		return true;
	ql_ledger_no_memory(copy->result);
	return false;
}

void ql_copy_close(struct ql_copy *copy)
{
	for (size_t i = 0; i < copy->count; i++) {
		if (copy->files[i].fd >= 0)
			close(copy->files[i].fd);
		free(copy->files[i].path);
	}
	free(copy->files);
	free(copy->windows);
	free(copy->long_write);
	ql_sha256_close(&copy->sha256);
}

struct ql_found_file *ql_copy_find(const struct ql_copy *copy, const char *path)
{
	const struct ql_found_file wanted = { .path = (char *)path };
	struct ql_found_file *file = copy->count ? bsearch(&wanted, copy->files, copy->count,
							   sizeof(wanted), compare_paths) :
						   NULL;

	return file && file->fd >= 0 ? file : NULL;
}

static size_t read_at(struct ql_copy *copy, struct ql_found_file *file, uint8_t *out, size_t size,
		      uint64_t offset)
{
	size_t done = 0;

	for (ssize_t count = 1; count && done < size;) {
		count = pread(file->fd, out + done, size - done, (off_t)(offset + done));
		if (count < 0 && errno != EINTR)
			return cannot_read(copy, file->path);
		done += count < 0 ? 0 : (size_t)count;
	}
	file->bytes_read += done;
	return done;
}

const uint8_t *ql_copy_read(struct ql_copy *copy, struct ql_found_file *file,
			    const struct ql_stretch *write, uint64_t limit)
{
	struct ql_read_ahead *window = &copy->windows[file->window];
	uint64_t end = write->offset + write->length;

	if (end > file->size)
		return NULL;
	if (write->length > WINDOW_BYTES)
		return read_at(copy, file, copy->long_write, write->length, write->offset) ==
				       write->length ?
			       copy->long_write :
			       NULL;
	if (window->file != file || write->offset < window->offset ||
	    end > window->offset + window->size) {
		size_t size = QL_MIN(QL_MAX(end, limit) - write->offset, WINDOW_BYTES);

		window->file = file;
		window->offset = write->offset;
		window->size = read_at(copy, file, window->bytes, size, write->offset);
	}
	return end <= window->offset + window->size ?
		       window->bytes + (write->offset - window->offset) :
		       NULL;
}

const uint8_t *ql_copy_match(struct ql_copy *copy, struct ql_found_file *file,
			     const struct ql_stretch *write, uint64_t limit)
{
	const uint8_t *bytes = ql_copy_read(copy, file, write, limit);
	uint8_t digest[QL_SHA256_BYTES];

	if (!bytes)
		return NULL;
	if (ql_sha256_of(&copy->sha256, bytes, write->length, digest))
		return memcmp(digest, write->digest, sizeof(digest)) == 0 ? bytes : NULL;
	ql_ledger_no_memory(copy->result);
	return NULL;
}

void ql_copy_forget(struct ql_copy *copy, const struct ql_found_file *file)
{
	copy->windows[file->window].file = NULL;
}
