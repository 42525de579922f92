// SPDX-License-Identifier: MIT
#include "common/format/public/identity.h"

#include <inttypes.h>
#include <string.h>

#include "common/core/keytree.h"

#define OPENING "quicklog-public-log v="
#define SUPPLY_OPENING "quicklog-public-supply v=1"
#define CHECK_BYTES 8
#define HINT_COPY "get a fresh copy of the file that `quicklog public keygen` wrote"

const char *const ql_scheme_names[QL_SCHEME_COUNT] = { "logcrypt", "bafi", "identity" };

/* A release that lacks a scheme then asks for a newer one, and does not call the key damaged. */
static uint64_t version_of(const struct ql_identity *identity)
{
	return identity->scheme == QL_IBS ? 2 : 1;
}

bool ql_block_size_fits(const struct ql_identity *identity)
{
	if (identity->scheme == QL_LOGCRYPT)
		return !identity->block_size;
	return identity->block_size >= (identity->scheme == QL_IBS ? QL_IBS_BLOCK_SIZE_MIN : 1) &&
	       identity->block_size <= QL_BLOCK_SIZE_MAX;
}

char *ql_put_identity(char *out, const struct ql_identity *identity)
{
	char *start = out;
	struct ql_hash check;

	out = ql_put_string(ql_put_number_field(out, OPENING, version_of(identity)), " scheme=");
	out = ql_put_string(out, ql_scheme_names[identity->scheme]);
	out = ql_put_string(ql_put_string(out, " name="), identity->name);
	out = ql_put_hex_field(out, " log=", identity->log, sizeof(identity->log));
	out = ql_put_number_field(out, " hashes=", identity->hashes_only);
	out = ql_put_number_field(out, " block=", identity->block_size);
	out = ql_put_hex_field(out, " key=", &identity->key, sizeof(identity->key));
	ql_hash_plain(start, (size_t)(out - start), &check);
	return ql_put_string(ql_put_hex_field(out, " check=", &check, CHECK_BYTES), "\n");
}

static bool scan_scheme_and_name(struct ql_scanner *text, struct ql_identity *identity)
{
	const char *name;
	size_t length;

	if (!ql_scan_string(text, " scheme="))
		return false;
	while (!ql_scan_string(text, ql_scheme_names[identity->scheme]))
		if (++identity->scheme == QL_SCHEME_COUNT)
			return false;
	if (!ql_scan_string(text, " name="))
		return false;
	name = text->at;
	length = ql_scan_until(text, ' ');
	return ql_name_is_valid(name, length) && memcpy(identity->name, name, length);
}

static bool scan_fields(struct ql_scanner *text, const char *start, struct ql_identity *identity)
{
	uint64_t hashes_only, block_size;
	struct ql_hash check, given;

	if (!scan_scheme_and_name(text, identity) ||
	    !ql_scan_hex_field(text, " log=", identity->log, sizeof(identity->log)) ||
	    !ql_scan_number_field(text, " hashes=", 1, &hashes_only) ||
	    !ql_scan_number_field(text, " block=", QL_BLOCK_SIZE_MAX, &block_size) ||
	    !ql_scan_hex_field(text, " key=", &identity->key, sizeof(identity->key)))
		return false;
	identity->hashes_only = hashes_only;
	identity->block_size = (uint32_t)block_size;
	ql_hash_plain(start, (size_t)(text->at - start), &check);
	return ql_scan_hex_field(text, " check=", &given, CHECK_BYTES) &&
	       !memcmp(&check, &given, CHECK_BYTES) && ql_scan_line_end(text) &&
	       ql_block_size_fits(identity);
}

bool ql_scan_identity(struct ql_scanner *text, struct ql_identity *identity, struct ql_error *error)
{
	const char *start = text->at;
	uint64_t version;

	*identity = (struct ql_identity){ 0 };
	if (!ql_scan_number_field(text, OPENING, UINT32_MAX, &version))
		return ql_fail(error, "give the NAME.pub that `quicklog public keygen` wrote",
			       "not the public key of a publicly verifiable log");
	if (!version || version > 2)
		return ql_fail(error, "use a newer quicklog", "a key of version %" PRIu64, version);
	if (!scan_fields(text, start, identity) || version != version_of(identity))
		return ql_fail(error, HINT_COPY, "the first line is damaged");
	if (ql_ed25519_is_weak(&identity->key))
		return ql_fail(error, HINT_COPY,
			       "the Ed25519 key is of small order, or is not canonical");
	return ql_ed25519_is_on_curve(&identity->key) ||
	       ql_fail(error, HINT_COPY, "the Ed25519 key is not a point of the curve");
}

char *ql_put_supply(char *out, const struct ql_supply *supply)
{
	out = ql_put_number_field(out, SUPPLY_OPENING " first=", supply->first);
	out = ql_put_number_field(out, " end=", supply->end);
	out = ql_put_hex_field(out, " points=", &supply->points, sizeof(supply->points));
	out = ql_put_hex_field(out, " root=", &supply->root, sizeof(supply->root));
	out = ql_put_hex_field(out, " next=", &supply->next, sizeof(supply->next));
	out = ql_put_hex_field(out, " sig=", supply->signature, sizeof(supply->signature));
	return ql_put_string(out, "\n");
}

void ql_supply_message(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_supply *supply,
		       struct ql_hash *message)
{
	const struct ql_site blocks = ql_site_at(log, supply->first, supply->end);
	const struct {
		struct ql_hash points, root;
		struct ql_ed25519_key next;
	} signed_part = { supply->points, supply->root, supply->next };

	ql_hash_at(QL_FOR_KEY_BLOCKS, &blocks, 0, &signed_part, sizeof(signed_part), message);
}

bool ql_scan_supply(struct ql_scanner *text, const uint8_t log[QL_LOG_ID_BYTES], uint64_t first,
		    const struct ql_ed25519_key *authority, struct ql_supply *supply,
		    struct ql_error *error)
{
	struct ql_hash message;

	if (!ql_scan_number_field(text, SUPPLY_OPENING " first=", QL_TREE_LEAVES, &supply->first) ||
	    !ql_scan_number_field(text, " end=", QL_TREE_LEAVES - 1, &supply->end) ||
	    !ql_scan_hex_field(text, " points=", &supply->points, sizeof(supply->points)) ||
	    !ql_scan_hex_field(text, " root=", &supply->root, sizeof(supply->root)) ||
	    !ql_scan_hex_field(text, " next=", &supply->next, sizeof(supply->next)) ||
	    !ql_scan_hex_field(text, " sig=", supply->signature, sizeof(supply->signature)) ||
	    !ql_scan_string(text, "\n") || supply->end <= supply->first)
		return ql_fail(error, "copy the file again, byte for byte",
			       "the keys from block %" PRIu64 " on are damaged or absent", first);
	if (supply->first != first)
		return ql_fail(error, "deliver refills in the order in which they were made",
			       "its keys start at block %" PRIu64 ", not at block %" PRIu64,
			       supply->first, first);
	ql_supply_message(log, supply, &message);
	return ql_ed25519_verify(authority, &message, supply->signature) == QL_YES ||
	       ql_fail(error, "use only what `quicklog public refill` made for this log",
		       "the keys from block %" PRIu64 " on are not signed by this log's authority",
		       first);
}
