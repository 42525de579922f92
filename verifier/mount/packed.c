// SPDX-License-Identifier: MIT
#include "verifier/mount/packed.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "verifier/input/reader.h"
#include "verifier/result/ledger.h"

/* False only if the temporary file fails. */
static bool decompress(struct ql_copy *copy, const struct ql_found_file *packed, uint64_t most,
		       struct ql_unpacked *unpacked)
{
	const struct ql_file stored = {
		.path = packed->path, .fd = packed->fd, .seekable = true, .end = packed->size
	};
	struct ql_found_file *text = &unpacked->text;
	struct ql_input description = { 0 };
	struct ql_error error;
	struct ql_reader *reader = ql_reader_open_raw(&stored, false, true, &error);
	bool is_read = reader, has_ended = false, is_written = true;

	while (is_read && is_written && !has_ended && text->size < most) {
		const size_t wanted = QL_MIN(most - text->size, QL_MOUNT_WRITE_MAX);
		size_t size = 0;

		is_read = ql_reader_read(reader, copy->long_write, wanted, &size, &error);
		is_written = ql_write_all(text->fd, copy->long_write, size);
		text->size += size;
		has_ended = size < wanted;
	}
	unpacked->has_hidden_bytes =
		!is_read || (has_ended && (!ql_reader_describe(reader, &description, &error) ||
					   description.hidden_bytes));
	ql_reader_close(reader);
	return is_written;
}

static bool has(struct ql_copy *copy, struct ql_found_file *text, const struct ql_stretch *write)
{
	return ql_copy_match(copy, text, write, 0);
}

struct ql_unpacked *ql_unpack(struct ql_copy *copy, const struct ql_found_file *packed,
			      const struct ql_signed_file *file, const char *const *spool_folders)
{
	struct ql_unpacked *unpacked = malloc(sizeof(*unpacked));

	if (!unpacked) {
		ql_ledger_no_memory(copy->result);
		return NULL;
	}
	*unpacked = (struct ql_unpacked){ .text = { .path = file->path,
						    .fd = ql_file_open_unlinked(spool_folders),
						    .window = packed->window,
						    .holds = file,
						    .is_doubtful = packed->is_doubtful } };
	if (unpacked->text.fd < 0 || !decompress(copy, packed, file->size + 1, unpacked))
		ql_ledger_limit(copy->result, "set TMPDIR to a writable folder with free space",
				"cannot decompress %s into a temporary file: %m", packed->path);
	else if (!file->first_write.length || has(copy, &unpacked->text, &file->first_write) ||
		 has(copy, &unpacked->text, &file->last_write))
		return unpacked;
	ql_copy_forget(copy, &unpacked->text);
	ql_unpacked_free(unpacked);
	return NULL;
}

void ql_unpacked_free(struct ql_unpacked *unpacked)
{
	if (unpacked && unpacked->text.fd >= 0)
		close(unpacked->text.fd);
	free(unpacked);
}
