// SPDX-License-Identifier: MIT
#include "verifier/audit/enrichment.h"

#include <ctype.h>
#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"

#define FIELD "saddr"
#define CLOSING " }"
#define FAMILY_BYTES 2
#define SOCKADDR_MAX 128
#define SHOWN_MAX (SOCKADDR_MAX - FAMILY_BYTES + sizeof(CLOSING) - 1)
#define STORED_MAX (2 * (size_t)QL_AUDITD_RECORD_MAX) /* if each LF has gained a CR */
#define STAMP_WORD_MIN 19 /* ausearch looks for a stamp in no shorter word */

/* How auparse prints the families whose addresses it takes for text. */
static const struct family {
	uint8_t number;
	uint8_t width; /* the most bytes that are shown */
	bool skips_nul; /* an abstract socket's name follows one */
	bool nul_cuts_closing; /* printed byte by byte, so a NUL ends the whole field */
} families[] = {
	{ .number = 1, .width = 108, .skips_nul = true }, /* unix */
	{ .number = 1, .width = SOCKADDR_MAX - FAMILY_BYTES }, /* unix, in auditd's early 3.0 */
	{ .number = 3, .width = 7, .nul_cuts_closing = true }, /* AX.25 */
	{ .number = 9, .width = 15 }, /* X.25 */
};

struct reader {
	const uint8_t *at, *end; /* at the start of a line */
	size_t used; /* by the record so far, without its last LF */
	bool is_end_of_input;
	bool has_later_fields; /* whose enrichment may follow the address on its last line */
	struct ql_continuation found;
};

/* Decodes leading hex digits, and leaves the rest zero. An odd digit is a byte's high half. */
static void decode(const uint8_t *at, const uint8_t *end, uint8_t *bytes, size_t size)
{
	int digit;

	memset(bytes, 0, size);
	for (size_t i = 0;
	     i / 2 < size && at < end && (digit = ql_hex_value((char)tolower(*at++))) >= 0; i++)
		bytes[i / 2] |= (uint8_t)(digit << (i % 2 ? 0 : 4));
}

/* What auditd writes of the address behind its first LF. False if it writes no LF. */
static bool show_rest(const struct family *family, const uint8_t *address, uint8_t out[SHOWN_MAX],
		      size_t *length)
{
	const uint8_t *name = address + FAMILY_BYTES, *feed;
	size_t shown;

	name += family->skips_nul && !*name;
	shown = strnlen((const char *)name, family->width);
	feed = memchr(name, '\n', shown);
	if (!feed)
		return false;
	*length = (size_t)(name + shown - (feed + 1));
	memcpy(out, feed + 1, *length);
	if (shown == family->width || !family->nul_cuts_closing)
		*length = (size_t)((uint8_t *)ql_put_string((char *)out + *length, CLOSING) - out);
	return true;
}

/* Where ausearch and auparse would take the line's stamp from, or NULL if they would skip it. */
static const uint8_t *find_stamp(struct ql_slice line)
{
	const uint8_t *at = line.bytes, *end = at + line.length, *word, *opening;
	size_t words = 2;

	for (size_t i = 0; i < words; i++) {
		while (at < end && *at == ' ')
			at++;
		for (word = at; at < end && *at != ' ';)
			at++;
		words += i == 0 && at > word && *word == 'n'; /* taken for node= */
		opening = memchr(word, '(', (size_t)(at - word));
		if (i && opening && at - word >= STAMP_WORD_MIN)
			return opening + 1;
	}
	return NULL;
}

/* As in UID="unknown(4242)", which names no event. */
static bool is_bare_number(const uint8_t *at, const uint8_t *end)
{
	while (at < end && isdigit(*at))
		at++;
	return at < end && *at == ')';
}

/* auditd's own fields have names in capitals. */
static bool starts_field(const uint8_t *at, const uint8_t *end)
{
	return end - at >= 2 && at[0] == ' ' && isupper(at[1]);
}

/* Whether the line is these signed bytes, and behind them at most more of auditd's fields. */
static bool is_line(struct ql_slice line, struct ql_slice wanted, bool may_go_on)
{
	const uint8_t *end = line.bytes + line.length, *rest, *stamp;

	if (line.length < wanted.length || memcmp(line.bytes, wanted.bytes, wanted.length) != 0)
		return false;
	rest = line.bytes + wanted.length;
	if (rest == end)
		return true;
	stamp = find_stamp(line);
	return may_go_on && starts_field(rest, end) && !memchr(rest, '\0', (size_t)(end - rest)) &&
	       (!stamp || stamp <= rest || is_bare_number(stamp, end));
}

/* Whether the line is what a cut leaves of the wanted one, or of the space that follows that. */
static bool is_start_of(struct ql_slice line, struct ql_slice wanted)
{
	size_t length =
		line.length - (line.length > wanted.length && line.bytes[wanted.length] == ' ');

	return length <= wanted.length && memcmp(line.bytes, wanted.bytes, length) == 0;
}

/* Takes the next line if it is the wanted one, which may have gained a CR. */
static bool take_line(struct reader *reader, struct ql_slice wanted, bool may_go_on)
{
	size_t left = (size_t)(reader->end - reader->at);
	const uint8_t *feed = memchr(reader->at, '\n', QL_MIN(left, STORED_MAX));
	struct ql_slice line = { reader->at, feed ? (size_t)(feed - reader->at) : left };
	size_t used = reader->used + strlen("\n") + line.length;

	if (used > STORED_MAX)
		return false;
	if (!feed && !reader->is_end_of_input) {
		/* The last byte may be a CR that belongs to the line's end. */
		reader->found.is_undecided = !left || memcmp(line.bytes, wanted.bytes,
							     QL_MIN(left - 1, wanted.length)) == 0;
		return false;
	}
	if (line.length && line.bytes[line.length - 1] == '\r' && !is_line(line, wanted, false))
		line.length--;
	if (!is_line(line, wanted, may_go_on) &&
	    !(used >= QL_AUDITD_RECORD_MAX && is_start_of(line, wanted)))
		return false;
	if (find_stamp(line) && !reader->found.lookalikes++)
		reader->found.first_lookalike = reader->found.lines;
	reader->found.lines++;
	reader->at = feed ? feed + 1 : reader->end;
	reader->used = used;
	return true;
}

/* Takes all the lines of rest, or as many as auditd had room for. Otherwise it takes none. */
static bool take_address(struct reader *reader, const uint8_t *rest, size_t length)
{
	const uint8_t *end = rest + length, *feed = rest;
	struct reader trial = *reader;

	for (; feed; rest = feed ? feed + 1 : end) {
		feed = memchr(rest, '\n', (size_t)(end - rest));
		if (take_line(&trial,
			      (struct ql_slice){ rest, (size_t)((feed ? feed : end) - rest) },
			      !feed && trial.has_later_fields))
			continue;
		reader->found.is_undecided = trial.found.is_undecided;
		if (trial.used < QL_AUDITD_RECORD_MAX)
			return false;
		break;
	}
	*reader = trial;
	return true;
}

static void take_field(struct reader *reader, const uint8_t *value, const uint8_t *end)
{
	uint8_t number[FAMILY_BYTES], address[SOCKADDR_MAX + 1], rest[SHOWN_MAX];
	bool is_decoded = false;
	size_t length;

	decode(value, end, number, sizeof(number));
	for (size_t i = 0; i < QL_COUNT(families) && !reader->found.is_undecided; i++) {
		/* It is in the host's byte order. */
		if ((number[0] | number[1]) != families[i].number || (number[0] && number[1]))
			continue;
		if (!is_decoded)
			decode(value, end, address, sizeof(address));
		is_decoded = true;
		if (show_rest(&families[i], address, rest, &length) &&
		    take_address(reader, rest, length))
			return;
	}
}

/* Whether the "=" ends the name of a field, as auparse splits them, and that is saddr. */
static bool names_address(const struct ql_record *record, const uint8_t *equals)
{
	const uint8_t *name;

	if ((size_t)(equals - record->text) <= strlen(FIELD))
		return false;
	name = equals - strlen(FIELD);
	return memcmp(name, FIELD, strlen(FIELD)) == 0 &&
	       (name[-1] == ' ' || name[-1] == '\'' || name[-1] == '(');
}

/* A field whose lines are not there is passed over: auditd leaves out what it has no room for. */
struct ql_continuation ql_continuation_find(const struct ql_record *record, size_t line_length,
					    struct ql_slice text, bool is_end_of_input)
{
	const uint8_t *at = record->text, *end = at + record->length;
	struct reader reader = {
		.at = text.bytes,
		.end = text.bytes + text.length,
		.used = line_length,
		.is_end_of_input = is_end_of_input,
	};

	while (!reader.found.is_undecided && (at = memchr(at, '=', (size_t)(end - at)))) {
		if (!names_address(record, at++))
			continue;
		reader.has_later_fields =
			record->type != QL_SOCKADDR_TYPE && memchr(at, '=', (size_t)(end - at));
		take_field(&reader, at, end);
	}
	reader.found.size = (size_t)(reader.at - text.bytes);
	return reader.found;
}

bool ql_continues_nothing(struct ql_slice line)
{
	if (line.length <= SHOWN_MAX + strlen(" \r"))
		return false;
	for (size_t i = 0; i <= SHOWN_MAX; i++)
		if (starts_field(line.bytes + i, line.bytes + line.length))
			return false;
	return true;
}

/* auditd writes no such line, so this need not be sparing: every stamp starts with a bracket. */
bool ql_line_hides_record(struct ql_slice line, size_t unsigned_from)
{
	size_t from = QL_MAX(unsigned_from, QL_AUDITD_RECORD_MAX);

	return from < line.length && memchr(line.bytes + from, '(', line.length - from);
}
