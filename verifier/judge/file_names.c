// SPDX-License-Identifier: MIT
#include "verifier/judge/file_names.h"

#include <ctype.h>
#include <string.h>

#include "common/base/array.h"
#include "common/base/rotated_name.h"
#include "verifier/result/ledger.h"

#define NUMBER_DIGITS_MAX 5
#define NUMBERS 100000
#define MONTH_DIGITS 6
#define HOUR_DIGITS 10
#define SECONDS_DIGITS 10 /* since 1970 */
#define TAI64_DIGITS 16
#define DIGITS_MAX 19

enum form {
	UNKNOWN,
	LIVE,
	NUMBER, /* falls with time */
	COUNTER, /* has leading zeros, and may rise or fall */
	TIME,
};

/* What a name says. Only two of the same form and digits compare, or the live file with any. */
struct age {
	enum form form;
	size_t digits;
	uint64_t value;
	uint64_t hour; /* of a time. The minutes of local time run backwards once a year */
	bool is_compressed;
	size_t folder_length;
};

struct check {
	struct ql_session *session;
	const struct ql_named_file *files;
	struct age *ages;
	size_t count;
	bool has_number_twice;
};

static uint64_t first_digits(const struct age *age, size_t count)
{
	uint64_t value = age->value;

	for (size_t digits = age->digits; digits > count; digits--)
		value /= 10;
	return value;
}

/* A date that ends in its year has "month" 19 or 20. */
static bool starts_with_month(const struct age *age)
{
	uint64_t month = first_digits(age, MONTH_DIGITS);

	return month >= 197001 && month % 100 >= 1 && month % 100 <= 12;
}

static struct age age_of(const struct ql_named_file *file, const char *path)
{
	struct age age = { .is_compressed = ql_without_compression(path) < strlen(path),
			   .folder_length = (size_t)(basename(path) - path) };
	const char *stamp = file->age ? memchr(file->age, '@', file->age_length) : NULL;
	bool is_padded = false;

	if (stamp) {
		char seconds[TAI64_DIGITS + 1] = "";

		age.value = age.hour = strtoull(memcpy(seconds, stamp + 1, TAI64_DIGITS), NULL, 16);
		age.form = TIME;
		return age;
	}
	/* What follows a plus is a time zone. */
	for (size_t i = 0; file->age && i < file->age_length && file->age[i] != '+'; i++) {
		if (!isdigit((unsigned char)file->age[i]))
			continue;
		is_padded |= age.digits == 1 && !age.value;
		age.value = age.value * 10 + (uint64_t)(file->age[i] - '0');
		age.digits++;
	}
	age.hour = age.value;
	if (!file->age || age.digits > DIGITS_MAX)
		return age;
	if (!age.digits)
		age.form = LIVE;
	else if (is_padded)
		age.form = COUNTER;
	else if (age.digits <= NUMBER_DIGITS_MAX)
		age.form = NUMBER;
	else if (starts_with_month(&age) || age.digits == SECONDS_DIGITS ||
		 age.digits == SECONDS_DIGITS + 3)
		age.form = TIME;
	/* Behind a day may stand the seconds since 1970, which never run backwards. */
	if (age.form == TIME && starts_with_month(&age) && age.digits < 8 + SECONDS_DIGITS)
		age.hour = first_digits(&age, HOUR_DIGITS);
	return age;
}

static const char *path_of(const struct check *check, size_t file)
{
	return check->session->result->inputs[check->files[file].input].path;
}

/* "10" goes on from "09". auditd gives a compressed file's number to a newer file as well. */
static bool compare_numbers(struct check *check)
{
	uint8_t *forms_of = calloc(NUMBERS, 1); /* a bit for plain, and one for compressed */
	const bool has_room = forms_of;
	unsigned int counter_digits = 0;

	for (size_t i = 0; i < check->count; i++)
		if (check->ages[i].form == COUNTER)
			counter_digits |= 1U << check->ages[i].digits;
	for (struct age *age = check->ages; forms_of && age < check->ages + check->count; age++) {
		if (age->form == NUMBER && counter_digits >> age->digits & 1)
			age->form = COUNTER;
		if (age->form != NUMBER)
			continue;
		forms_of[age->value] |= 1 << age->is_compressed;
		check->has_number_twice |= forms_of[age->value] == 3;
		if (check->session->options->numbers_rise)
			age->value = NUMBERS - age->value;
	}
	free(forms_of);
	return has_room;
}

static bool are_comparable(const struct check *check, size_t left, size_t right)
{
	const struct age *a = &check->ages[left], *b = &check->ages[right];

	if (check->files[left].family != check->files[right].family || !a->form || !b->form)
		return false;
	if (a->form == LIVE || b->form == LIVE)
		return true;
	if (a->form == NUMBER && b->form == NUMBER)
		return !check->has_number_twice || a->is_compressed == b->is_compressed;
	return a->form == b->form && a->digits == b->digits;
}

/* For two that compare. To accuse, only what no honest naming can give counts. */
static bool is_named_older(const struct age *a, const struct age *b, bool to_accuse)
{
	if (a->form == LIVE || b->form == LIVE)
		return a->form != LIVE;
	if (a->form == NUMBER)
		return a->value > b->value;
	return to_accuse ? a->form == TIME && a->hour < b->hour : a->value < b->value;
}

/* Copies that were made on different days have the same names, each in its own folder. */
static bool share_folder(const struct check *check, size_t a, size_t b)
{
	size_t length = check->ages[a].folder_length;

	return length == check->ages[b].folder_length &&
	       memcmp(path_of(check, a), path_of(check, b), length) == 0;
}

static void report(struct check *check, size_t file, size_t other, enum ql_kind kind,
		   enum ql_cause cause)
{
	const struct ql_named_file *named = &check->files[file];
	const struct ql_input *input = &check->session->result->inputs[named->input];
	struct ql_finding finding = {
		.kind = kind,
		.cause = cause,
		.host = named->host,
		.place = ql_place_at(
			&(struct ql_origin){ .line = 1, .input = (uint32_t)named->input }, 0),
		.text = strdup(path_of(check, other)),
	};
	/* By its size, since a later rotation changes its name. */
	const struct ql_break misnamed = ql_break_of(QL_BREAK_NAME, input->text_bytes,
						     &named->is_signed, sizeof(named->is_signed));

	finding.place.last_line = QL_MAX(input->lines, 1);
	ql_session_report(check->session, finding, &misnamed);
}

/* Else an intruder could sign a new file, and give it a name from before he came. */
static void check_signed(struct check *check, size_t file)
{
	for (size_t before = file; before--;) {
		if (!check->files[before].is_signed ||
		    check->files[before].host != check->files[file].host ||
		    !are_comparable(check, before, file) || !share_folder(check, before, file))
			continue;
		if (is_named_older(&check->ages[file], &check->ages[before], true)) {
			report(check, file, before, QL_REORDERED, QL_CAUSE_FILE_ORDER);
			return;
		}
		/* Of two that are named alike, neither speaks for the files before them. */
		if (is_named_older(&check->ages[before], &check->ages[file], true) ||
		    check->ages[file].form == COUNTER)
			return;
	}
}

/* Else he could rewrite a file, and keep the original beside it to be verified in its place. */
static void check_unsigned(struct check *check, size_t file,
			   bool (*is_twin)(const char *path, const char *other))
{
	for (size_t other = 0; other < check->count; other++) {
		size_t older = QL_MIN(file, other), newer = QL_MAX(file, other);

		if (!check->files[other].is_signed ||
		    (are_comparable(check, older, newer) &&
		     is_named_older(&check->ages[older], &check->ages[newer], false)) ||
		    (is_twin && !is_twin(path_of(check, file), path_of(check, other))))
			continue;
		report(check, file, other, QL_UNSEALED, QL_CAUSE_UNSIGNED_FILE);
		return;
	}
}

void ql_file_names_check(struct ql_session *session, const struct ql_named_file *files,
			 size_t count, bool (*is_twin)(const char *path, const char *other))
{
	struct check check = { session, files, calloc(count + 1, sizeof(struct age)), count,
			       false };

	if (!check.ages)
		ql_ledger_no_memory(session->result);
	if (!check.ages || session->result->stopped_early)
		goto out;
	for (size_t i = 0; i < count; i++)
		check.ages[i] = age_of(&files[i], path_of(&check, i));
	if (!compare_numbers(&check))
		ql_ledger_no_memory(session->result);
	for (size_t i = 0; i < count; i++) {
		if (files[i].is_signed)
			check_signed(&check, i);
		else
			check_unsigned(&check, i, is_twin);
	}
out:
	free(check.ages);
}
