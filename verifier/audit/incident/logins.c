// SPDX-License-Identifier: MIT
#include "verifier/audit/incident/logins.h"

#include <string.h>

#include "common/base/array.h"
#include "verifier/audit/incident/recent.h"
#include "verifier/result/place.h"

#define KNOWN_MAX 256U /* beyond it, the one that was seen longest ago gives way */
#define SENDER_BYTES (QL_STAMP_BYTES + 16)

struct ql_known_login {
	struct ql_login login;
	uint64_t leader; /* the process that began it, or 0 */
	bool has_ended;
	uint64_t last_sighting;
	uint64_t holes_seen; /* it has been weighed for so many */
};

/* The digits of the pid that follows the stamp, as one word; or 0. Parsing them would cost more. */
static inline uint64_t sender_of(const struct ql_record *record)
{
	static const char opening[] = "): pid=";
	const uint64_t ones = UINT64_MAX / 0xff;
	const uint8_t *at =
		record->length < SENDER_BYTES ? NULL : memchr(record->text, ')', QL_STAMP_BYTES);
	uint64_t word, spaces;

	if (!at || memcmp(at, opening, strlen(opening)) != 0)
		return 0;
	memcpy(&word, at + strlen(opening), sizeof(word));
	word = le64toh(word);
	spaces = ((word ^ ones * ' ') - ones) & ~(word ^ ones * ' ') & ones * 0x80;
	return word & (((spaces & -spaces) >> 7) - 1);
}

static inline bool is_ending(uint16_t type)
{
	return type == AUDIT_USER_END || type == AUDIT_USER_LOGOUT;
}

/* These open and close a PAM session of their own, inside the login session. */
static bool only_changes_user(const struct ql_fields *fields)
{
	static const char *const names[] = { "sudo", "su", "runuser", "pkexec", "doas" };
	char program[sizeof(((struct ql_login *)NULL)->program)];

	ql_field_encoded(fields->message, "exe", program, sizeof(program));
	for (size_t i = 0; i < QL_COUNT(names); i++)
		if (strcmp(basename(program), names[i]) == 0)
			return true;
	return false;
}

static bool begins_session(const struct ql_record *record, const struct ql_fields *fields)
{
	if (record->type == AUDIT_LOGIN)
		return !ql_field_is(fields->kernel, "res", "0");
	return (record->type == AUDIT_USER_LOGIN || record->type == AUDIT_USER_START) &&
	       !ql_field_is(fields->message, "res", "failed") && !only_changes_user(fields);
}

static bool ends_session(const struct ql_known_login *known, const struct ql_record *record,
			 const struct ql_fields *fields)
{
	return is_ending(record->type) &&
	       (sender_of(record) == known->leader || !only_changes_user(fields));
}

static void fill_text(char *text, const char *other, size_t size)
{
	if (!*text)
		memcpy(text, other, size);
}

/* The first record to tell a detail is believed, and an authentic one before any other. */
static void learn(struct ql_login *login, const struct ql_login *news)
{
	const enum ql_basis basis = QL_MAX(login->basis, news->basis);

	if (news->start_basis > login->start_basis) {
		*login = *news;
	} else if (news->start_basis == login->start_basis) {
		fill_text(login->account, news->account, sizeof(login->account));
		fill_text(login->address, news->address, sizeof(login->address));
		fill_text(login->terminal, news->terminal, sizeof(login->terminal));
		fill_text(login->program, news->program, sizeof(login->program));
	}
	login->basis = basis;
}

static bool read_login(struct ql_login *login, const struct ql_record *record,
		       const struct ql_fields *fields, enum ql_basis basis)
{
	*login = (struct ql_login){ .basis = basis };
	if (!ql_fields_login(fields, &login->auid, &login->ses))
		return false;
	if (!begins_session(record, fields))
		return true;
	login->start_basis = basis;
	login->start = ql_record_time(record);
	ql_field_encoded(fields->message, "acct", login->account, sizeof(login->account));
	ql_field_text(fields->message, "addr", login->address, sizeof(login->address));
	ql_field_text(fields->message, "terminal", login->terminal, sizeof(login->terminal));
	ql_field_encoded(fields->message, "exe", login->program, sizeof(login->program));
	return true;
}

static bool is_same(const struct ql_login *a, const struct ql_login *b)
{
	return a->ses == b->ses && a->auid == b->auid;
}

/* On a busy host, a session without an authentic login matters most, and then a recent one. */
static bool matters_more(const struct ql_login *a, const struct ql_login *b)
{
	if (a->basis != b->basis)
		return a->basis > b->basis;
	if (a->start_basis != b->start_basis)
		return a->start_basis < b->start_basis;
	return a->ses > b->ses;
}

static void list_login(struct ql_hole *hole, const struct ql_login *login)
{
	struct ql_login *logins = hole->logins, *least = logins;

	for (size_t i = 0; i < hole->login_count; i++) {
		if (is_same(&logins[i], login)) {
			learn(&logins[i], login);
			return;
		}
		least = matters_more(least, &logins[i]) ? &logins[i] : least;
	}
	if (hole->login_count == QL_LOGINS_LISTED_MAX) {
		hole->has_more_logins = true;
		if (matters_more(login, least))
			*least = *login;
	} else if ((logins = ql_array_grow(logins, hole->login_count, sizeof(*logins)))) {
		hole->logins = logins;
		logins[hole->login_count++] = *login;
	}
}

/* NULL if there is no memory. */
static struct ql_known_login *find_or_add(struct ql_logins *logins, const struct ql_login *login)
{
	struct ql_known_login *known = logins->known, *oldest = NULL;

	for (size_t i = logins->count; i--;)
		if (is_same(&known[i].login, login))
			return &known[i];
	/* One that has ended is kept only for its last few records, so one place for those will do. */
	for (size_t i = 0; i < logins->count; i++)
		if (!oldest || known[i].has_ended > oldest->has_ended ||
		    (known[i].has_ended == oldest->has_ended &&
		     known[i].last_sighting < oldest->last_sighting))
			oldest = &known[i];
	if (!oldest || (!oldest->has_ended && logins->count < KNOWN_MAX)) {
		known = ql_array_grow(known, logins->count, sizeof(*known));
		if (!known)
			return NULL;
		logins->known = known;
		oldest = &known[logins->count++];
	}
	*oldest = (struct ql_known_login){ .login = *login };
	return oldest;
}

static uint64_t first_hole_kept(const struct ql_logins *logins)
{
	return logins->hole_count - QL_MIN(logins->hole_count, QL_HOLES_BACK);
}

/* The kernel numbers sessions as they begin, so one above a later login began later too. */
static void reach_back(struct ql_logins *logins, struct ql_known_login *known, bool begins)
{
	for (uint64_t i = QL_MAX(known->holes_seen, first_hole_kept(logins));
	     i < logins->hole_count; i++) {
		uint32_t *next_login = &logins->holes[i % QL_HOLES_BACK].next_login;

		if (begins)
			*next_login = QL_MIN(*next_login, known->login.ses);
		else if (known->login.ses < *next_login)
			list_login(logins->holes[i % QL_HOLES_BACK].hole, &known->login);
	}
	known->holes_seen = logins->hole_count;
}

void ql_logins_see(struct ql_logins *logins, const struct ql_record *record)
{
	const struct ql_fields fields = ql_fields_of(record);
	struct ql_known_login *known;
	struct ql_login news;

	if (!read_login(&news, record, &fields, QL_BASIS_AUTHENTIC))
		return;
	known = find_or_add(logins, &news);
	if (!known)
		return;
	learn(&known->login, &news);
	if (news.start_basis && !known->leader)
		known->leader = sender_of(record);
	reach_back(logins, known, news.start_basis && !known->last_sighting);
	known->has_ended |= ends_session(known, record, &fields);
	known->last_sighting = ++logins->sightings;
}

void ql_logins_flush(struct ql_logins *logins, struct ql_skim *skim)
{
	for (size_t i = 0; i < skim->count; i++)
		ql_logins_see(logins, skim->items[i].record);
	skim->count = 0;
}

static bool leads_session(const struct ql_logins *logins, uint64_t sender)
{
	for (size_t i = 0; i < logins->count; i++)
		if (logins->known[i].leader == sender && !logins->known[i].has_ended)
			return true;
	return false;
}

/* Drops what the sender has begun. False if that is nothing, or if more began before the skim. */
static bool cancel(const struct ql_logins *logins, struct ql_skim *skim, uint64_t sender)
{
	const size_t count = skim->count;
	size_t first = 0;

	while (first < count && skim->items[first].sender != sender)
		first++;
	if (first == count || is_ending(skim->items[first].record->type) ||
	    (skim->items[first].record->type != AUDIT_LOGIN && leads_session(logins, sender)))
		return false;
	skim->count = first;
	for (size_t i = first + 1; i < count; i++)
		if (skim->items[i].sender != sender)
			skim->items[skim->count++] = skim->items[i];
	return true;
}

void ql_logins_skim(struct ql_logins *logins, struct ql_skim *skim, const struct ql_record *record)
{
	const uint64_t sender = sender_of(record);

	if (sender && is_ending(record->type) && cancel(logins, skim, sender))
		return;
	if (skim->count == QL_SKIMMED_MAX)
		ql_logins_flush(logins, skim);
	skim->items[skim->count].record = record;
	skim->items[skim->count++].sender = sender;
}

void ql_logins_see_claim(struct ql_hole *hole, const struct ql_record *record)
{
	const struct ql_fields fields = ql_fields_of(record);
	struct ql_login claim;

	if (read_login(&claim, record, &fields, QL_BASIS_UNPROVEN))
		list_login(hole, &claim);
}

void ql_logins_cross(struct ql_logins *logins, struct ql_hole *hole)
{
	size_t slot;

	if (!logins->hole_count ||
	    logins->holes[(logins->hole_count - 1) % QL_HOLES_BACK].hole != hole)
		logins->hole_count++;
	slot = (logins->hole_count - 1) % QL_HOLES_BACK;
	logins->holes[slot].hole = hole;
	logins->holes[slot].next_login = UINT32_MAX;
	for (size_t i = 0; i < logins->count; i++) {
		struct ql_known_login *known = &logins->known[i];

		if (known->has_ended)
			continue;
		list_login(hole, &known->login);
		known->holes_seen = logins->hole_count;
	}
}

void ql_logins_reset(struct ql_logins *logins)
{
	free(logins->known);
	*logins = (struct ql_logins){ 0 };
}
