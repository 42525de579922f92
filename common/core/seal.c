// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "seal.h"

#include "keytree.h"
#include "text.h"

#define NUMBER_MAX (~(uint64_t)0)
#define LEAF_MAX (QL_TREE_LEAVES - 1)

static const char *const why_names[] = {
	[QL_WHY_OPEN] = "open", [QL_WHY_FULL] = "full",	  [QL_WHY_TICK] = "tick",
	[QL_WHY_ASK] = "ask",	[QL_WHY_CLOSE] = "close",
};

const char *ql_why_name(enum ql_why why)
{
	return why_names[why];
}

static bool is_name_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '.' || c == '_' || c == '-';
}

bool ql_name_is_valid(const char *name, size_t length)
{
	if (length == 0 || length > QL_NAME_MAX)
		return false;
	while (length && is_name_character(name[length - 1]))
		length--;
	return length == 0;
}

bool ql_nonce_is_valid(const char *nonce, size_t length)
{
	if (length < QL_NONCE_MIN || length > QL_NONCE_MAX)
		return false;
	while (length && ql_hex_value(nonce[length - 1]) >= 0)
		length--;
	return length == 0;
}

static char *put_number_field(char *out, const char *key, uint64_t number)
{
	return ql_put_number(ql_put_string(out, key), number);
}

static char *put_hex_field(char *out, const char *key, const uint8_t *bytes, size_t count)
{
	return ql_put_hex(ql_put_string(out, key), bytes, count);
}

size_t ql_label_format(char *out, const struct ql_label *label)
{
	char *end = ql_put_string(ql_put_string(out, "host="), label->name);

	end = put_hex_field(end, ":", label->id, sizeof(label->id));
	end = put_number_field(end, " stream=", label->stream);
	end = put_hex_field(end, " eph=", label->ephemeral, sizeof(label->ephemeral));
	end = put_hex_field(end, " root=", label->wrapped_root, sizeof(label->wrapped_root));
	return (size_t)(end - out);
}

/* Version 1 where it will do, so that a verifier that knows no groups reads what it can. */
static uint64_t version_for(uint64_t tags)
{
	return tags <= 1 ? 1 : 2;
}

size_t ql_seal_format_fields(char *out, const struct ql_seal *seal)
{
	char *end = put_number_field(out, QL_SEAL_PREFIX "v=", version_for(seal->tags));

	*end++ = ' ';
	end += ql_label_format(end, &seal->label);
	end = put_number_field(end, " tags=", seal->tags);
	end = put_number_field(end, " seg=", seal->segment);
	end = put_number_field(end, " n=", seal->records);
	end = ql_put_string(ql_put_string(end, " why="), ql_why_name(seal->why));
	end = put_number_field(end, " faults=", seal->faults);
	end = put_number_field(end, " dropped=", seal->dropped);
	end = ql_put_string(ql_put_string(end, " nonce="), seal->nonce[0] ? seal->nonce : "-");
	end = put_hex_field(end, " sum=", seal->sum.bytes, QL_BLOCK_BYTES);
	return (size_t)(end - out);
}

size_t ql_seal_format_mac(char *out, const struct ql_block *mac)
{
	return (size_t)(put_hex_field(out, " mac=", mac->bytes, QL_BLOCK_BYTES) - out);
}

static bool scan_number_field(struct ql_scanner *scanner, const char *key, uint64_t max,
			      uint64_t *number)
{
	return ql_scan_string(scanner, key) && ql_scan_number(scanner, max, number);
}

static bool scan_hex_field(struct ql_scanner *scanner, const char *key, uint8_t *bytes,
			   size_t count)
{
	return ql_scan_string(scanner, key) && ql_scan_hex(scanner, bytes, count);
}

/* is_valid bounds the length to what word can hold. */
static bool scan_word(struct ql_scanner *scanner, char stop, bool (*is_valid)(const char *, size_t),
		      char *word)
{
	const char *start = scanner->at;
	size_t length = ql_scan_until(scanner, stop);

	if (!is_valid(start, length))
		return false;
	__builtin_memcpy(word, start, length);
	word[length] = '\0';
	return true;
}

static bool scan_label(struct ql_scanner *scanner, struct ql_label *label)
{
	return ql_scan_string(scanner, "host=") &&
	       scan_word(scanner, ':', ql_name_is_valid, label->name) &&
	       scan_hex_field(scanner, ":", label->id, sizeof(label->id)) &&
	       scan_number_field(scanner, " stream=", LEAF_MAX, &label->stream) &&
	       scan_hex_field(scanner, " eph=", label->ephemeral, sizeof(label->ephemeral)) &&
	       scan_hex_field(scanner, " root=", label->wrapped_root, sizeof(label->wrapped_root));
}

bool ql_label_parse(const char *text, size_t length, struct ql_label *label)
{
	struct ql_scanner scanner = { text, text + length };

	__builtin_memset(label, 0, sizeof(*label));
	return scan_label(&scanner, label) && scanner.at == scanner.end;
}

static bool scan_why(struct ql_scanner *scanner, enum ql_why *why)
{
	if (!ql_scan_string(scanner, " why="))
		return false;
	for (size_t i = 0; i < QL_COUNT(why_names); i++) {
		if (ql_scan_string(scanner, why_names[i])) {
			*why = (enum ql_why)i;
			return true;
		}
	}
	return false;
}

static bool scan_nonce(struct ql_scanner *scanner, struct ql_seal *seal)
{
	if (!ql_scan_string(scanner, " nonce="))
		return false;
	if (ql_scan_string(scanner, "-"))
		return true;
	return seal->why == QL_WHY_ASK && scan_word(scanner, ' ', ql_nonce_is_valid, seal->nonce);
}

static bool scan_fields(struct ql_scanner *scanner, struct ql_seal *seal)
{
	uint64_t tags, records;

	if (!scan_label(scanner, &seal->label) ||
	    !scan_number_field(scanner, " tags=", ~(uint32_t)0, &tags) ||
	    !scan_number_field(scanner, " seg=", LEAF_MAX, &seal->segment) ||
	    !scan_number_field(scanner, " n=", QL_SEGMENT_MAX, &records))
		return false;
	seal->tags = (uint32_t)tags;
	seal->records = (uint32_t)records;
	return scan_why(scanner, &seal->why) &&
	       scan_number_field(scanner, " faults=", NUMBER_MAX, &seal->faults) &&
	       scan_number_field(scanner, " dropped=", NUMBER_MAX, &seal->dropped) &&
	       scan_nonce(scanner, seal) &&
	       scan_hex_field(scanner, " sum=", seal->sum.bytes, QL_BLOCK_BYTES) &&
	       scan_hex_field(scanner, " mac=", seal->mac.bytes, QL_BLOCK_BYTES);
}

enum ql_seal_syntax ql_seal_parse(const char *text, size_t length, struct ql_seal *seal)
{
	struct ql_scanner scanner = { text, text + length };
	uint64_t version;

	if (!ql_scan_stamp(&scanner) || !ql_scan_string(&scanner, QL_SEAL_PREFIX))
		return QL_SEAL_NOT_A_SEAL;
	__builtin_memset(seal, 0, sizeof(*seal));
	/* A seal torn just after "v=1" and joined to the next line is no new version. */
	if (!scan_number_field(&scanner, "v=", NUMBER_MAX, &version) ||
	    !ql_scan_string(&scanner, " "))
		return QL_SEAL_MALFORMED;
	if (version != 1 && version != 2)
		return QL_SEAL_UNKNOWN_VERSION;
	if (!scan_fields(&scanner, seal) || scanner.at != scanner.end)
		return QL_SEAL_MALFORMED;
	if (version == version_for(seal->tags) && seal->tags <= QL_GROUP_MAX)
		return QL_SEAL_WELL_FORMED;
	/* Version 1 is closed, but a later signer may give version 2 other values of tags. */
	return version == 1 ? QL_SEAL_MALFORMED : QL_SEAL_UNKNOWN_VERSION;
}
