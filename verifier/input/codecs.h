/* SPDX-License-Identifier: MIT */
/*
 * The five compression libraries behind one interface. A codec decodes one member (a gzip member,
 * a stream or a frame), checks its checksum, and takes no byte past its end. So its caller knows
 * of every stored byte whether it belonged to a member.
 */
#ifndef QL_VERIFIER_INPUT_CODECS_H
#define QL_VERIFIER_INPUT_CODECS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A codec moves in and out past what it has taken and made. */
struct ql_flow {
	const uint8_t *in;
	size_t in_size;
	uint8_t *out;
	size_t out_size;
	uint64_t hidden; /* raised by the bytes of a header that can hold any text */
	const char *fault; /* after QL_STEP_FAILED: why, or NULL */
};

enum ql_step { QL_STEP_GOES_ON, QL_STEP_ENDED, QL_STEP_FAILED };

union ql_codec_state;

struct ql_codec {
	const char *name;
	const char *magic;
	size_t magic_length;
	bool has_skippable_frames;
	bool pads_between_members; /* with zeros, four at a time */
	/* For each member. False if memory ran out. */
	bool (*begin)(union ql_codec_state *state);
	enum ql_step (*step)(union ql_codec_state *state, struct ql_flow *flow);
	void (*end)(union ql_codec_state *state);
};

/* The codec of a file that starts with these bytes, or NULL. Eight bytes are enough. */
const struct ql_codec *ql_codec_of(const uint8_t *bytes, size_t size);
bool ql_codec_starts_member(const struct ql_codec *codec, const uint8_t *bytes, size_t size);
bool ql_is_skippable_frame(const uint8_t *bytes, size_t size);

/* NULL if memory ran out. */
union ql_codec_state *ql_codec_state_new(void);
void ql_codec_state_free(const struct ql_codec *codec, union ql_codec_state *state);

#endif
