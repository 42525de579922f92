// SPDX-License-Identifier: MIT
#include "verifier/judge/wrapped_roots.h"

#include <string.h>

#include "common/core/secret.h"
#include "common/format/roots.h"

#define UNWRAP_WORK 16384
#define STEPS_BEFORE_SEEKING 128

static bool describe(const struct ql_keyring *keyring, const struct ql_label *label,
		     struct ql_stream *stream)
{
	*stream = (struct ql_stream){
		.enrolment = ql_hosts_find(keyring->hosts, label->name, label->id),
		.number = label->stream,
	};
	memcpy(stream->ephemeral, label->ephemeral, sizeof(stream->ephemeral));
	memcpy(stream->wrapped_root, label->wrapped_root, sizeof(stream->wrapped_root));
	return stream->enrolment && stream->enrolment->host != QL_NONE;
}

struct ql_stream *ql_keyring_find(struct ql_keyring *keyring, const struct ql_label *label)
{
	struct ql_stream wanted;

	return describe(keyring, label, &wanted) ? ql_keyring_look_up(keyring, &wanted) : NULL;
}

static bool is_same_label(const struct ql_label *a, const struct ql_label *b)
{
	return strcmp(a->name, b->name) == 0 && memcmp(a->id, b->id, sizeof(a->id)) == 0 &&
	       a->stream == b->stream &&
	       memcmp(a->ephemeral, b->ephemeral, sizeof(a->ephemeral)) == 0 &&
	       memcmp(a->wrapped_root, b->wrapped_root, sizeof(a->wrapped_root)) == 0;
}

static bool unwrap(struct ql_keyring *keyring, const struct ql_label *label,
		   struct ql_stream *stream)
{
	struct ql_label *refused = &keyring->refused[stream->enrolment->number % QL_REFUSALS_KEPT];
	const struct ql_host *host = &stream->enrolment->line;
	const struct ql_key_pair *auditor = ql_keyring_auditor(keyring, host);
	struct ql_block host_root, leaf;
	bool ok;

	if (is_same_label(refused, label))
		return false;
	ok = ql_host_root_as_auditor(auditor, &host->key, host->name, &host_root) &&
	     ql_leaf(keyring->backend, &host_root, label->stream, &leaf) &&
	     ql_stream_root_unwrap(auditor, &leaf, label, &stream->root);
	ql_wipe(&host_root, sizeof(host_root));
	ql_wipe(&leaf, sizeof(leaf));
	if (!ok) {
		*refused = *label;
		ql_keyring_charge(keyring, UNWRAP_WORK);
	}
	return ok;
}

struct ql_stream *ql_keyring_open(struct ql_keyring *keyring, const struct ql_label *label,
				  enum ql_refusal *refusal)
{
	struct ql_stream wanted, *stream;

	*refusal = QL_REFUSED_HOST;
	if (!describe(keyring, label, &wanted))
		return NULL;
	*refusal = QL_REFUSED_KEY;
	if (!ql_keyring_auditor(keyring, &wanted.enrolment->line))
		return NULL;
	*refusal = QL_REFUSED_ROOT;
	stream = ql_keyring_look_up(keyring, &wanted);
	if (!stream && unwrap(keyring, label, &wanted))
		stream = ql_keyring_adopt(keyring, &wanted);
	ql_wipe(&wanted.root, sizeof(wanted.root));
	if (stream)
		*refusal = QL_REFUSED_MAC;
	return stream;
}

int64_t ql_stream_leaf(const struct ql_backend *backend, const struct ql_stream *stream,
		       struct ql_cursor *cursor, uint64_t segment, struct ql_block *leaf)
{
	int64_t work = 0;

	if (!cursor->next || segment < cursor->next ||
	    segment - cursor->next > STEPS_BEFORE_SEEKING) {
		work = QL_SEEK_WORK;
		if (!ql_cursor_seek(backend, &stream->root, segment, cursor))
			__builtin_trap(); /* the parsers admit no such number */
	}
	do
		work++;
	while (ql_cursor_take(backend, cursor, leaf) && cursor->next <= segment);
	return work;
}
