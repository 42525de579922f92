// SPDX-License-Identifier: MIT
#include "verifier/input/files.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/base/array.h"
#include "common/base/deadline.h"
#include "verifier/result/ledger.h"

#define SETTLING_SECONDS 1
#define COMPARED_BYTES 16384

struct ql_choice {
	char *path;
	char *live; /* a name, or NULL */
	bool is_candidate;
};

static bool no_memory(struct ql_error *error)
{
	return ql_fail(error, NULL, "out of memory");
}

void ql_lister_free(struct ql_lister *lister)
{
	for (size_t i = 0; i < lister->count; i++) {
		free(lister->choices[i].path);
		free(lister->choices[i].live);
	}
	free(lister->choices);
	free(lister->folder_path);
	ql_folder_free(&lister->folder);
	*lister = (struct ql_lister){ .archives = lister->archives };
}

static bool is_in_archive(const struct ql_lister *lister, const char *path)
{
	return lister->archives && ql_archives_hold(lister->archives, path);
}

enum ql_path_kind ql_lister_kind(const struct ql_lister *lister, const char *path)
{
	struct stat status;

	if (is_in_archive(lister, path))
		return ql_archives_have_file(lister->archives, path) ? QL_PATH_FILE :
		       path[strlen(path) - 1] == '/'		     ? QL_PATH_FOLDER :
								       QL_PATH_ABSENT;
	if (strcmp(path, "-") == 0)
		return QL_PATH_OTHER;
	if (stat(path, &status))
		return QL_PATH_ABSENT;
	return S_ISREG(status.st_mode) ? QL_PATH_FILE :
	       S_ISDIR(status.st_mode) ? QL_PATH_FOLDER :
					 QL_PATH_OTHER;
}

/* Thousands of operands in one folder cost one listing. */
const struct ql_folder *ql_lister_beside(struct ql_lister *lister, const char *path,
					 struct ql_error *error)
{
	const size_t length = (size_t)(basename(path) - path);
	char *folder = lister->folder_path;

	if (folder && strlen(folder) == length && memcmp(folder, path, length) == 0)
		return &lister->folder;
	free(folder);
	ql_folder_free(&lister->folder);
	folder = lister->folder_path = strndup(path, length);
	if (folder && (is_in_archive(lister, folder) ?
			       ql_archives_list(lister->archives, folder, false, &lister->folder) :
			       ql_folder_read(&lister->folder, folder)))
		return &lister->folder;
	ql_error_set(error, "check the path, and that this user may list the folder",
		     "cannot list %.*s: %m", (int)QL_MAX(length, 1), length ? path : ".");
	free(folder);
	lister->folder_path = NULL;
	return NULL;
}

bool ql_lister_open(const struct ql_lister *lister, struct ql_file *file, const char *path,
		    struct ql_error *error)
{
	return is_in_archive(lister, path) ? ql_archives_open(lister->archives, file, path, error) :
					     ql_source_open(file, path, error);
}

bool ql_lister_choose(struct ql_lister *lister, const char *beside, const char *name,
		      const char *live, bool is_candidate, struct ql_error *error)
{
	struct ql_choice *choice = ql_array_grow(lister->choices, lister->count, sizeof(*choice));

	if (!choice)
		return no_memory(error);
	lister->choices = choice;
	choice += lister->count;
	if (asprintf(&choice->path, "%.*s%s", (int)(basename(beside) - beside), beside, name) < 0)
		return no_memory(error);
	choice->live = live ? strdup(live) : NULL;
	choice->is_candidate = is_candidate;
	lister->count++;
	return choice->live || !live || no_memory(error);
}

const char *ql_lister_path(const struct ql_lister *lister, size_t choice)
{
	return lister->choices[choice].path;
}

/* Takes over file. */
static bool append(struct ql_files *files, struct ql_file *file, struct ql_error *error)
{
	struct ql_file *items = ql_array_grow(files->items, files->count, sizeof(*items));

	if (!items) {
		ql_source_close(file);
		return no_memory(error);
	}
	files->items = items;
	items[files->count++] = *file;
	return true;
}

static bool name_file(struct ql_file *file, const struct ql_choice *choice)
{
	const char *name = basename(choice->path), *age;
	size_t length;

	file->is_candidate = choice->is_candidate;
	if (!choice->live)
		return true;
	age = ql_rotation_age(name, choice->live, &length);
	file->is_compressed = strcmp(name, choice->live) != 0 && ql_compressions_named(name);
	if (asprintf(&file->stem, "%.*s%s", (int)(name - choice->path), choice->path,
		     choice->live) < 0)
		file->stem = NULL;
	if (asprintf(&file->age, "x%.*s", age ? (int)length : choice->is_candidate,
		     age ? age : "?") < 0)
		file->age = NULL;
	return file->stem && file->age;
}

/* Only half of the limit on open files is used, for the first and the last: the live one is there. */
static bool open_all(struct ql_files *files, const struct ql_lister *lister, struct ql_error *error)
{
	struct rlimit limit = { 0 };
	struct ql_file file;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (size_t i = 0; i < lister->count; i++) {
		const struct ql_choice *choice = &lister->choices[i];

		if (!ql_lister_open(lister, &file, choice->path, error)) {
			if (choice->is_candidate && errno == EACCES) {
				ql_files_leave_out(files, &(struct ql_file){ .path = choice->path },
						   NULL);
				continue;
			}
			return false;
		}
		if (!name_file(&file, choice)) {
			ql_source_close(&file);
			return no_memory(error);
		}
		if (lister->count - i > limit.rlim_cur / 4 && i >= limit.rlim_cur / 4)
			ql_source_park(&file);
		if (!append(files, &file, error))
			return false;
	}
	return true;
}

static bool is_steady(const struct ql_files *files, const struct ql_lister *before,
		      const struct ql_lister *after)
{
	struct stat status;

	for (size_t i = 0; i < before->count && before->count == after->count; i++)
		if (strcmp(before->choices[i].path, after->choices[i].path) != 0)
			return false;
	for (const struct ql_file *file = files->items; file < files->items + files->count; file++)
		if (file->seekable && !file->is_spooled && strcmp(file->path, "-") != 0 &&
		    (stat(file->path, &status) || status.st_dev != file->device ||
		     status.st_ino != file->inode))
			return false;
	return before->count == after->count;
}

enum attempt { OPENED, FAILED, ROTATING };

/* A rotation under way shows as a difference between two looks. */
static enum attempt try_opening(struct ql_files *files, struct ql_archives *archives,
				ql_choose_fn *choose, const void *context, struct ql_error *error)
{
	struct ql_lister before = { .archives = archives }, after = before;
	enum attempt outcome = FAILED;

	if (!choose(&before, context, error))
		goto out;
	if (!open_all(files, &before, error)) {
		outcome = errno == ENOENT ? ROTATING : FAILED;
		goto out;
	}
	if (!choose(&after, context, error))
		goto out;
	outcome = is_steady(files, &before, &after) ? OPENED : ROTATING;
	if (outcome == ROTATING)
		ql_error_set(error, "verify a copy of them", "the logs keep being renamed");
out:
	ql_lister_free(&before);
	ql_lister_free(&after);
	return outcome;
}

/* A link under another name is not the same: whether it may be left out is for the seals to say. */
static int compare_identities(const void *left, const void *right)
{
	const struct ql_file *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return a->seekable ? strcmp(basename(a->path), basename(b->path)) : 0;
}

static void keep(void *file)
{
	(void)file;
}

struct unpacking {
	struct ql_files *files;
	const struct ql_file *archive;
};

/* An archive of one file is that file, compressed. Of several, each is of an unknown age. */
static bool take_member(void *context, struct ql_file *member, const char *name, bool is_only,
			struct ql_error *error)
{
	const struct unpacking *unpacking = context;
	const struct ql_file *archive = unpacking->archive;

	if (is_only) {
		free(member->path);
		member->path = strdup(archive->path);
	}
	member->stem = archive->stem ? strdup(archive->stem) : NULL;
	member->age = archive->stem ? strdup(archive->age) : NULL;
	member->is_compressed = ql_compressions_named(name);
	member->is_candidate = archive->is_candidate;
	if (member->path && (!archive->stem || (member->stem && member->age)))
		return append(unpacking->files, member, error);
	ql_source_close(member);
	return no_memory(error);
}

/* Moves the file, or its members, to files. A live log may have any name. */
static bool take_file(struct ql_files *files, struct ql_archives *archives, struct ql_file *file,
		      struct ql_error *error)
{
	bool ok;

	if (!ql_is_archive_name(file->path) || (file->stem && !strcmp(file->path, file->stem))) {
		ok = append(files, file, error);
		*file = (struct ql_file){ .fd = -1 };
		return ok;
	}
	ok = ql_archives_unpack(archives, file, take_member, &(struct unpacking){ files, file },
				error);
	if (!ok && file->is_candidate)
		ql_files_leave_out(files, file, NULL);
	return ok || file->is_candidate;
}

static bool take_each_once(struct ql_files *files, struct ql_archives *archives,
			   struct ql_error *error)
{
	struct ql_file *opened = files->items;
	const size_t count = files->count;
	bool *is_first = calloc(count + 1, sizeof(*is_first)), ok = is_first;
	void *seen = NULL;

	for (size_t i = 0; ok && i < count; i++) {
		struct ql_file **first = tsearch(&opened[i], &seen, compare_identities);

		ok = first;
		is_first[i] = first && *first == &opened[i];
	}
	tdestroy(seen, keep);
	files->items = NULL;
	files->count = 0;
	ok = ok || no_memory(error);
	for (size_t i = 0; i < count; i++) {
		ok = ok && (!is_first[i] || take_file(files, archives, &opened[i], error));
		ql_source_close(&opened[i]);
	}
	free(opened);
	free(is_first);
	return ok;
}

bool ql_files_gather(struct ql_files *files, struct ql_archives *archives, ql_choose_fn *choose,
		     const void *context, struct ql_error *error)
{
	struct ql_patience patience = ql_patience_for(SETTLING_SECONDS);
	enum attempt outcome;

	*files = (struct ql_files){ 0 };
	do {
		ql_files_close(files);
		outcome = try_opening(files, archives, choose, context, error);
	} while (outcome == ROTATING && ql_patience_pause(&patience));
	return outcome == OPENED &&
	       take_each_once(files, archives ? archives : &files->own_archives, error);
}

/* Newest first: a file grows until its successor does, and must leave no hole. */
void ql_files_measure(struct ql_files *files)
{
	for (size_t i = files->count; i--;)
		ql_source_measure(&files->items[i]);
}

static int compare_ages(const void *left, const void *right, void *numbers_rise)
{
	const struct ql_file *a = left, *b = right;
	int order = b->is_candidate - a->is_candidate;

	if (!order)
		order = !a->age[1] - !b->age[1];
	if (!order) {
		order = ql_rotation_compare(a->age, b->age);
		if (*(bool *)numbers_rise && !ql_rotation_of(a->age).dated &&
		    !ql_rotation_of(b->age).dated)
			order = -order;
	}
	return order ? order : strcmp(a->path, b->path);
}

void ql_files_sort(struct ql_files *files, bool numbers_rise)
{
	if (files->count)
		qsort_r(files->items, files->count, sizeof(*files->items), compare_ages,
			&numbers_rise);
}

void ql_files_close(struct ql_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		ql_source_close(&files->items[i]);
	for (size_t i = 0; i < files->left_out_count; i++) {
		free(files->left_out[i].path);
		free(files->left_out[i].original);
	}
	free(files->items);
	free(files->left_out);
	ql_archives_close(&files->own_archives);
	*files = (struct ql_files){ 0 };
}

/* Without a stem it is an audit log, and compression is known by content. */
static struct ql_reader *reader_of(const struct ql_file *file, struct ql_error *error)
{
	return ql_reader_open_raw(file, false, file->is_compressed || !file->stem, error);
}

bool ql_file_is_copy(const struct ql_file *file, const struct ql_file *original)
{
	uint8_t ours[COMPARED_BYTES], theirs[COMPARED_BYTES];
	size_t size = COMPARED_BYTES, their_size;
	struct ql_reader *copy, *other;
	struct ql_input description;
	struct ql_error ignored;
	bool is_same;

	/* A live file grows between two measurements. */
	if (file->device == original->device && file->inode == original->inode)
		return file->is_compressed == original->is_compressed;
	copy = reader_of(file, &ignored);
	other = reader_of(original, &ignored);
	for (is_same = copy && other; is_same && size == COMPARED_BYTES;)
		is_same = ql_reader_read(copy, ours, COMPARED_BYTES, &size, &ignored) &&
			  ql_reader_read(other, theirs, COMPARED_BYTES, &their_size, &ignored) &&
			  size == their_size && memcmp(ours, theirs, size) == 0;
	is_same = is_same && ql_reader_describe(copy, &description, &ignored) &&
		  !description.hidden_bytes;
	ql_reader_close(copy);
	ql_reader_close(other);
	return is_same;
}

void ql_files_leave_out(struct ql_files *files, const struct ql_file *file,
			const struct ql_file *original)
{
	struct ql_left_out *entry =
		ql_array_grow(files->left_out, files->left_out_count, sizeof(*entry));

	if (entry) {
		files->left_out = entry;
		entry += files->left_out_count++;
		*entry = (struct ql_left_out){ strdup(file->path),
					       original ? strdup(original->path) : NULL };
	}
	files->has_forgotten |= !entry || !entry->path || (original && !entry->original);
}

void ql_files_report(const struct ql_files *files, struct ql_result *result)
{
	if (files->has_forgotten)
		ql_ledger_no_memory(result);
	for (size_t i = 0; !files->has_forgotten && i < files->left_out_count; i++) {
		const struct ql_left_out *entry = &files->left_out[i];
		const size_t input = ql_ledger_input(result, entry->path, QL_ROLE_LOG);
		const struct ql_caveat caveat = {
			.sentence =
				entry->original ?
					"$p was left out: it is a copy of $t." :
					"$p was left out: its name is no rotation's, and it fills no place among the seals. Nothing in it is verified.",
			.place = ql_place_of_input(input),
			.text = entry->original,
		};

		if (input == QL_NONE)
			return;
		result->inputs[input].mark = "left_out";
		ql_ledger_caveat(result, caveat);
	}
}
