// SPDX-License-Identifier: MIT
#include "verifier/mount/replay.h"

#include <search.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/rotated_name.h"
#include "verifier/result/ledger.h"

#define HINT_PARTS "rotate the journal, and verify it in parts, chained by receipts"

/* An inventory counts only once it is whole. */
struct ql_listed_file {
	char *path;
	uint64_t id;
	uint64_t size;
};

static int compare_paths(const void *left, const void *right)
{
	const struct ql_signed_file *a = left, *b = right;

	return strcmp(a->path, b->path);
}

static int compare_ids(const void *left, const void *right)
{
	const struct ql_signed_file *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static void keep(void *file)
{
	(void)file;
}

struct ql_signed_file *ql_replay_find(const struct ql_replay *replay, const char *path)
{
	const struct ql_signed_file wanted = { .path = (char *)path };
	struct ql_signed_file **found = tfind(&wanted, &replay->by_path, compare_paths);

	return found ? *found : NULL;
}

static struct ql_signed_file *ever_with_id(const struct ql_replay *replay, uint64_t id)
{
	struct ql_signed_file wanted, **found;

	wanted.id = id;
	found = tfind(&wanted, &replay->by_id, compare_ids);
	return found ? *found : NULL;
}

static struct ql_signed_file *with_id(const struct ql_replay *replay, uint64_t id)
{
	struct ql_signed_file *file = ever_with_id(replay, id);

	return file && file->fate == QL_FILE_KEPT ? file : NULL;
}

static void enter(struct ql_replay *replay, struct ql_signed_file *file, void **tree,
		  int (*compare)(const void *, const void *))
{
	struct ql_signed_file **found = tsearch(file, tree, compare);

	if (!found)
		ql_ledger_no_memory(replay->result);
	else if (*found != file)
		replay->impossible++;
}

static char *copy_path(struct ql_replay *replay, const char *path)
{
	char *copy;

	if (replay->path_bytes + strlen(path) > QL_REPLAY_PATH_BYTES_MAX) {
		ql_ledger_limit(replay->result, HINT_PARTS,
				"the journal's paths take more than %u MiB",
				QL_REPLAY_PATH_BYTES_MAX >> 20);
		return NULL;
	}
	copy = strdup(path);
	if (copy)
		replay->path_bytes += strlen(path);
	else
		ql_ledger_no_memory(replay->result);
	return copy;
}

static void free_path(struct ql_replay *replay, char *path)
{
	replay->path_bytes -= strlen(path);
	free(path);
}

static void enter_path(struct ql_replay *replay, struct ql_signed_file *file, ql_time time)
{
	file->named = replay->moment;
	file->time = time;
	file->had_watched_path |=
		replay->watched_path && strcmp(file->path, replay->watched_path) == 0;
	enter(replay, file, &replay->by_path, compare_paths);
}

static struct ql_signed_file *add_file(struct ql_replay *replay, const char *path, ql_time time)
{
	struct ql_signed_file **files, *file;

	if (replay->file_count == QL_REPLAY_FILES_MAX) {
		ql_ledger_limit(replay->result, HINT_PARTS, "the journal names more than %u files",
				QL_REPLAY_FILES_MAX);
		return NULL;
	}
	files = ql_array_grow(replay->files, replay->file_count, sizeof(struct ql_signed_file *));
	replay->files = files ? files : replay->files;
	file = files ? calloc(1, sizeof(*file)) : NULL;
	if (!file || !(file->path = copy_path(replay, path))) {
		free(file);
		ql_ledger_no_memory(replay->result);
		return NULL;
	}
	file->index = (uint32_t)replay->file_count;
	files[replay->file_count++] = file;
	enter_path(replay, file, time);
	return file;
}

static bool is_named_as_packed(const char *path)
{
	return path[ql_without_compression(path)];
}

/* Call when a file first gets such a name. One that logrotate only renumbers is of an older log. */
static void note_packing(struct ql_replay *replay, const struct ql_signed_file *packed)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	struct ql_signed_file *original;

	snprintf(path, sizeof(path), "%.*s", (int)ql_without_compression(packed->path),
		 packed->path);
	original = ql_replay_find(replay, path);
	if (original && original != packed)
		original->packed = packed;
}

static void end_file(struct ql_replay *replay, struct ql_signed_file *file, enum ql_file_fate fate,
		     const struct ql_mount_entry *entry)
{
	tdelete(file, &replay->by_path, compare_paths);
	file->fate = fate;
	file->time = entry ? entry->time : replay->time;
	file->uid = entry ? entry->uid : 0;
}

static struct ql_stretch stretch_of(const struct ql_replay *replay,
				    const struct ql_signed_file *file, enum ql_stretch_kind kind,
				    uint64_t offset, uint64_t end)
{
	return (struct ql_stretch){ .file = file->index,
				    .kind = kind,
				    .offset = offset,
				    .length = end - offset,
				    .moment = replay->moment,
				    .time = replay->time };
}

void ql_replay_spool_failed(struct ql_replay *replay)
{
	ql_ledger_limit(replay->result, "set TMPDIR to a writable folder with free space",
			"cannot keep the journal's entries in a temporary file: %m");
}

static void spool(struct ql_replay *replay, struct ql_stretch stretch)
{
	if (fwrite_unlocked(&stretch, sizeof(stretch), 1, replay->spool) != 1)
		ql_replay_spool_failed(replay);
}

/* The mount saw the file at that size. Sizes never fall here, so no byte is read twice. */
static void observe_size(struct ql_replay *replay, struct ql_signed_file *file, uint64_t size,
			 enum ql_stretch_kind surplus)
{
	if (size < file->size) {
		spool(replay, stretch_of(replay, file, QL_STRETCH_CUT, size, file->size));
	} else if (size > file->size) {
		spool(replay, stretch_of(replay, file, surplus, file->size, size));
		file->size = size;
	}
}

static void take_write(struct ql_replay *replay, struct ql_signed_file *file,
		       const struct ql_mount_entry *entry)
{
	struct ql_stretch write = stretch_of(replay, file, QL_STRETCH_WRITTEN, entry->offset,
					     entry->offset + entry->length);

	observe_size(replay, file, entry->offset,
		     replay->is_blind ? QL_STRETCH_UNSEALED : QL_STRETCH_ADDED);
	if (entry->offset != file->size)
		return;
	memcpy(write.digest, entry->digest, sizeof(write.digest));
	spool(replay, write);
	file->size += entry->length;
	file->last_write = write;
	if (!file->first_write.length)
		file->first_write = write;
}

static void rename_file(struct ql_replay *replay, struct ql_signed_file *file,
			const struct ql_mount_entry *entry)
{
	struct ql_signed_file *replaced = ql_replay_find(replay, entry->path);
	const bool was_packed = is_named_as_packed(file->path);
	char *path = replaced == file ? NULL : copy_path(replay, entry->path);

	if (!path)
		return;
	if (replaced)
		end_file(replay, replaced, QL_FILE_REMOVED, entry);
	tdelete(file, &replay->by_path, compare_paths);
	if (file->first_path)
		free_path(replay, file->path);
	else
		file->first_path = file->path;
	file->path = path;
	enter_path(replay, file, entry->time);
	if (!was_packed)
		note_packing(replay, file);
}

static void create_file(struct ql_replay *replay, const struct ql_mount_entry *entry)
{
	struct ql_signed_file *file = ql_replay_find(replay, entry->path);

	if (file)
		end_file(replay, file, QL_FILE_VANISHED, NULL);
	file = add_file(replay, entry->path, entry->time);
	if (!file)
		return;
	file->id = entry->file;
	enter(replay, file, &replay->by_id, compare_ids);
	note_packing(replay, file);
}

static void conclude(struct ql_replay *replay, bool happened)
{
	const struct ql_mount_entry entry = replay->pending;
	struct ql_signed_file *file = with_id(replay, entry.file);

	replay->pending.kind = QL_ENTRY_WRITE;
	if (!happened)
		return;
	if (entry.kind != QL_ENTRY_CREATE)
		replay->vacated = replay->moment;
	if (entry.kind == QL_ENTRY_CREATE)
		create_file(replay, &entry);
	else if (file && entry.kind == QL_ENTRY_RENAME)
		rename_file(replay, file, &entry);
	else if (file && entry.kind == QL_ENTRY_REMOVE)
		end_file(replay, file, QL_FILE_REMOVED, &entry);
}

static void put_in_flux(struct ql_signed_file *file)
{
	if (file)
		file->is_in_flux = true;
}

void ql_replay_unsealed(struct ql_replay *replay, const struct ql_mount_entry *entry)
{
	replay->has_gone_on |= entry->kind == QL_ENTRY_MOUNT;
	if (replay->is_closed || (entry->kind != QL_ENTRY_CREATE &&
				  entry->kind != QL_ENTRY_RENAME && entry->kind != QL_ENTRY_REMOVE))
		return;
	put_in_flux(with_id(replay, entry->file));
	put_in_flux(ql_replay_find(replay, entry->path));
}

void ql_replay_settle(struct ql_replay *replay, bool (*exists)(void *context, const char *path),
		      void *context)
{
	const struct ql_signed_file *file = with_id(replay, replay->pending.file);

	if (replay->pending.kind == QL_ENTRY_CREATE)
		conclude(replay, exists(context, replay->pending_path));
	else if (replay->pending.kind != QL_ENTRY_WRITE)
		conclude(replay, file && !exists(context, file->path));
}

static void drop_inventory(struct ql_replay *replay)
{
	for (size_t i = 0; i < replay->listed_count; i++)
		free_path(replay, replay->listed[i].path);
	free(replay->listed);
	replay->listed = NULL;
	replay->listed_count = 0;
	replay->is_listing = false;
}

static bool list_file(struct ql_replay *replay, const struct ql_mount_entry *entry)
{
	struct ql_listed_file *listed;
	char *path;

	if (replay->listed_count == QL_MOUNT_NAMES_MAX)
		return false;
	listed = ql_array_grow(replay->listed, replay->listed_count, sizeof(*listed));
	replay->listed = listed ? listed : replay->listed;
	path = listed ? copy_path(replay, entry->path) : NULL;
	if (path)
		listed[replay->listed_count++] =
			(struct ql_listed_file){ path, entry->file, entry->length };
	else
		ql_ledger_no_memory(replay->result);
	return true;
}

static bool is_listed(void *context, const char *path)
{
	const struct ql_replay *replay = context;

	for (size_t i = 0; i < replay->listed_count; i++)
		if (strcmp(replay->listed[i].path, path) == 0)
			return true;
	return false;
}

static void take_listed(struct ql_replay *replay, const struct ql_listed_file *listed)
{
	struct ql_signed_file *file = ql_replay_find(replay, listed->path);
	enum ql_stretch_kind surplus = QL_STRETCH_ADDED;

	if (!replay->mounted)
		surplus = QL_STRETCH_INHERITED;
	else if (!file || !replay->is_closed || replay->is_blind)
		surplus = QL_STRETCH_UNSEALED;
	if (!file) {
		file = add_file(replay, listed->path, replay->time);
		if (!file)
			return;
		file->was_added = replay->mounted && !replay->is_blind;
	} else if (file->listed == replay->moment) {
		replay->impossible++;
		return;
	}
	file->listed = replay->moment;
	file->id = listed->id;
	enter(replay, file, &replay->by_id, compare_ids);
	observe_size(replay, file, listed->size, surplus);
}

struct sweep {
	struct ql_replay *replay;
	struct ql_signed_file **unlisted;
	size_t count;
};

static void collect_unlisted(const void *node, VISIT visit, void *context)
{
	struct ql_signed_file *file = *(struct ql_signed_file *const *)node, **grown;
	struct sweep *sweep = context;

	if ((visit != postorder && visit != leaf) || file->listed == sweep->replay->moment)
		return;
	grown = ql_array_grow(sweep->unlisted, sweep->count, sizeof(struct ql_signed_file *));
	if (!grown) {
		ql_ledger_no_memory(sweep->replay->result);
		return;
	}
	sweep->unlisted = grown;
	grown[sweep->count++] = file;
}

static void take_inventory(struct ql_replay *replay)
{
	struct sweep sweep = { .replay = replay };

	ql_replay_settle(replay, is_listed, replay);
	tdestroy(replay->by_id, keep);
	replay->by_id = NULL;
	for (size_t i = 0; i < replay->listed_count; i++)
		take_listed(replay, &replay->listed[i]);
	twalk_r(replay->by_path, collect_unlisted, &sweep);
	for (size_t i = 0; i < sweep.count; i++)
		end_file(replay, sweep.unlisted[i], QL_FILE_VANISHED, NULL);
	free(sweep.unlisted);
	drop_inventory(replay);
	replay->mounted = replay->moment;
	replay->is_serving = true;
	replay->is_closed = false;
}

static bool take_change(struct ql_replay *replay, const struct ql_mount_entry *entry)
{
	/* A program can go on writing to a removed file. */
	struct ql_signed_file *file = entry->kind == QL_ENTRY_WRITE ?
					      ever_with_id(replay, entry->file) :
					      with_id(replay, entry->file);
	bool concludes = entry->kind == QL_ENTRY_DONE || entry->kind == QL_ENTRY_FAILED;

	if (concludes != (replay->pending.kind != QL_ENTRY_WRITE) && !replay->is_blind)
		return false;
	if (concludes) {
		conclude(replay, entry->kind == QL_ENTRY_DONE);
	} else if ((entry->kind == QL_ENTRY_CREATE) != !file) {
		return false;
	} else if (entry->kind == QL_ENTRY_WRITE) {
		take_write(replay, file, entry);
	} else {
		replay->pending = *entry;
		replay->pending.path =
			memcpy(replay->pending_path, entry->path, strlen(entry->path) + 1);
	}
	return true;
}

/* False if no mount makes that entry at this point. */
static bool take(struct ql_replay *replay, const struct ql_mount_entry *entry)
{
	switch (entry->kind) {
	case QL_ENTRY_MOUNT:
		if (replay->is_serving || replay->is_listing)
			return false;
		replay->is_listing = true;
		return true;
	case QL_ENTRY_FILE:
		return replay->is_listing && list_file(replay, entry);
	case QL_ENTRY_READY:
		if (!replay->is_listing)
			return false;
		take_inventory(replay);
		return true;
	default:
		return replay->is_serving && take_change(replay, entry);
	}
}

static void count_misplaced(struct ql_replay *replay)
{
	if (!replay->mounted)
		replay->orphans++;
	else if (!replay->is_blind)
		replay->impossible++;
}

void ql_replay_entry(struct ql_replay *replay, const char *line, size_t length)
{
	char path[QL_MOUNT_PATH_MAX + 1];
	struct ql_mount_entry entry;
	enum ql_mount_entry_syntax syntax = ql_mount_entry_parse(line, length, &entry, path);

	if (replay->result->stopped_early)
		return;
	replay->moment++;
	if (syntax == QL_ENTRY_UNKNOWN_VERSION)
		ql_ledger_limit(replay->result, "verify with a newer quicklog",
				"the mount's journal has an unknown version");
	else if (syntax == QL_ENTRY_MALFORMED)
		replay->impossible++;
	else if (!take(replay, &entry))
		count_misplaced(replay);
}

void ql_replay_leave_stream(struct ql_replay *replay)
{
	replay->is_serving = false;
	drop_inventory(replay);
}

void ql_replay_seal(struct ql_replay *replay, enum ql_why why, ql_time time)
{
	replay->time = time;
	if (why != QL_WHY_CLOSE)
		return;
	replay->is_closed |= replay->is_serving;
	ql_replay_leave_stream(replay);
}

void ql_replay_free(struct ql_replay *replay)
{
	drop_inventory(replay);
	tdestroy(replay->by_id, keep);
	tdestroy(replay->by_path, keep);
	for (size_t i = 0; i < replay->file_count; i++) {
		free(replay->files[i]->path);
		free(replay->files[i]->first_path);
		free(replay->files[i]);
	}
	free(replay->files);
}
