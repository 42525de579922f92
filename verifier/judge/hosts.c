// SPDX-License-Identifier: MIT
#include "verifier/judge/hosts.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/input/reader.h"
#include "verifier/result/ledger.h"

#define FILE_MAX (256U << 20)
#define DESCRIBED_MAX 5

static int compare_enrolments(const void *left, const void *right)
{
	const struct ql_enrolment *a = left, *b = right;
	int order = strcmp(a->line.name, b->line.name);

	return order ? order : (a->number > b->number) - (a->number < b->number);
}

static bool add_line(struct ql_hosts *hosts, const char *text, size_t length,
		     struct ql_error *error)
{
	struct ql_enrolment enrolment = { .number = hosts->count, .host = QL_NONE }, *all;
	enum ql_hosts_line kind = ql_hosts_line_parse(text, length, &enrolment.line, error);

	if (kind != QL_HOSTS_LINE_HOST)
		return kind == QL_HOSTS_LINE_BLANK;
	if (hosts->count == QL_HOSTS_MAX)
		return ql_fail(error, "split the file", "more than %u hosts", QL_HOSTS_MAX);
	all = ql_array_grow(hosts->enrolments, hosts->count, sizeof(*all));
	if (!all)
		return ql_fail(error, NULL, "out of memory");
	hosts->enrolments = all;
	all[hosts->count++] = enrolment;
	return true;
}

static bool add_lines(struct ql_hosts *hosts, const char *text, size_t size, struct ql_error *error)
{
	size_t line = 1;

	for (size_t start = 0, end; start < size; start = end + 1, line++) {
		for (end = start; end < size && text[end] != '\n' && text[end] != '\r';)
			end++;
		if (!add_line(hosts, text + start, end - start, error)) {
			ql_error_prefix(error, "line %zu", line);
			return false;
		}
		end += end + 1 < size && text[end] == '\r' && text[end + 1] == '\n';
	}
	if (hosts->count)
		return true;
	return ql_fail(error, "add the line that `quicklog enroll` printed on each host",
		       "it lists no host");
}

/* A line that was pasted twice keeps its first place, so that it does not become the newest. */
static bool drop_repeats(struct ql_hosts *hosts, struct ql_error *error)
{
	struct ql_hosts kept = { hosts->enrolments, 0 };

	for (size_t i = 0; i < hosts->count; i++) {
		const struct ql_host *line = &hosts->enrolments[i].line;
		const struct ql_enrolment *twin = ql_hosts_find(&kept, line->name, line->id);

		if (!twin)
			kept.enrolments[kept.count++] = hosts->enrolments[i];
		else if (memcmp(&twin->line.key, &line->key, sizeof(line->key)) != 0 ||
			 memcmp(twin->line.auditor_id, line->auditor_id, QL_ID_BYTES) != 0)
			return ql_fail(error, "keep the one that the host printed when it enrolled",
				       "two different lines for %s have the same id", line->name);
	}
	*hosts = kept;
	return true;
}

static void mark_ends(struct ql_hosts *hosts)
{
	struct ql_enrolment *all = hosts->enrolments;

	for (size_t i = 0; i < hosts->count; i++) {
		all[i].is_first = !i || strcmp(all[i - 1].line.name, all[i].line.name) != 0;
		all[i].is_last = true;
		if (all[i].is_first)
			continue;
		all[i - 1].is_last = false;
		all[i - 1].later = &all[i];
		all[i].earlier = &all[i - 1];
	}
}

/* lines is the number of lines before repeats were dropped. */
static bool expect(struct ql_hosts *hosts, size_t lines, const char *only, struct ql_result *result)
{
	struct ql_enrolment **firsts = calloc(lines, sizeof(void *));
	size_t expected = 0;

	for (size_t i = 0; firsts && i < hosts->count; i++) {
		struct ql_enrolment *enrolment = &hosts->enrolments[i];

		if (enrolment->is_first && (!only || strcmp(only, enrolment->line.name) == 0)) {
			firsts[enrolment->number] = enrolment;
			expected++;
		}
	}
	result->hosts = firsts ? calloc(expected + 1, sizeof(*result->hosts)) : NULL;
	for (size_t i = 0; result->hosts && i < lines; i++) {
		struct ql_enrolment *enrolment = firsts[i];

		if (!enrolment)
			continue;
		memcpy(result->hosts[result->host_count].name, enrolment->line.name,
		       sizeof(enrolment->line.name));
		do
			enrolment->host = result->host_count;
		while (!enrolment++->is_last);
		result->host_count++;
	}
	free(firsts);
	return result->hosts;
}

bool ql_hosts_parse(struct ql_hosts *hosts, const char *text, size_t size, const char *only,
		    struct ql_result *result, struct ql_error *error)
{
	size_t lines;

	*hosts = (struct ql_hosts){ 0 };
	if (!add_lines(hosts, text, size, error))
		return false;
	lines = hosts->count;
	qsort(hosts->enrolments, lines, sizeof(*hosts->enrolments), compare_enrolments);
	if (!drop_repeats(hosts, error))
		return false;
	mark_ends(hosts);
	return expect(hosts, lines, only, result) || ql_fail(error, NULL, "out of memory");
}

static bool read_whole(struct ql_reader *reader, const char *path, char **text, size_t *size,
		       struct ql_error *error)
{
	for (size_t room = 65536, got; room <= FILE_MAX; room *= 2) {
		char *larger = realloc(*text, room);

		if (!larger)
			break;
		*text = larger;
		if (!ql_reader_read(reader, *text + *size, room - *size, &got, error))
			return false;
		*size += got;
		if (*size < room)
			return true;
	}
	return ql_fail(error, "check the path", "%s is too large for a hosts file", path);
}

bool ql_hosts_read(const char *path, bool hash, char **text, size_t *size, struct ql_input *input,
		   struct ql_error *error)
{
	struct ql_reader *reader;
	struct ql_file file;
	bool ok;

	*text = NULL;
	*size = 0;
	if (!ql_source_open(&file, path, error))
		return false;
	reader = ql_reader_open(&file, hash, error);
	ok = reader && read_whole(reader, path, text, size, error) &&
	     ql_reader_describe(reader, input, error);
	for (size_t i = 0; ok && i < *size; i++)
		input->lines += (*text)[i] == '\n' || i + 1 == *size;
	ql_reader_close(reader);
	ql_source_close(&file);
	return ok;
}

bool ql_hosts_load(struct ql_hosts *hosts, const char *path, const char *only, bool hash,
		   struct ql_result *result, struct ql_error *error)
{
	size_t input = ql_ledger_input(result, path, QL_ROLE_HOSTS), size;
	char *text;
	bool ok;

	if (input == QL_NONE)
		return ql_fail(error, NULL, "out of memory");
	ok = ql_hosts_read(path, hash, &text, &size, &result->inputs[input], error);
	if (ok && !(ok = ql_hosts_parse(hosts, text, size, only, result, error)))
		ql_error_prefix(error, "hosts file %s", path);
	free(text);
	return ok;
}

void ql_hosts_free(struct ql_hosts *hosts)
{
	free(hosts->enrolments);
	*hosts = (struct ql_hosts){ 0 };
}

const struct ql_enrolment *ql_hosts_find(const struct ql_hosts *hosts, const char *name,
					 const uint8_t *id)
{
	const struct ql_enrolment *all = hosts->enrolments;
	size_t low = 0, high = hosts->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(all[middle].line.name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < hosts->count && strcmp(all[low].line.name, name) == 0; low++)
		if (!id || memcmp(all[low].line.id, id, QL_ID_BYTES) == 0)
			return &all[low];
	return NULL;
}

char *ql_host_text(char out[QL_HOST_TEXT_SIZE], const char *name, const uint8_t *id)
{
	char hex[QL_ID_TEXT_SIZE];

	snprintf(out, QL_HOST_TEXT_SIZE, "%.*s:%s", QL_NAME_MAX, name, ql_id_text(hex, id));
	return out;
}

void ql_hosts_describe(const struct ql_hosts *hosts, const char *name, char *out, size_t size)
{
	const struct ql_enrolment *first = ql_hosts_find(hosts, name, NULL);
	bool by_name = first && first->host != QL_NONE, any_expected = false;
	char text[QL_HOST_TEXT_SIZE];
	size_t listed = 0, length = 0;

	for (size_t i = 0; i < hosts->count; i++)
		any_expected |= hosts->enrolments[i].host != QL_NONE;
	out[0] = '\0';
	for (size_t i = 0; i < hosts->count && listed <= DESCRIBED_MAX && length < size; i++) {
		const struct ql_enrolment *enrolment = &hosts->enrolments[i];

		if (by_name ? enrolment->host != first->host :
			      any_expected && enrolment->host == QL_NONE)
			continue;
		ql_host_text(text, enrolment->line.name, enrolment->line.id);
		length += (size_t)snprintf(out + length, size - length, "%s%s", listed ? ", " : "",
					   listed < DESCRIBED_MAX ? text : "...");
		listed++;
	}
}
