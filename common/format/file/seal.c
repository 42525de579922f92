// SPDX-License-Identifier: MIT
#include "common/format/file/seal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/core/text.h"

#define KERNEL_OPENING QL_SEAL_PREFIX "v=1 "
#define ANY_STAMP "audit(0.000:0): "
#define FNV_BASIS 2166136261U
#define FNV_PRIME 16777619U

static const char *const file_names[] = {
	[QL_FILE_SAME] = "same",
	[QL_FILE_NEW] = "new",
	[QL_FILE_CUT] = "cut",
};

static bool stands_for_itself(char c)
{
	return c == '/' || ql_name_is_valid(&c, 1);
}

bool ql_log_name_escape(char name[QL_LOG_NAME_MAX + 1], const char *plain)
{
	char *end = name;

	for (; *plain; plain++) {
		bool is_plain = stands_for_itself(*plain);

		if (end - name + (is_plain ? 1 : 3) > QL_LOG_NAME_MAX)
			return false;
		if (is_plain)
			*end++ = *plain;
		else
			end = ql_put_hex(ql_put_string(end, "%"), (const uint8_t *)plain, 1);
	}
	*end = '\0';
	return end > name;
}

bool ql_log_name_is_valid(const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (name[i] != '%' && !stands_for_itself(name[i]))
			return false;
	return length > 0 && length <= QL_LOG_NAME_MAX;
}

bool ql_log_file_is_reserved(const char *file)
{
	return strncmp(file, "audit.log", strlen("audit.log")) == 0 ||
	       strstr(file, QL_SIDECAR_SUFFIX);
}

size_t ql_log_record_length(const uint8_t *bytes, size_t size, size_t limit)
{
	size_t reach = size < limit ? size : limit;
	const uint8_t *end = memchr(bytes, '\n', reach);

	return end ? (size_t)(end + 1 - bytes) : reach;
}

uint32_t ql_log_head(const uint8_t *bytes, size_t size)
{
	size_t length = ql_log_record_length(bytes, size, QL_LOG_HEAD_BYTES);
	uint32_t hash = FNV_BASIS;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ bytes[i]) * FNV_PRIME;
	return hash;
}

bool ql_label_has_salt(const struct ql_label *label)
{
	static const uint8_t none[QL_KEYSTREAM_SALT_BYTES];

	return memcmp(label->ephemeral + QL_KEYSTREAM_ID_BYTES, none, sizeof(none)) != 0;
}

uint64_t ql_log_seal_piece_end(const struct ql_log_seal *seal)
{
	return seal->piece + seal->base.records / seal->ratchet + 1;
}

static unsigned int version_of(const struct ql_log_seal *seal)
{
	return seal->ratchet && ql_label_has_salt(&seal->base.label) ? 2 : 1;
}

size_t ql_log_seal_format(char out[QL_LOG_SEAL_MAX], const struct ql_log_seal *seal,
			  uint64_t milliseconds)
{
	const struct ql_log_range *range = &seal->range;
	char kernel[QL_SEAL_MAX];
	size_t length = ql_seal_format_fields(kernel, &seal->base);

	return (size_t)snprintf(
		out, QL_LOG_SEAL_MAX,
		"audit(%" PRIu64 ".%03" PRIu64 ":0): " QL_LOG_SEAL_PREFIX
		"v=%u log=%s enc=%d ratchet=%" PRIu32 " piece=%" PRIu64 " file=%s offset=%" PRIu64
		" length=%" PRIu32 " head=%" PRIu32 " %.*s",
		milliseconds / 1000, milliseconds % 1000, version_of(seal), seal->log,
		seal->encrypted, seal->ratchet, seal->piece, file_names[range->file], range->offset,
		range->length, range->head, (int)(length - strlen(KERNEL_OPENING)),
		kernel + strlen(KERNEL_OPENING));
}

/* Each field is followed by a space. */
static bool scan_field(struct ql_scanner *scanner, const char *key, uint64_t max, uint64_t *number)
{
	return ql_scan_string(scanner, key) && ql_scan_number(scanner, max, number) &&
	       ql_scan_string(scanner, " ");
}

static bool scan_name(struct ql_scanner *scanner, char *name)
{
	const char *start;
	size_t length;

	if (!ql_scan_string(scanner, "log="))
		return false;
	start = scanner->at;
	length = ql_scan_until(scanner, ' ');
	if (!ql_log_name_is_valid(start, length))
		return false;
	memcpy(name, start, length);
	return ql_scan_string(scanner, " ");
}

static bool scan_range(struct ql_scanner *scanner, struct ql_log_range *range)
{
	uint64_t length, head;
	size_t file = 0;

	if (!ql_scan_string(scanner, "file="))
		return false;
	while (file < QL_COUNT(file_names) && !ql_scan_string(scanner, file_names[file]))
		file++;
	if (file == QL_COUNT(file_names) ||
	    !scan_field(scanner, " offset=", INT64_MAX / 2, &range->offset) ||
	    !scan_field(scanner, "length=", QL_LOG_SEGMENT_BYTES_MAX, &length) ||
	    !scan_field(scanner, "head=", UINT32_MAX, &head))
		return false;
	range->file = (enum ql_log_file)file;
	range->length = (uint32_t)length;
	range->head = (uint32_t)head;
	return true;
}

static bool scan_kernel_fields(const struct ql_scanner *scanner, struct ql_seal *seal)
{
	char text[QL_SEAL_MAX] = ANY_STAMP KERNEL_OPENING;
	size_t opening = strlen(text), rest = (size_t)(scanner->end - scanner->at);

	if (rest > sizeof(text) - opening)
		return false;
	memcpy(text + opening, scanner->at, rest);
	return ql_seal_parse(text, opening + rest, seal) == QL_SEAL_WELL_FORMED && !seal->tags;
}

enum ql_seal_syntax ql_log_seal_parse(const char *text, size_t length, struct ql_log_seal *seal)
{
	struct ql_scanner scanner = { text, text + length };
	uint64_t version, encrypted, ratchet;

	if (!ql_scan_stamp(&scanner) || !ql_scan_string(&scanner, QL_LOG_SEAL_PREFIX))
		return QL_SEAL_NOT_A_SEAL;
	memset(seal, 0, sizeof(*seal));
	if (!scan_field(&scanner, "v=", UINT64_MAX, &version))
		return QL_SEAL_MALFORMED;
	if (version != 1 && version != 2)
		return QL_SEAL_UNKNOWN_VERSION;
	if (length > QL_LOG_SEAL_MAX || !scan_name(&scanner, seal->log) ||
	    !scan_field(&scanner, "enc=", 1, &encrypted) ||
	    !scan_field(&scanner, "ratchet=", UINT32_MAX, &ratchet) ||
	    !scan_field(&scanner, "piece=", INT64_MAX, &seal->piece) ||
	    !scan_range(&scanner, &seal->range) || !scan_kernel_fields(&scanner, &seal->base))
		return QL_SEAL_MALFORMED;
	seal->encrypted = encrypted;
	seal->ratchet = (uint32_t)ratchet;
	/* Version 2 is defined only for keystreams. */
	if (version == 2 && !ratchet)
		return QL_SEAL_UNKNOWN_VERSION;
	return version == version_of(seal) ? QL_SEAL_WELL_FORMED : QL_SEAL_MALFORMED;
}
