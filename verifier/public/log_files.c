// SPDX-License-Identifier: MIT
#include "verifier/public/log_files.h"

#include <ctype.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/file.h"
#include "common/base/rotated_files.h"
#include "common/base/rotated_name.h"
#include "verifier/input/bundle.h"
#include "verifier/input/locator.h"
#include "verifier/judge/file_names.h"
#include "verifier/result/ledger.h"

#define VOLUMES_MAX 100000U
#define CHECKS_MAX (1LL << 28) /* in bytes hashed */

/* "log.1.sig" holds the signatures of another log. */
static bool is_signatures_of(const char *name, const char *live)
{
	return strncmp(name, live, strlen(live)) == 0 &&
	       ql_is_rotated_from(name + strlen(live), QL_SIGNATURES_SUFFIX);
}

static unsigned int shows_public_log(const char *path, char log[NAME_MAX + 1])
{
	const char *name = basename(path), *suffix = strstr(name, QL_SIGNATURES_SUFFIX);

	snprintf(log, NAME_MAX + 1, "%.*s", suffix ? (int)(suffix - name) : 0, name);
	return *log && is_signatures_of(name, log) ? QL_SIGN_SURE : 0;
}

static bool choose_signatures(struct ql_lister *lister, const void *path, struct ql_error *error)
{
	const struct ql_folder *names = ql_lister_beside(lister, path, error);
	char live[NAME_MAX + sizeof(QL_SIGNATURES_SUFFIX)];
	bool ok = names;

	snprintf(live, sizeof(live), "%s" QL_SIGNATURES_SUFFIX, basename(path));
	for (size_t i = 0; ok && i < names->count; i++)
		ok = !is_signatures_of(names->names[i], basename(path)) ||
		     ql_lister_choose(lister, path, names->names[i], live, false, error);
	return ok;
}

/*
 * A file with signatures of its own is another log, and so is no candidate. Behind a link, the live
 * file is the one that the link has given already.
 */
static bool choose_family(struct ql_lister *lister, const char *path, bool is_behind_link,
			  struct ql_error *error)
{
	const struct ql_folder *names = ql_lister_beside(lister, path, error);
	const char *live = basename(path);
	char other[PATH_MAX + NAME_MAX + sizeof(QL_SIGNATURES_SUFFIX)];
	bool ok = names;

	for (size_t i = 0; ok && i < names->count; i++) {
		const char *name = names->names[i];
		const bool is_candidate = !ql_is_rotated_from(name, live);

		snprintf(other, sizeof(other), "%s" QL_SIGNATURES_SUFFIX, name);
		if (is_behind_link && strcmp(name, live) == 0)
			continue;
		if (is_candidate &&
		    (!ql_may_be_kin(name, live) || strstr(name, QL_SIGNATURES_SUFFIX) ||
		     ql_folder_find(names, other) < names->count))
			continue;
		snprintf(other, sizeof(other), "%.*s%s", (int)(live - path), path, name);
		ok = ql_lister_kind(lister, other) != QL_PATH_FILE ||
		     ql_lister_choose(lister, path, name, live, is_candidate, error);
	}
	return ok;
}

static bool choose_texts(struct ql_lister *lister, const void *path, struct ql_error *error)
{
	char other[PATH_MAX];

	return choose_family(lister, path, false, error) &&
	       (!ql_link_rotates_as(path, other) || choose_family(lister, other, true, error));
}

static bool open_set(struct ql_session *session, ql_choose_fn *choose, const char *path,
		     struct ql_files *set, struct ql_error *error)
{
	ql_files_close(set);
	if (!ql_files_gather(set, &session->archives, choose, path, error))
		return false;
	ql_files_sort(set, session->options->numbers_rise && choose == choose_texts);
	ql_files_measure(set);
	return true;
}

/* The signatures first: then a live log has all the bytes that they speak of. */
static bool open_files(struct ql_public_files *files, struct ql_session *session, const char *given,
		       struct ql_error *error)
{
	struct ql_files *signatures = &files->signatures;
	char path[PATH_MAX];
	struct stat status;

	if (stat(given, &status) || !S_ISDIR(status.st_mode) ||
	    !ql_path_join(path, given, "audit.log"))
		snprintf(path, sizeof(path), "%.*s", (int)ql_without_compression(given), given);
	/* A live log may have a name that only looks compressed. */
	if (!open_set(session, choose_signatures, given, signatures, error))
		return false;
	if (signatures->count)
		snprintf(path, sizeof(path), "%s", given);
	else if (!open_set(session, choose_signatures, path, signatures, error))
		return false;
	if (!signatures->count)
		return ql_fail(
			error,
			"name the live log, and keep its signature files beside it. An intruder can also delete them",
			"there is no %s" QL_SIGNATURES_SUFFIX, path);
	return open_set(session, choose_texts, path, &files->listed, error);
}

struct listener {
	ql_entry_fn *visit;
	void *context;
};

static bool hand_out(void *context, const struct ql_text_line *line, const struct ql_origin *origin)
{
	const struct listener *listener = context;
	size_t length = line->is_cut ? 0 : line->length;

	while (length && isspace((unsigned char)line->text[length - 1]))
		length--;
	return (!length && !line->is_cut) ||
	       listener->visit(listener->context, line->text, length, origin);
}

void ql_public_files_each_entry(const struct ql_public_files *files, const struct ql_desk *desk,
				bool describe, ql_entry_fn *visit, void *context)
{
	struct listener listener = { visit, context };

	for (size_t i = 0; i < files->signatures.count; i++)
		if (!ql_session_read_seals(desk->session, &files->signatures.items[i],
					   files->first_signatures + i, describe, 2 * QL_ENTRY_MAX,
					   hand_out, &listener))
			return;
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

struct probing {
	const struct ql_public_files *files;
	const struct ql_desk *desk;
	const struct ql_text *text;
	int64_t spent; /* on checks */
};

static void open_text(void *context, const void *text)
{
	((struct probing *)context)->text = text;
}

static bool head_at(void *context, uint64_t offset, uint64_t length, uint32_t *head)
{
	const struct probing *probing = context;

	return ql_text_head(probing->desk, probing->text, offset, length, head);
}

/* These seals are not checked yet, and an intruder could write many. Past a limit, heads must do. */
static bool check_last(void *context, size_t volume)
{
	struct probing *probing = context;
	const struct ql_public_seal *last = &probing->files->volumes[volume].last;

	probing->spent += ql_check_cost(probing->desk->checker, last);
	return probing->spent > CHECKS_MAX ||
	       ql_text_check(probing->desk, probing->text, last->at, last) == QL_GENUINE;
}

static struct ql_stretch stretch_of(const struct ql_volume *volume)
{
	const struct ql_public_seal *first = &volume->first, *last = &volume->last;

	return (struct ql_stretch){ .start = first->at,
				    .end = last->at + last->bytes,
				    .first = { first->at, first->bytes, first->head },
				    .last = { last->at, last->bytes, last->head } };
}

/*
 * The texts that hold volumes take each other's places, so that they are read in the seals' order.
 * Else a swap of names would pass for pruning. The names are judged once the bytes are.
 */
static void arrange(struct ql_public_files *files, const struct ql_locator *locator,
		    struct ql_text *texts)
{
	size_t volume = 0;

	for (size_t i = 0; i < locator->file_count; i++) {
		const bool has_volume = locator->files[i].stretch != QL_NONE;
		size_t from = i;

		if (has_volume) {
			while (locator->stretches[volume].file == QL_NONE)
				volume++;
			from = locator->stretches[volume].file;
			files->volumes[volume++].text = i;
		}
		texts[i] = *(const struct ql_text *)locator->files[from].owner;
		texts[i].has_volume = has_volume;
	}
	memcpy(files->texts, texts, locator->file_count * sizeof(*texts));
	files->text_count = locator->file_count;
}

static void locate_volumes(struct ql_public_files *files, const struct ql_desk *desk)
{
	static const struct ql_prober prober = { open_text, head_at, check_last, NULL };
	struct ql_text *arranged = calloc(files->text_count + 1, sizeof(*arranged));
	struct ql_locator locator = {
		.prober = &prober,
		.context = &(struct probing){ .files = files, .desk = desk },
		.listed = &files->listed,
		.stretches = calloc(files->volume_count + 1, sizeof(struct ql_stretch)),
		.stretch_count = files->volume_count,
		.files = calloc(files->text_count + 1, sizeof(struct ql_located)),
		.file_count = files->text_count,
	};
	const bool has_room = arranged && locator.stretches && locator.files;

	for (size_t i = 0; has_room && i < files->volume_count; i++)
		locator.stretches[i] = stretch_of(&files->volumes[i]);
	for (size_t i = 0; has_room && i < files->text_count; i++)
		locator.files[i] = (struct ql_located){ .file = files->texts[i].stored,
							.owner = &files->texts[i] };
	if (has_room && ql_locate(&locator))
		arrange(files, &locator, arranged);
	else
		ql_ledger_no_memory(desk->session->result);
	free(arranged);
	free(locator.stretches);
	free(locator.files);
}

/*
 * A support tool keeps a file's last bytes. The oldest text is such an excerpt if it lacks its
 * volume's first record, and has the last batch earlier than the seal says.
 */
static void find_cut(struct ql_public_files *files, const struct ql_desk *desk)
{
	struct ql_text *text = files->texts;
	struct ql_volume *volume = files->volumes;
	size_t entry;

	if (!desk->session->options->partial || !files->text_count || !files->volume_count)
		return;
	while (volume + 1 < files->volumes + files->volume_count && volume->text &&
	       (volume[1].text == QL_NONE || !volume[1].text))
		volume++;
	if ((text->has_volume && volume->text) || (volume->text && volume->text != QL_NONE) ||
	    ql_text_has_head(desk, text, volume->first.at, &volume->first))
		return;
	entry = ql_text_look_up(desk, text, volume->last.head, volume->last.at);
	while (entry-- && text->index[entry].head == volume->last.head) {
		if (ql_text_check(desk, text, text->index[entry].offset, &volume->last) !=
		    QL_GENUINE)
			continue;
		files->cut_bytes = volume->last.at - text->index[entry].offset;
		text->has_volume = true;
		volume->text = 0;
		return;
	}
}

/* Rotation renames files, so they are known by their content; damaged ones, by their order. */
static void pair_up(struct ql_public_files *files, const struct ql_desk *desk)
{
	size_t end, pruned = 0, start = 0;

	locate_volumes(files, desk);
	find_cut(files, desk);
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

/* A candidate that cannot be read is left out. */
static bool prepare_texts(struct ql_public_files *files, struct ql_desk *desk,
			  struct ql_error *error)
{
	struct ql_files *listed = &files->listed;

	files->texts = calloc(listed->count + 1, sizeof(*files->texts));
	if (!files->texts)
		return ql_fail(error, NULL, "out of memory");
	for (const struct ql_file *file = listed->items; file < listed->items + listed->count;
	     file++)
		if (ql_text_prepare(desk, &files->texts[files->text_count], file, error))
			files->text_count++;
		else if (file->is_candidate)
			ql_files_leave_out(listed, file, NULL);
		else
			return false;
	return true;
}

bool ql_public_files_open(struct ql_public_files *files, struct ql_desk *desk, const char *operand)
{
	struct ql_session *session = desk->session;
	struct ql_result *result = session->result;
	struct ql_error error;
	char *path = ql_bundle_resolve(&session->archives, operand, shows_public_log, &error);

	if (!path || !open_files(files, session, path, &error) ||
	    !prepare_texts(files, desk, &error))
		ql_ledger_stop(result, QL_PROBLEM_UNREADABLE, &error);
	free(path);
	if (!result->stopped_early)
		ql_public_files_each_entry(files, desk, false, note_seal,
					   &(struct survey){ files, desk });
	if (!result->stopped_early)
		pair_up(files, desk);
	ql_gate_files(&session->gate, files->text_count + files->signatures.count);
	for (size_t i = 0; i < files->text_count && !result->stopped_early; i++)
		ql_text_enter(desk, &files->texts[i]);
	files->first_signatures = result->input_count;
	for (size_t i = 0; i < files->signatures.count && !result->stopped_early; i++)
		ql_ledger_input(result, files->signatures.items[i].path, QL_ROLE_LOG);
	ql_files_report(&files->listed, result);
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
			named[count++] = (struct ql_named_file){
				.input = text->input,
				.is_signed = text->has_batch,
				.age = text->stored->is_candidate ? NULL : text->stored->age,
				.age_length = strlen(text->stored->age)
			};
	}
	if (named)
		ql_file_names_check(session, named, count, NULL);
	else
		ql_ledger_no_memory(session->result);
	free(named);
}

void ql_public_files_close(struct ql_public_files *files)
{
	for (size_t i = 0; i < files->text_count; i++)
		ql_text_drop_index(&files->texts[i]);
	free(files->texts);
	ql_files_close(&files->listed);
	ql_files_close(&files->signatures);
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
