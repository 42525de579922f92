/* SPDX-License-Identifier: MIT */
/*
 * The one lister. A kind of log chooses names, in folders or in archives, and this opens them all
 * at one instant, so that a rotation under way neither hides nor repeats a file. A file that was
 * chosen is read, or else named in the report as left out.
 */
#ifndef QL_VERIFIER_INPUT_FILES_H
#define QL_VERIFIER_INPUT_FILES_H

#include "common/base/rotated_name.h"
#include "verifier/input/archive.h"
#include "verifier/input/reader.h"

struct ql_left_out {
	char *path;
	char *original; /* that it is a copy of; NULL if its bytes fit no seal */
};

struct ql_files {
	struct ql_file *items;
	size_t count;
	bool order_is_fixed; /* by auditd's numbering of one directory */
	struct ql_left_out *left_out;
	size_t left_out_count;
	bool has_forgotten; /* one of those, for lack of memory */
	struct ql_archives own_archives; /* if the caller has none */
};

enum ql_path_kind { QL_PATH_ABSENT, QL_PATH_FILE, QL_PATH_FOLDER, QL_PATH_OTHER };

struct ql_choice;

/* One look at the folders. Set archives, and zero the rest. */
struct ql_lister {
	struct ql_archives *archives;
	struct ql_choice *choices;
	size_t count;
	char *folder_path; /* of the last that was listed */
	struct ql_folder folder;
};

void ql_lister_free(struct ql_lister *lister);
enum ql_path_kind ql_lister_kind(const struct ql_lister *lister, const char *path);
/* The names beside path, which may end in a slash. Good until another folder is listed. */
const struct ql_folder *ql_lister_beside(struct ql_lister *lister, const char *path,
					 struct ql_error *error);
bool ql_lister_open(const struct ql_lister *lister, struct ql_file *file, const char *path,
		    struct ql_error *error);

/* Chooses the file of that name beside a path. live is the name that it is kin to, or NULL. */
bool ql_lister_choose(struct ql_lister *lister, const char *beside, const char *name,
		      const char *live, bool is_candidate, struct ql_error *error);
const char *ql_lister_path(const struct ql_lister *lister, size_t choice);

/* Must choose the same again if nothing has changed. */
typedef bool ql_choose_fn(struct ql_lister *lister, const void *context, struct ql_error *error);

/*
 * In the order of the choices, each once. A rotated file that is an archive gives way to its
 * members. archives may be NULL. Close the files even after a failure.
 */
bool ql_files_gather(struct ql_files *files, struct ql_archives *archives, ql_choose_fn *choose,
		     const void *context, struct ql_error *error);
/* Moves each file's end to where it ends now. */
void ql_files_measure(struct ql_files *files);
/* Files that have a stem: oldest first by their names, and candidates before all. */
void ql_files_sort(struct ql_files *files, bool numbers_rise);
void ql_files_close(struct ql_files *files);

/* Whether the two have one text, and the first no other bytes. False if one cannot be read. */
bool ql_file_is_copy(const struct ql_file *file, const struct ql_file *original);
/* Notes that a file is not read. original, which may be NULL, has its very text. */
void ql_files_leave_out(struct ql_files *files, const struct ql_file *file,
			const struct ql_file *original);
/* Call once the logs are among the result's inputs. */
void ql_files_report(const struct ql_files *files, struct ql_result *result);

#endif
