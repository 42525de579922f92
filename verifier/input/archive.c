// SPDX-License-Identifier: MIT
#include "verifier/input/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/helper.h"
#include "common/base/rotated_name.h"
#include "verifier/input/reader.h"
#include "verifier/input/unpack_protocol.h"

#define TAR_MAGIC_AT 257
#define NAMES_BYTES_MAX (256U << 20)
#define NUMBER_SIZE 24

struct member {
	char *name;
	char *link; /* the member that has its bytes, or NULL */
	bool is_twice, is_unpacked;
	uint64_t start, size; /* in the spool */
};

struct ql_archive {
	struct ql_archive *older;
	struct ql_archive *outermost; /* the expansion of all that it holds counts against it */
	unsigned int depth;
	bool is_folder; /* false for a rotated file */
	struct ql_file file;
	uint64_t unpacked_bytes;
	struct member *members; /* by name */
	size_t count;
	uint64_t hidden_bytes;
};

bool ql_starts_archive(const uint8_t *text, size_t size)
{
	return (size >= 4 && memcmp(text, "PK\3\4", 4) == 0) ||
	       (size > TAR_MAGIC_AT + 8 && (memcmp(text + TAR_MAGIC_AT, "ustar\00000", 8) == 0 ||
					    memcmp(text + TAR_MAGIC_AT, "ustar  ", 8) == 0));
}

void ql_archives_close(struct ql_archives *archives)
{
	for (struct ql_archive *archive; (archive = archives->newest); free(archive)) {
		archives->newest = archive->older;
		for (size_t i = 0; i < archive->count; i++) {
			free(archive->members[i].name);
			free(archive->members[i].link);
		}
		free(archive->members);
		ql_source_close(&archive->file);
	}
	if (archives->has_spool)
		close(archives->spool);
	archives->has_spool = false;
}

bool ql_archives_spool(struct ql_archives *archives, struct ql_file *file, struct ql_error *error)
{
	static const char *const usual[] = { "/var/tmp", "/tmp", "/dev/shm", NULL };
	off_t end;

	if (!archives->has_spool)
		archives->spool = ql_file_open_unlinked(
			archives->spool_folders ? archives->spool_folders : usual);
	archives->has_spool = archives->spool >= 0;
	end = archives->has_spool ? lseek(archives->spool, 0, SEEK_END) : -1;
	file->fd = archives->spool;
	file->seekable = file->is_spooled = true;
	file->is_parked = false;
	file->start = (uint64_t)end;
	file->end = 0;
	return end >= 0 || ql_fail(error, "set TMPDIR to a writable folder with free space",
				   "cannot make a temporary file: %m");
}

static int compare_members(const void *a, const void *b)
{
	return strcmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

static struct member *find_member(const struct ql_archive *archive, const char *name)
{
	const struct member wanted = { .name = (char *)name };

	return archive->count ? bsearch(&wanted, archive->members, archive->count, sizeof(wanted),
					compare_members) :
				NULL;
}

/* tar lets a later member replace an earlier one, and other tools show the first. */
static void sort_members(struct ql_archive *archive)
{
	struct member *members = archive->members;

	if (archive->count)
		qsort(members, archive->count, sizeof(*members), compare_members);
	for (size_t i = 1; i < archive->count; i++)
		if (!compare_members(&members[i - 1], &members[i]))
			members[i - 1].is_twice = members[i].is_twice = true;
}

/* One run of the helper. */
struct unpacking {
	struct ql_archive *archive;
	bool is_first; /* it makes the list */
	uint64_t start; /* of the next member in the spool */
	size_t names_bytes;
	struct ql_unpacked_head head;
	char texts[2][PATH_MAX];
};

static bool read_head(struct unpacking *run, FILE *in)
{
	if (fread(&run->head, sizeof(run->head), 1, in) != 1)
		return false;
	for (size_t i = 0; i < 2; i++) {
		const size_t length = run->head.lengths[i];

		if (length >= PATH_MAX || fread(run->texts[i], 1, length, in) != length)
			return false;
		run->texts[i][length] = '\0';
	}
	return true;
}

static bool list_member(struct unpacking *run, struct ql_error *error)
{
	struct ql_archive *archive = run->archive;
	struct member *member;

	run->names_bytes += run->head.lengths[0] + run->head.lengths[1];
	if (archive->count == QL_MEMBERS_MAX || run->names_bytes > NAMES_BYTES_MAX)
		return ql_fail(error, "unpack the logs from it",
			       "%s has over %u members, or too long names", archive->file.path,
			       QL_MEMBERS_MAX);
	member = ql_array_grow(archive->members, archive->count, sizeof(*member));
	if (!member)
		return ql_fail(error, NULL, "out of memory");
	archive->members = member;
	member += archive->count;
	*member = (struct member){ .name = strdup(run->texts[0]) };
	if (run->head.kind == QL_UNPACKED_LINK)
		member->link = strdup(run->texts[1]);
	archive->count += member->name != NULL;
	return (member->name && (member->link || run->head.kind != QL_UNPACKED_LINK)) ||
	       ql_fail(error, NULL, "out of memory");
}

/* A size that is wrong shows as other bytes than were signed, or as a file that shrank. */
static void place_member(struct unpacking *run)
{
	struct ql_archive *archive = run->archive;
	struct member *member = run->is_first ? &archive->members[archive->count - 1] :
						find_member(archive, run->texts[0]);

	if (member) {
		member->is_unpacked = true;
		member->start = run->start;
		member->size = run->head.size;
	}
	run->start += run->head.size;
	archive->outermost->unpacked_bytes += run->head.size;
}

static bool hear_members(struct unpacking *run, FILE *in, struct ql_error *error)
{
	while (read_head(run, in)) {
		if (run->head.kind == QL_UNPACKED_ERROR)
			return ql_fail(error, run->texts[1], "%s", run->texts[0]);
		if (run->head.kind == QL_UNPACKED_END) {
			run->archive->hidden_bytes = run->head.size;
			return true;
		}
		if (run->is_first && !list_member(run, error))
			return false;
		if (run->head.kind == QL_UNPACKED_FILE)
			place_member(run);
	}
	return ql_fail(error, "distrust the archive, and unpack it where that can do no harm",
		       QL_UNPACK_HELPER " died while it read %s", run->archive->file.path);
}

/* The descriptors go to 0, 1 and 3. None of them is below 3 before. Returns an errno. */
static int spawn(char *const *arguments, const int descriptors[3], pid_t *child)
{
	static const int places[] = { STDIN_FILENO, STDOUT_FILENO, QL_UNPACK_SPOOL_FD };
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);

	for (size_t i = 0; !failure && i < QL_COUNT(places); i++)
		failure = posix_spawn_file_actions_adddup2(&actions, descriptors[i], places[i]);
	if (!failure)
		failure = posix_spawn(child, arguments[0], &actions, NULL, arguments,
				      (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}

static bool run_helper(struct unpacking *run, char *const *arguments, int archive, int spool,
		       struct ql_error *error)
{
	FILE *in = NULL;
	int pipe[2];
	pid_t child = 0;
	bool ok;

	if (pipe2(pipe, O_CLOEXEC))
		return ql_source_cannot(error, "unpack", arguments[1]);
	errno = spawn(arguments, (int[]){ archive, pipe[1], spool }, &child);
	ok = !errno || ql_fail(error, "install quicklog again", "cannot run %s: %m", arguments[0]);
	close(pipe[1]);
	if (ok) {
		in = fdopen(pipe[0], "r");
		ok = in ? hear_members(run, in, error) : ql_fail(error, NULL, "out of memory");
		kill(child, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	}
	if (in)
		fclose(in);
	else
		close(pipe[0]);
	return ok;
}

/* Lists the members, the first time, and unpacks those of folder, which may be NULL. */
static bool unpack(struct ql_archives *archives, struct ql_archive *archive, const char *folder,
		   struct ql_error *error)
{
	const struct ql_archive *outermost = archive->outermost;
	const uint64_t most = ql_expansion_limit(outermost->file.end);
	struct unpacking run = { .archive = archive, .is_first = !archive->members };
	char program[PATH_MAX], start[NUMBER_SIZE], size[NUMBER_SIZE], room[NUMBER_SIZE];
	char *const arguments[] = { program, archive->file.path, start, size,
				    room,    (char *)folder,	 NULL };
	struct ql_file spool;
	bool ok;
	int fd;

	if (!ql_helper_find(program, QL_UNPACK_HELPER, "quicklog", error) ||
	    !ql_archives_spool(archives, &spool, error) ||
	    (fd = ql_source_duplicate(&archive->file, error)) < 0)
		return false;
	snprintf(start, sizeof(start), "%" PRIu64, archive->file.start);
	snprintf(size, sizeof(size), "%" PRIu64, archive->file.end);
	snprintf(room, sizeof(room), "%" PRIu64, most - QL_MIN(most, outermost->unpacked_bytes));
	run.start = spool.start;
	ok = run_helper(&run, arguments, fd, spool.fd, error);
	close(fd);
	if (run.is_first)
		sort_members(archive);
	return ok;
}

/* The innermost archive that is path or holds it, and the rest of the path. */
static struct ql_archive *holder_of(const struct ql_archives *archives, const char *path,
				    const char **rest)
{
	for (struct ql_archive *each = archives->newest; each; each = each->older) {
		const size_t length = strlen(each->file.path);

		if (each->is_folder && strncmp(path, each->file.path, length) == 0 &&
		    (!path[length] || path[length] == '/')) {
			*rest = path + length + strspn(path + length, "/");
			return each;
		}
	}
	return NULL;
}

/* Takes over file. */
static struct ql_archive *add_archive(struct ql_archives *archives, struct ql_file *file,
				      struct ql_error *error)
{
	const char *rest;
	struct ql_archive *outer = holder_of(archives, file->path, &rest), *archive = NULL;

	if (!file->seekable)
		ql_error_set(error, "save it to a file first", "%s is no regular file", file->path);
	else if (outer && outer->depth == QL_NESTING_MAX)
		ql_error_set(error, "unpack the outer ones", "%s is an archive within %u others",
			     file->path, QL_NESTING_MAX);
	else if (!(archive = calloc(1, sizeof(*archive))))
		ql_error_set(error, NULL, "out of memory");
	if (!archive) {
		ql_source_close(file);
		return NULL;
	}
	archive->older = archives->newest;
	archive->outermost = outer ? outer->outermost : archive;
	archive->depth = outer ? outer->depth + 1 : 1;
	archive->file = *file;
	return archives->newest = archive;
}

bool ql_archives_hold(const struct ql_archives *archives, const char *path)
{
	const char *rest;

	return holder_of(archives, path, &rest);
}

bool ql_archives_have_file(const struct ql_archives *archives, const char *path)
{
	const char *rest;
	const struct ql_archive *archive = holder_of(archives, path, &rest);

	return archive && find_member(archive, rest);
}

bool ql_archives_enter(struct ql_archives *archives, const char *path, struct ql_error *error)
{
	struct ql_archive *archive;
	char start[PATH_MAX];
	struct ql_file file;
	struct stat status;

	for (size_t end = 1; end <= strnlen(path, PATH_MAX - 1); end++) {
		const bool is_held = (path[end] == '/' || !path[end]) &&
				     snprintf(start, sizeof(start), "%.*s", (int)end, path) &&
				     ql_archives_hold(archives, start);

		if ((path[end] && path[end] != '/') || !ql_is_archive_name(start) ||
		    (is_held ? !ql_archives_have_file(archives, start) :
			       stat(start, &status) || S_ISDIR(status.st_mode)))
			continue;
		if (!(is_held ? ql_archives_open(archives, &file, start, error) :
				ql_source_open(&file, start, error)) ||
		    !(archive = add_archive(archives, &file, error)))
			return false;
		archive->is_folder = true;
		if (!unpack(archives, archive, NULL, error))
			return false;
	}
	return true;
}

bool ql_archives_list(const struct ql_archives *archives, const char *folder, bool is_deep,
		      struct ql_folder *names)
{
	const char *rest = "";
	const struct ql_archive *archive = holder_of(archives, folder, &rest);
	const size_t length = strlen(rest);

	*names = (struct ql_folder){ 0 };
	for (size_t i = 0; archive && i < archive->count; i++) {
		const char *name = archive->members[i].name;

		if (strncmp(name, rest, length) == 0 && (is_deep || !strchr(name + length, '/')) &&
		    !ql_folder_add(names, name + length, strlen(name + length)))
			return false;
	}
	ql_folder_sort(names);
	return true;
}

static bool open_member(struct ql_archives *archives, struct ql_archive *archive,
			const struct member *member, struct ql_file *file, struct ql_error *error)
{
	const char *name = member->name;
	char folder[PATH_MAX];

	if (!member->is_twice && member->link)
		member = find_member(archive, member->link);
	if (!member || member->link || member->is_twice)
		return ql_fail(error, "unpack it, and verify the files",
			       "%s holds %s twice, or as a link that leads to no file in it",
			       archive->file.path, name);
	snprintf(folder, sizeof(folder), "%.*s", (int)(basename(member->name) - member->name),
		 member->name);
	if (!member->is_unpacked && !unpack(archives, archive, folder, error))
		return false;
	*file = (struct ql_file){ .fd = archives->spool,
				  .seekable = true,
				  .is_spooled = true,
				  .start = member->start,
				  .end = member->size,
				  .inode = (ino_t)(uintptr_t)member };
	if (member->is_unpacked && asprintf(&file->path, "%s/%s", archive->file.path, name) >= 0)
		return true;
	file->path = NULL;
	return ql_fail(error, "verify a copy", "cannot unpack %s from %s", name,
		       archive->file.path);
}

bool ql_archives_open(struct ql_archives *archives, struct ql_file *file, const char *path,
		      struct ql_error *error)
{
	const char *rest = "";
	struct ql_archive *archive = holder_of(archives, path, &rest);
	const struct member *member = archive ? find_member(archive, rest) : NULL;

	*file = (struct ql_file){ .fd = -1 };
	errno = EINVAL;
	return member ? open_member(archives, archive, member, file, error) :
			ql_fail(error, "check the path", "%s is not in its archive", path);
}

bool ql_archives_unpack(struct ql_archives *archives, const struct ql_file *file,
			ql_member_fn *take, void *context, struct ql_error *error)
{
	struct ql_file own = *file, member;
	struct ql_archive *archive;
	bool ok;

	/* It is read once, here, while the caller's descriptor is open. */
	own.is_spooled = true;
	own.stem = own.age = NULL;
	own.path = strdup(file->path);
	if (!own.path)
		return ql_fail(error, NULL, "out of memory");
	archive = add_archive(archives, &own, error);
	ok = archive && unpack(archives, archive, QL_UNPACK_ALL, error) &&
	     (archive->count ||
	      ql_fail(error, "move it away", "%s holds no file", archive->file.path));
	for (size_t i = 0; ok && i < archive->count; i++) {
		ok = open_member(archives, archive, &archive->members[i], &member, error);
		member.hidden_bytes = i ? 0 : archive->hidden_bytes;
		ok = ok &&
		     take(context, &member, archive->members[i].name, archive->count == 1, error);
	}
	return ok;
}
