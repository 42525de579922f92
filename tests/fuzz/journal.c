// SPDX-License-Identifier: MIT
/*
 * A mount's journal whose every line is authentic, as root can sign one, against a small folder.
 * An entry has one spelling, no path leads out, and no byte is vouched for twice.
 */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "tests/fuzz/fuzz.h"
#include "verifier/mount/compare.h"
#include "verifier/result/ledger.h"

static char folder[] = "/tmp/quicklog-fuzz-XXXXXX";
static const char *const names[] = { "a.log", "a.log.1" };

static void remove_folder(void)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < QL_COUNT(names); i++)
		if (ql_path_join(path, folder, names[i]))
			unlink(path);
	rmdir(folder);
}

static void make_folder(void)
{
	struct ql_error error;
	char path[PATH_MAX];
	bool ok = mkdtemp(folder) && !atexit(remove_folder);

	for (size_t i = 0; ok && i < QL_COUNT(names); i++)
		ok = ql_path_join(path, folder, names[i]) &&
		     ql_file_create(path, "one\ntwo\n", 4 + 4 * i, 0600, &error);
	assert(ok);
}

static void check_spelling(const char *line, size_t length)
{
	char path[QL_MOUNT_PATH_MAX + 1], again[QL_ENTRY_MAX], framed[sizeof(path) + 2];
	struct ql_mount_entry entry;
	size_t size;

	if (ql_mount_entry_parse(line, length, &entry, path) != QL_ENTRY_WELL_FORMED)
		return;
	size = ql_mount_entry_format(again, &entry);
	assert(size == length && memcmp(again, line, length) == 0);
	snprintf(framed, sizeof(framed), "/%s/", path);
	assert(!strstr(framed, "/../") && (!*path || !strstr(framed, "//")));
}

/* A line of one capital letter stands for a seal. */
static void replay_lines(struct ql_replay *replay, struct ql_journal_standing *standing,
			 const char *text, size_t size)
{
	for (size_t length; size; text += length, size -= length) {
		const char *end = memchr(text, '\n', size);

		length = end ? (size_t)(end - text) + 1 : size;
		if (length == 2 && *text == 'O') {
			ql_replay_leave_stream(replay);
		} else if (length == 2 && *text == 'C') {
			ql_replay_seal(replay, QL_WHY_CLOSE, 1);
		} else if (length == 2 && *text == 'W') {
			standing->attested = replay->moment;
		} else if (length == 2 && *text == 'B') {
			replay->is_blind = true;
		} else {
			check_spelling(text, length);
			ql_replay_entry(replay, text, length);
		}
	}
}

static void check_no_overlap(struct ql_replay *replay)
{
	uint64_t *ends = calloc(replay->file_count + 1, sizeof(*ends));
	struct ql_stretch bytes;

	assert(ends);
	for (fseek(replay->spool, 0, SEEK_SET); fread(&bytes, sizeof(bytes), 1, replay->spool);) {
		assert(bytes.file < replay->file_count && bytes.length);
		if (bytes.kind == QL_STRETCH_CUT)
			continue;
		assert(bytes.offset == ends[bytes.file]);
		ends[bytes.file] += bytes.length;
	}
	free(ends);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static bool has_folder;
	struct ql_verify_options options = { 0 };
	struct ql_journal_standing standing = { 0 };
	struct ql_result result;
	struct ql_replay replay = { .result = &result, .spool = tmpfile() };
	struct ql_session session = { .options = &options, .result = &result };
	bool ok = ql_ledger_open(&result) && ql_gate_expect(&session.gate, 1);

	if (!has_folder)
		make_folder();
	has_folder = true;
	result.hosts = calloc(1, sizeof(*result.hosts));
	result.host_count = 1;
	assert(ok && result.hosts && replay.spool);
	if (size % 4 == 0)
		options.range = (struct ql_range_request){ names[1], 2, size % 8 ? 6 : UINT64_MAX };
	replay.watched_path = options.range.path;
	replay_lines(&replay, &standing, (const char *)data, size);
	check_no_overlap(&replay);
	if (!result.stopped_early)
		ql_mount_judge(&session, folder, &replay, &standing);
	assert(!replay.impossible || result.stopped_early ||
	       ql_result_verdict(&result) == QL_TAMPERED);
	fclose(replay.spool);
	ql_replay_free(&replay);
	ql_gate_free(&session.gate);
	ql_result_free(&result);
	return 0;
}
