// SPDX-License-Identifier: MIT
#include "verifier/public/log_files.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/rotated_files.h"
#include "common/base/rotated_name.h"
#include "verifier/judge/file_names.h"
#include "verifier/result/ledger.h"

#define ATTEMPTS 50
#define WINDOW_BYTES 32768U
#define VOLUMES_MAX 100000U
#define PROBES_MAX (1U << 18)
#define CHECKS_MAX (1LL << 28) /* in bytes hashed */

static void close_all(struct ql_text **texts, size_t *count)
{
	while (*count)
		ql_text_close(&(*texts)[--*count]);
	free(*texts);
	*texts = NULL;
}

/* Fails with ENOENT if a rotation came between. */
static bool open_members(const struct ql_rotated *set, struct ql_text **texts, size_t *count,
			 struct ql_error *error)
{
	*texts = calloc(set->count + 1, sizeof(**texts));
	if (!*texts)
		return ql_fail(error, NULL, "out of memory");
	for (size_t i = 0; i < set->count; i++) {
		const struct ql_rotated_file *member = &set->members[i];
		struct ql_text *text;

		/* Only one of the two would be checked, and a reader might trust the other. */
		errno = EEXIST;
		if (member->is_being_compressed)
			return ql_fail(error, "wait for the compressor, or move one of them away",
				       "%s is there twice, once compressed", member->path);
		text = &(*texts)[(*count)++];
		text->is_compressed = member->is_compressed;
		text->is_live = member->is_live;
		if (!ql_source_open(&text->file, member->path, error))
			return false;
		errno = ENOENT;
		if (text->file.inode != member->status.st_ino)
			return ql_fail(error, "verify a copy", "%s keeps being renamed",
				       member->path);
	}
	return true;
}

static bool open_set(const char *path, const char *suffix, struct ql_text **texts, size_t *count,
		     struct ql_error *error)
{
	bool ok = false, is_rotating = true;

	for (int attempt = 0; !ok && is_rotating && attempt < ATTEMPTS; attempt++) {
		struct ql_rotated set;

		close_all(texts, count);
		is_rotating = ql_rotated_list(&set, path, suffix, error);
		ok = is_rotating && open_members(&set, texts, count, error);
		is_rotating &= errno == ENOENT;
		ql_rotated_free(&set);
	}
	for (size_t i = 0; i < *count; i++)
		ql_source_measure(&(*texts)[i].file);
	return ok;
}

/* The signatures first: then a live log has all the bytes that they speak of. */
static bool open_files(struct ql_public_files *files, const char *given, struct ql_error *error)
{
	char path[PATH_MAX];
	struct stat status;

	if (stat(given, &status) || !S_ISDIR(status.st_mode) ||
	    !ql_path_join(path, given, "audit.log"))
		snprintf(path, sizeof(path), "%.*s", (int)ql_without_compression(given), given);
	/* A live log may have a name that only looks compressed. */
	if (!open_set(given, QL_SIGNATURES_SUFFIX, &files->signatures, &files->signature_count,
		      error))
		return false;
	if (files->signature_count)
		snprintf(path, sizeof(path), "%s", given);
	else if (!open_set(path, QL_SIGNATURES_SUFFIX, &files->signatures, &files->signature_count,
			   error))
		return false;
	if (!files->signature_count)
		return ql_fail(
			error,
			"name the live log, and keep its signature files beside it. An intruder can also delete them",
			"there is no %s" QL_SIGNATURES_SUFFIX, path);
	if (!open_set(path, "", &files->texts, &files->text_count, error))
		return false;
	for (struct ql_text *text = files->texts; text < files->texts + files->text_count; text++)
		text->age = ql_rotation_age(basename(text->file.path), basename(path),
					    &text->age_length);
	return true;
}

struct listener {
	ql_entry_fn *visit;
	void *context;
	struct ql_origin origin;
	bool is_too_long;
	bool is_done;
};

static void hand_out(struct listener *listener, const char *line, size_t length)
{
	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	listener->origin.line++;
	if (length || listener->is_too_long)
		listener->is_done =
			!listener->visit(listener->context, line,
					 listener->is_too_long ? 0 : length, &listener->origin);
	listener->is_too_long = false;
}

static bool has_bare_cr_lines(const char *text, size_t size)
{
	return !memchr(text, '\n', size) &&
	       memmem(text, size, "\r" QL_ENTRY_MARKER, strlen("\r" QL_ENTRY_MARKER));
}

static bool read_lines(struct ql_reader *reader, const char *path, struct listener *listener,
		       struct ql_error *error)
{
	char window[WINDOW_BYTES];
	size_t held = 0, got = 1;

	for (uint64_t total = 0; got && !listener->is_done; total += got) {
		const char *at = window, *end;

		if (ql_is_overexpanded(total, ql_reader_stored(reader)))
			return ql_fail(error, "signatures hardly compress: distrust this file",
				       "%s grows over %u-fold", path, QL_EXPANSION_MAX);
		if (!ql_reader_read(reader, window + held, sizeof(window) - held, &got, error))
			return false;
		held += got;
		if (!total && has_bare_cr_lines(window, held))
			return ql_fail(error,
				       "verify the original, or convert it with tr '\\r' '\\n'",
				       "the lines of %s end in CR alone", path);
		for (; !listener->is_done && (end = memchr(at, '\n', held)); at = end + 1) {
			hand_out(listener, at, (size_t)(end - at));
			held -= (size_t)(end + 1 - at);
		}
		listener->is_too_long |= held > QL_ENTRY_MAX;
		held = listener->is_too_long ? 0 : held;
		memmove(window, at, held);
	}
	if (!listener->is_done && (held || listener->is_too_long))
		hand_out(listener, window, held);
	return true;
}

void ql_public_files_each_entry(const struct ql_public_files *files, const struct ql_desk *desk,
				bool describe, ql_entry_fn *visit, void *context)
{
	struct listener listener = { .visit = visit, .context = context };
	struct ql_result *result = desk->session->result;
	struct ql_error error;

	for (size_t i = 0; i < files->signature_count && !listener.is_done; i++) {
		const struct ql_text *text = &files->signatures[i];
		struct ql_input *input = &result->inputs[text->input];
		struct ql_reader *reader = ql_reader_open(
			&text->file, describe && desk->session->options->hash_inputs, &error);

		listener.origin = (struct ql_origin){ .input = (uint32_t)text->input };
		if (!reader || !read_lines(reader, text->file.path, &listener, &error) ||
		    (describe && !listener.is_done && !ql_reader_describe(reader, input, &error)))
			ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
		input->lines = listener.origin.line;
		if (describe && !listener.is_done)
			ql_session_file_read(desk->session, text->input, 0);
		listener.is_done |= result->stopped_early;
		ql_reader_close(reader);
	}
}

struct survey {
	struct ql_public_files *files;
	const struct ql_desk *desk;
};

static bool note_seal(void *context, const char *line, size_t length,
		      const struct ql_origin *origin)
{
	const struct survey *survey = context;
	struct ql_public_files *files = survey->files;
	struct ql_volume *last =
		files->volume_count ? &files->volumes[files->volume_count - 1] : NULL;
	struct ql_result *result = survey->desk->session->result;
	struct ql_public_seal seal;

	(void)origin;
	if (ql_entry_parse(line, length, &seal) != QL_ENTRY_SEAL ||
	    memcmp(seal.link.log, survey->desk->log, sizeof(seal.link.log)) != 0)
		return true;
	files->newest_number = QL_MAX(files->newest_number, seal.file);
	if (seal.records && last && seal.file == last->last.file)
		last->last = seal;
	if (!seal.records || (last && seal.file <= last->last.file))
		return true;
	last = files->volume_count < VOLUMES_MAX ?
		       ql_array_grow(files->volumes, files->volume_count, sizeof(*last)) :
		       NULL;
	if (!last) {
		ql_ledger_limit(result, "move the oldest signature files away",
				"the seals name more files than memory or the limit of %u allows",
				VOLUMES_MAX);
		return false;
	}
	files->volumes = last;
	last[files->volume_count++] = (struct ql_volume){ seal, seal, QL_NONE };
	return true;
}

struct effort {
	uint32_t probes;
	int64_t checks;
};

/* Files may share a first line, such as a heading. Past the limit, heads have to do. */
static bool holds_last_batch(const struct ql_desk *desk, const struct ql_text *text,
			     const struct ql_public_seal *last, struct effort *effort)
{
	effort->checks += ql_check_cost(desk->checker, last);
	return effort->checks > CHECKS_MAX ||
	       ql_text_check(desk, text, last->at, last) == QL_GENUINE;
}

/* The newest text before end that has most of the volume's two ends. */
static size_t best_match(const struct ql_public_files *files, const struct ql_desk *desk,
			 const struct ql_volume *volume, size_t end, struct effort *effort)
{
	size_t best = QL_NONE;
	int most = 0;

	for (size_t i = end; i-- && ++effort->probes < PROBES_MAX;) {
		const struct ql_text *text = &files->texts[i];
		int ends = ql_text_has_head(desk, text, volume->first.at, &volume->first) +
			   ql_text_has_head(desk, text, volume->last.at, &volume->last);

		if (ends == 2 &&
		    ((!i && ends > most) || holds_last_batch(desk, text, &volume->last, effort)))
			return i;
		if (ends > most) {
			best = i;
			most = ends;
		}
	}
	return best;
}

static bool holds_both_ends(const struct ql_desk *desk, const struct ql_text *text,
			    const struct ql_volume *volume, struct effort *effort)
{
	return ++effort->probes < PROBES_MAX &&
	       ql_text_has_head(desk, text, volume->first.at, &volume->first) &&
	       ql_text_has_head(desk, text, volume->last.at, &volume->last) &&
	       holds_last_batch(desk, text, &volume->last, effort);
}

/*
 * Moves a text that holds a volume, but is named as newer than a later volume's, to before that
 * one. Else a swap of names would pass for pruning. The names are judged once the bytes are.
 */
static bool fetch_back(struct ql_public_files *files, const struct ql_desk *desk, size_t index,
		       size_t end, struct effort *effort)
{
	for (size_t i = end; i < files->text_count; i++) {
		const struct ql_text text = files->texts[i];

		if (text.has_volume ||
		    !holds_both_ends(desk, &text, &files->volumes[index], effort))
			continue;
		memmove(files->texts + end + 1, files->texts + end, (i - end) * sizeof(text));
		files->texts[end] = text;
		for (size_t later = index + 1; later < files->volume_count; later++)
			files->volumes[later].text += files->volumes[later].text < i;
		return true;
	}
	return false;
}

/* Rotation renames files, so they are known by their content; damaged ones, by their order. */
static void pair_up(struct ql_public_files *files, const struct ql_desk *desk)
{
	size_t end = files->text_count, pruned = 0, start = 0;
	struct effort effort = { 0 };

	for (size_t i = files->volume_count; i--;) {
		struct ql_volume *volume = &files->volumes[i];

		volume->text = best_match(files, desk, volume, end, &effort);
		if (volume->text == QL_NONE && fetch_back(files, desk, i, end, &effort))
			volume->text = end;
		if (volume->text == QL_NONE)
			continue;
		end = volume->text;
		files->texts[end].has_volume = true;
	}
	for (; pruned < files->volume_count && files->volumes[pruned].text == QL_NONE &&
	       files->volumes[pruned].last.file < files->newest_number;
	     pruned++)
		files->first_kept = files->volumes[pruned].last.file + 1;
	end = files->text_count;
	for (size_t i = files->volume_count, before = i; i-- > pruned;) {
		struct ql_volume *volume = &files->volumes[i];

		/* start is the first text after the nearest earlier volume that has one. */
		for (before = QL_MIN(before, i);
		     before && files->volumes[before - 1].text == QL_NONE;)
			before--;
		start = before ? files->volumes[before - 1].text + 1 : 0;
		/* The signer has left this volume, so the live file is a later one. */
		if (end && files->texts[end - 1].is_live &&
		    volume->last.file < files->newest_number)
			end--;
		if (volume->text == QL_NONE && start < end)
			volume->text = end - 1;
		if (volume->text == QL_NONE)
			continue;
		end = volume->text;
		files->texts[end].has_volume = true;
	}
}

bool ql_public_files_open(struct ql_public_files *files, struct ql_desk *desk, const char *path)
{
	struct ql_result *result = desk->session->result;
	struct ql_error error;

	if (!open_files(files, path, &error))
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	ql_gate_files(&desk->session->gate, files->text_count + files->signature_count);
	for (size_t i = 0; i < files->text_count && !result->stopped_early; i++)
		ql_text_prepare(desk, &files->texts[i]);
	for (size_t i = 0; i < files->signature_count && !result->stopped_early; i++)
		files->signatures[i].input =
			ql_ledger_input(result, files->signatures[i].file.path, QL_ROLE_LOG);
	if (!result->stopped_early)
		ql_public_files_each_entry(files, desk, false, note_seal,
					   &(struct survey){ files, desk });
	if (!result->stopped_early)
		pair_up(files, desk);
	return !result->stopped_early;
}

void ql_public_files_check_names(const struct ql_public_files *files, struct ql_session *session)
{
	struct ql_named_file *named = calloc(files->text_count + 1, sizeof(*named));
	size_t count = 0;

	/* A file in whose place seals have bytes is damaged, and has a finding for that. */
	for (size_t i = 0; named && i < files->text_count; i++) {
		const struct ql_text *text = &files->texts[i];

		if (text->has_batch || (text->file.end && !text->has_volume))
			named[count++] = (struct ql_named_file){ .input = text->input,
								 .is_signed = text->has_batch,
								 .age = text->age,
								 .age_length = text->age_length };
	}
	if (named)
		ql_file_names_check(session, named, count, NULL);
	else
		ql_ledger_no_memory(session->result);
	free(named);
}

void ql_public_files_close(struct ql_public_files *files)
{
	close_all(&files->texts, &files->text_count);
	close_all(&files->signatures, &files->signature_count);
	free(files->volumes);
}

static int compare_number(const void *number, const void *volume)
{
	const uint64_t a = *(const uint64_t *)number;
	const uint64_t b = ((const struct ql_volume *)volume)->last.file;

	return (a > b) - (a < b);
}

size_t ql_public_files_text_of(const struct ql_public_files *files, uint64_t file)
{
	const struct ql_volume *volume = files->volume_count ?
						 bsearch(&file, files->volumes, files->volume_count,
							 sizeof(*volume), compare_number) :
						 NULL;

	return volume ? volume->text : QL_NONE;
}
