// SPDX-License-Identifier: MIT
#include "verifier/file/order.h"

#include <string.h>

#include "common/base/rotated_name.h"
#include "verifier/result/ledger.h"

#define DAY_MIN 19700101
#define DAY_MAX 99991231

/* As YYYYMMDD, or 0 if the date is of another form. One that ends in its year has "month" 20. */
static uint64_t day_of(uint64_t date)
{
	uint64_t month;

	while (date > DAY_MAX)
		date /= 10;
	month = date / 100 % 100;
	return date >= DAY_MIN && month >= 1 && month <= 12 ? date : 0;
}

static bool share_folder(const char *a, const char *b)
{
	size_t length = (size_t)(basename(a) - a);

	return length == (size_t)(basename(b) - b) && strncmp(a, b, length) == 0;
}

/* Numbers and dates do not compare, nor do copies that were made into different folders. */
static bool is_named_older(const struct ql_member *a, const struct ql_member *b)
{
	struct ql_rotation left = ql_rotation_of(a->age), right = ql_rotation_of(b->age);

	if (!a->age[1] || !share_folder(a->file.path, b->file.path))
		return false;
	if (!b->age[1])
		return true;
	if (left.dated && right.dated)
		return day_of(left.number) && day_of(left.number) < day_of(right.number);
	return !left.dated && !right.dated && left.number > right.number;
}

/* Otherwise an intruder could sign a new file, and give it a name from before he came. */
void ql_order_check(const struct ql_layout *layout, const bool *is_proven, struct ql_result *result)
{
	struct ql_error error;

	for (size_t i = 0; i < layout->file_count; i++) {
		for (size_t j = 0; is_proven[i] && j < layout->file_count; j++) {
			if (!is_proven[j] || layout->part_of_file[i] <= layout->part_of_file[j] ||
			    !is_named_older(layout->files[i], layout->files[j]))
				continue;
			ql_error_set(
				&error,
				"if you renamed them, restore their order. Otherwise, suspect the host",
				"%s is named as older than %s, but was signed later",
				layout->files[i]->file.path, layout->files[j]->file.path);
			ql_ledger_error(result, QL_PROBLEM_USAGE, &error);
			return;
		}
	}
}
