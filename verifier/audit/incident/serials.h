/* SPDX-License-Identifier: MIT */
/*
 * Which serial numbers a hole lacks. The kernel numbers events and seals from one counter, which
 * starts anew at each boot and wraps at 2^32. Events of several CPUs interleave, so the numbers
 * come nearly in order, but not quite.
 *
 * Every gap between the authentic numbers on both sides of the hole is reported. A gap a little
 * outside them, or on a side where no authentic record bounds the hole, is reported only if enough
 * lines are gone to fill it: a host may also use a number for a record that is never logged.
 */
#ifndef QL_VERIFIER_AUDIT_INCIDENT_SERIALS_H
#define QL_VERIFIER_AUDIT_INCIDENT_SERIALS_H

#include "verifier/result/hole.h"
#include "verifier/result/place.h"

struct ql_serial_run;

/* The numbers of one boot, in and around one hole. They are unwrapped to 64 bits. */
struct ql_serials {
	struct ql_hole *hole; /* set this, and zero the rest */
	struct ql_serial_run *runs; /* that are present, in rising order */
	size_t run_count;
	bool has_base, has_floor, has_low, has_high, is_broken;
	int64_t base; /* the highest authentic number */
	int64_t floor; /* an earlier hole speaks of the numbers up to here */
	int64_t low_at_floor; /* and has left those just below this one to the next */
	int64_t low, high; /* the authentic ones next to the hole */
	uint64_t reported;
};

enum ql_serial_source {
	QL_SERIAL_OF_EVENT, /* an authentic record that starts one */
	QL_SERIAL_OF_SIGNED, /* any other authentic record */
	QL_SERIAL_OF_OTHER, /* a seal or an unproven line: it is present, but bounds nothing */
};

void ql_serials_add(struct ql_serials *serials, struct ql_stamp stamp,
		    enum ql_serial_source source);
/* Whether the number could be of the same boot as those so far. */
bool ql_serials_go_on(const struct ql_serials *serials, uint32_t serial);
void ql_serials_set_floor(struct ql_serials *serials, uint32_t serial);
/* Something is wrong at this point of the log. */
void ql_serials_break(struct ql_serials *serials);
/*
 * Adds the absent numbers to the hole, and starts anew. At most room lines are gone.
 * saw_sequel: what follows the hole was added too.
 */
void ql_serials_finish(struct ql_serials *serials, uint64_t room, bool saw_sequel);

#endif
