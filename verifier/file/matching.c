// SPDX-License-Identifier: MIT
#include "verifier/file/matching.h"

#include "common/base/array.h"
#include "verifier/file/window.h"
#include "verifier/input/locator.h"

struct probing {
	const struct ql_layout *layout;
	struct ql_window window;
};

static void open_file(void *context, const void *member)
{
	struct probing *probing = context;

	ql_window_open(&probing->window, member, false, probing->layout->subjects->session->result);
}

/* Returns how many bytes there are at that offset. Only a compressed file is read up to it. */
static size_t read_at(struct ql_window *window, uint64_t offset, size_t size)
{
	/* A genuine seal says that the log had that many bytes. */
	window->proven = offset;
	ql_window_seek(window, offset, size);
	return ql_window_peek(window, size);
}

static bool head_at(void *context, uint64_t offset, uint64_t length, uint32_t *head)
{
	struct ql_window *window = &((struct probing *)context)->window;
	const size_t size = read_at(window, offset, QL_MIN(length, QL_LOG_HEAD_BYTES));

	*head = ql_log_head(window->bytes, size);
	return size;
}

static bool check_last(void *context, size_t part)
{
	struct probing *probing = context;
	const struct ql_layout *layout = probing->layout;
	const struct ql_log_entry *last = &layout->entries.items[layout->parts[part].last_bytes];
	const struct ql_log_range *range = &last->range;

	return read_at(&probing->window, range->offset, range->length) == range->length &&
	       ql_log_entry_is_sound(layout->subjects, last, probing->window.bytes);
}

static void close_file(void *context)
{
	ql_window_close(&((struct probing *)context)->window, QL_NONE);
}

static struct ql_sealed_range range_of(const struct ql_log_entry *entry)
{
	return (struct ql_sealed_range){ entry->range.offset, entry->range.length,
					 entry->range.head };
}

static struct ql_stretch stretch_of(const struct ql_layout *layout, size_t index)
{
	const struct ql_log_entry *entries = layout->entries.items;
	const struct ql_part *part = &layout->parts[index];
	struct ql_stretch stretch = {
		.start = ql_part_start(layout, index),
		.end = ql_part_end(layout, index),
		.may_go_on = ql_part_start(layout, index),
		.ends_file = part->end < layout->entries.count &&
			     entries[part->end].range.file != QL_FILE_SAME,
		.may_be_cut = ql_layout_may_be_cut(layout, part->end),
	};

	if (part->first_bytes != QL_NONE) {
		stretch.first = range_of(&entries[part->first_bytes]);
		stretch.last = range_of(&entries[part->last_bytes]);
	}
	return stretch;
}

static void take_over(struct ql_layout *layout, const struct ql_locator *locator, bool *is_empty)
{
	for (size_t i = 0; i < layout->part_count; i++) {
		layout->parts[i].file = locator->stretches[i].file;
		layout->parts[i].is_seen = locator->stretches[i].is_seen;
	}
	for (size_t i = 0; i < locator->file_count; i++) {
		layout->files[i] = locator->files[i].owner;
		layout->part_of_file[i] = locator->files[i].stretch;
		is_empty[i] = locator->files[i].is_empty;
	}
	/* The gate has counted the files that are left out. */
	for (; layout->file_count > locator->file_count; layout->file_count--)
		ql_gate_file(&layout->subjects->session->gate, 0, 0);
}

bool ql_match_files(struct ql_layout *layout, bool *is_empty)
{
	static const struct ql_prober prober = { open_file, head_at, check_last, close_file };
	struct ql_locator locator = {
		.prober = &prober,
		.context = &(struct probing){ .layout = layout },
		.listed = layout->listed,
		.stretches = calloc(layout->part_count + 1, sizeof(struct ql_stretch)),
		.stretch_count = layout->part_count,
		.files = calloc(layout->file_count + 1, sizeof(struct ql_located)),
		.file_count = layout->file_count,
	};
	bool ok = locator.stretches && locator.files;

	for (size_t i = 0; ok && i < layout->part_count; i++)
		locator.stretches[i] = stretch_of(layout, i);
	for (size_t i = 0; ok && i < layout->file_count; i++)
		locator.files[i] =
			(struct ql_located){ .file = &layout->files[i]->file,
					     .owner = layout->files[i],
					     .is_operand = layout->files[i]->is_operand };
	ok = ok && ql_locate(&locator);
	if (ok)
		take_over(layout, &locator, is_empty);
	free(locator.stretches);
	free(locator.files);
	return ok;
}
