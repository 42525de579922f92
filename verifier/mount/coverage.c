// SPDX-License-Identifier: MIT
#include "verifier/mount/coverage.h"

#include <string.h>

#include "common/base/array.h"

static uint64_t counted(const struct ql_mount_coverage *coverage, uint64_t first, uint64_t end)
{
	first = QL_MAX(first, coverage->first);
	end = QL_MIN(end, coverage->end);
	return end > first ? end - first : 0;
}

static void add_tail(const struct ql_mount_coverage *coverage, uint64_t size)
{
	const struct ql_unproven tail = { .records = 1, .size = size };

	ql_gate_tail(&coverage->session->gate, coverage->host, &tail, false);
}

void ql_coverage_file(const struct ql_mount_coverage *coverage, const struct ql_signed_file *file,
		      const struct ql_found_file *found)
{
	struct ql_gate *gate = &coverage->session->gate;
	uint64_t surplus;

	ql_gate_files(gate, 1);
	if (!found || file->was_added || strcmp(found->path, file->path) != 0)
		return;
	ql_gate_file(gate, counted(coverage, 0, QL_MAX(file->size, found->size)), 0);
	surplus = counted(coverage, file->size, found->size);
	if (surplus && !coverage->is_range)
		add_tail(coverage, surplus);
}

enum ql_leave ql_coverage_removed(const struct ql_mount_coverage *coverage, bool was_audited)
{
	return ql_gate_gone(&coverage->session->gate, coverage->host, was_audited);
}

/* The mount leaves links and the like alone, so they may always have been there. */
void ql_coverage_stranger(const struct ql_mount_coverage *coverage,
			  const struct ql_found_file *found)
{
	if (found->fd < 0)
		return;
	ql_gate_files(&coverage->session->gate, 1);
	ql_gate_file(&coverage->session->gate, found->size, 0);
	add_tail(coverage, found->size);
}

void ql_coverage_write(const struct ql_mount_coverage *coverage, const struct ql_stretch *write)
{
	ql_gate_cover(&coverage->session->gate,
		      counted(coverage, write->offset, write->offset + write->length));
}

/* What a crash left unsigned is accepted as it was then, and must not change afterwards. */
static enum ql_leave add_leftover(const struct ql_mount_coverage *coverage,
				  struct ql_found_file *found, const struct ql_stretch *bytes)
{
	struct ql_gatherer gatherer = ql_session_gatherer(coverage->session);
	struct ql_break leftover = { .kinds = QL_BREAK_LEFTOVER, .count = bytes->length };
	struct ql_interlude all = { 0 };
	struct ql_stretch piece = *bytes;

	for (uint64_t done = 0; gatherer.hashes && done < bytes->length; done += piece.length) {
		const uint8_t *text;

		piece.offset = bytes->offset + done;
		piece.length = QL_MIN(bytes->length - done, QL_MOUNT_WRITE_MAX);
		text = ql_copy_read(coverage->copy, found, &piece, 0);
		if (!text)
			break;
		ql_gather_bytes(&gatherer, text, piece.length);
	}
	ql_gather_count(&gatherer, 1, bytes->length);
	ql_gatherer_move(&gatherer, &all);
	memcpy(leftover.digest, all.unproven.digest, sizeof(leftover.digest));
	return ql_gate_break(&coverage->session->gate, coverage->host, &leftover);
}

enum ql_leave ql_coverage_unsigned(const struct ql_mount_coverage *coverage,
				   struct ql_found_file *found, const struct ql_stretch *bytes)
{
	struct ql_gate *gate = &coverage->session->gate;

	/* The file may have been put back since, but the journal has seen it cut. */
	if (bytes->kind == QL_STRETCH_CUT)
		ql_gate_files(gate, 1);
	if (coverage->is_range || bytes->offset + bytes->length > found->size ||
	    (bytes->kind != QL_STRETCH_INHERITED && bytes->kind != QL_STRETCH_UNSEALED))
		return QL_LEAVE_REFUSED;
	ql_gate_cover(gate, bytes->length);
	return bytes->kind == QL_STRETCH_INHERITED ? QL_LEAVE_NOT_NEEDED :
						     add_leftover(coverage, found, bytes);
}
