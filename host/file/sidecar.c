// SPDX-License-Identifier: MIT
#include "host/file/sidecar.h"

#include <stdlib.h>
#include <string.h>

#include "common/format/file/seal.h"

#define LINE_BYTES (QL_LOG_SEAL_MAX + 1ULL)
#define SPARE_BYTES (4 * LINE_BYTES)
#define RESERVATION_STEP 16384

static void take_stock(struct ql_sidecar *sidecar)
{
	sidecar->needs_line_end = ql_output_ends_mid_line(&sidecar->file);
	sidecar->file.reserved = 0;
}

bool ql_sidecar_open(struct ql_sidecar *sidecar, const char *log_path, size_t capacity,
		     struct ql_error *error)
{
	*sidecar = (struct ql_sidecar){ .capacity = capacity };
	if (!ql_output_open(&sidecar->file, log_path, QL_SIDECAR_SUFFIX, error))
		return false;
	take_stock(sidecar);
	sidecar->waiting = malloc(capacity * LINE_BYTES);
	return sidecar->waiting || ql_fail(error, NULL, "out of memory");
}

void ql_sidecar_close(struct ql_sidecar *sidecar)
{
	ql_output_close(&sidecar->file);
	free(sidecar->waiting);
	sidecar->waiting = NULL;
}

bool ql_sidecar_reserve(struct ql_sidecar *sidecar, struct ql_error *error)
{
	return ql_output_reserve(&sidecar->file, sidecar->file.end, sidecar->size + SPARE_BYTES,
				 RESERVATION_STEP) ||
	       ql_fail(error, "free some space on the disk", "no room for seals in %s: %m",
		       sidecar->file.path);
}

char *ql_sidecar_next(const struct ql_sidecar *sidecar)
{
	return sidecar->waiting + sidecar->size;
}

void ql_sidecar_add(struct ql_sidecar *sidecar, size_t length)
{
	sidecar->waiting[sidecar->size + length] = '\n';
	sidecar->size += length + 1;
	sidecar->count++;
}

/* Returns whether the path leads elsewhere now. */
static bool has_moved(struct ql_sidecar *sidecar)
{
	uint64_t size;
	enum ql_output_change change = ql_output_look(&sidecar->file, &size);
	bool is_elsewhere = change == QL_OUTPUT_REPLACED || change == QL_OUTPUT_GONE;

	/* It may have been truncated first. */
	if (is_elsewhere)
		size = ql_output_size(&sidecar->file);
	if (size != sidecar->file.end) {
		sidecar->faults += size < sidecar->file.end;
		sidecar->file.end = size;
		take_stock(sidecar);
	}
	return is_elsewhere;
}

void ql_sidecar_watch(struct ql_sidecar *sidecar)
{
	(void)has_moved(sidecar);
}

static bool follow(struct ql_sidecar *sidecar, struct ql_error *error)
{
	if (has_moved(sidecar)) {
		if (!ql_output_reopen(&sidecar->file, error))
			return false;
		sidecar->faults += sidecar->is_mid_line;
		take_stock(sidecar);
	}
	if (sidecar->needs_line_end && !ql_output_write(&sidecar->file, "\n", 1, error))
		return false;
	sidecar->file.end += sidecar->needs_line_end;
	sidecar->needs_line_end = false;
	return true;
}

bool ql_sidecar_flush(struct ql_sidecar *sidecar, struct ql_error *error)
{
	size_t done;

	if (!sidecar->size)
		return true;
	if (!follow(sidecar, error))
		return false;
	done = ql_output_write(&sidecar->file, sidecar->waiting, sidecar->size, error);
	if (done)
		sidecar->is_mid_line = sidecar->waiting[done - 1] != '\n';
	sidecar->file.end += done;
	sidecar->size -= done;
	memmove(sidecar->waiting, sidecar->waiting + done, sidecar->size);
	if (sidecar->size)
		return false;
	sidecar->count = 0;
	/* If it was renamed during the write, a compressor may have read it without these. */
	sidecar->faults += has_moved(sidecar);
	return ql_output_sync(&sidecar->file, error);
}
