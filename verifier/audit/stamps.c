// SPDX-License-Identifier: MIT
#include "verifier/audit/stamps.h"

#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"

#define OPENING (sizeof("audit(") - 1)

static void flag(const struct ql_stamp_watch *watch)
{
	watch->node->shared_stamps++;
	if (watch->entry)
		watch->entry->shares_stamp = true;
}

static void copy_stamp(struct ql_stamp_text *stamp, const struct ql_node *node,
		       const struct ql_record *record)
{
	stamp->node = node;
	if (record->length >= OPENING + sizeof(stamp->text)) {
		memcpy(stamp->text, record->text + OPENING, sizeof(stamp->text));
		return;
	}
	memset(stamp->text, 0, sizeof(stamp->text));
	if (record->length > OPENING)
		memcpy(stamp->text, record->text + OPENING, record->length - OPENING);
}

static bool matches(const struct ql_stamp_watch *watch, const struct ql_stamp_text *stamp)
{
	return stamp->node == watch->node &&
	       memcmp(stamp->text, watch->stamp.text, watch->length) == 0;
}

/* Returns whether the watch goes on. */
static bool keep_watch(const struct ql_stamps *stamps, const struct ql_stamp_watch *watch,
		       const struct ql_node *node, const struct ql_record *records, size_t count)
{
	struct ql_stamp_text stamp;

	for (size_t i = 0; i < count && stamps->records + i < watch->until; i++) {
		copy_stamp(&stamp, node, &records[i]);
		if (matches(watch, &stamp)) {
			flag(watch);
			return false;
		}
	}
	return stamps->records + count < watch->until;
}

void ql_stamps_add_records(struct ql_stamps *stamps, const struct ql_node *node,
			   const struct ql_record *records, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < stamps->watch_count; i++)
		if (keep_watch(stamps, &stamps->watches[i], node, records, count))
			stamps->watches[kept++] = stamps->watches[i];
	stamps->watch_count = kept;
	for (size_t i = count - QL_MIN(count, QL_STAMP_REACH); i < count; i++)
		copy_stamp(&stamps->recent[(stamps->records + i) % QL_STAMP_REACH], node,
			   &records[i]);
	stamps->records += count;
}

void ql_stamps_add_unsigned(struct ql_stamps *stamps, struct ql_node *node,
			    const struct ql_record *line, struct ql_uncovered *entry)
{
	struct ql_stamp_watch watch = { .node = node,
					.entry = entry,
					.until = stamps->records + QL_STAMP_REACH };
	struct ql_stamp stamp;

	if (!ql_stamp_parse(line->text, line->length, &stamp) || stamp.serial > UINT32_MAX)
		return;
	watch.length =
		(size_t)snprintf(watch.stamp.text, sizeof(watch.stamp.text), "%llu.%03u:%u)",
				 (unsigned long long)(stamp.time / 1000),
				 (unsigned int)(stamp.time % 1000), (unsigned int)stamp.serial);
	for (size_t i = 0; i < QL_STAMP_REACH; i++) {
		if (matches(&watch, &stamps->recent[i])) {
			flag(&watch);
			return;
		}
	}
	/* The oldest gives way: it is then as many lines back as the reach. */
	if (stamps->watch_count == QL_STAMP_REACH)
		memmove(stamps->watches, stamps->watches + 1,
			--stamps->watch_count * sizeof(watch));
	stamps->watches[stamps->watch_count++] = watch;
}
