// SPDX-License-Identifier: MIT
#include "host/file/tee_keys.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/cpu.h"
#include "common/core/secret.h"
#include "common/format/file/cipher.h"
#include "host/store/tee_link.h"

struct tee_keys {
	struct ql_log_keys keys; /* first, so that one pointer is both */
	struct ql_tee_link link;
	uint64_t pieces;
	uint8_t request[QL_TEE_REQUEST_MAX];
};

/* The stream counts pieces to know where its segments start. These are all zero, and sign nothing. */
static bool take(struct ql_log_keys *keys, bool starts_segment, uint64_t *number,
		 struct ql_block *piece, struct ql_error *error)
{
	(void)starts_segment;
	(void)error;
	*number = ((struct tee_keys *)keys)->pieces++;
	*piece = (struct ql_block){ 0 };
	return true;
}

static uint64_t left(struct ql_log_keys *keys)
{
	return QL_TREE_LEAVES - ((struct tee_keys *)keys)->pieces;
}

/* Sends as many records as fit in one crossing. Returns their number, or 0. */
static size_t send_records(struct tee_keys *tee, enum ql_tee_command command,
			   const struct ql_record *records, size_t count, void *answer, size_t room,
			   struct ql_error *error)
{
	size_t size = 0, sent = 0;
	bool ok;

	for (; sent < count; sent++) {
		const uint32_t length = records[sent].length;

		if (sizeof(length) + length > sizeof(tee->request) - size)
			break;
		memcpy(tee->request + size, &length, sizeof(length));
		memcpy(tee->request + size + sizeof(length), records[sent].text, length);
		size += sizeof(length) + length;
	}
	ok = ql_tee_call(&tee->link, command, tee->request, size, answer, &room, error);
	if (command == QL_TEE_ENCRYPT)
		ql_wipe(tee->request, size);
	return ok ? sent : 0;
}

static size_t sign(struct ql_log_keys *keys, const struct ql_record *records, size_t count,
		   struct ql_error *error)
{
	return send_records((struct tee_keys *)keys, QL_TEE_SIGN, records, count, NULL, 0, error);
}

/* Records whose lines fit in an answer also fit in one request. */
static bool encrypt_records(struct ql_log_keys *keys, const struct ql_record *records, size_t count,
			    uint8_t *lines, size_t size, struct ql_error *error)
{
	return send_records((struct tee_keys *)keys, QL_TEE_ENCRYPT, records, count, lines, size,
			    error) == count;
}

static size_t seal(struct ql_log_keys *keys, const struct ql_log_seal *fields,
		   uint64_t milliseconds, char *text, struct ql_error *error)
{
	struct ql_tee_seal request = {
		.milliseconds = milliseconds,
		.offset = fields->range.offset,
		.faults = fields->base.faults,
		.head = fields->range.head,
		.why = (uint8_t)fields->base.why,
		.file = (uint8_t)fields->range.file,
		.encrypted = fields->encrypted,
	};
	size_t length = QL_LOG_SEAL_MAX;

	memcpy(request.nonce, fields->base.nonce, sizeof(request.nonce));
	return ql_tee_call(&((struct tee_keys *)keys)->link, QL_TEE_SEAL, &request, sizeof(request),
			   text, &length, error) ?
		       length :
		       0;
}

static void close_keys(struct ql_log_keys *keys)
{
	ql_tee_disconnect(&((struct tee_keys *)keys)->link);
	free(keys);
}

static bool start(struct tee_keys *tee, const struct ql_host *host, const char *log,
		  struct ql_error *error)
{
	struct ql_tee_open request = { .cpu_features = (uint8_t)ql_cpu_features() };
	struct ql_label *label = &tee->keys.label;
	struct ql_tee_opened opened = { 0 };
	size_t size = sizeof(opened);

	memcpy(request.host, host->key.bytes, sizeof(request.host));
	snprintf(request.log, sizeof(request.log), "%s", log);
	if (!ql_tee_connect(&tee->link, error) ||
	    !ql_tee_call(&tee->link, QL_TEE_OPEN, &request, sizeof(request), &opened, &size, error))
		return false;
	memcpy(label->name, host->name, sizeof(label->name));
	memcpy(label->id, host->id, sizeof(label->id));
	memcpy(label->ephemeral, opened.ephemeral, sizeof(label->ephemeral));
	memcpy(label->wrapped_root, opened.wrapped_root, sizeof(label->wrapped_root));
	label->stream = opened.stream;
	return true;
}

struct ql_log_keys *ql_tee_keys_open(const struct ql_stored_enrolment *enrolment, const char *log,
				     struct ql_error *error)
{
	static const struct ql_log_delegate delegate = { sign, encrypt_records, seal };
	struct tee_keys *tee = calloc(1, sizeof(*tee));

	if (!tee) {
		ql_error_set(error, NULL, "out of memory");
		return NULL;
	}
	tee->keys = (struct ql_log_keys){
		.take = take, .left = left, .close = close_keys, .delegate = &delegate
	};
	if (start(tee, &enrolment->host, log, error))
		return &tee->keys;
	close_keys(&tee->keys);
	return NULL;
}
