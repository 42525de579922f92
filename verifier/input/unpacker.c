// SPDX-License-Identifier: MIT
#include "verifier/input/unpacker.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define BUFFER_BYTES 65536
/* pzstd puts this skippable frame before each other frame. Its last four bytes are that one's size. */
#define PZSTD_OPENING "\x50\x2a\x4d\x18\4\0\0\0"
#define PZSTD_FRAME_BYTES 12

enum place { BETWEEN_MEMBERS, IN_MEMBER, IN_SKIPPABLE_FRAME, AT_END, FAILED };

struct ql_unpacker {
	const struct ql_codec *codec;
	union ql_codec_state *state;
	const char *path;
	ql_fetch_fn *fetch;
	void *context;
	struct ql_flow flow;
	uint64_t fetched;
	bool is_all_fetched;
	enum place place;
	struct ql_error failure;
	uint64_t member_start;
	bool is_announced; /* by a frame of pzstd's, which counts as hidden until it proves right */
	uint32_t announced_bytes;
	uint8_t buffer[BUFFER_BYTES];
};

struct ql_unpacker *ql_unpacker_new(const struct ql_codec *codec, const char *path,
				    ql_fetch_fn *fetch, void *context)
{
	struct ql_unpacker *unpacker = malloc(sizeof(*unpacker));

	if (!unpacker)
		return NULL;
	memset(unpacker, 0, offsetof(struct ql_unpacker, buffer));
	unpacker->codec = codec;
	unpacker->path = path;
	unpacker->fetch = fetch;
	unpacker->context = context;
	unpacker->flow.in = unpacker->buffer;
	unpacker->state = ql_codec_state_new();
	if (unpacker->state)
		return unpacker;
	free(unpacker);
	return NULL;
}

void ql_unpacker_free(struct ql_unpacker *unpacker)
{
	if (unpacker)
		ql_codec_state_free(unpacker->codec, unpacker->state);
	free(unpacker);
}

uint64_t ql_unpacker_hidden(const struct ql_unpacker *unpacker)
{
	return unpacker->flow.hidden;
}

static uint64_t position(const struct ql_unpacker *unpacker)
{
	return unpacker->fetched - unpacker->flow.in_size;
}

/* Fetches until so many bytes wait, or there are no more. */
static bool want(struct ql_unpacker *unpacker, size_t size)
{
	struct ql_flow *flow = &unpacker->flow;

	while (flow->in_size < size && !unpacker->is_all_fetched) {
		ssize_t got;

		flow->in = memmove(unpacker->buffer, flow->in, flow->in_size);
		got = unpacker->fetch(unpacker->context, unpacker->buffer + flow->in_size,
				      BUFFER_BYTES - flow->in_size, &unpacker->failure);
		if (got < 0)
			return false;
		flow->in_size += (size_t)got;
		unpacker->fetched += (size_t)got;
		unpacker->is_all_fetched = !got;
	}
	return true;
}

static enum place corrupt(struct ql_unpacker *unpacker, const char *fault)
{
	ql_error_set(&unpacker->failure,
		     "fetch it again, or decompress what is left of it and verify that",
		     "cannot decompress %s (%s): it is corrupt: %s", unpacker->path,
		     unpacker->codec->name, fault ? fault : "its data or checksum is wrong");
	return FAILED;
}

static bool pass_zeros(struct ql_unpacker *unpacker)
{
	struct ql_flow *flow = &unpacker->flow;

	while (want(unpacker, PZSTD_FRAME_BYTES)) {
		if (!flow->in_size || *flow->in)
			return true;
		for (; flow->in_size && !*flow->in; flow->in_size--)
			flow->in++;
	}
	return false;
}

static enum place hide_the_rest(struct ql_unpacker *unpacker)
{
	struct ql_flow *flow = &unpacker->flow;

	while (flow->in_size) {
		flow->hidden += flow->in_size;
		flow->in_size = 0;
		if (!want(unpacker, 1))
			return FAILED;
	}
	return AT_END;
}

/* Only xz reads on behind padding. To zcat a member there is garbage, and so it is to us. */
static enum place find_member(struct ql_unpacker *unpacker)
{
	const struct ql_codec *codec = unpacker->codec;
	struct ql_flow *flow = &unpacker->flow;
	uint64_t end = position(unpacker), padding;

	if (!pass_zeros(unpacker))
		return FAILED;
	unpacker->member_start = position(unpacker);
	padding = unpacker->member_start - end;
	if ((padding && (!codec->pads_between_members || padding % 4)) ||
	    !ql_codec_starts_member(codec, flow->in, flow->in_size))
		return hide_the_rest(unpacker);
	if (!codec->begin(unpacker->state)) {
		ql_error_set(&unpacker->failure, NULL, "out of memory");
		return FAILED;
	}
	if (!ql_is_skippable_frame(flow->in, flow->in_size))
		return IN_MEMBER;
	unpacker->is_announced = flow->in_size >= PZSTD_FRAME_BYTES &&
				 memcmp(flow->in, PZSTD_OPENING, sizeof(PZSTD_OPENING) - 1) == 0;
	if (unpacker->is_announced)
		memcpy(&unpacker->announced_bytes, flow->in + sizeof(PZSTD_OPENING) - 1,
		       sizeof(unpacker->announced_bytes));
	return IN_SKIPPABLE_FRAME;
}

static enum place end_member(struct ql_unpacker *unpacker)
{
	uint64_t size = position(unpacker) - unpacker->member_start;

	if (unpacker->place == IN_SKIPPABLE_FRAME) {
		unpacker->flow.hidden += size;
		return BETWEEN_MEMBERS;
	}
	if (unpacker->is_announced && le32toh(unpacker->announced_bytes) == size)
		unpacker->flow.hidden -= PZSTD_FRAME_BYTES;
	unpacker->is_announced = false;
	return BETWEEN_MEMBERS;
}

static enum place decode(struct ql_unpacker *unpacker)
{
	struct ql_flow *flow = &unpacker->flow;
	size_t room = flow->out_size;
	bool is_starved;

	if (!want(unpacker, 1))
		return FAILED;
	is_starved = !flow->in_size;
	switch (unpacker->codec->step(unpacker->state, flow)) {
	case QL_STEP_ENDED:
		return end_member(unpacker);
	case QL_STEP_FAILED:
		return corrupt(unpacker, flow->fault);
	default:
		return is_starved && flow->out_size == room ? corrupt(unpacker, "cut short") :
							      unpacker->place;
	}
}

ssize_t ql_unpacker_read(struct ql_unpacker *unpacker, uint8_t *data, size_t capacity,
			 struct ql_error *error)
{
	struct ql_flow *flow = &unpacker->flow;

	flow->out = data;
	flow->out_size = capacity;
	while (flow->out == data && unpacker->place != AT_END && unpacker->place != FAILED)
		unpacker->place = unpacker->place == BETWEEN_MEMBERS ? find_member(unpacker) :
								       decode(unpacker);
	/* The text that came before a failure goes out first. */
	if (flow->out != data || unpacker->place == AT_END)
		return flow->out - data;
	*error = unpacker->failure;
	return -1;
}
