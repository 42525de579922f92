// SPDX-License-Identifier: MIT
#include "verifier/sidecar/probe.h"

#include <string.h>

#include "verifier/array.h"
#include "verifier/sidecar/window.h"

enum { FIRST_HEAD = 1, LAST_HEAD = 2, BOTH_HEADS = 3, OVERRUN = 4 };

struct probe {
	struct ql_log_range range;
	size_t part;
	uint8_t head;
};

struct prober {
	struct ql_layout *layout;
	struct ql_result *result;
	struct probe *probes; /* by offset */
	size_t count;
	uint8_t *hits; /* of each part, in the current file */
};

static int compare_probes(const void *left, const void *right)
{
	const struct probe *a = left, *b = right;

	return (a->range.offset > b->range.offset) - (a->range.offset < b->range.offset);
}

static void list_probes(struct prober *prober)
{
	const struct ql_layout *layout = prober->layout;
	const struct ql_log_entry *entries = layout->entries.items;

	for (size_t i = 0; i < layout->part_count; i++) {
		const struct ql_part *part = &layout->parts[i];

		if (part->first_bytes == QL_NONE)
			continue;
		prober->probes[prober->count++] =
			(struct probe){ entries[part->first_bytes].range, i, FIRST_HEAD };
		prober->probes[prober->count++] =
			(struct probe){ entries[part->last_bytes].range, i, LAST_HEAD };
		if (part->end < layout->entries.count &&
		    entries[part->end].range.file != QL_FILE_SAME)
			prober->probes[prober->count++] = (struct probe){
				{ .offset = ql_part_end(layout, i), .length = 1 }, i, OVERRUN
			};
	}
	qsort(prober->probes, prober->count, sizeof(*prober->probes), compare_probes);
}

/* Returns how many bytes there are at that offset. Only a compressed file is read up to it. */
static size_t read_head(struct ql_window *window, const struct ql_log_range *range, uint8_t *head)
{
	const struct ql_file *file = &window->member->file;
	size_t size = QL_MIN(range->length, QL_LOG_HEAD_BYTES);
	struct ql_error ignored;

	if (!window->member->is_compressed) {
		size = range->offset < file->end ? QL_MIN(size, file->end - range->offset) : 0;
		return ql_source_read_at(file, head, size, range->offset, &ignored) ? size : 0;
	}
	/* A genuine seal says that the log had that many bytes. */
	window->proven = range->offset;
	ql_window_skip(window, range->offset - window->position);
	size = ql_window_peek(window, size);
	if (size)
		memcpy(head, window->bytes, size);
	return size;
}

/* A last head that a copytruncate may have lost does not speak against the copy. */
static bool may_be_lost(const struct prober *prober, const struct probe *probe, size_t file)
{
	const struct ql_layout *layout = prober->layout;

	return prober->hits[probe->part] == FIRST_HEAD && layout->files[file]->age[1] &&
	       ql_layout_may_be_cut(layout, layout->parts[probe->part].end);
}

/* A file that goes on where its signer left it matches only if no other does. */
static bool is_hit(const struct prober *prober, const struct probe *probe, size_t file,
		   const uint8_t *head, size_t size)
{
	if (probe->head == OVERRUN)
		return size && prober->hits[probe->part];
	return size ? ql_log_head(head, size) == probe->range.head :
		      may_be_lost(prober, probe, file);
}

/* Returns whether the file is empty. */
static bool probe_file(struct prober *prober, size_t file)
{
	const struct ql_layout *layout = prober->layout;
	uint8_t head[QL_LOG_HEAD_BYTES];
	struct ql_window window;
	bool is_empty;

	memset(prober->hits, 0, layout->part_count);
	ql_window_open(&window, layout->files[file], false, prober->result);
	is_empty = !ql_window_peek(&window, 1);
	for (size_t i = 0, size = 1; i < prober->count; i++) {
		const struct probe *probe = &prober->probes[i];

		if (layout->parts[probe->part].file != QL_NONE)
			continue;
		size = size ? read_head(&window, &probe->range, head) : 0;
		if (is_hit(prober, probe, file, head, size))
			prober->hits[probe->part] |= probe->head;
	}
	ql_window_close(&window, QL_NONE);
	return is_empty;
}

/* Before a part that does not start its file, that file holds those that crashed or were edited. */
static void claim_earlier(const struct prober *prober, size_t file, size_t part)
{
	struct ql_layout *layout = prober->layout;

	for (; part && ql_part_start(layout, part) && layout->parts[part - 1].file == QL_NONE;
	     part--) {
		struct ql_part *earlier = &layout->parts[part - 1];

		earlier->is_seen = prober->hits[part - 1];
		if (ql_part_end(layout, part - 1) > ql_part_start(layout, part) ||
		    (!earlier->is_seen && earlier->first_bytes != QL_NONE))
			break;
		ql_layout_match(layout, file, part - 1);
	}
}

/* Of two parts that look alike, the newer goes with the newer file. */
static void match_newest(const struct prober *prober, size_t file, bool needs_both)
{
	for (size_t part = prober->layout->part_count; part--;) {
		if (needs_both ? prober->hits[part] != BOTH_HEADS : !prober->hits[part])
			continue;
		ql_layout_match(prober->layout, file, part);
		claim_earlier(prober, file, part);
		return;
	}
}

bool ql_probe_files(struct ql_layout *layout, bool *is_empty, struct ql_result *result)
{
	struct prober prober = { .layout = layout,
				 .result = result,
				 .probes = calloc(3 * layout->part_count + 1, sizeof(struct probe)),
				 .hits = malloc(layout->part_count + 1) };
	bool ok = prober.probes && prober.hits;

	if (ok)
		list_probes(&prober);
	for (int round = 0; ok && round < 2; round++) {
		for (size_t file = layout->file_count; file--;) {
			if (layout->part_of_file[file] != QL_NONE)
				continue;
			is_empty[file] = probe_file(&prober, file);
			match_newest(&prober, file, round == 0);
		}
	}
	free(prober.probes);
	free(prober.hits);
	return ok;
}
