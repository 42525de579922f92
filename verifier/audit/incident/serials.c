// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/serials.h"

#include <string.h>

#include "common/base/array.h"

#define RUNS_MAX 256U
#define INTERLEAVING 8 /* how far out of order a number may come */
#define LEAP_MAX (1U << 24)

struct ql_serial_run {
	int64_t first, last;
	ql_time first_time, last_time;
};

static int64_t unwrap(struct ql_serials *serials, uint64_t serial)
{
	if (!serials->has_base)
		serials->base = (uint32_t)serial;
	serials->has_base = true;
	return serials->base + (int32_t)((uint32_t)serial - (uint32_t)serials->base);
}

static void list_range(struct ql_hole *hole, uint32_t first, uint32_t last)
{
	struct ql_serial_range *ranges =
		hole->absent_count < QL_SERIAL_RANGES_MAX ?
			ql_array_grow(hole->absent, hole->absent_count, sizeof(*ranges)) :
			NULL;

	if (ranges) {
		hole->absent = ranges;
		ranges[hole->absent_count++] = (struct ql_serial_range){ first, last };
	} else {
		hole->absent_left_out++;
	}
}

/* A gap is named by the run before it. */
static uint64_t size_of(const struct ql_serial_run *gap)
{
	return (uint64_t)(gap[1].first - gap->last - 1);
}

static void report(struct ql_serials *serials, const struct ql_serial_run *gap)
{
	const uint32_t first = (uint32_t)(gap->last + 1), last = (uint32_t)(gap[1].first - 1);
	struct ql_hole *hole = serials->hole;

	if (!hole->absent_serials)
		hole->absent_after = gap->last_time;
	hole->absent_before = gap[1].first_time;
	hole->absent_serials += size_of(gap);
	serials->reported += size_of(gap);
	if (first > last)
		list_range(hole, first, UINT32_MAX);
	list_range(hole, first > last ? 0 : first, last);
}

/* A long hole keeps only its newest runs: no later record reaches back so far. */
static void drop_lowest(struct ql_serials *serials)
{
	struct ql_serial_run *runs = serials->runs;

	if (serials->is_broken &&
	    (serials->has_low ? runs->last >= serials->low : size_of(runs) <= QL_SEGMENT_MAX))
		report(serials, runs);
	memmove(runs, runs + 1, --serials->run_count * sizeof(*runs));
}

static void insert(struct ql_serials *serials, int64_t number, ql_time time)
{
	struct ql_serial_run *runs = serials->runs;
	size_t at = serials->run_count;

	while (at && runs[at - 1].first > number)
		at--;
	if (at && runs[at - 1].last >= number)
		return;
	if (at && runs[at - 1].last + 1 == number) {
		at--;
		runs[at].last = number;
		runs[at].last_time = time;
	} else {
		memmove(runs + at + 1, runs + at, (serials->run_count++ - at) * sizeof(*runs));
		runs[at] = (struct ql_serial_run){ number, number, time, time };
	}
	if (at + 1 < serials->run_count && runs[at + 1].first == number + 1) {
		runs[at + 1].first = runs[at].first;
		runs[at + 1].first_time = runs[at].first_time;
		memmove(runs + at, runs + at + 1, (--serials->run_count - at) * sizeof(*runs));
	}
	if (serials->run_count == RUNS_MAX)
		drop_lowest(serials);
}

void ql_serials_add(struct ql_serials *serials, struct ql_stamp stamp, enum ql_serial_source source)
{
	const int64_t number = unwrap(serials, stamp.serial);

	if (!serials->runs && !(serials->runs = calloc(RUNS_MAX, sizeof(*serials->runs))))
		return;
	insert(serials, number, stamp.time);
	if (source == QL_SERIAL_OF_OTHER)
		return;
	serials->base =
		serials->has_low || serials->has_high ? QL_MAX(serials->base, number) : number;
	if (!serials->is_broken) {
		serials->low = serials->has_low ? QL_MAX(serials->low, number) : number;
		serials->has_low = true;
	} else if (source == QL_SERIAL_OF_EVENT && (!serials->has_low || number > serials->low)) {
		serials->high = serials->has_high ? QL_MIN(serials->high, number) : number;
		serials->has_high = true;
	}
}

bool ql_serials_go_on(const struct ql_serials *serials, uint32_t serial)
{
	return serials->has_base && serial - (uint32_t)serials->base + INTERLEAVING < LEAP_MAX;
}

void ql_serials_set_floor(struct ql_serials *serials, uint32_t serial)
{
	serials->floor = unwrap(serials, serial);
	serials->has_floor = true;
	serials->low_at_floor = serials->low;
}

void ql_serials_break(struct ql_serials *serials)
{
	serials->is_broken = true;
	serials->has_high = false;
}

static bool is_inside(const struct ql_serials *serials, const struct ql_serial_run *gap)
{
	return serials->has_low && serials->has_high && gap->last >= serials->low &&
	       gap[1].first <= serials->high;
}

static bool is_within_reach(const struct ql_serials *serials, const struct ql_serial_run *gap,
			    bool saw_sequel)
{
	/* Its number may still come, in the next hole. Otherwise that one reports it. */
	if (!saw_sequel && gap[1].first + INTERLEAVING > serials->base)
		return false;
	return (!serials->has_floor || gap->last >= serials->floor) &&
	       (!serials->has_low ||
		gap[1].first + INTERLEAVING >
			(serials->has_floor ? serials->low_at_floor : serials->low)) &&
	       (!serials->has_high || gap->last < serials->high + INTERLEAVING);
}

static void report_gaps(struct ql_serials *serials, uint64_t room, bool saw_sequel)
{
	const struct ql_serial_run *last = serials->runs + serials->run_count - 1;
	uint64_t inside = serials->reported;

	for (const struct ql_serial_run *gap = serials->runs; gap < last; gap++)
		inside += is_inside(serials, gap) ? size_of(gap) : 0;
	room -= QL_MIN(room, inside);
	for (const struct ql_serial_run *gap = serials->runs; gap < last; gap++) {
		if (is_inside(serials, gap)) {
			report(serials, gap);
		} else if (!is_within_reach(serials, gap, saw_sequel)) {
			continue;
		} else if (size_of(gap) <= room) {
			room -= size_of(gap);
			report(serials, gap);
		} else if (serials->has_low && gap->last >= serials->low) {
			/* What lies beyond such a leap was not numbered by this counter. */
			break;
		}
	}
}

void ql_serials_finish(struct ql_serials *serials, uint64_t room, bool saw_sequel)
{
	if (serials->is_broken && serials->run_count)
		report_gaps(serials, room, saw_sequel);
	free(serials->runs);
	*serials = (struct ql_serials){ .hole = serials->hole };
}
