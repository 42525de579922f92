// SPDX-License-Identifier: MIT
#include "common/format/public/entry.h"

#include <endian.h>
#include <string.h>

#include "common/core/keytree.h"

#define SEAL_OPENING QL_ENTRY_MARKER "seal v="
#define KEY_OPENING QL_ENTRY_MARKER "key v="
#define LAST_TIME 253402300799999ULL /* of the year 9999 */
#define LAST_POSITION (QL_TREE_LEAVES - 1)
#define LAST_OFFSET (1ULL << 60)

char *ql_put_number_field(char *out, const char *label, uint64_t number)
{
	return ql_put_number(ql_put_string(out, label), number);
}

char *ql_put_hex_field(char *out, const char *label, const void *bytes, size_t count)
{
	return ql_put_hex(ql_put_string(out, label), bytes, count);
}

static char *put_position(char *out, const struct ql_link *link)
{
	out = ql_put_hex_field(out, " log=", link->log, sizeof(link->log));
	out = ql_put_number_field(out, " stream=", link->stream);
	return link->opens_stream ? ql_put_string(out, " seg=-") :
				    ql_put_number_field(out, " seg=", link->segment);
}

static char *put_vouching(char *out, const struct ql_link *link)
{
	out = ql_put_hex_field(out, " next=", &link->next, sizeof(link->next));
	out = ql_put_hex_field(out, " skip=", &link->skip, sizeof(link->skip));
	return ql_put_hex_field(out, " sig=", link->signature, QL_SIGNATURE_BYTES);
}

char *ql_put_signature(char *out, const struct ql_public_seal *seal)
{
	if (seal->vouches)
		return put_vouching(out, &seal->link);
	if (seal->is_by_identity)
		out = ql_put_hex_field(out, " points=", &seal->points, sizeof(seal->points));
	return ql_put_hex_field(out, " sig=", seal->link.signature, QL_HASH_BYTES);
}

char *ql_put_statement(char *out, const struct ql_public_seal *seal)
{
	out = put_position(out, &seal->link);
	out = ql_put_string(ql_put_string(out, " why="), ql_why_name(seal->why));
	out = ql_put_number_field(out, " time=", seal->time);
	out = ql_put_number_field(out, " n=", seal->records);
	return ql_put_hex_field(out, " sum=", &seal->sum, sizeof(seal->sum));
}

static char *put_details(char *out, const struct ql_public_seal *seal)
{
	uint32_t head = htobe32(seal->head);

	out = ql_put_number_field(out, " lost=", seal->lost);
	out = ql_put_number_field(out, " file=", seal->file);
	out = ql_put_number_field(out, " at=", seal->at);
	out = ql_put_number_field(out, " bytes=", seal->bytes);
	out = ql_put_string(ql_put_string(out, " nonce="), seal->nonce[0] ? seal->nonce : "-");
	out = ql_put_hex_field(out, " salt=", &seal->salt, sizeof(seal->salt));
	return ql_put_hex_field(out, " head=", &head, sizeof(head));
}

char *ql_put_public_seal(char *out, const struct ql_public_seal *seal)
{
	out = ql_put_statement(ql_put_string(out, SEAL_OPENING "1"), seal);
	return ql_put_signature(put_details(out, seal), seal);
}

char *ql_put_link(char *out, const struct ql_link *link)
{
	out = put_position(ql_put_string(out, KEY_OPENING "1"), link);
	out = ql_put_hex_field(out, " body=", &link->body, sizeof(link->body));
	return put_vouching(out, link);
}

bool ql_scan_number_field(struct ql_scanner *text, const char *label, uint64_t max,
			  uint64_t *number)
{
	return ql_scan_string(text, label) && ql_scan_number(text, max, number);
}

bool ql_scan_hex_field(struct ql_scanner *text, const char *label, void *bytes, size_t count)
{
	return ql_scan_string(text, label) && ql_scan_hex(text, bytes, count);
}

bool ql_scan_line_end(struct ql_scanner *text)
{
	while (ql_scan_string(text, "\r") || ql_scan_string(text, " ") ||
	       ql_scan_string(text, "\t"))
		continue;
	return ql_scan_string(text, "\n") || text->at == text->end;
}

static bool scan_position(struct ql_scanner *text, struct ql_link *link)
{
	if (!ql_scan_hex_field(text, " log=", link->log, sizeof(link->log)) ||
	    !ql_scan_number_field(text, " stream=", LAST_POSITION, &link->stream))
		return false;
	link->opens_stream = ql_scan_string(text, " seg=-");
	return link->opens_stream ||
	       ql_scan_number_field(text, " seg=", LAST_POSITION, &link->segment);
}

bool ql_scan_signature(struct ql_scanner *text, struct ql_public_seal *entry)
{
	struct ql_link *link = &entry->link;

	entry->is_by_identity = ql_scan_string(text, " points=");
	if (entry->is_by_identity &&
	    !ql_scan_hex(text, (uint8_t *)&entry->points, sizeof(entry->points)))
		return false;
	entry->vouches = !entry->is_by_identity && ql_scan_string(text, " next=");
	if (!entry->vouches)
		return ql_scan_hex_field(text, " sig=", link->signature, QL_HASH_BYTES);
	return ql_scan_hex(text, link->next.bytes, sizeof(link->next)) &&
	       ql_scan_hex_field(text, " skip=", &link->skip, sizeof(link->skip)) &&
	       ql_scan_hex_field(text, " sig=", link->signature, QL_SIGNATURE_BYTES);
}

static bool scan_why(struct ql_scanner *text, enum ql_why *why)
{
	if (!ql_scan_string(text, " why="))
		return false;
	for (*why = QL_WHY_OPEN; *why <= QL_WHY_CLOSE; ++*why)
		if (ql_scan_string(text, ql_why_name(*why)))
			return true;
	return false;
}

bool ql_scan_statement(struct ql_scanner *text, struct ql_public_seal *seal)
{
	uint64_t records = 0;
	bool ok = scan_position(text, &seal->link) && !seal->link.opens_stream &&
		  scan_why(text, &seal->why) &&
		  ql_scan_number_field(text, " time=", LAST_TIME, &seal->time) &&
		  ql_scan_number_field(text, " n=", QL_SEGMENT_MAX, &records) &&
		  ql_scan_hex_field(text, " sum=", &seal->sum, sizeof(seal->sum));

	seal->records = (uint32_t)records;
	return ok;
}

static bool scan_nonce(struct ql_scanner *text, char nonce[QL_NONCE_MAX + 1])
{
	const char *start;
	size_t length;

	if (ql_scan_string(text, " nonce=-"))
		return true;
	if (!ql_scan_string(text, " nonce="))
		return false;
	start = text->at;
	length = ql_scan_until(text, ' ');
	if (!ql_nonce_is_valid(start, length))
		return false;
	memcpy(nonce, start, length);
	return true;
}

static bool scan_details(struct ql_scanner *text, struct ql_public_seal *seal)
{
	uint64_t bytes = 0;
	bool ok = ql_scan_number_field(text, " lost=", UINT32_MAX, &seal->lost) &&
		  ql_scan_number_field(text, " file=", LAST_POSITION, &seal->file) &&
		  ql_scan_number_field(text, " at=", LAST_OFFSET, &seal->at) &&
		  ql_scan_number_field(text, " bytes=", QL_BATCH_BYTES_MAX, &bytes) &&
		  scan_nonce(text, seal->nonce) &&
		  ql_scan_hex_field(text, " salt=", &seal->salt, sizeof(seal->salt)) &&
		  ql_scan_hex_field(text, " head=", &seal->head, sizeof(seal->head));

	seal->bytes = (uint32_t)bytes;
	seal->head = be32toh(seal->head);
	return ok && seal->records <= bytes && (seal->records || !bytes);
}

enum ql_entry_kind ql_scan_entry(struct ql_scanner *text, struct ql_public_seal *entry)
{
	bool is_seal = ql_scan_string(text, SEAL_OPENING), ok;
	struct ql_link *link = &entry->link;
	uint64_t version;

	*entry = (struct ql_public_seal){ 0 };
	if ((!is_seal && !ql_scan_string(text, KEY_OPENING)) ||
	    !ql_scan_number(text, UINT32_MAX, &version))
		return QL_ENTRY_MALFORMED;
	if (version != 1)
		return QL_ENTRY_UNKNOWN_VERSION;
	if (is_seal)
		ok = ql_scan_statement(text, entry) && scan_details(text, entry);
	else
		ok = scan_position(text, link) &&
		     ql_scan_hex_field(text, " body=", &link->body, sizeof(link->body));
	if (!ok || !ql_scan_signature(text, entry) || !(is_seal || entry->vouches))
		return QL_ENTRY_MALFORMED;
	return is_seal ? QL_ENTRY_SEAL : QL_ENTRY_KEY;
}

enum ql_entry_kind ql_entry_parse(const char *line, size_t length, struct ql_public_seal *entry)
{
	struct ql_scanner text = { line, line + length };
	enum ql_entry_kind kind = ql_scan_entry(&text, entry);

	if (kind == QL_ENTRY_UNKNOWN_VERSION || (ql_scan_line_end(&text) && text.at == text.end))
		return kind;
	return QL_ENTRY_MALFORMED;
}

void ql_details_hash(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_public_seal *seal,
		     struct ql_hash *details)
{
	const struct ql_site site = ql_site_at(log, seal->link.stream, seal->link.segment);
	char text[QL_ENTRY_MAX];

	ql_hash_at(QL_FOR_DETAILS, &site, 0, text, (size_t)(put_details(text, seal) - text),
		   details);
}

void ql_body_hash(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_public_seal *seal,
		  const struct ql_hash *details, struct ql_hash *body)
{
	const struct ql_site site = ql_site_at(log, seal->link.stream, seal->link.segment);
	char text[QL_ENTRY_MAX];
	char *end = ql_put_statement(mempcpy(text, details, sizeof(*details)), seal);

	ql_hash_at(QL_FOR_BODY, &site, 0, text, (size_t)(end - text), body);
}

void ql_public_seal_hash(const uint8_t log[QL_LOG_ID_BYTES], struct ql_public_seal *seal)
{
	struct ql_hash details;

	ql_details_hash(log, seal, &details);
	ql_body_hash(log, seal, &details, &seal->link.body);
}

void ql_link_message(const uint8_t log[QL_LOG_ID_BYTES], const struct ql_link *link,
		     struct ql_hash *message)
{
	const struct ql_site site = ql_site_at(log, link->stream, link->segment);
	const struct {
		struct ql_hash body;
		struct ql_ed25519_key next, skip;
	} signed_part = { link->body, link->next, link->skip };

	ql_hash_at(link->opens_stream ? QL_FOR_STREAM_LINK : QL_FOR_SEAL_LINK, &site, 0,
		   &signed_part, sizeof(signed_part), message);
}

void ql_ibs_identity_hash(const struct ql_site *site, const struct ql_hash *master,
			  const uint8_t key_point[QL_IBS_POINT_BYTES], struct ql_hash *hash)
{
	uint8_t data[sizeof(*master) + QL_IBS_POINT_BYTES];

	memcpy(mempcpy(data, master, sizeof(*master)), key_point, QL_IBS_POINT_BYTES);
	ql_hash_at(QL_FOR_IDENTITY, site, 0, data, sizeof(data), hash);
}

void ql_ibs_challenge(const struct ql_site *site, const struct ql_hash *master,
		      const struct ql_public_seal *seal, struct ql_hash *hash)
{
	uint8_t data[sizeof(*master) + sizeof(seal->points) + sizeof(seal->link.body)];
	void *end = mempcpy(data, master, sizeof(*master));

	end = mempcpy(end, &seal->points, sizeof(seal->points));
	memcpy(end, &seal->link.body, sizeof(seal->link.body));
	ql_hash_at(QL_FOR_CHALLENGE, site, 0, data, sizeof(data), hash);
}

size_t ql_record_length(const uint8_t *text, size_t size)
{
	size_t most = size < QL_PUBLIC_RECORD_MAX ? size : QL_PUBLIC_RECORD_MAX;
	const uint8_t *end = memchr(text, '\n', most);

	return end ? (size_t)(end + 1 - text) : most;
}
