// SPDX-License-Identifier: MIT
#include "verifier/audit/line.h"

#include <libaudit.h>
#include <string.h>

#include "common/base/array.h"
#include "common/core/text.h"
#include "common/format/record_type.h"
#include "verifier/result/result.h"

#define REPLACE_TYPE 1329

static struct ql_scanner scanner_of(const uint8_t *text, size_t length)
{
	return (struct ql_scanner){ (const char *)text, (const char *)text + length };
}

static struct ql_slice scan_word(struct ql_scanner *scanner)
{
	const uint8_t *start = (const uint8_t *)scanner->at;

	return (struct ql_slice){ start, ql_scan_until(scanner, ' ') };
}

static bool split(struct ql_scanner *scanner, struct ql_line *line)
{
	if (ql_scan_string(scanner, "node=")) {
		line->node = scan_word(scanner);
		if (!line->node.length || line->node.length > QL_NODE_NAME_MAX ||
		    !ql_scan_string(scanner, " "))
			return false;
	}
	if (!ql_scan_string(scanner, "type="))
		return false;
	line->name = scan_word(scanner);
	return ql_scan_string(scanner, " msg=");
}

/* auditd trims the space that ends a stamp, and other writers keep it. */
static bool is_bare_stamp(const struct ql_record *record)
{
	char padded[QL_STAMP_MAX + 1];
	struct ql_scanner scanner = { padded, padded + record->length + 1 };

	if (record->length > QL_STAMP_MAX)
		return false;
	memcpy(padded, record->text, record->length);
	padded[record->length] = ' ';
	return ql_scan_stamp(&scanner) && scanner.end - scanner.at <= 1;
}

static enum ql_line_kind seal_kind(const struct ql_record *record, struct ql_seal *seal)
{
	static const enum ql_line_kind kinds[] = {
		[QL_SEAL_WELL_FORMED] = QL_LINE_SEAL,
		[QL_SEAL_NOT_A_SEAL] = QL_LINE_RECORD,
		[QL_SEAL_MALFORMED] = QL_LINE_MALFORMED_SEAL,
		[QL_SEAL_UNKNOWN_VERSION] = QL_LINE_FUTURE_SEAL,
	};

	return kinds[ql_seal_parse((const char *)record->text, record->length, seal)];
}

bool ql_type_is_ordinary(uint16_t type)
{
	return type != AUDIT_EOE && type != REPLACE_TYPE && type != QL_SEAL_TYPE;
}

static enum ql_line_kind kind_of(const struct ql_line *line, int type, struct ql_seal *seal)
{
	struct ql_scanner name = scanner_of(line->name.bytes, line->name.length);

	if (ql_scan_string(&name, "DAEMON_") || type == REPLACE_TYPE)
		return QL_LINE_UNSIGNED;
	if (type == QL_TYPE_UNKNOWN_NAME)
		return QL_LINE_UNKNOWN_TYPE;
	if (type == AUDIT_EOE)
		return is_bare_stamp(&line->record) ? QL_LINE_SKIPPED : QL_LINE_UNSIGNED;
	return type == QL_SEAL_TYPE ? seal_kind(&line->record, seal) : QL_LINE_RECORD;
}

void ql_line_parse(const uint8_t *text, size_t length, struct ql_line *line, struct ql_seal *seal)
{
	struct ql_scanner scanner = scanner_of(text, length);
	int type = QL_TYPE_MALFORMED;

	*line = (struct ql_line){ .kind = QL_LINE_GARBLED };
	if (length <= QL_LINE_MAX && split(&scanner, line))
		type = ql_record_type_parse((const char *)line->name.bytes, line->name.length);
	if (type == QL_TYPE_MALFORMED) {
		*line = (struct ql_line){
			.kind = QL_LINE_GARBLED,
			.record = { text, length <= QL_LINE_MAX ? (uint32_t)length : 0, 0 }
		};
		return;
	}
	line->record = (struct ql_record){
		.text = (const uint8_t *)scanner.at,
		.length = (uint32_t)(scanner.end - scanner.at),
		.type = (uint16_t)QL_MAX(type, 0),
	};
	line->kind = kind_of(line, type, seal);
}

bool ql_has_bare_cr_lines(const uint8_t *text, size_t size)
{
	return !memchr(text, '\n', size) && (memmem(text, size, "\rtype=", strlen("\rtype=")) ||
					     memmem(text, size, "\rnode=", strlen("\rnode=")));
}
