#include "common/stream/decompress.h"

#include <stdio.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "common/perf/limits.h"

enum { OUTPUT_BYTES = 256 * 1024, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

struct decompressor {
	struct byte_source source;
	struct window input;
	ZSTD_DCtx *zstd; // NULL for gzip.
	z_stream gzip;
	bool is_within_frame;
	bool may_hold_output; // The last step filled the buffer.
	uint8_t output[OUTPUT_BYTES];
};

static void note_damage(struct decompressor *self, const char *library, const char *cause)
{
	snprintf(self->source.failure, sizeof(self->source.failure), "is damaged (%s: %s)", library, cause);
}

// Each step returns the size of its output.
static size_t step_zstd(struct decompressor *self)
{
	ZSTD_inBuffer in = { self->input.next, self->input.left, 0 };
	ZSTD_outBuffer out = { self->output, sizeof(self->output), 0 };
	size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
	if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
		snprintf(self->source.failure, sizeof(self->source.failure),
			 "needs a zstd window above the limit of %s",
			 format_size(UINT64_C(1) << MAX_ZSTD_WINDOW_LOG).text);
	else if (ZSTD_isError(result))
		note_damage(self, "zstd", ZSTD_getErrorName(result));
	if (ZSTD_isError(result))
		return 0;
	self->is_within_frame = result != 0;
	window_skip(&self->input, in.pos);
	return out.pos;
}

static size_t step_gzip(struct decompressor *self)
{
	z_stream *gzip = &self->gzip;
	gzip->next_in = self->input.next;
	gzip->avail_in = (uInt)self->input.left;
	gzip->next_out = self->output;
	gzip->avail_out = sizeof(self->output);
	int result = inflate(gzip, Z_NO_FLUSH);
	window_skip(&self->input, (size_t)(gzip->next_in - self->input.next));
	self->is_within_frame = result != Z_STREAM_END;
	if (result == Z_STREAM_END)
		inflateReset(gzip);
	else if (result != Z_OK && result != Z_BUF_ERROR)
		note_damage(self, "gzip", gzip->msg ? gzip->msg : zError(result));
	return sizeof(self->output) - gzip->avail_out;
}

static enum source_result need_input(struct decompressor *self)
{
	enum source_result result = window_need(&self->input, 1);
	if (result == SOURCE_FAILED)
		memcpy(self->source.failure, self->input.source->failure, sizeof(self->source.failure));
	if (result != SOURCE_END || !self->is_within_frame)
		return result;
	self->source.is_cut_short = true;
	snprintf(self->source.failure, sizeof(self->source.failure), DAMAGE_CUT_SHORT);
	return SOURCE_FAILED;
}

static enum source_result read_decompressed(struct byte_source *source, const uint8_t **bytes, size_t *size)
{
	struct decompressor *self = (struct decompressor *)source;
	while (!source->failure[0]) {
		enum source_result result = self->may_hold_output ? SOURCE_BYTES : need_input(self);
		if (result != SOURCE_BYTES)
			return result;
		*bytes = self->output;
		*size = self->zstd ? step_zstd(self) : step_gzip(self);
		self->may_hold_output = *size == sizeof(self->output) && self->is_within_frame;
		source->bytes_given += *size;
		if (*size)
			return SOURCE_BYTES;
	}
	return SOURCE_FAILED;
}

static void deinit_decompressor(struct byte_source *source)
{
	struct decompressor *self = (struct decompressor *)source;
	if (self->zstd)
		ZSTD_freeDCtx(self->zstd);
	else
		inflateEnd(&self->gzip);
	window_deinit(&self->input);
}

struct byte_source *source_of_compressed(struct window *input, enum compression compression)
{
	struct decompressor *self = xcalloc(1, sizeof(*self));
	self->source =
		(struct byte_source){ read_decompressed, input->source->fd, .deinit = deinit_decompressor };
	self->input = *input;
	*input = (struct window){ 0 };
	if (compression == COMPRESSION_ZSTD && (self->zstd = ZSTD_createDCtx()))
		ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, MAX_ZSTD_WINDOW_LOG);
	else if (compression == COMPRESSION_ZSTD || inflateInit2(&self->gzip, GZIP_WINDOW_BITS) != Z_OK)
		snprintf(self->source.failure, sizeof(self->source.failure),
			 "cannot be decompressed for lack of memory");
	return &self->source;
}
