// SPDX-License-Identifier: MIT
#include "verifier/input/codecs.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <limits.h>
#include <lz4frame.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "common/base/array.h"
#include "common/core/types.h"

#define GZIP_ONLY (16 + MAX_WBITS)
#define GZIP_FIXED_BYTES 10
#define BGZIP_FIELD "BC\2\0" /* and two bytes: the member's length, less one */
#define BGZIP_FIELD_BYTES 6

struct gzip {
	z_stream stream;
	gz_header header;
	uint64_t header_bytes;
	uint8_t name[NAME_MAX + 1];
	uint8_t extra[BGZIP_FIELD_BYTES];
};

union ql_codec_state {
	struct gzip gzip;
	bz_stream bzip2;
	lzma_stream xz;
	ZSTD_DCtx *zstd;
	LZ4F_dctx *lz4;
};

static void advance(struct ql_flow *flow, size_t taken, size_t made)
{
	flow->in += taken;
	flow->in_size -= taken;
	flow->out += made;
	flow->out_size -= made;
}

static enum ql_step failed(struct ql_flow *flow, const char *fault)
{
	flow->fault = fault;
	return QL_STEP_FAILED;
}

static bool begin_gzip(union ql_codec_state *state)
{
	struct gzip *gzip = &state->gzip;

	gzip->header = (gz_header){ .name = gzip->name,
				    .name_max = sizeof(gzip->name),
				    .extra = gzip->extra,
				    .extra_max = sizeof(gzip->extra) };
	return (gzip->stream.state ? inflateReset(&gzip->stream) :
				     inflateInit2(&gzip->stream, GZIP_ONLY)) == Z_OK &&
	       inflateGetHeader(&gzip->stream, &gzip->header) == Z_OK;
}

/*
 * gzip stores the file's name. It must not pass for a line of a log with grep or ausearch, which
 * read the stored bytes: the header's byte for the operating system comes just before it.
 */
static size_t permitted_name_bytes(const struct gzip *gzip)
{
	size_t length = strnlen((const char *)gzip->name, sizeof(gzip->name));

	if (!gzip->header.name || length == sizeof(gzip->name) ||
	    strstr((const char *)gzip->name, "audit(") || gzip->header.os == '\n')
		return 0;
	for (size_t i = 0; i < length; i++)
		if (gzip->name[i] < ' ')
			return 0;
	return length + 1;
}

/* bgzip's field says only how long the member is, which leaves its writer no choice. */
static size_t permitted_extra_bytes(const struct gzip *gzip)
{
	bool is_bgzip = gzip->header.extra && gzip->header.extra_len == BGZIP_FIELD_BYTES &&
			memcmp(gzip->extra, BGZIP_FIELD, sizeof(BGZIP_FIELD) - 1) == 0 &&
			gzip->extra[4] + 256UL * gzip->extra[5] + 1 == gzip->stream.total_in;

	return is_bgzip ? sizeof(uint16_t) + BGZIP_FIELD_BYTES : 0;
}

static enum ql_step step_gzip(union ql_codec_state *state, struct ql_flow *flow)
{
	struct gzip *gzip = &state->gzip;
	z_stream *stream = &gzip->stream;
	bool is_in_header = !gzip->header.done;
	int status;

	stream->next_in = flow->in;
	stream->avail_in = (uInt)flow->in_size;
	stream->next_out = flow->out;
	stream->avail_out = (uInt)QL_MIN(flow->out_size, UINT_MAX);
	/* Z_BLOCK stops at the header's end. */
	status = inflate(stream, is_in_header ? Z_BLOCK : Z_NO_FLUSH);
	advance(flow, flow->in_size - stream->avail_in, (size_t)(stream->next_out - flow->out));
	if (is_in_header)
		gzip->header_bytes = stream->total_in;
	if (status == Z_OK || status == Z_BUF_ERROR)
		return QL_STEP_GOES_ON;
	if (status != Z_STREAM_END)
		return failed(flow, stream->msg);
	flow->hidden += gzip->header_bytes - GZIP_FIXED_BYTES - permitted_name_bytes(gzip) -
			permitted_extra_bytes(gzip) - (gzip->header.hcrc ? sizeof(uint16_t) : 0);
	return QL_STEP_ENDED;
}

static void end_gzip(union ql_codec_state *state)
{
	inflateEnd(&state->gzip.stream);
}

static void end_bzip2(union ql_codec_state *state)
{
	BZ2_bzDecompressEnd(&state->bzip2);
}

static bool begin_bzip2(union ql_codec_state *state)
{
	end_bzip2(state);
	return BZ2_bzDecompressInit(&state->bzip2, 0, 0) == BZ_OK;
}

static enum ql_step step_bzip2(union ql_codec_state *state, struct ql_flow *flow)
{
	bz_stream *stream = &state->bzip2;
	int status;

	stream->next_in = (char *)flow->in;
	stream->avail_in = (unsigned int)flow->in_size;
	stream->next_out = (char *)flow->out;
	stream->avail_out = (unsigned int)QL_MIN(flow->out_size, UINT_MAX);
	status = BZ2_bzDecompress(stream);
	advance(flow, flow->in_size - stream->avail_in,
		(size_t)((uint8_t *)stream->next_out - flow->out));
	if (status == BZ_OK || status == BZ_STREAM_END)
		return status == BZ_OK ? QL_STEP_GOES_ON : QL_STEP_ENDED;
	return failed(flow, status == BZ_MEM_ERROR ? "out of memory" : NULL);
}

static bool begin_xz(union ql_codec_state *state)
{
	return lzma_stream_decoder(&state->xz, UINT64_MAX, 0) == LZMA_OK;
}

static enum ql_step step_xz(union ql_codec_state *state, struct ql_flow *flow)
{
	lzma_stream *stream = &state->xz;
	lzma_ret status;

	stream->next_in = flow->in;
	stream->avail_in = flow->in_size;
	stream->next_out = flow->out;
	stream->avail_out = flow->out_size;
	status = lzma_code(stream, LZMA_RUN);
	advance(flow, flow->in_size - stream->avail_in, flow->out_size - stream->avail_out);
	if (status == LZMA_OK || status == LZMA_BUF_ERROR)
		return QL_STEP_GOES_ON;
	if (status != LZMA_STREAM_END)
		return failed(flow, status == LZMA_MEM_ERROR ? "out of memory" : NULL);
	/* liblzma passes over a check of a kind that it does not know: up to 64 bytes a block. */
	return lzma_check_is_supported(lzma_get_check(stream)) ?
		       QL_STEP_ENDED :
		       failed(flow, "unknown kind of checksum");
}

static void end_xz(union ql_codec_state *state)
{
	lzma_end(&state->xz);
}

static bool begin_zstd(union ql_codec_state *state)
{
	if (!state->zstd)
		state->zstd = ZSTD_createDCtx();
	return state->zstd;
}

static enum ql_step step_zstd(union ql_codec_state *state, struct ql_flow *flow)
{
	ZSTD_inBuffer in = { .src = flow->in, .size = flow->in_size };
	ZSTD_outBuffer out = { .dst = flow->out, .size = flow->out_size };
	size_t status = ZSTD_decompressStream(state->zstd, &out, &in);

	advance(flow, in.pos, out.pos);
	if (ZSTD_isError(status))
		return failed(flow, ZSTD_getErrorName(status));
	return status ? QL_STEP_GOES_ON : QL_STEP_ENDED;
}

static void end_zstd(union ql_codec_state *state)
{
	ZSTD_freeDCtx(state->zstd);
}

static bool begin_lz4(union ql_codec_state *state)
{
	return state->lz4 ||
	       !LZ4F_isError(LZ4F_createDecompressionContext(&state->lz4, LZ4F_VERSION));
}

static enum ql_step step_lz4(union ql_codec_state *state, struct ql_flow *flow)
{
	size_t taken = flow->in_size, made = flow->out_size;
	size_t status = LZ4F_decompress(state->lz4, flow->out, &made, flow->in, &taken, NULL);

	if (LZ4F_isError(status))
		return failed(flow, LZ4F_getErrorName(status));
	advance(flow, taken, made);
	return status ? QL_STEP_GOES_ON : QL_STEP_ENDED;
}

static void end_lz4(union ql_codec_state *state)
{
	LZ4F_freeDecompressionContext(state->lz4);
}

static const struct ql_codec codecs[] = {
	{ "zstd", "\x28\xb5\x2f\xfd", 4, true, false, begin_zstd, step_zstd, end_zstd },
	{ "gzip", "\x1f\x8b\x08", 3, false, false, begin_gzip, step_gzip, end_gzip },
	{ "xz", "\xfd\x37zXZ", 6, false, true, begin_xz, step_xz, end_xz },
	{ "bzip2", "BZh", 3, false, false, begin_bzip2, step_bzip2, end_bzip2 },
	{ "lz4", "\x04\x22\x4d\x18", 4, true, false, begin_lz4, step_lz4, end_lz4 },
};

bool ql_is_skippable_frame(const uint8_t *bytes, size_t size)
{
	return size >= 4 && bytes[0] >> 4 == 5 && memcmp(bytes + 1, "\x2a\x4d\x18", 3) == 0;
}

bool ql_codec_starts_member(const struct ql_codec *codec, const uint8_t *bytes, size_t size)
{
	return (size >= codec->magic_length && !memcmp(bytes, codec->magic, codec->magic_length)) ||
	       (codec->has_skippable_frames && ql_is_skippable_frame(bytes, size));
}

/* zstd comes first, since it is pzstd that starts a file with a skippable frame. */
const struct ql_codec *ql_codec_of(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < QL_COUNT(codecs); i++)
		if (ql_codec_starts_member(&codecs[i], bytes, size))
			return &codecs[i];
	return NULL;
}

union ql_codec_state *ql_codec_state_new(void)
{
	return calloc(1, sizeof(union ql_codec_state));
}

void ql_codec_state_free(const struct ql_codec *codec, union ql_codec_state *state)
{
	if (state)
		codec->end(state);
	free(state);
}
